#include "scheduler/queues/ready.h"

#include "scheduler/queues/affinity.h"
#include "scheduler/queues/lane.h"
#include "scheduler/tasks/races.h"
#include "scheduler/tasks/record.h"
#include "scheduler/tasks/store.h"

enum { GOES_ELSEWHERE = STEP_POSTPONE | STEP_DEVICE | STEP_AUTO | STEP_BLOCKING };

/* ---- Waking ---- */

/* The likeliest to need a call is a task that waits for it or for a near ancestor. Any that is not
 * woken still looks after each nap. */
static void wake_needy(struct sleepers *sleepers, const rill_call *call)
{
    enum { NEAR_ANCESTORS = 8 };
    if (call && wake_choosy_waiters(sleepers, call))
        return;
    for (int i = 0; call && i < NEAR_ANCESTORS; i++, call = atomic_load(&call->parent))
        if (wake_choosy_waiters(sleepers, LOAD_RELAXED(&call->group)))
            return;
    wake_one(&sleepers->choosy);
}

void ready_announce(rill_runtime *rt, size_t near, const rill_call *call)
{
    if (workers_wake_one(rt, near))
        return;
    if (atomic_load(&rt->sleepers.choosy.count))
        wake_needy(&rt->sleepers, call);
    wake_one(&rt->sleepers.on_watch);
}

static ALWAYS_INLINE void announce(rill_runtime *rt, size_t near, const rill_call *call)
{
    const struct sleepers *sleepers = &rt->sleepers;
    if (!set_is_empty(sleepers->idle, rt->settings.workers) ||
        atomic_load(&sleepers->guests.count) || atomic_load(&sleepers->choosy.count) ||
        atomic_load(&sleepers->on_watch.count))
        ready_announce(rt, near, call);
}

/* ---- Queueing ---- */

/* Pairs with call_claim(). From here on, the call may be running or even recycled. */
static ALWAYS_INLINE void make_ready(rill_call *call)
{
    atomic_store_explicit(&call->state, CALL_READY, memory_order_release);
}

static ALWAYS_INLINE void set_hint(_Atomic int64_t *hint, int64_t value)
{
    if (UNLIKELY(LOAD_RELAXED(hint) != value))
        STORE_RELAXED(hint, value);
}

/* `self` may be NULL. */
static void mail(rill_runtime *rt, struct worker *self, rill_call *call, struct mailbox *mailbox,
                 int32_t priority)
{
    if (!mailbox_post(mailbox, call, priority))
        atomic_store(&rt->unlisted, true);
    else if (self && self->current)
        mailbox_copy(self->sent, call, priority, worker_task_id(self) >> SEAT_BITS);
}

static ALWAYS_INLINE void list_here(struct worker *self, rill_call *call, int64_t move_time)
{
    rill_runtime *rt = self->rt;
    set_hint(&self->deque.move_time, move_time);
    if (UNLIKELY(!ready_push(self, call)))
        atomic_store(&rt->unlisted, true);
    else if (!worker_is_guest(self))
        set_add(rt->stocked, self->index);
    else if (!atomic_load(&rt->guests_are_stocked))
        atomic_store(&rt->guests_are_stocked, true);
    announce(rt, worker_place_index(self), call);
}

static ALWAYS_INLINE void queue_here(struct worker *self, rill_call *call, int64_t move_time)
{
    make_ready(call);
    list_here(self, call, move_time);
}

static void queue_at_worker(struct worker *self, rill_call *call, struct affinity affinity)
{
    rill_runtime *rt = self->rt;
    struct worker *worker = &rt->workers[affinity.worker];
    make_ready(call);
    if (wake_for_work(&worker->sleeper, call))
        return;
    set_hint(&worker->inbox->move_time, affinity.move_time);
    mail(rt, self, call, worker->inbox, 0);
    set_add(rt->stocked, worker->index);
    announce(rt, worker->index, call);
}

static void queue_in_domain(rill_runtime *rt, struct worker *self, rill_call *call, int domain,
                            int32_t priority)
{
    make_ready(call);
    mail(rt, self, call, &rt->mailboxes[domain], priority);
    announce(rt,
             self && self->domain == domain ? worker_place_index(self)
                                            : rt->topology.domains[domain].workers.begin,
             call);
}

static bool is_at_home(const struct worker *self, struct affinity affinity)
{
    return affinity.worker == NO_WORKER ? affinity.domain == self->domain
                                        : (size_t)affinity.worker == self->index;
}

static __attribute__((noinline)) void queue_where_it_belongs(struct worker *self, rill_call *call)
{
    struct affinity affinity = {NO_WORKER, self->domain};
    if (call->parts & HAS_LARGE_DATA)
        affinity = affinity_of(self, call);
    if (!call->priority && is_at_home(self, affinity))
        queue_here(self, call, affinity.move_time);
    else if (!call->priority && affinity.worker != NO_WORKER)
        queue_at_worker(self, call, affinity);
    else
        queue_in_domain(self->rt, self, call, affinity.domain, call->priority);
}

/* A call that is claimed some other way leaves its entry behind. With many more entries than there
 * are calls, most are such, and only one for each ready call is kept. */
COLD bool ready_make_room(struct worker *self)
{
    if (deque_length(&self->deque) < 2 * call_store_size(self->rt->calls))
        return deque_grow(&self->deque);
    struct call_list ready = {0};
    for (rill_call *call; (call = deque_steal(&self->deque));)
        if (call_claim(call))
            call_list_add(&ready, call);
    for (rill_call *call; (call = call_list_take(&ready));)
        queue_where_it_belongs(self, call);
    return true;
}

void ready_return(rill_runtime *rt, rill_call *call)
{
    call->steps |= STEP_ONLY_FINISH;
    queue_in_domain(rt, NULL, call, 0, INT32_MAX);
}

/* False if the call needs a worker after all. */
static bool send_elsewhere(struct worker *self, rill_call *call)
{
    if (call->steps & STEP_POSTPONE && lane_send(self->rt->postponed, call))
        return true;
    call->steps &= ~STEP_POSTPONE;
    if (call->steps & STEP_DEVICE)
        return lane_send(lane_of(call->device), call);
    if (call->steps & STEP_AUTO)
        self->rt->upcalls.auto_queued(self->rt, call);
    if (call->steps & STEP_BLOCKING && lane_send(self->rt->blocking, call))
        return true;
    call->steps &= ~STEP_BLOCKING; /* if no thread could be started */
    return false;
}

void ready_add(struct worker *self, rill_call *call)
{
    if (UNLIKELY(call->parts & HAS_TRACE))
        trace_ready(self, call);
    if (under_tsan() && self->lane && self->lane->slot) /* as in lane.c */
        races_add(call);
    if (UNLIKELY(call->steps & GOES_ELSEWHERE) && send_elsewhere(self, call))
        return;
    if (call->priority || call->parts & HAS_LARGE_DATA)
        queue_where_it_belongs(self, call);
    else
        queue_here(self, call, 0);
}

void ready_add_all(struct worker *self, struct call_list *calls)
{
    for (rill_call *call; (call = call_list_take(calls));)
        ready_add(self, call);
}

/* The entry here lets `self` take the call back if the other is slow to wake. */
void ready_offer(struct worker *self, rill_call *call, size_t worker)
{
    make_ready(call);
    if (wake_for_work(&self->rt->workers[worker].sleeper, call))
        ready_push(self, call);
    else
        list_here(self, call, 0);
}

static bool suits(const struct worker *self, const rill_call *call)
{
    return !(call->steps & GOES_ELSEWHERE) && !call->priority &&
           (!(call->parts & HAS_LARGE_DATA) || is_at_home(self, affinity_of(self, call)));
}

/* The oldest that suits it, so the most is likely to wait for that. */
rill_call *ready_keep_one(struct worker *self, struct call_list *calls)
{
    rill_call *kept = NULL;
    for (rill_call *call; (call = call_list_take(calls));) {
        if (!kept && suits(self, call))
            kept = call;
        else
            ready_add(self, call);
    }
    if (kept && UNLIKELY(kept->parts & HAS_TRACE))
        trace_ready(self, kept);
    if (!kept || atomic_load(&self->rt->mailboxes[self->domain].best) <= 0)
        return kept;
    ready_add(self, kept);
    return NULL;
}

static bool has_entries(size_t worker, void *rt)
{
    return seat_entries(&((const rill_runtime *)rt)->workers[worker]) > 0;
}

bool ready_any(const rill_runtime *rt)
{
    if (has_entries(0, (void *)rt) ||
        set_search(rt->stocked, &rt->topology, 0, SAME_CORE, ELSEWHERE, has_entries, (void *)rt))
        return true;
    FOR_EACH_WORKER (guest, atomic_load(&rt->guests_are_stocked) ? workers_added(rt) : NULL)
        if (seat_entries(guest) > 0)
            return true;
    for (size_t domain = 0; domain < rt->topology.n_domains; domain++)
        if (atomic_load(&rt->mailboxes[domain].best) != MAILBOX_EMPTY)
            return true;
    return atomic_load(&rt->unlisted);
}
