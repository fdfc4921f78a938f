#include "scheduler/queues/steal.h"

#include "scheduler/queues/affinity.h"
#include "scheduler/queues/ready.h"
#include "scheduler/tasks/store.h"

static rill_call *take_mail(struct mailbox *mailbox, int64_t least)
{
    while (atomic_load(&mailbox->best) >= least) {
        rill_call *call = mailbox_take(mailbox, 1, NULL, NULL);
        if (call && call_claim(call))
            return call;
    }
    return NULL;
}

static rill_call *take_any_mail(const struct worker *self, int64_t least)
{
    const rill_runtime *rt = self->rt;
    const uint16_t *others = rt->topology.domains[self->domain].others;
    rill_call *call = take_mail(&rt->mailboxes[self->domain], least);
    for (size_t i = 0; !call && i + 1 < rt->topology.n_domains; i++)
        call = take_mail(&rt->mailboxes[others[i]], least);
    return call;
}

static rill_call *take_oldest(struct worker *seat)
{
    rill_call *call;
    while ((call = deque_steal(&seat->deque)) && !call_claim(call)) {
    }
    return call;
}

struct thief {
    struct worker *self;
    enum theft theft;
    rill_call *call;
};

static bool is_worth_it(struct thief *thief, const struct worker *victim, int64_t move_time)
{
    struct worker *self = thief->self;
    if (!move_time || thief->theft == THEFT_ANY || !LOAD_RELAXED(&victim->taken))
        return true;
    int64_t backlog = seat_entries(victim) * LOAD_RELAXED(&victim->deque.task_time),
            now = clock_now();
    if (!self->idle_since)
        self->idle_since = now;
    int64_t at = self->idle_since +
                 affinity_patience(
                     move_time, place_distance(self->place, worker_place_index(victim)), backlog);
    if (at > now && (!self->steal_at || at < self->steal_at))
        self->steal_at = at;
    return at <= now;
}

/* Entries that came before the bit was cleared may have been missed by those woken for them. */
static void unstock(rill_runtime *rt, struct worker *victim)
{
    set_remove(rt->stocked, victim->index);
    int64_t missed = seat_entries(victim);
    if (missed > 0)
        set_add(rt->stocked, victim->index);
    while (missed-- > 0)
        ready_announce(rt, victim->index, NULL);
}

static bool rob(size_t worker, void *context)
{
    struct thief *thief = context;
    struct worker *victim = &thief->self->rt->workers[worker];
    if (deque_length(&victim->deque) > 0 &&
        is_worth_it(thief, victim, LOAD_RELAXED(&victim->deque.move_time)) &&
        (thief->call = take_oldest(victim))) {
        /* Pairs with the load in needs.c, which may not have seen this seat yet. */
        atomic_store_explicit(&victim->deque.thief, thief->self, memory_order_release);
        return true;
    }
    if (atomic_load(&victim->inbox->best) != MAILBOX_EMPTY &&
        is_worth_it(thief, victim, LOAD_RELAXED(&victim->inbox->move_time)) &&
        (thief->call = take_mail(victim->inbox, 0)))
        return true;
    if (thief->theft == THEFT_LAST && seat_entries(victim) == 0)
        unstock(thief->self->rt, victim);
    return false;
}

static rill_call *rob_guests(rill_runtime *rt, enum theft theft)
{
    FOR_EACH_WORKER (guest, workers_added(rt)) {
        rill_call *call = take_oldest(guest);
        if (call)
            return call;
    }
    if (theft != THEFT_LAST)
        return NULL;
    atomic_store(&rt->guests_are_stocked, false); /* as in unstock() */
    FOR_EACH_WORKER (guest, workers_added(rt)) {
        for (int64_t missed = seat_entries(guest); missed > 0; missed--) {
            atomic_store(&rt->guests_are_stocked, true);
            ready_announce(rt, 0, NULL);
        }
    }
    return NULL;
}

static rill_call *steal(struct worker *self, enum theft theft)
{
    rill_runtime *rt = self->rt;
    struct thief thief = {self, theft};
    size_t from = worker_place_index(self);
    self->steal_at = 0;
    if ((worker_is_guest(self) && set_has(rt->stocked, from) && rob(from, &thief)) ||
        set_search(rt->stocked, &rt->topology, from, SAME_CORE, SAME_DOMAIN, rob, &thief))
        return thief.call;
    rill_call *call = atomic_load(&rt->guests_are_stocked) ? rob_guests(rt, theft) : NULL;
    if (call || rt->topology.n_domains == 1 || (call = take_any_mail(self, 0)))
        return call;
    set_search(rt->stocked, &rt->topology, from, ELSEWHERE, ELSEWHERE, rob, &thief);
    return thief.call;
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

rill_call *ready_take(struct worker *self, enum theft theft)
{
    rill_runtime *rt = self->rt;
    struct mailbox *domains = &rt->mailboxes[self->domain];
    rill_call *call = take_mail(domains, 1);
    if (call)
        return call;
    /* The newest is likeliest to be in cache. Among long tasks it matters more that old ones are
     * not left to the end, where their successors would run one by one. */
    if (self->takes_oldest)
        call = take_oldest(self);
    else
        while ((call = deque_pop(&self->deque)) && !call_claim(call)) {
        }
    if (call || (call = take_mail(self->inbox, 0)) || (call = take_mail(domains, 0)) ||
        (call = steal(self, theft)) || (call = take_any_mail(self, INT32_MIN)))
        return call;
    return atomic_load(&rt->unlisted) ? take_unlisted(rt) : NULL;
}
