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

/* Whether every call of the group is queued behind the running task, or behind what this thread
 * has acquired. It looks at every call there is. */
bool needs_only_the_waiter(struct worker *self, rill_group *group);

#endif
