/* A hold is a call with no function: it waits its turn like any other, and then the thread that
 * asked for it uses the bytes and finishes it. */
#ifndef SCHEDULER_DATA_HOLD_H
#define SCHEDULER_DATA_HOLD_H

#include "scheduler/workers/worker.h"

/* The last is for a deferred task, which also keeps its data until the program says so. It is only
 * a hint, for workers/obstacle.c. */
enum hold_state { HOLD_WAITING, HOLD_GRANTED, HOLD_ABANDONED, HOLD_ACQUIRED, HOLD_DEFERRED };

/* Acquires what hold_grant() released. */
static inline bool hold_is_granted(const rill_call *hold)
{
    return atomic_load(&hold->hold) == HOLD_GRANTED;
}

/* With the runtime's lock held. The load acquires the hold's `acquisition`. */
static inline bool hold_is_this_threads(const rill_call *call)
{
    return atomic_load(&call->hold) == HOLD_ACQUIRED &&
           pthread_equal(call->acquisition.thread, pthread_self());
}

/* Pass a prepared hold to its thread. False if that has given up, so the caller must finish it. */
bool hold_grant(struct worker *self, rill_call *hold);

/* Wait for a turn in `mode`, which may have CALL_LOOKS added. On success, the caller must pass
 * `*hold` to finish_call(). */
rill_status hold_take(struct worker *self, rill_data *data, uint32_t mode, const char *function,
                      rill_call **hold);

/* Wait for the datum's writer, and call `use` on its bytes, if `use` is not NULL. */
rill_status hold_read(rill_data *data, void (*use)(const void *bytes, void *context), void *context,
                      const char *function);

/* Wait for a turn in `mode`, and only see which copies are valid. */
rill_status hold_look(rill_data *data, uint32_t mode, uint64_t *valid, const char *function);

/* Give back what the program has acquired; with `even_tasks`, what its tasks have too. */
void holds_relinquish_all(struct worker *self, bool even_tasks);

/* Whether any call ends only when the program says so: it is acquired, deferred or undecided. */
bool holds_are_with_program(rill_runtime *rt);

#endif
