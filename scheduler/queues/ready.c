#include "scheduler/queues/ready.h"

#include "scheduler/data/data.h"
#include "scheduler/queues/lane.h"
#include "scheduler/queues/mailbox.h"
#include "scheduler/tasks/record.h"
#include "scheduler/tasks/store.h"

enum { GOES_ELSEWHERE = STEP_POSTPONE | STEP_DEVICE | STEP_AUTO | STEP_BLOCKING };

/* The domain that holds most of the call's bytes, or `fallback` if none stands out: a weighted
 * majority vote, which needs no table of domains. */
static __attribute__((noinline)) int home_of(const rill_call *call, int fallback)
{
    int leader = fallback;
    size_t lead = 0;
    for (size_t i = 0; i < call->n_access; i++) {
        const rill_data *data = call->access[i].data;
        int home = LOAD_RELAXED(&data->home);
        if (home == NO_DOMAIN)
            continue;
        if (home == leader) {
            lead += data->bytes;
        } else if (data->bytes > lead) {
            leader = home;
            lead = data->bytes - lead;
        } else {
            lead -= data->bytes;
        }
    }
    return lead ? leader : fallback;
}

static int domain_for(const struct worker *self, const rill_call *call)
{
    return self->rt->topology.n_domains > 1 ? home_of(call, self->domain) : self->domain;
}

static inline void mail(rill_runtime *rt, struct worker *self, rill_call *call, int domain,
                        int32_t priority)
{
    if (!mailbox_post(&rt->mailboxes[domain], call, priority))
        atomic_store(&rt->unlisted, true);
    else if (self && self->current)
        mailbox_copy(self->sent, call, priority, worker_task_id(self) >> SEAT_BITS);
}

/* `self` may be NULL. */
static ALWAYS_INLINE void queue(rill_runtime *rt, struct worker *self, rill_call *call, int domain,
                                int32_t priority)
{
    /* Pairs with call_claim(). From here on, the call may be running or even recycled. */
    atomic_store_explicit(&call->state, CALL_READY, memory_order_release);
    bool listed = self && !priority && domain == self->domain && deque_push(&self->deque, call);
    if (UNLIKELY(!listed))
        mail(rt, self, call, domain, priority);
    if (atomic_load(&rt->sleepers.count))
        wake_for_work(rt, domain);
}

void ready_return(rill_runtime *rt, rill_call *call)
{
    call->steps |= STEP_ONLY_FINISH;
    queue(rt, NULL, call, 0, INT32_MAX);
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
    if (!(call->steps & GOES_ELSEWHERE) || !send_elsewhere(self, call))
        queue(self->rt, self, call, domain_for(self, call), call->priority);
}

void ready_add_all(struct worker *self, struct call_list *calls)
{
    for (rill_call *call; (call = call_list_take(calls));)
        ready_add(self, call);
}

static int64_t best_in(const rill_runtime *rt, size_t domain)
{
    return atomic_load(&rt->mailboxes[domain].best);
}

rill_call *ready_keep_one(struct worker *self, struct call_list *calls)
{
    rill_call *call = call_list_take(calls); /* the oldest, so the most is likely to wait for it */
    ready_add_all(self, calls);
    if (UNLIKELY(call->parts & HAS_TRACE))
        trace_ready(self, call);
    if (!(call->steps & GOES_ELSEWHERE) && !call->priority &&
        domain_for(self, call) == self->domain && best_in(self->rt, (size_t)self->domain) <= 0)
        return call;
    ready_add(self, call);
    return NULL;
}

static rill_call *take_mail(rill_runtime *rt, size_t domain, int64_t least)
{
    while (best_in(rt, domain) >= least) {
        rill_call *call = mailbox_take(&rt->mailboxes[domain], 1, NULL, NULL);
        if (call && call_claim(call))
            return call;
    }
    return NULL;
}

static rill_call *take_any_mail(const struct worker *self, int64_t least)
{
    size_t n = self->rt->topology.n_domains;
    rill_call *call = NULL;
    for (size_t i = 0; !call && i < n; i++)
        call = take_mail(self->rt, ((size_t)self->domain + i) % n, least);
    return call;
}

static rill_call *steal_from(struct worker *victim)
{
    rill_call *call;
    while ((call = deque_steal(&victim->deque)) && !call_claim(call)) {
    }
    return call;
}

static rill_call *steal(struct worker *self)
{
    rill_runtime *rt = self->rt;
    rill_call *call = NULL;
    const uint16_t *victim = self->place->victims, *end = victim + rt->settings.workers - 1;
    for (; !call && victim < end && rt->workers[*victim].domain == self->domain; victim++)
        call = steal_from(&rt->workers[*victim]);
    if (!call && self->index >= rt->settings.workers) /* it borrows the first worker's place */
        call = steal_from(rt->workers);
    for (struct worker *seat = workers_added(rt); !call && seat; seat = atomic_load(&seat->next))
        call = steal_from(seat);
    if (!call)
        call = take_any_mail(self, 0);
    for (; !call && victim < end; victim++)
        call = steal_from(&rt->workers[*victim]);
    return call;
}

/* Without memory for a queue entry, a ready call can only be found where it lies. */
static COLD rill_call *take_unlisted(rill_runtime *rt)
{
    atomic_store(&rt->unlisted, false);
    FOR_EACH_CALL (call, rt) {
        if (call_claim(call)) {
            atomic_store(&rt->unlisted, true); /* there may be more */
            return call;
        }
    }
    return NULL;
}

rill_call *ready_take(struct worker *self)
{
    rill_runtime *rt = self->rt;
    rill_call *call = take_mail(rt, (size_t)self->domain, 1);
    if (call)
        return call;
    /* The newest is likeliest to be in cache. Among long tasks it matters more that old ones are
     * not left to the end, where their successors would run one by one. */
    if (self->takes_oldest)
        call = steal_from(self);
    else
        while ((call = deque_pop(&self->deque)) && !call_claim(call)) {
        }
    if (call || (call = take_mail(rt, (size_t)self->domain, 0)) || (call = steal(self)) ||
        (call = take_any_mail(self, INT32_MIN)))
        return call;
    return atomic_load(&rt->unlisted) ? take_unlisted(rt) : NULL;
}

bool ready_any(const rill_runtime *rt)
{
    FOR_EACH_WORKER (worker, rt->workers)
        if (deque_length(&worker->deque) > 0)
            return true;
    for (size_t domain = 0; domain < rt->topology.n_domains; domain++)
        if (best_in(rt, domain) != MAILBOX_EMPTY)
            return true;
    return atomic_load(&rt->unlisted);
}
