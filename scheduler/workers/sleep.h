/* Sleeping and waking. tests/models/sleep.pml checks the protocol.
 *
 * A thread first listens, and joins the queues or the set in which others will look for it. Then it
 * looks for work and at its goal once more, and only then does it sleep. Whoever adds work, or
 * meets a goal, publishes that and then looks for a listener. All four steps are sequentially
 * consistent, so at least one side sees the other.
 *
 * No lock is shared by all sleepers, and a wake-up touches only the thread that it wakes.
 */
#ifndef SCHEDULER_WORKERS_SLEEP_H
#define SCHEDULER_WORKERS_SLEEP_H

#include "base/spin.h"
#include "scheduler/topology/set.h"

#include <pthread.h>
#include <rill/task.h>

/* Which new work a sleeper could run. */
enum appetite { TAKES_ANY, TAKES_NEEDED, TAKES_NONE, APPETITES };

struct sleep_link {
    struct sleep_link *previous, *next; /* under the queue's lock */
    struct sleep_queue *queue;
    struct sleeper *sleeper;
    const void *key;
    bool is_linked;
};

struct sleep_queue {
    _Alignas(CACHE_LINE) atomic_uint count; /* read without the lock */
    struct spin lock;
    struct sleep_link *first;
};

struct sleeper {
    /* A state from sleep.c, or a call that it was woken to run. */
    _Alignas(CACHE_LINE) _Atomic(void *) signal;
    pthread_mutex_t lock;
    pthread_cond_t bell;

    /* Its own thread's. */
    struct sleep_link links[3];
    size_t n_links;
    enum appetite appetite;
    bool was_woken_for_work;
    _Atomic uint64_t wakes; /* by others; see execution/deadlock.c */
};

enum { SLEEP_BUCKET_BITS = 6 };

struct sleepers {
    struct worker_set *idle;   /* workers that take any work. A member may have woken since. */
    struct sleep_queue guests; /* other threads that do */
    struct sleep_queue choosy; /* those that take only what they need */
    struct sleep_queue on_watch, off_watch; /* see execution/spare.h */
    struct sleep_queue by_key[1 << SLEEP_BUCKET_BITS];
};

/* A condition variable whose deadlines are clock_now()'s. A wait is false once its deadline has
 * passed; 0 is none. */
void bell_init(pthread_cond_t *bell);
bool bell_wait(pthread_cond_t *bell, pthread_mutex_t *lock, int64_t deadline);

void sleeper_init(struct sleeper *sleeper);

/* ---- For the sleeper's own thread ---- */

void sleep_listen(struct sleeper *sleeper, enum appetite appetite);

/* After that: be woken by wake_waiters() for `key`, or as one of a queue. */
void sleep_on_key(struct sleepers *sleepers, struct sleeper *sleeper, const void *key);
void sleep_in_queue(struct sleep_queue *queue, struct sleeper *sleeper);

bool sleep_is_woken(const struct sleeper *sleeper);

/* `deadline` is 0 for none. False if it timed out. */
bool sleep_until(struct sleeper *sleeper, int64_t deadline);

/* Stop listening. Returns the call that it was handed, if any, which is a hint like a queue's. */
rill_call *sleep_end(struct sleeper *sleeper);

/* ---- For others. Each is false if it woke nobody. ---- */

bool sleeper_is_asleep(const struct sleeper *sleeper);
bool sleeper_is_choosy(const struct sleeper *sleeper);
bool sleeper_is_idle(const struct sleeper *sleeper); /* it listens for any work */
bool sleeper_is_asleep_and_idle(const struct sleeper *sleeper);

bool wake(struct sleeper *sleeper);

/* Only if it takes any work. `call` may be NULL. */
bool wake_for_work(struct sleeper *sleeper, rill_call *call);

/* The one that has waited longest. */
bool wake_guest(struct sleepers *sleepers);
bool wake_one(struct sleep_queue *queue);

/* All that wait for `key`, or only those that take what they need. */
bool wake_waiters(struct sleepers *sleepers, const void *key);
bool wake_choosy_waiters(struct sleepers *sleepers, const void *key);

#endif
