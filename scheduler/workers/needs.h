/* What a wait inside a task may run: what it waits for, and what that needs. Anything else could
 * depend on the waiting task, which lies beneath it on the stack. */
#ifndef SCHEDULER_WORKERS_NEEDS_H
#define SCHEDULER_WORKERS_NEEDS_H

#include "scheduler/workers/wait.h"

/* Exact for a call that the caller owns, and otherwise a hint. */
bool needs_call(const struct wait *wait, rill_call *call);

/* Claim a needed call. With `thoroughly`, NULL means that there is none. */
rill_call *needs_take(struct worker *self, const struct wait *wait, bool thoroughly);

#endif
