#include "scheduler/queues/lane.h"

#include "scheduler/tasks/races.h"

void lane_init(struct lane *lane, rill_runtime *rt, const struct lane_service *service,
               struct pool *pool, size_t most_threads)
{
    *lane = (struct lane){
        .rt = rt,
        .service = service,
        .name = service->name,
        .pool = pool,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .most_threads = most_threads,
    };
    bell_init(&lane->bell);
}

/* With the lock held. An idle lane is what gives back the spare buffers that nobody has wanted. */
static void rest(struct lane *lane, struct worker *self)
{
    signals_before_sleep(self);
    if (bell_wait(&lane->bell, &lane->lock, LOAD_RELAXED(&lane->pool->next_expiry)))
        return;
    pthread_mutex_unlock(&lane->lock);
    pool_expire(lane->pool);
    pthread_mutex_lock(&lane->lock);
}

/* The seat counts as taken from before a call counts as received until nothing is left to do, so
 * that the check for deadlock always sees one or the other. */
static void *serve(void *seat)
{
    struct worker *self = seat;
    struct lane *lane = self->lane;
    rill_runtime *rt = lane->rt;
    worker_settle_in(self);
    pthread_mutex_lock(&lane->lock);
    while (!lane->stopping) {
        rill_call *call = call_list_take(&lane->queue);
        if (!call && !lane->poked) {
            atomic_store(&self->taken, false);
            rest(lane, self);
            continue;
        }
        atomic_store(&self->taken, true);
        atomic_fetch_add(&rt->lane_received, 1);
        lane->poked &= call != NULL;
        lane->n_queued -= call != NULL;
        lane->n_idle--;
        pthread_mutex_unlock(&lane->lock);
        signals_before_work(self);
        if (call && lane->slot) /* ThreadSanitizer sees a driver's copies */
            races_join(call);
        if (call)
            lane->service->serve(self, call);
        if (lane->service->settle)
            lane->service->settle(self);
        if (atomic_load(&rt->draining))
            wake_waiters(&rt->sleepers, &rt->draining);
        pthread_mutex_lock(&lane->lock);
        lane->n_idle++;
    }
    pthread_mutex_unlock(&lane->lock);
    if (lane->service->stop) {
        signals_before_work(self); /* it may drop the last data */
        lane->service->stop(self);
    }
    return NULL;
}

static rill_status add_thread(struct lane *lane)
{
    rill_status status = worker_spawn(lane->rt, lane->name, lane->slot ? "device" : "blocking",
                                      serve, lane, &lane->unused_seat);
    if (!status) {
        lane->unused_seat = NULL;
        lane->n_threads++;
        lane->n_idle++;
    }
    return status;
}

static void grow_for(struct lane *lane, size_t calls)
{
    if (calls > lane->n_idle && lane->n_threads < lane->most_threads)
        add_thread(lane);
}

void lane_make_way(struct lane *lane, bool waiting)
{
    if (lane->slot)
        return;
    pthread_mutex_lock(&lane->lock);
    lane->most_threads += waiting ? 1 : (size_t)-1;
    grow_for(lane, lane->n_queued);
    pthread_mutex_unlock(&lane->lock);
}

rill_status lane_start(struct lane *lane)
{
    pthread_mutex_lock(&lane->lock);
    rill_status status = add_thread(lane);
    pthread_mutex_unlock(&lane->lock);
    return status;
}

bool lane_send(struct lane *lane, rill_call *call)
{
    pthread_mutex_lock(&lane->lock);
    bool is_own = this_thread.seat && this_thread.seat->lane == lane;
    /* Nested blocking tasks would take a thread each. Past a point, a parent runs its own child. */
    if (!is_own || lane->n_threads < (size_t)2 * MAX_BLOCKING_THREADS)
        grow_for(lane, lane->n_queued + 1);
    bool served = lane->n_threads > 0;
    if (served) {
        atomic_fetch_add(&lane->rt->lane_sent, 1);
        /* What follows from the lane's own work goes first, and so frees memory before more is
         * taken. */
        if (is_own && lane->queue.first) {
            call->next = lane->queue.first;
            lane->queue.first = call;
        } else {
            call_list_add(&lane->queue, call);
        }
        lane->n_queued++;
        pthread_cond_signal(&lane->bell);
    }
    pthread_mutex_unlock(&lane->lock);
    return served;
}

bool lane_can_take_one(struct lane *lane)
{
    pthread_mutex_lock(&lane->lock);
    bool can = lane->n_idle > lane->n_queued ||
               lane->n_threads < MIN(lane->most_threads, (size_t)2 * MAX_BLOCKING_THREADS);
    pthread_mutex_unlock(&lane->lock);
    return can;
}

size_t lane_busy_threads(struct lane *lane)
{
    pthread_mutex_lock(&lane->lock);
    size_t busy = lane->n_threads - lane->n_idle;
    pthread_mutex_unlock(&lane->lock);
    return busy;
}

rill_call *lane_take(struct lane *lane, bool (*wanted)(rill_call *, const void *),
                     const void *context)
{
    if (lane->slot || !atomic_load(&lane->n_queued))
        return NULL;
    rill_call *call = NULL;
    pthread_mutex_lock(&lane->lock);
    if (lane->n_queued > lane->n_idle && !lane->queue.first->lender &&
        wanted(lane->queue.first, context)) {
        call = call_list_take(&lane->queue);
        lane->n_queued--;
        atomic_fetch_add(&lane->rt->lane_received, 1);
    }
    pthread_mutex_unlock(&lane->lock);
    return call;
}

void lane_poke(struct lane *lane)
{
    pthread_mutex_lock(&lane->lock);
    atomic_fetch_add(&lane->rt->lane_sent, !lane->poked);
    lane->poked = true;
    pthread_cond_signal(&lane->bell);
    pthread_mutex_unlock(&lane->lock);
}

void lane_watch_pool(struct lane *lane)
{
    pthread_mutex_lock(&lane->lock);
    grow_for(lane, !lane->stopping);
    pthread_cond_signal(&lane->bell);
    pthread_mutex_unlock(&lane->lock);
}

void lane_stop(struct lane *lane)
{
    pthread_mutex_lock(&lane->lock);
    lane->stopping = true;
    pthread_cond_broadcast(&lane->bell);
    pthread_mutex_unlock(&lane->lock);
    FOR_EACH_WORKER (seat, lane->rt->workers)
        if (seat->lane == lane)
            pthread_join(seat->thread, NULL);
}
