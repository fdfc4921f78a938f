/* A thread that keeps messages moving while the workers are in long tasks, or asleep. It calls
 * `tick` every millisecond, and ten times a second once that has had nothing to wait for in a long
 * while, because another rank may be waiting for this one to listen. */
#ifndef CLUSTER_TICKER_H
#define CLUSTER_TICKER_H

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>

/* One that is all zeros has not started, and ignores the other calls. */
struct ticker {
    bool (*tick)(void *context); /* returns whether it still waits for anything */
    void *context;
    pthread_t thread;
    sem_t bell;
    atomic_bool parked, stopping;
};

bool ticker_start(struct ticker *ticker, bool (*tick)(void *), void *context);

/* After giving `tick` something to wait for. */
void ticker_rouse(struct ticker *ticker);
void ticker_stop(struct ticker *ticker);

/* Sleep for one tick. */
void ticker_nap(void);

#endif
