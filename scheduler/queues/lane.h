/* A lane is a queue of calls served by threads outside the pool, which start on demand: one for a
 * device, one for postponed tasks, or several for blocking tasks. */
#ifndef SCHEDULER_QUEUES_LANE_H
#define SCHEDULER_QUEUES_LANE_H

#include "scheduler/tasks/order.h"

/* What a lane's threads do. The last two may be NULL. */
struct lane_service {
    const char *name;
    void (*serve)(struct worker *self, rill_call *call);
    void (*settle)(struct worker *self); /* after a call or a poke */
    void (*stop)(struct worker *self);
};

enum { AUTO_SLOT = MAX_DEVICES + 1 };

struct lane {
    rill_runtime *rt;
    const struct lane_service *service;
    const char *name;
    size_t slot;          /* its device's, in the runtime; 0 if it has none, or that is the CPU */
    struct pool *pool;    /* whose spare buffers it gives back when it is idle */
    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t bell;
    struct call_list queue;
    atomic_size_t n_queued; /* also read without the lock, as a hint */
    size_t n_idle, n_threads;
    size_t most_threads; /* raised by each that waits for another task */
    bool poked, stopping;
    struct worker *unused_seat; /* whose thread could not be started */
};

/* A device begins with its lane, which is all that the folders before devices/ see of it. */
static inline struct lane *lane_of(rill_device *device)
{
    return (struct lane *)device;
}

void lane_init(struct lane *lane, rill_runtime *rt, const struct lane_service *service,
               struct pool *pool, size_t most_threads);

/* Start a thread now, so that lane_send() cannot fail. */
rill_status lane_start(struct lane *lane);

/* False if the lane has no thread and cannot start one. */
bool lane_send(struct lane *lane, rill_call *call);

/* Whether a call that is sent now would start at once. It is only a hint. */
bool lane_can_take_one(struct lane *lane);

size_t lane_busy_threads(struct lane *lane);

/* Have a device's thread settle, as it does after its last call. */
void lane_poke(struct lane *lane);

/* Have an idle thread notice that its pool has an expiry. */
void lane_watch_pool(struct lane *lane);

/* For one of the lane's threads: take the first call, if no idle thread will and `wanted` accepts
 * it. */
rill_call *lane_take(struct lane *lane, bool (*wanted)(rill_call *, const void *),
                     const void *context);

/* Around a wait on one of its threads: what that waits for may be in the lane's own queue. */
void lane_make_way(struct lane *lane, bool waiting);

void lane_stop(struct lane *lane);

#endif
