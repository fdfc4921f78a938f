/* Sleeping and waking. tests/models/sleep.pml checks the protocol.
 *
 * A thread first enlists, which raises `count`; then it looks for work and at its goal once more;
 * only then does it sleep. Whoever adds work publishes it and then reads `count`. All four steps
 * are sequentially consistent, so at least one side sees the other.
 */
#ifndef SCHEDULER_WORKERS_SLEEP_H
#define SCHEDULER_WORKERS_SLEEP_H

#include "base/util.h"

#include <pthread.h>
#include <rill/runtime.h>
#include <stdatomic.h>

/* Which new work a sleeper could run. */
enum appetite { TAKES_ANY, TAKES_NEEDED, TAKES_NONE };

struct sleeper {
    pthread_cond_t bell;
    struct sleeper *previous, *next;
    const void *key; /* what it waits for */
    enum appetite appetite;
    int domain;
    pthread_t thread;
    bool enlisted, asleep, has_deadline;
    bool woken_for_work;
};

struct sleepers {
    _Alignas(CACHE_LINE) atomic_uint count; /* of those who would take work */
    pthread_mutex_t lock;                   /* for the list, and every sleeper's fields */
    struct sleeper *list;
};

struct worker;

/* A condition variable whose deadlines are clock_now()'s. A wait is false once its deadline has
 * passed; 0 is none. */
void bell_init(pthread_cond_t *bell);
bool bell_wait(pthread_cond_t *bell, pthread_mutex_t *lock, int64_t deadline);
void sleep_enlist(struct worker *self, const void *key, enum appetite appetite, bool has_deadline);

/* Both return with the thread off the list. `deadline` is 0 for none. False if it timed out. */
void sleep_withdraw(struct worker *self);
bool sleep_until(struct worker *self, int64_t deadline);

/* Wake one thread that takes any work, from `domain` if possible, and all who take only some. */
void wake_for_work(rill_runtime *rt, int domain);

/* Wake those who wait for `key`; with NULL, all but idle pool threads. */
void wake_waiters(rill_runtime *rt, const void *key);

#endif
