#include "scheduler/workers/worker.h"

#include "base/alloc.h"
#include "base/status.h"

#include <stdio.h>
#include <string.h>

_Thread_local struct thread this_thread;

static void worker_init(struct worker *worker, rill_runtime *rt, size_t index)
{
    memset(worker, 0, sizeof *worker);
    worker->rt = rt;
    worker->index = index;
    worker->place = &rt->topology.places[index < rt->settings.workers ? index : 0];
    worker->domain = worker->place->domain;
    deque_init(&worker->deque);
    sleeper_init(&worker->sleeper);
}

rill_status workers_create(rill_runtime *rt)
{
    size_t count = rt->settings.workers;
    size_t length = set_length(count);
    if (!(rt->sleepers.idle =
              alloc_aligned(2 * length * sizeof(struct worker_set), "the workers")) ||
        !(rt->workers = alloc_aligned(count * sizeof *rt->workers, "the workers")))
        return RILL_ERR_MEMORY;
    memset(rt->sleepers.idle, 0, 2 * length * sizeof(struct worker_set));
    rt->stocked = rt->sleepers.idle + length;
    for (size_t i = 0; i < count; i++) {
        struct worker *worker = &rt->workers[i];
        worker_init(worker, rt, i);
        worker->for_callers = i == 0;
        snprintf(worker->name, WORKER_NAME_SIZE, i ? "worker %zu" : "worker %zu (caller)", i);
        STORE_RELAXED(&worker->taken, i > 0);
        STORE_RELAXED(&worker->next, i + 1 < count ? worker + 1 : NULL);
        recorder_add(&rt->recorder, &worker->trace, i, worker->name, i ? "worker" : "caller");
    }
    rill_status status = RILL_OK;
    for (size_t i = 0; !status && i < count; i++)
        status = rt->upcalls.equip(&rt->workers[i]);
    return status;
}

/* A seat for a caller, already taken, or else for the thread called `name`. */
static struct worker *add_seat(rill_runtime *rt, const char *name, const char *kind)
{
    struct worker *worker = alloc_aligned(sizeof *worker, "a worker");
    if (!worker)
        return NULL;
    pthread_mutex_lock(&rt->lock);
    struct worker *last = &rt->workers[rt->settings.workers - 1];
    while (atomic_load(&last->next))
        last = atomic_load(&last->next);
    worker_init(worker, rt, last->index + 1);
    worker->for_callers = !name;
    STORE_RELAXED(&worker->taken, !name);
    snprintf(worker->name, WORKER_NAME_SIZE, "%s", name ? name : "another caller");
    bool is_equipped = !rt->upcalls.equip(worker);
    if (is_equipped) {
        recorder_add(&rt->recorder, &worker->trace, worker->index, worker->name, kind);
        worker->trace.serves_a_lane = name != NULL;
        atomic_store(&last->next, worker);
    }
    pthread_mutex_unlock(&rt->lock);
    if (!is_equipped)
        free(worker);
    return is_equipped ? worker : NULL;
}

static rill_status start_thread(struct worker *worker, void *(*body)(void *))
{
    sigset_t callers;
    signals_block(&callers);
    worker->blocks_signals = true;
    int error = pthread_create(&worker->thread, NULL, body, worker);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    if (error)
        return rill_fail(RILL_ERR_MEMORY, "cannot start the thread for %s: %s", worker->name,
                         strerror(error));
    atomic_fetch_add(&worker->rt->threads_started, 1);
    return RILL_OK;
}

rill_status worker_spawn(rill_runtime *rt, const char *name, const char *kind,
                         void *(*body)(void *), struct lane *lane, struct worker **seat)
{
    if (!*seat && !(*seat = add_seat(rt, name, kind)))
        return RILL_ERR_MEMORY;
    (*seat)->lane = lane;
    rill_status status = start_thread(*seat, body);
    if (status) /* the seat may outlive the lane, and another lane take its address */
        (*seat)->lane = NULL;
    return status;
}

static void meet(struct thread *thread)
{
    thread->error = last_error();
    stack_measure(&thread->stack);
    pthread_getcpuclockid(pthread_self(), &thread->cpu_clock);
}

void worker_settle_in(struct worker *self)
{
    char name[16]; /* the kernel's limit */
    snprintf(name, sizeof name, "rill %.10s", self->name);
    pthread_setname_np(pthread_self(), name);
    topology_bind_thread(&self->rt->topology, self->index);
    meet(&this_thread);
    STORE_RELAXED(&self->cpu_clock, this_thread.cpu_clock);
    self->occupant = &this_thread;
    this_thread.seat = self;
}

rill_status workers_start(rill_runtime *rt, void *(*body)(void *))
{
    for (; rt->n_threads + 1 < rt->settings.workers; rt->n_threads++) {
        rill_status status = start_thread(&rt->workers[rt->n_threads + 1], body);
        if (status)
            return status;
    }
    return RILL_OK;
}

void workers_stop(rill_runtime *rt)
{
    atomic_store(&rt->stopping, true);
    for (size_t i = 1; i <= rt->n_threads; i++)
        wake(&rt->workers[i].sleeper);
    for (size_t i = 1; i <= rt->n_threads; i++)
        pthread_join(rt->workers[i].thread, NULL);
}

void workers_free(rill_runtime *rt)
{
    FOR_EACH_WORKER (worker, rt->workers) {
        stack_free(worker->spare_stack);
        deque_free(&worker->deque);
    }
    for (struct worker *added = rt->workers ? workers_added(rt) : NULL, *next; added;
         added = next) {
        next = atomic_load(&added->next);
        free(added);
    }
    free(rt->workers);
    free(rt->sleepers.idle);
}

/* A task of one runtime may call into another, whose tasks may call back. */
struct worker *worker_here(const rill_runtime *rt)
{
    struct worker *seat = this_thread.seat;
    while (seat && seat->rt != rt)
        seat = seat->outer;
    return seat;
}

static bool try_to_take(struct worker *seat)
{
    return seat->for_callers && !LOAD_RELAXED(&seat->taken) && !atomic_exchange(&seat->taken, true);
}

static struct worker *take_seat(rill_runtime *rt, size_t favourite)
{
    if (favourite) {
        FOR_EACH_WORKER (seat, workers_added(rt))
            if (seat->index == favourite && try_to_take(seat))
                return seat;
    }
    if (try_to_take(rt->workers))
        return rt->workers;
    FOR_EACH_WORKER (seat, workers_added(rt))
        if (try_to_take(seat))
            return seat;
    return add_seat(rt, NULL, "caller");
}

struct worker *worker_find_seat(rill_runtime *rt, struct thread *thread)
{
    struct worker *seat = take_seat(rt, thread->favourite);
    if (!thread->error)
        meet(thread);
    thread->favourite = seat ? seat->index : 0;
    return seat;
}

void worker_listen(struct worker *self, enum appetite appetite, bool has_deadline, bool gives_way)
{
    struct sleepers *sleepers = &self->rt->sleepers;
    STORE_RELAXED(&self->sleeping_task, self->current);
    STORE_RELAXED(&self->sleeping_thread, pthread_self());
    STORE_RELAXED(&self->has_deadline, has_deadline);
    STORE_RELAXED(&self->gives_way, gives_way);
    sleep_listen(&self->sleeper, appetite);
    if (appetite == TAKES_NEEDED)
        sleep_in_queue(&sleepers->choosy, &self->sleeper);
    else if (appetite == TAKES_ANY && worker_is_guest(self))
        sleep_in_queue(&sleepers->guests, &self->sleeper);
    else if (appetite == TAKES_ANY)
        set_add(sleepers->idle, self->index);
}

/* The bit goes first: a worker that then listens again sees that, and sets it. */
static bool wake_idle(size_t worker, void *context)
{
    rill_runtime *rt = context;
    set_remove(rt->sleepers.idle, worker);
    return wake_for_work(&rt->workers[worker].sleeper, NULL);
}

bool workers_wake_one(rill_runtime *rt, size_t near)
{
    const struct worker_set *idle = rt->sleepers.idle;
    return (set_has(idle, near) && wake_idle(near, rt)) ||
           set_search(idle, &rt->topology, near, SAME_CORE, ELSEWHERE, wake_idle, rt) ||
           wake_guest(&rt->sleepers);
}
