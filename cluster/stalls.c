#include "cluster/stalls.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* In milliseconds. */
enum {
    SWEEP_INTERVAL = 10,  /* a sweep visits every transfer */
    CENSUS_INTERVAL = 20, /* unless the rank is leaving */
    /* Another thread of the program's may yet submit what the ranks wait for. */
    DEADLOCK_PATIENCE = 3000,
    /* A peer that takes no messages may be waiting for this rank outside Rill, as in MPI_Barrier(),
     * where no census reaches it. So a gate opens after this long, and the next after twice that.
     */
    GATE_PATIENCE = 2000
};

static int64_t milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000 + 1;
}

/* ---- Visiting the transfers that wait for a peer ---- */

struct visit {
    struct matcher *matcher;
    /* To end the transfer, it calls transfer_fail(). */
    void (*judge)(struct visit *visit, struct transfer *transfer);
    enum stall stall;
    size_t count;
};

static bool is_ended_by(struct visit *v, struct transfer *t)
{
    v->judge(v, t);
    t->is_interrupted |= t->status != RILL_OK;
    return t->status;
}

/* Without memory, it waits on until the next visit. */
static void reprieve(struct transfer *t)
{
    free(t->message);
    t->message = NULL;
    t->status = RILL_OK;
    t->is_interrupted = false;
}

/* A receive that ends keeps its place in the order, so its message is thrown away if it comes. */
static void visit_receive(const void *node, VISIT which, void *visit)
{
    struct visit *v = visit;
    struct transfer **slot = (struct transfer **)node, *t = *slot;
    if ((which != leaf && which != postorder) || !t->call || !is_ended_by(v, t))
        return;
    struct transfer *stand_in = transfer_discarding(t->address);
    if (!stand_in) {
        reprieve(t);
        return;
    }
    *slot = stand_in;
    v->matcher->wire.spawned++;
    enqueue(&v->matcher->wire.finished, t);
}

static void visit_all(struct visit *v)
{
    struct wire *w = &v->matcher->wire;
    twalk_r(v->matcher->expected, visit_receive, v);
    for (size_t i = 1; i < w->n_requests; i++) {
        struct transfer *t = w->owners[i];
        if (t->call && t->sends && t->payload_tag && !t->status && is_ended_by(v, t) &&
            !wire_revoke(w, t))
            reprieve(t);
    }
}

/* ---- Sweeping ---- */

static void end_if_cancelled(struct visit *v, struct transfer *t)
{
    int here = v->matcher->wire.rank, peer = t->address.peer;
    if (rill_call_is_cancelled(t->call))
        transfer_fail(t, RILL_ERR_CANCELLED, "%s was cancelled",
                      ADDRESS_TEXT(&t->address, t->sends ? here : peer, t->sends ? peer : here));
}

/* A gate's tag says when it was first seen shut. */
static void open_if_overdue(struct wire *w, struct transfer *gate, int64_t now)
{
    struct account *account = &w->accounts[gate->address.peer];
    if (!gate->address.tag)
        gate->address.tag = (uint64_t)now;
    if (wire_is_crowded(w, gate->address.peer) &&
        now - (int64_t)gate->address.tag > (int64_t)GATE_PATIENCE << account->overdrafts) {
        account->overdrafts++;
        wire_add_credit(w, gate->address.peer, w->allowance);
    }
}

void stalls_sweep(struct stalls *s, struct matcher *m)
{
    int64_t now = milliseconds();
    if (now < s->next_sweep)
        return;
    visit_all(&(struct visit){m, end_if_cancelled});
    for (struct transfer *gate = m->gates.first; gate; gate = gate->next) {
        if (rill_call_is_cancelled(gate->call))
            transfer_fail(gate, RILL_ERR_CANCELLED, "the send was cancelled");
        open_if_overdue(&m->wire, gate, now);
    }
    /* However many transfers there are, sweeps take a small part of the time. */
    s->next_sweep = now + SWEEP_INTERVAL + 8 * (milliseconds() - now);
}

/* ---- The census ---- */

static void count(struct visit *v, struct transfer *t)
{
    (void)t;
    v->count++;
}

static size_t length_of(const struct transfer *t)
{
    size_t length = 0;
    for (; t; t = t->next)
        length += t->call != NULL;
    return length;
}

/* Any other deferred task is the program's, and may end at any time. */
static size_t tasks_that_wait(struct matcher *m, const struct transfer *tagless)
{
    struct visit v = {m, count};
    visit_all(&v);
    return v.count + length_of(m->gates.first) + length_of(tagless);
}

/* Outside rill_mpi_free(), a receive may just be waiting for a message from another thread of the
 * program's. So it fails only if its peer has sent something else, which shows a mistake. */
static void end_if_deadlocked(struct visit *v, struct transfer *t)
{
    const struct matcher *m = v->matcher;
    int peer = t->address.peer;
    if (t->sends)
        transfer_fail(t, RILL_ERR_INVALID,
                      "deadlock: every rank is waiting, and none has asked for %s, of %zu bytes",
                      ADDRESS_TEXT(&t->address, m->wire.rank, peer), t->size);
    else if (v->stall == LEAVING || matcher_early_from(m, peer))
        matcher_fail_unsent(m, t, RILL_ERR_INVALID, "there is a deadlock, with every rank waiting");
}

/* While only a helper of some rank waits, its main thread may yet send or receive anything. But a
 * rank that is leaving will never ask for another message that it has been sent. */
static void end_if_mismatched(struct visit *v, struct transfer *t)
{
    if (!t->sends && matcher_early_from(v->matcher, t->address.peer))
        end_if_deadlocked(v, t);
}

/* The messages that a crowded peer needs first may be those that are held back. */
static void open_gates(struct matcher *m)
{
    for (const struct transfer *gate = m->gates.first; gate; gate = gate->next)
        if (wire_is_crowded(&m->wire, gate->address.peer))
            wire_add_credit(&m->wire, gate->address.peer, m->wire.allowance);
}

static void conclude(struct stalls *s, struct matcher *m, enum stall stall, int64_t now)
{
    const int64_t *ranks_that = s->terms + RANKS_THAT;
    bool is_quiet = !s->terms[UNSETTLED] && !s->terms[ACTIVE];
    s->quiet_since = !is_quiet ? 0 : s->quiet_since ? s->quiet_since : now;
    s->is_over = is_quiet && ranks_that[CLOSED] == m->wire.size;
    if (!is_quiet || s->events != m->wire.events) /* or another rank has acted on it already */
        return;
    bool all_leave = ranks_that[LEAVING] + ranks_that[CLOSED] == m->wire.size;
    bool is_overdue = now - s->quiet_since >= DEADLOCK_PATIENCE;
    if (s->terms[CROWDED])
        open_gates(m);
    else if (all_leave || (is_overdue && !ranks_that[HELPER_WAITS]))
        visit_all(&(struct visit){m, end_if_deadlocked, stall});
    else if (is_overdue && stall == LEAVING)
        visit_all(&(struct visit){m, end_if_mismatched, stall});
}

/* NOLINTBEGIN(*MPI-Checker): a later call tests the request */
void stalls_take_census(struct stalls *s, struct matcher *m, enum stall stall, size_t deferred,
                        const struct transfer *tagless)
{
    int64_t now = milliseconds();
    if (!s->is_counting) {
        if (s->is_over || (stall < LEAVING && now - s->joined_at < CENSUS_INTERVAL))
            return;
        s->joined_at = now;
        if (tasks_that_wait(m, tagless) < deferred)
            return;
        memset(s->terms, 0, sizeof s->terms);
        s->terms[UNSETTLED] = m->wire.unsettled;
        s->terms[ACTIVE] = s->events != m->wire.events;
        s->terms[CROWDED] = m->gates.first != NULL;
        s->terms[RANKS_THAT + stall] = 1;
        s->events = m->wire.events;
        MPI_Iallreduce(MPI_IN_PLACE, s->terms, TERMS, MPI_INT64_T, MPI_SUM, m->wire.comm,
                       &s->census);
    }
    int has_ended;
    MPI_Test(&s->census, &has_ended, MPI_STATUS_IGNORE);
    if (!(s->is_counting = !has_ended))
        conclude(s, m, stall, now);
}
/* NOLINTEND(*MPI-Checker) */
