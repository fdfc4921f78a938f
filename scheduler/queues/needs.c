/* A call is needed if it, or an ancestor, is in the awaited group or carries the wait's id in
 * `wanted_by`. Usually the needed calls are the waiter's children, at the bottom of its own deque
 * or at the top of its own mailbox. Otherwise it follows its blocked calls back along their lines,
 * and stamps what blocks them. The last resort is to look at every call there is. */
#include "scheduler/queues/needs.h"

#include "scheduler/queues/lane.h"
#include "scheduler/queues/ready.h"
#include "scheduler/tasks/store.h"

static bool is_stamped(const struct wait *wait, const rill_call *call)
{
    return LOAD_RELAXED(&call->wanted_by) == wait->id;
}

/* A group that may be gone cannot be asked for its depth, and is taken to be a top-level one. */
static bool is_within_group(const struct wait *wait, const rill_call *call)
{
    call = call_ancestor(call, wait->is_anothers ? 0 : group_depth(wait->group));
    return call && LOAD_RELAXED(&call->group) == wait->group;
}

static bool has_stamped_ancestor(const struct wait *wait, const rill_call *call)
{
    uint32_t depth = MIN(LOAD_RELAXED(&call->depth), wait->stamps_end);
    while (depth-- > wait->stamps_begin && (call = call_ancestor(call, depth)))
        if (is_stamped(wait, call))
            return true;
    return false;
}

bool needs_as_blocker(const struct wait *wait, const rill_call *call)
{
    return is_stamped(wait, call) || has_stamped_ancestor(wait, call);
}

bool needs_call(const struct wait *wait, const rill_call *call)
{
    return LOAD_RELAXED(&call->group) == wait->group || call == wait->hold ||
           (wait->group && is_within_group(wait, call)) || needs_as_blocker(wait, call);
}

static bool is_needed(rill_call *call, const void *wait)
{
    return needs_call(wait, call);
}

/* Needed, or else a stale entry that may as well be dropped. */
static bool worth_taking(rill_call *call, const void *wait)
{
    return call_state(call) != CALL_READY || needs_call(wait, call);
}

static bool is_ready_and_needed(rill_call *call, const void *wait)
{
    return call_state(call) == CALL_READY && needs_call(wait, call);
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

/* Letters that a usual look reads, and a search. More would keep the lock from others too long. */
enum { NEAR_THE_TOP = 32, WITHIN_REACH = 4096 };

static rill_call *take_mail(struct worker *self, const struct wait *wait, struct mailbox *mailbox,
                            int64_t least, size_t reach)
{
    rill_call *call = NULL;
    /* To drop stale letters from further down would take a long pass for each. */
    bool (*wanted)(rill_call *, const void *) =
        reach > NEAR_THE_TOP ? is_ready_and_needed : worth_taking;
    while (atomic_load(&mailbox->best) >= least &&
           (call = mailbox_take(mailbox, reach, wanted, wait)))
        if (claim_needed(self, wait, call))
            return call;
    return NULL;
}

static rill_call *take_nearby_mail(struct worker *self, const struct wait *wait, int64_t least)
{
    rill_call *call = take_mail(self, wait, &self->rt->mailboxes[self->domain], least, 1);
    if (call || (call = take_mail(self, wait, self->sent, least, 1)) ||
        (call = take_mail(self, wait, &self->rt->mailboxes[self->domain], least, NEAR_THE_TOP)))
        return call;
    return take_mail(self, wait, self->sent, least, NEAR_THE_TOP);
}

static rill_call *take_nearby(struct worker *self, const struct wait *wait)
{
    rill_call *call;
    if (UNLIKELY(atomic_load(&self->rt->mailboxes[self->domain].best) > 0) &&
        (call = take_nearby_mail(self, wait, 1)))
        return call;
    while ((call = deque_peek(&self->deque)) && worth_taking(call, wait))
        if ((call = deque_pop(&self->deque)) && claim_needed(self, wait, call))
            return call;
    if (!(call = take_nearby_mail(self, wait, INT32_MIN)))
        call = take_mail(self, wait, self->inbox, 0, NEAR_THE_TOP);
    /* A wait that may give up must not lie beneath a blocking call, which may be waiting for it. */
    if (call || !self->lane || wait->is_a_limit || wait->deadline)
        return call;
    return lane_take(self->lane, is_needed, wait);
}

/* Needed calls that a search has seen ready. */
struct sighted {
    size_t count;
    rill_call *calls[256];
};

static void sight(struct sighted *sighted, rill_call *call)
{
    if (sighted->count < COUNT_OF(sighted->calls))
        sighted->calls[sighted->count++] = call;
}

/* Claim one. The others get entries in our own deque, to save searching again. */
static rill_call *claim_sighted(struct worker *self, const struct wait *wait,
                                const struct sighted *sighted)
{
    size_t n = sighted->count;
    while (n > 0 && !claim_needed(self, wait, sighted->calls[n - 1]))
        n--;
    for (size_t i = 0; i + 1 < n && ready_push(self, sighted->calls[i]); i++) {
    }
    return n ? sighted->calls[n - 1] : NULL;
}

/* ---- Following blocked calls back. One search runs at a time, under the search lock. ---- */

struct search {
    struct wait *wait;
    uint64_t id;
    rill_call *to_visit; /* pinned */
    struct call_list unblocked;
    struct sighted ready;
    bool stamped_more;
};

/* One more thing to wait for keeps a blocked call, its accesses and its data in place. */
static bool pin(rill_call *call)
{
    uint32_t state = atomic_load(&call->state);
    while (state_is_blocked(state))
        if (atomic_compare_exchange_weak(&call->state, &state, state + 1))
            return true;
    return false;
}

static void unpin(struct search *search, rill_call *call)
{
    if (call_unblock(call))
        call_list_add(&search->unblocked, call);
}

static void schedule_visit(struct search *search, rill_call *pinned)
{
    pinned->search.visited = search->id;
    pinned->search.next_visit = search->to_visit;
    search->to_visit = pinned;
}

/* Under the lock of a line that `call` is in, which keeps it from finishing. */
static void stamp(struct search *search, rill_call *call)
{
    struct wait *wait = search->wait;
    uint32_t depth = LOAD_RELAXED(&call->depth);
    wait->stamps_begin = wait->stamps_end ? MIN(wait->stamps_begin, depth) : depth;
    wait->stamps_end = MAX(wait->stamps_end, depth + 1);
    search->stamped_more |= atomic_exchange(&call->wanted_by, wait->id) != wait->id;
    if (call->search.visited == search->id)
        return;
    if (pin(call))
        schedule_visit(search, call);
    else if (call_state(call) == CALL_READY)
        sight(&search->ready, call);
}

/* The first of the accesses that share the datum with `access`. They all have the same blockers, so
 * it is NULL if this search visits one that is nearer the front. */
static const struct access *first_sharer(const struct search *search, const struct access *access)
{
    while (access->previous && modes_share(access->previous->mode, access->mode)) {
        access = access->previous;
        if (access->call->search.visited == search->id)
            return NULL;
    }
    return access;
}

static void stamp_blockers(struct search *search, const struct access *access)
{
    spin_lock(&access->line->lock);
    const struct access *first =
        !access->granted || access->mode == RILL_COMMUTE ? first_sharer(search, access) : NULL;
    if (first && access->granted) { /* any of them may have the datum */
        for (const struct access *other = first; other && other->granted; other = other->next)
            stamp(search, other->call);
    } else if (first) { /* the batch before its own is enough: those calls lead on to the rest */
        const struct access *other = first->previous;
        unsigned mode = other->mode;
        do {
            stamp(search, other->call);
            other = other->previous;
        } while (other && modes_share(other->mode, mode));
    }
    spin_unlock(&access->line->lock);
}

static void add_root(struct search *search, rill_call *root)
{
    if (!state_is_waiting(call_state(root)) || !needs_call(search->wait, root) || !pin(root))
        return;
    if (needs_call(search->wait, root))
        schedule_visit(search, root);
    else
        unpin(search, root);
}

/* Stamp all that blocks `root`, if that is needed, or with NULL any needed call. */
static void stamp_from(rill_runtime *rt, rill_call *root, struct search *search)
{
    search->id = ++rt->searches;
    search->stamped_more = false;
    if (root) {
        add_root(search, root);
    } else {
        FOR_EACH_CALL (call, rt)
            add_root(search, call);
    }
    for (rill_call *call; (call = search->to_visit);) {
        search->to_visit = call->search.next_visit;
        for (size_t i = 0; i < call->n_access; i++)
            stamp_blockers(search, &call->access[i]);
        unpin(search, call);
    }
}

static void follow_back(struct worker *self, struct wait *wait, rill_call *root,
                        struct search *search)
{
    *search = (struct search){.wait = wait};
    pthread_mutex_lock(&self->rt->search_lock);
    stamp_from(self->rt, root, search);
    pthread_mutex_unlock(&self->rt->search_lock);
    search->stamped_more |= search->unblocked.first != NULL;
    ready_add_all(self, &search->unblocked);
}

/* A blocker's children are needed too, and may be blocked in turn, so it takes rounds. They must
 * end, though calls keep coming and two waits that need one take its stamp from each other. */
enum { MOST_ROUNDS = 8 };

void needs_stamp_all(struct worker *self, struct wait *wait, struct call_list *unblocked)
{
    struct search search = {.wait = wait, .unblocked = *unblocked, .stamped_more = true};
    for (int round = 0; search.stamped_more && round < MOST_ROUNDS; round++)
        stamp_from(self->rt, NULL, &search);
    *unblocked = search.unblocked;
}

/* ---- Searching ---- */

static rill_call *take_blocker(struct worker *self, struct wait *wait)
{
    rill_call *root = wait->hold ? wait->hold : self->last_blocked;
    if (!root || !state_is_waiting(call_state(root)) || !needs_call(wait, root))
        return NULL;
    if (claim_needed(self, wait, root))
        return root;
    struct search search;
    follow_back(self, wait, root, &search);
    return claim_sighted(self, wait, &search.ready);
}

/* Whoever stole the waiter's last call has that one's descendants in its deque, and has been robbed
 * of some in turn. */
static rill_call *take_from_thieves(struct worker *self, const struct wait *wait)
{
    enum { MOST_THIEVES = 8 };
    struct worker *seat = self;
    for (int i = 0; i < MOST_THIEVES && (seat = atomic_load(&seat->deque.thief)) && seat != self;
         i++) {
        for (rill_call *call; (call = deque_oldest(&seat->deque)) && worth_taking(call, wait);) {
            if ((call = deque_steal(&seat->deque)) && claim_needed(self, wait, call)) {
                atomic_store(&seat->deque.thief, self);
                return call;
            }
        }
    }
    return NULL;
}

/* Claim the shallowest needed call, which has the most work beneath it. */
static rill_call *search_ready(struct worker *self, const struct wait *wait, bool *saw_blocked)
{
    struct sighted sighted;
    sighted.count = 0;
    uint32_t shallowest = UINT32_MAX;
    FOR_EACH_CALL (call, self->rt) {
        uint32_t state = atomic_load(&call->state), depth = LOAD_RELAXED(&call->depth);
        if (!state_is_waiting(state) || depth > shallowest || !needs_call(wait, call))
            continue;
        *saw_blocked = true; /* or it may get away, which is a reason to look again too */
        if (state != CALL_READY)
            continue;
        if (depth < shallowest)
            sighted.count = 0;
        shallowest = depth;
        sight(&sighted, call);
    }
    return claim_sighted(self, wait, &sighted);
}

static rill_call *take_from_anywhere(struct worker *self, struct wait *wait)
{
    rill_runtime *rt = self->rt;
    rill_call *call;
    for (size_t domain = 0; domain < rt->topology.n_domains; domain++)
        if ((call = take_mail(self, wait, &rt->mailboxes[domain], INT32_MIN, WITHIN_REACH)))
            return call;
    bool goes_on = false;
    call = search_ready(self, wait, &goes_on);
    for (int round = 0; !call && goes_on && round < MOST_ROUNDS; round++) {
        struct search search;
        follow_back(self, wait, NULL, &search);
        goes_on = search.stamped_more;
        call = search_ready(self, wait, &(bool){false});
    }
    return call;
}

static __attribute__((noinline)) rill_call *search(struct worker *self, struct wait *wait,
                                                   enum effort effort)
{
    if (!ready_any(self->rt))
        return NULL;
    rill_call *call = take_blocker(self, wait);
    if (!call)
        call = take_from_thieves(self, wait);
    if (call || effort != LOOK_EVERYWHERE)
        return call;
    call = take_from_anywhere(self, wait);
    self->searched_in_vain = !call;
    return call;
}

rill_call *needs_take(struct worker *self, struct wait *wait, enum effort effort)
{
    rill_call *call = take_nearby(self, wait);
    return call || effort == LOOK_NEARBY ? call : search(self, wait, effort);
}

int64_t needs_search_time(const rill_runtime *rt)
{
    int64_t calls = call_store_size(rt->calls);
    return MIN(MAX(calls - SEARCHED_FREELY, 0) * SEARCH_TIME, NAP_LONGEST / 2);
}

int64_t needs_search_delay(const struct worker *self)
{
    int64_t delay = self->searched_in_vain ? needs_search_time(self->rt) : 0;
    /* A search disturbs every worker, so however many there are, they share the time of two. A
     * lane's threads share the time of one. */
    size_t sharers = delay && self->lane ? lane_busy_threads(self->lane)
                                         : CEIL_DIV(self->rt->topology.n_regular, 2);
    return MIN(delay * (int64_t)sharers, SEARCH_DELAY_LONGEST);
}
