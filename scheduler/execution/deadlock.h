/* Telling a wait that can never end from a long one.
 *
 * A waiter sleeps in naps, and looks after each. There is a standstill while every other thread at
 * the runtime is asleep with no deadline, and no call begins or finishes. That is a deadlock once
 * every waiter has woken during it and found nothing to run.
 */
#ifndef SCHEDULER_EXECUTION_DEADLOCK_H
#define SCHEDULER_EXECUTION_DEADLOCK_H

#include "scheduler/queues/goal.h"
#include "scheduler/workers/worker.h"

/* What a waiter knows about a standstill, from one nap to the next. */
struct standstill {
    int64_t since; /* 0: there was none */
    uint64_t progress;
    bool is_excused; /* by deferred calls */
};

/* Whether this is a wait at a limit, and going on to submit might be what ends a standstill. While
 * a sleeper's `gives_way` says so, no other wait fails. */
bool deadlock_gives_way(struct worker *self, const struct wait *wait);

/* Whether a limit should give way, whatever the other threads are busy with. It is cheap to ask. */
bool deadlock_is_at_limit(struct worker *self, struct wait *wait);

/* After a nap that nobody ended: whether `self` should give up its wait. */
bool deadlock_is_found(struct worker *self, struct wait *wait, struct standstill *standstill);

/* The status and the message of a wait that has. */
rill_status deadlock_fail(const struct worker *self);

#endif
