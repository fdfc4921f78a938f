/* What stands between a wait at a limit and its goal.
 *
 * One rule decides whether a limit holds: some call that would bring the goal nearer must be
 * running or ready. A call that waits for others counts for nothing by itself, however it waits and
 * however deep it lies, and nor does one that is busy with something else.
 */
#ifndef SCHEDULER_EXECUTION_OBSTACLE_H
#define SCHEDULER_EXECUTION_OBSTACLE_H

#include "scheduler/queues/goal.h"
#include "scheduler/workers/worker.h"

enum obstacle {
    OBSTACLE_WORK,   /* there is such a call */
    OBSTACLE_WAITER, /* only the running task, or what this thread has acquired */
    OBSTACLE_PROGRAM /* what the program may end at any time, or never: a deferral or an acquire */
};

/* It looks at every call there is, while they change, so the answer is a hint. */
enum obstacle obstacle_of(struct worker *self, const struct wait *limit);

/* How many of the group's unfinished calls name data, and so may free some. It is a hint too. */
int64_t obstacle_count_with_data(const rill_group *group);

#endif
