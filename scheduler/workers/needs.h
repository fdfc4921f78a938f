/* What a wait inside a task may run: what it waits for, and what that needs. Anything else could
 * depend on the waiting task, which lies beneath it on the stack. */
#ifndef SCHEDULER_WORKERS_NEEDS_H
#define SCHEDULER_WORKERS_NEEDS_H

#include "scheduler/workers/wait.h"

/* How hard to look for a needed call. */
enum effort {
    LOOK_NEARBY,    /* where the waiter's own calls usually are */
    LOOK_BEHIND,    /* also at what blocks the last of them */
    LOOK_EVERYWHERE /* also at every call there is, so that NULL means that there is none */
};

/* Exact for a call that the caller owns, and otherwise a hint. */
bool needs_call(const struct wait *wait, const rill_call *call);

/* Claim a needed call. */
rill_call *needs_take(struct worker *self, struct wait *wait, enum effort effort);

/* How long to be idle before LOOK_EVERYWHERE, so that searching never takes most of the time. */
int64_t needs_search_delay(const struct worker *self);

/* What keeps a group's calls from finishing. */
enum obstacle {
    OBSTACLE_WORK,    /* some call that may yet finish unaided */
    OBSTACLE_WAITER,  /* only the running task, or what this thread has acquired */
    OBSTACLE_DEFERRED /* only those, and deferred or undecided calls */
};

/* It looks at every call there is. */
enum obstacle needs_obstacle(struct worker *self, rill_group *group);

#endif
