/* A call is needed if it, or an ancestor, is in the awaited group or carries the wait's id in
 * `wanted_by`. Usually the needed calls are the waiter's children, at the bottom of its own deque.
 * Failing that, it looks at every call there is, and follows the blocked ones back along their
 * lines to stamp what blocks them. That is slow, but uses only time that would be idle. */
#include "scheduler/workers/needs.h"

#include "scheduler/workers/ready.h"

static bool is_wanted(const struct wait *wait, const rill_call *call)
{
    return LOAD_RELAXED(&call->group) == wait->group || call == wait->hold ||
           LOAD_RELAXED(&call->wanted_by) == wait->id;
}

/* Calls that we do not own may be recycled underfoot; falling depths keep the walk finite. */
static bool descends_from_wanted(const struct wait *wait, const rill_call *call)
{
    for (uint32_t limit = UINT32_MAX; call; call = atomic_load(&call->parent)) {
        uint32_t depth = LOAD_RELAXED(&call->depth);
        if (depth >= limit)
            break;
        if (is_wanted(wait, call))
            return true;
        limit = depth;
    }
    return false;
}

bool needs_call(const struct wait *wait, rill_call *call)
{
    if (!descends_from_wanted(wait, call))
        return false;
    STORE_RELAXED(&call->wanted_by, wait->id); /* so that its children's walks are short */
    return true;
}

/* Needed, or else a stale entry that may as well be dropped. */
static bool worth_taking(rill_call *call, const void *wait)
{
    return LOAD_RELAXED(&call->pending) != CALL_READY || descends_from_wanted(wait, call);
}

static bool claim_needed(struct worker *self, const struct wait *wait, rill_call *call)
{
    if (!call_claim(call))
        return false;
    if (needs_call(wait, call))
        return true;
    ready_add(self, call); /* it was recycled after the hint was read */
    return false;
}

static rill_call *take_mail(struct worker *self, const struct wait *wait, size_t domain,
                            int64_t least, size_t reach)
{
    struct mailbox *mailbox = &self->rt->mailboxes[domain];
    rill_call *call = NULL;
    while (atomic_load(&mailbox->best) >= least &&
           (call = mailbox_take(mailbox, reach, worth_taking, wait)))
        if (claim_needed(self, wait, call))
            return call;
    return NULL;
}

static rill_call *take_nearby(struct worker *self, const struct wait *wait)
{
    enum { NEAR_THE_TOP = 32 }; /* looking further would keep the lock from others too long */
    rill_call *call = take_mail(self, wait, (size_t)self->domain, 1, NEAR_THE_TOP);
    if (call)
        return call;
    while ((call = deque_peek(&self->deque)) && worth_taking(call, wait))
        if ((call = deque_pop(&self->deque)) && claim_needed(self, wait, call))
            return call;
    return take_mail(self, wait, (size_t)self->domain, INT32_MIN, NEAR_THE_TOP);
}

/* ---- Following blocked calls back. One search runs at a time, under the search lock. ---- */

struct search {
    const struct wait *wait;
    uint64_t id;
    rill_call *to_visit; /* pinned */
    bool stamped_more;
};

/* One more thing to wait for keeps a blocked call, its accesses and its data in place. */
static bool pin(rill_call *call)
{
    uint32_t pending = atomic_load(&call->pending);
    while (pending > 0 && pending < CALL_READY)
        if (atomic_compare_exchange_weak(&call->pending, &pending, pending + 1))
            return true;
    return false;
}

static void schedule_visit(struct search *search, rill_call *pinned)
{
    pinned->visited = search->id;
    pinned->next_visit = search->to_visit;
    search->to_visit = pinned;
}

/* Under the lock of a line that `call` is in, which keeps it from finishing. */
static void stamp(struct search *search, rill_call *call)
{
    search->stamped_more |= atomic_exchange(&call->wanted_by, search->wait->id) != search->wait->id;
    if (call->visited != search->id && pin(call))
        schedule_visit(search, call);
}

static void stamp_blockers(struct search *search, const struct access *access)
{
    const struct access *other;
    spin_lock(&access->line->lock);
    if (access->granted && access->mode == RILL_COMMUTE) { /* any of them may have the datum */
        for (other = access; other->previous;)
            other = other->previous;
        for (; other && other->granted; other = other->next)
            stamp(search, other->call);
    } else if (!access->granted) {
        /* The batch before its own is enough: those calls lead on to the rest. */
        for (other = access->previous; modes_share(other->mode, access->mode);)
            other = other->previous;
        unsigned mode = other->mode;
        do {
            stamp(search, other->call);
            other = other->previous;
        } while (other && modes_share(other->mode, mode));
    }
    spin_unlock(&access->line->lock);
}

/* Returns whether any call became needed. */
static bool stamp_all_blockers(struct worker *self, const struct wait *wait)
{
    rill_runtime *rt = self->rt;
    struct call_list unblocked = {0};
    pthread_mutex_lock(&rt->search_lock);
    struct search search = {.wait = wait, .id = ++rt->searches};
    FOR_EACH_CALL (root, rt) {
        if (!LOAD_RELAXED(&root->pending) || root->visited == search.id ||
            !descends_from_wanted(wait, root) || !pin(root))
            continue;
        if (needs_call(wait, root))
            schedule_visit(&search, root);
        else if (call_unblock(root))
            call_list_add(&unblocked, root);
        for (rill_call *call; (call = search.to_visit);) {
            search.to_visit = call->next_visit;
            for (size_t i = 0; i < call->n_access; i++)
                stamp_blockers(&search, &call->access[i]);
            if (call_unblock(call))
                call_list_add(&unblocked, call);
        }
    }
    pthread_mutex_unlock(&rt->search_lock);
    bool changed = search.stamped_more || unblocked.first;
    ready_add_all(self, &unblocked);
    return changed;
}

/* Claim the shallowest needed call, which has the most work beneath it. Others of its depth get
 * entries in our own deque, to save searching again. */
static rill_call *search_ready(struct worker *self, const struct wait *wait, bool *saw_blocked)
{
    enum { MOST_NOTED = 256 };
    rill_call *noted[MOST_NOTED];
    size_t n = 0;
    uint32_t shallowest = UINT32_MAX;
    FOR_EACH_CALL (call, self->rt) {
        uint32_t pending = atomic_load(&call->pending), depth = LOAD_RELAXED(&call->depth);
        if (!pending || depth > shallowest || !descends_from_wanted(wait, call))
            continue;
        if (pending != CALL_READY) {
            *saw_blocked = true;
            continue;
        }
        if (depth < shallowest)
            n = 0;
        shallowest = depth;
        if (n < MOST_NOTED)
            noted[n++] = call;
    }
    *saw_blocked |= n > 0; /* if they all get away, look again */
    while (n > 0 && !claim_needed(self, wait, noted[n - 1]))
        n--;
    for (size_t i = 0; i + 1 < n && deque_push(&self->deque, noted[i]); i++) {
    }
    return n ? noted[n - 1] : NULL;
}

rill_call *needs_take(struct worker *self, const struct wait *wait, bool thoroughly)
{
    rill_call *call = take_nearby(self, wait);
    if (call || !thoroughly || !ready_any(self->rt))
        return call;
    for (size_t domain = 0; domain < self->rt->topology.n_domains; domain++)
        if ((call = take_mail(self, wait, domain, INT32_MIN, SIZE_MAX)))
            return call;
    bool saw_blocked = false;
    call = search_ready(self, wait, &saw_blocked);
    enum { MOST_ROUNDS = 8 }; /* two waits that need one call take its stamp from each other */
    for (int round = 0; !call && saw_blocked && round < MOST_ROUNDS; round++) {
        saw_blocked = stamp_all_blockers(self, wait);
        bool ignored = false;
        call = search_ready(self, wait, &ignored);
    }
    return call;
}
