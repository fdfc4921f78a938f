/* A lane is a queue of calls served by threads outside the pool, which start on demand: one for a
 * device, or several for blocking tasks. */
#ifndef SCHEDULER_LANE_H
#define SCHEDULER_LANE_H

#include "scheduler/line.h"
#include "scheduler/tuning.h"

struct lane {
    rill_runtime *rt;
    rill_device *device;  /* NULL for blocking tasks */
    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t bell;
    struct call_list queue;
    size_t n_queued, n_idle, n_threads, most_threads;
    bool stopping;
    struct worker *seats[MAX_BLOCKING_THREADS];
};

void lane_init(struct lane *lane, rill_runtime *rt, rill_device *device, size_t most_threads);

/* Start a thread now, so that lane_send() cannot fail. */
rill_status lane_start(struct lane *lane);

/* False if the lane has no thread and cannot start one. */
bool lane_send(struct lane *lane, rill_call *call);

void lane_stop(struct lane *lane);

#endif
