/* A simulated machine of up to 255 cores, on which Rill's own code runs.
 *
 * Rill is compiled with the compiler's ThreadSanitizer hooks, which caches.c answers, and its calls
 * for threads and clocks go to threads.c. Only one thread runs at a time: the one whose simulated
 * clock is earliest. So the counts are those of the real code, and the times are predictions from
 * the costs below.
 */
#ifndef BENCH_SCALING_SIMULATOR_H
#define BENCH_SCALING_SIMULATOR_H

#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

/* In nanoseconds. */
#define ACCESS_TIME 0.5      /* a load or a store that hits */
#define ATOMIC_TIME 5.0      /* a locked instruction */
#define MISS_TIME 80.0       /* a line from another core */
#define TRANSFER_TIME 40.0   /* between two owners of one line */
#define BYTE_TIME 0.1        /* of a large buffer; twice that on another node */
#define CLOCK_TIME 20.0      /* reading the clock */
#define YIELD_TIME 500.0     /* sched_yield() */
#define WAKING_TIME 3000.0   /* for whoever wakes a thread */
#define WAKE_UP_TIME 30000.0 /* until that thread runs */
#define SLOW_FACTOR 2.0      /* of a hybrid's slow cores */

enum { MOST_THREADS = 255 };

struct thread {
    double now;      /* or when it will wake by itself */
    double slowness; /* 1 or SLOW_FACTOR */
    int number, cpu, node;
    const void *blocked_on;
    bool is_watching, has_ended; /* it spins on `blocked_on`, and is not really asleep */
    const void *last_read;
    unsigned rereads;
    sem_t turn;
};

struct counts {
    uint64_t locks, shared_writes, misses, wake_ups;
    uint64_t local_bytes, remote_bytes; /* read from large buffers */
};

extern struct counts counts;
extern _Thread_local struct thread *me;

static inline void spend(double nanoseconds)
{
    me->now += nanoseconds * me->slowness;
}

/* Let any thread run whose clock is earlier. */
void take_turns(void);

/* Skip the turns of a loop that rereads one line, until that is written or some time has passed. */
void watch(const void *line);
void alert_watchers(const void *line);

/* Account for a lock's own line. */
void touch(const void *address, bool writes);

#endif
