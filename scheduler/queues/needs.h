/* What a wait inside a task may run: what it waits for, and what that needs. Anything else could
 * depend on the waiting task, which lies beneath it on the stack. */
#ifndef SCHEDULER_QUEUES_NEEDS_H
#define SCHEDULER_QUEUES_NEEDS_H

#include "scheduler/queues/goal.h"
#include "scheduler/tasks/order.h"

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

/* About how long a look at every call takes, unless there are few. */
int64_t needs_search_time(const rill_runtime *rt);

/* How long to be idle before LOOK_EVERYWHERE, so that searching never takes most of the time. */
int64_t needs_search_delay(const struct worker *self);

/* With the search lock held: stamp all that blocks a needed call. The wait's group may be gone. */
void needs_stamp_all(struct worker *self, struct wait *wait, struct call_list *unblocked);

/* Whether the call, or an ancestor, has been stamped. */
bool needs_as_blocker(const struct wait *wait, const rill_call *call);

#endif
