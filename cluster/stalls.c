#include "cluster/stalls.h"

#include "cluster/farewells.h"

#include <stdlib.h>
#include <time.h>

/* In milliseconds. */
enum {
    SWEEP_INTERVAL = 10, /* a sweep visits every transfer */
    CENSUS_INTERVAL = 20 /* unless the rank is leaving */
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

/* A receive that ends keeps its place in the order, so a stand-in gets its message if it comes. */
static struct transfer *visit_receive(struct transfer *t, void *visit)
{
    struct visit *v = visit;
    if (!t->call || !is_ended_by(v, t))
        return t;
    struct transfer *stand_in = transfer_stand_in(t);
    if (!stand_in) {
        reprieve(t);
        return t;
    }
    v->matcher->wire.unfinished++;
    enqueue(&v->matcher->wire.finished, t);
    return stand_in;
}

static void visit_all(struct visit *v)
{
    struct wire *w = &v->matcher->wire;
    receives_visit(&v->matcher->expected, visit_receive, v);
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
    if (t->is_uncancellable || !rill_call_is_cancelled(t->call))
        return;
    if (t->sends)
        transfer_fail(t, RILL_ERR_CANCELLED, "%s was cancelled",
                      ADDRESS_TEXT(&t->address, v->matcher->wire.rank, t->address.peer));
    else
        matcher_fail_unsent(v->matcher, t, RILL_ERR_CANCELLED, "the wait for it was cancelled");
}

void stalls_sweep(struct stalls *s)
{
    struct matcher *m = s->matcher;
    int64_t now = milliseconds();
    if (now < s->next_sweep)
        return;
    visit_all(&(struct visit){m, end_if_cancelled});
    farewells_ask(m);
    outbox_sweep(s->outbox);
    for (struct transfer *latch = m->latches.first; latch; latch = latch->next)
        if (rill_call_is_cancelled(latch->call))
            latch->status = RILL_ERR_CANCELLED;
    /* However many transfers there are, sweeps take a small part of the time. */
    s->next_sweep = now + SWEEP_INTERVAL + 8 * (milliseconds() - now);
    crowding_sweep(&s->crowding, m, s->outbox, now);
}

/* ---- The census ---- */

static void count(struct visit *v, struct transfer *t)
{
    (void)t;
    v->count++;
}

/* Any other deferred task is the program's, and may end at any time. */
static size_t tasks_that_wait(const struct stalls *s)
{
    struct visit v = {s->matcher, count};
    visit_all(&v);
    for (const struct transfer *latch = s->matcher->latches.first; latch; latch = latch->next)
        v.count++;
    return v.count + outbox_count_tasks(s->outbox);
}

static void end_deadlocked(struct visit *v, struct transfer *t)
{
    const struct matcher *m = v->matcher;
    if (t->sends)
        transfer_fail(t, RILL_ERR_INVALID,
                      "deadlock: every rank is waiting, and none has asked for %s, of %zu bytes",
                      ADDRESS_TEXT(&t->address, m->wire.rank, t->address.peer), t->size);
    else
        matcher_fail_unsent(m, t, RILL_ERR_INVALID, "there is a deadlock, with every rank waiting");
}

/* It takes two in a row, because a thread may have submitted and ended as its rank was joining. */
static void conclude(struct stalls *s)
{
    struct matcher *m = s->matcher;
    bool is_quiet = !s->terms[UNSETTLED] && !s->terms[ACTIVE], was_stuck = s->was_stuck;
    s->is_over = is_quiet && !s->terms[OPEN];
    s->was_stuck = is_quiet && !s->terms[CROWDED] && !s->terms[MAY_GO_ON];
    if (!is_quiet || s->events != m->wire.events) /* or another rank has acted on it already */
        return;
    if (s->terms[CROWDED])
        crowding_lose_patience(m);
    else if (was_stuck && s->was_stuck)
        visit_all(&(struct visit){m, end_deadlocked});
}

/* NOLINTBEGIN(*MPI-Checker): a later call tests the request */
void stalls_take_census(struct stalls *s, enum stall stall, size_t deferred)
{
    struct wire *w = &s->matcher->wire;
    if (!s->is_counting) {
        int64_t now = milliseconds();
        if (s->is_over || (stall == WAITING && now - s->joined_at < CENSUS_INTERVAL))
            return;
        s->joined_at = now;
        /* A wait for a closed rank is no deadlock, so the census must see those farewells. */
        if (tasks_that_wait(s) < deferred || !farewells_ask(s->matcher) ||
            (stall == CLOSED && w->n_inquirers))
            return;
        s->terms[UNSETTLED] = w->unsettled;
        s->terms[ACTIVE] = s->events != w->events;
        s->terms[CROWDED] = s->outbox->n_held > 0;
        s->terms[MAY_GO_ON] = stall == WAITING && !threads_are_known(&s->threads);
        s->terms[OPEN] = stall != CLOSED || s->outbox->n_held > 0;
        s->events = w->events;
        MPI_Iallreduce(MPI_IN_PLACE, s->terms, TERMS, MPI_INT64_T, MPI_SUM, w->comm, &s->census);
    }
    int has_ended;
    MPI_Test(&s->census, &has_ended, MPI_STATUS_IGNORE);
    if (!(s->is_counting = !has_ended))
        conclude(s);
}
/* NOLINTEND(*MPI-Checker) */
