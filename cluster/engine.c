#include "cluster/engine.h"

#include "cluster/stalls.h"
#include "cluster/ticker.h"

#include <stdlib.h>

/* In one poll, so that a stream of messages cannot keep it from ending. */
enum { MOST_TESTS = 1024 };

/* Even a sweep that is not due reads the clock. */
enum { POLLS_PER_SWEEP = 8 };

/* The answers to one peer's questions. They are sequentially consistent, so a count that is raised
 * while a message is on its way is seen when that ends. */
struct answers {
    struct transfer transfer;
    struct engine *engine;
    _Atomic uint64_t count;
    atomic_bool is_posted;
};

struct engine {
    bool any_thread;
    pthread_t thread;
    struct ticker ticker;
    /* Newest first. A push publishes the transfer to the exchange in start_posted(). */
    _Atomic(struct transfer *) posted;
    atomic_size_t unfinished;
    atomic_bool is_leaving, is_ticking;
    struct answers *answers;

    pthread_mutex_t lock; /* for the rest */
    struct matcher matcher;
    struct stalls stalls;
    unsigned idle_polls;
    struct queue unstarted, tagless; /* the latter are sends, which must hold nothing else up */
    struct transfer *farewells;
};

/* ---- Polling. What returns false has lacked memory, and is tried again at the next poll. ---- */

/* A farewell must come after every message. */
static bool start_send(struct engine *e, struct transfer *t)
{
    struct wire *w = &e->matcher.wire;
    if (!(t->address.channel == FAREWELL && e->tagless.first) && !wire_lacks_tag(w, t))
        return wire_send(w, t);
    enqueue(&e->tagless, t);
    return true;
}

static void start_tagless(struct engine *e)
{
    struct wire *w = &e->matcher.wire;
    for (struct transfer *t; (t = e->tagless.first) && !wire_lacks_tag(w, t) && wire_send(w, t);)
        e->tagless.first = t->next;
}

static void start_posted(struct engine *e)
{
    struct transfer *oldest = NULL;
    for (struct transfer *t = atomic_load(&e->posted) ? atomic_exchange(&e->posted, NULL) : NULL,
                         *next;
         t; t = next) {
        next = t->next;
        t->next = oldest;
        oldest = t;
    }
    for (struct transfer *next; oldest; oldest = next) {
        next = oldest->next;
        enqueue(&e->unstarted, oldest);
    }
    for (struct transfer *t; (t = e->unstarted.first);) {
        struct transfer *next = t->next;
        e->matcher.wire.events++;
        if (!(t->sends ? start_send(e, t) : matcher_receive(&e->matcher, t)))
            break;
        e->unstarted.first = next;
    }
}

/* Returns whether anything has happened. */
static bool test_wire(struct matcher *m)
{
    bool has_moved = wire_test(&m->wire);
    if (m->wire.listener == HEARD && matcher_hear(m, m->wire.inbox))
        wire_clear_inbox(&m->wire);
    return has_moved;
}

static bool awaits_anything(const struct matcher *m)
{
    return m->expected || wire_is_busy(&m->wire) || m->gates.first || m->is_closed;
}

static enum stall stall_of(const struct engine *e)
{
    if (e->matcher.is_closed)
        return CLOSED;
    if (atomic_load(&e->is_leaving))
        return LEAVING;
    return pthread_equal(e->thread, pthread_self()) ? MAIN_WAITS : HELPER_WAITS;
}

/* The runtime cannot see the ticker, which may be about to complete a task. */
static void look_for_stalls(struct engine *e)
{
    struct matcher *m = &e->matcher;
    if (++e->idle_polls % POLLS_PER_SWEEP == 0)
        stalls_sweep(&e->stalls, m);
    size_t deferred = rill_poll_stalled();
    if ((deferred || (m->is_closed && !m->early)) && !m->wire.finished.first &&
        !e->unstarted.first && !atomic_load(&e->is_ticking) && !atomic_load(&e->posted))
        stalls_take_census(&e->stalls, m, stall_of(e), deferred, e->tagless.first);
}

/* A test that finds nothing may still have brought something in, so it takes two in a row. */
static struct transfer *advance(struct engine *e)
{
    struct matcher *m = &e->matcher;
    start_tagless(e);
    start_posted(e);
    for (int misses = 0, tests = 0; misses < 2 && tests < MOST_TESTS && awaits_anything(m); tests++)
        misses = test_wire(m) ? 0 : misses + 1;
    if (m->gates.first || m->is_closed)
        matcher_tidy(m);
    if (!m->wire.finished.first)
        look_for_stalls(e);
    if (m->wire.spawned) {
        atomic_fetch_add(&e->unfinished, m->wire.spawned);
        m->wire.spawned = 0;
    }
    struct transfer *finished = m->wire.finished.first;
    m->wire.finished.first = NULL;
    m->wire.events += finished != NULL;
    return finished;
}

/* Returns whether any transfer has finished. */
static bool poll_now(struct engine *e)
{
    bool has_moved = false;
    do {
        if (pthread_mutex_trylock(&e->lock))
            break;
        struct transfer *t = advance(e);
        pthread_mutex_unlock(&e->lock);
        has_moved |= t != NULL;
        for (struct transfer *next; t; t = next) {
            next = t->next;
            t->finish(t);
            atomic_fetch_sub(&e->unfinished, 1);
        }
    } while (atomic_load(&e->posted));
    return has_moved;
}

void engine_poll(void *engine)
{
    struct engine *e = engine;
    if (atomic_load(&e->unfinished) && (e->any_thread || pthread_equal(e->thread, pthread_self())))
        poll_now(e);
}

void engine_post(struct engine *e, struct transfer *t)
{
    atomic_fetch_add(&e->unfinished, 1);
    t->next = atomic_load(&e->posted);
    while (!atomic_compare_exchange_weak(&e->posted, &t->next, t)) {
    }
    ticker_rouse(&e->ticker);
}

/* Without memory even for this, the peer learns at this rank's farewell. */
void engine_abandon(struct engine *e, struct address address, bool sends, rill_status status)
{
    struct transfer *t = sends ? transfer_of_failure(address, e->matcher.wire.rank, status)
                               : transfer_discarding(address);
    if (t)
        engine_post(e, t);
}

bool engine_is_crowded(const struct engine *e, int peer)
{
    return wire_is_crowded(&e->matcher.wire, peer);
}

/* ---- Confirming ---- */

static void finish_answers(struct transfer *transfer);

static void post_answers(struct answers *a)
{
    struct engine *e = a->engine;
    if (atomic_exchange(&a->is_posted, true))
        return;
    a->transfer =
        (struct transfer){{(int)(a - e->answers), CONFIRMATION, 0, atomic_load(&a->count)},
                          .finish = finish_answers,
                          .sends = true};
    engine_post(e, &a->transfer);
}

static void finish_answers(struct transfer *transfer)
{
    struct answers *a = (struct answers *)transfer;
    uint64_t sent = transfer->address.sequence;
    atomic_store(&a->is_posted, false);
    if (atomic_load(&a->count) != sent)
        post_answers(a);
}

/* With no ticker, this thread may not poll again before it waits for the peer outside Rill. So the
 * answer cannot wait for others to join it, nor for the message before it to end. */
void engine_confirm(struct engine *e, int peer, uint64_t count)
{
    struct transfer *note =
        e->any_thread ? NULL
                      : transfer_of_note((struct address){peer, CONFIRMATION, 0, count}, NULL, 0);
    if (note) {
        engine_post(e, note);
    } else {
        atomic_store(&e->answers[peer].count, count);
        post_answers(&e->answers[peer]);
    }
    if (!e->any_thread)
        engine_poll(e);
}

bool engine_is_confirmed(const struct engine *e, int peer, uint64_t sequence)
{
    const struct sender *sender = &e->matcher.senders[peer];
    return sequence < atomic_load(&sender->confirmed) && sequence >= atomic_load(&sender->changed);
}

/* ---- Starting and ending ---- */

static bool tick(void *engine)
{
    struct engine *e = engine;
    atomic_store(&e->is_ticking, true);
    engine_poll(e);
    atomic_store(&e->is_ticking, false);
    return atomic_load(&e->unfinished) > 0;
}

static bool add_peers(struct engine *e, size_t count)
{
    e->farewells = calloc(count, sizeof *e->farewells);
    e->answers = calloc(count, sizeof *e->answers);
    for (size_t i = 0; e->answers && i < count; i++)
        e->answers[i].engine = e;
    return e->farewells && e->answers;
}

struct engine *engine_new(MPI_Comm comm, bool any_thread)
{
    struct engine *e = malloc(sizeof *e);
    if (!e)
        return NULL;
    *e = (struct engine){
        .any_thread = any_thread, .thread = pthread_self(), .lock = PTHREAD_MUTEX_INITIALIZER};
    if (matcher_open(&e->matcher, comm) && add_peers(e, (size_t)e->matcher.wire.size) &&
        (!any_thread || ticker_start(&e->ticker, tick, e)))
        return e;
    engine_free(e, true);
    return NULL;
}

void engine_set_leaving(struct engine *e, bool is_leaving)
{
    atomic_store(&e->is_leaving, is_leaving);
}

static void forget(struct transfer *t)
{
    (void)t;
}

rill_status engine_close(struct engine *e)
{
    struct matcher *m = &e->matcher;
    int rank = m->wire.rank, size = m->wire.size;
    ticker_stop(&e->ticker);
    for (int peer = 0; peer < size; peer++) /* the last answers must come before the farewells */
        while (atomic_load(&e->answers[peer].is_posted))
            if (!poll_now(e))
                ticker_nap();
    m->is_closed = true;
    for (int i = 0; i < size; i++) {
        e->farewells[i] =
            (struct transfer){{(rank + i) % size, FAREWELL}, .finish = forget, .sends = true};
        engine_post(e, &e->farewells[i]);
    }
    while (!e->stalls.is_over)
        if (!poll_now(e) && !e->stalls.is_over)
            ticker_nap();
    if (!m->unclaimed)
        return RILL_OK;
    return rill_fail(RILL_ERR_INVALID,
                     "rank %d has never asked for %zu of its messages, such as %s", rank,
                     m->unclaimed, m->first_unclaimed);
}

void engine_free(struct engine *e, bool may_call_mpi)
{
    if (!e)
        return;
    ticker_stop(&e->ticker);
    matcher_close(&e->matcher, may_call_mpi);
    free(e->farewells);
    free(e->answers);
    free(e);
}
