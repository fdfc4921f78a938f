#include "cluster/engine.h"

#include "cluster/farewells.h"
#include "cluster/linger.h"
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
    int finalizer; /* a key; see start_ticker() */
    /* Newest first. A push publishes the transfer to the exchange in admit_posted(). */
    _Atomic(struct transfer *) posted;
    /* A copy of the wire's count, as a hint for threads without the lock. */
    atomic_size_t unfinished;
    atomic_bool has_begun, is_leaving, is_ticking;
    struct answers *answers;

    struct lock lock; /* for the rest */
    struct stalls stalls;
    struct outbox outbox;
    struct linger linger;
    unsigned idle_polls;
    struct queue unstarted;
    struct matcher matcher;
};

/* ---- Polling. What has lacked memory is tried again at the next poll. ---- */

static void admit(struct engine *e, struct transfer *t)
{
    enqueue(&e->unstarted, t);
    e->matcher.wire.unfinished++;
}

static inline void admit_posted(struct engine *e)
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
        admit(e, oldest);
    }
}

static inline void start_admitted(struct engine *e)
{
    for (struct transfer *t; (t = e->unstarted.first);) {
        struct transfer *next = t->next;
        e->matcher.wire.events++;
        if (!(t->sends ? outbox_send(&e->outbox, t) : matcher_receive(&e->matcher, t)))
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

/* With no ticker, nothing else would take in what comes unasked. */
static bool should_listen(const struct engine *e)
{
    const struct matcher *m = &e->matcher;
    return m->expected.count || wire_is_busy(&m->wire) || e->outbox.n_held || m->is_closed ||
           !e->any_thread;
}

/* The runtime cannot see the ticker, which may be about to complete a task. */
static void look_for_deadlock(struct engine *e)
{
    struct matcher *m = &e->matcher;
    size_t deferred = rill_poll_stalled();
    if ((deferred || (m->is_closed && backlog_is_empty(&m->backlog))) && !m->wire.finished.first &&
        !e->unstarted.first && !atomic_load(&e->is_ticking) && !atomic_load(&e->posted))
        stalls_take_census(&e->stalls,
                           m->is_closed                  ? CLOSED
                           : atomic_load(&e->is_leaving) ? LEAVING
                                                         : WAITING,
                           deferred);
}

/* A test that finds nothing may still have brought something in, so it takes two in a row. A rank
 * with no ticker may poll seldom, and so never passes a sweep by. */
static void advance(struct engine *e, bool is_tick)
{
    struct matcher *m = &e->matcher;
    for (int misses = 0, tests = 0;
         misses < 2 && tests < MOST_TESTS && (should_listen(e) || is_tick); tests++)
        misses = test_wire(m) ? 0 : misses + 1;
    bool is_idle = !m->wire.finished.first;
    if (is_tick || !e->any_thread || (is_idle && ++e->idle_polls % POLLS_PER_SWEEP == 0))
        stalls_sweep(&e->stalls);
    if (!outbox_is_empty(&e->outbox))
        outbox_resume(&e->outbox);
    if (m->is_closed && !e->unstarted.first)
        farewells_answer(&e->outbox);
    if (m->latches.first || m->is_closed)
        matcher_tidy(m);
    if (is_idle)
        look_for_deadlock(e);
}

static inline struct transfer *take_finished(struct engine *e)
{
    struct wire *w = &e->matcher.wire;
    for (const struct transfer *t = w->finished.first; t; t = t->next)
        w->unfinished--;
    atomic_store_explicit(&e->unfinished, w->unfinished, memory_order_relaxed);
    w->events += w->finished.first != NULL;
    return dequeue_all(&w->finished);
}

static void finish_all(struct transfer *t)
{
    for (struct transfer *next; t; t = next) {
        next = t->next;
        t->finish(t);
    }
}

/* Returns whether anything has happened, or may have on the thread that has the lock. A post that
 * comes just as the lock is released may be missed, and is left to the next poll or tick. */
static bool poll_now(struct engine *e, bool is_tick)
{
    bool has_moved = false;
    do {
        if (!lock_try(&e->lock))
            return true;
        uint64_t events = e->matcher.wire.events;
        admit_posted(e);
        start_admitted(e);
        advance(e, is_tick);
        struct transfer *finished = take_finished(e);
        has_moved |= events != e->matcher.wire.events;
        lock_release(&e->lock);
        finish_all(finished);
    } while (atomic_load(&e->posted));
    return has_moved;
}

static bool may_poll(const struct engine *e)
{
    return e->any_thread || pthread_equal(e->thread, pthread_self());
}

static bool has_work(const struct engine *e)
{
    return atomic_load(&e->unfinished) || atomic_load(&e->posted);
}

void engine_poll(void *engine)
{
    if (has_work(engine) && may_poll(engine))
        poll_now(engine, false);
}

/* Only for one small receive, since with more there is other work to overlap them with. */
static void linger(struct engine *e, const struct transfer *t)
{
    struct matcher *m = &e->matcher;
    if (t->sends || t->size > MOST_INLINE || m->expected.count != 1 || !linger_begins(&e->linger))
        return;
    do
        test_wire(m);
    while (m->expected.count && linger_goes_on(&e->linger));
    linger_end(&e->linger, !m->expected.count);
}

/* Whether the list is made of just these. */
static bool consists_of(const struct transfer *list, struct transfer *const transfers[], size_t n)
{
    for (size_t i = 0; i < n; i++, list = list->next)
        if (!list || (list != transfers[0] && list != transfers[n - 1]))
            return false;
    return !list;
}

/* The lock orders this with the ticker's last look for work, as ticker_rouse() needs. */
bool engine_run(struct engine *e, struct transfer *const transfers[], size_t n)
{
    rill_call *call = transfers[0]->call;
    if (!may_poll(e) || !lock_try(&e->lock)) {
        rill_call_defer(call);
        for (size_t i = 0; i < n; i++)
            engine_post(e, transfers[i]);
        engine_poll(e);
        return false;
    }
    admit_posted(e);
    for (size_t i = 0; i < n; i++)
        admit(e, transfers[i]);
    start_admitted(e);
    linger(e, transfers[n - 1]);
    const struct wire *w = &e->matcher.wire;
    bool is_all_done = w->unfinished == n && consists_of(w->finished.first, transfers, n);
    if (!is_all_done || !e->any_thread)
        advance(e, false);
    struct transfer *finished = take_finished(e);
    bool has_finished = consists_of(finished, transfers, n);
    if (!has_finished)
        rill_call_defer(call);
    lock_release(&e->lock);
    ticker_rouse(&e->ticker);
    if (!has_finished)
        finish_all(finished);
    engine_flush(e);
    return has_finished;
}

void engine_flush(struct engine *e)
{
    if (atomic_load(&e->posted))
        engine_poll(e);
}

bool engine_number(struct engine *e, struct address *address, bool sends, bool keeps)
{
    return tags_number(&e->matcher.wire.tags, address, sends, keeps);
}

void engine_post(struct engine *e, struct transfer *t)
{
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
    free(transfer->message);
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
    if (!atomic_load(&e->has_begun))
        return false;
    atomic_store(&e->is_ticking, true);
    bool has_moved = poll_now(e, true);
    atomic_store(&e->is_ticking, false);
    return has_moved || has_work(e);
}

static int stop_ticker(MPI_Comm comm, int key, void *ticker, void *unused)
{
    (void)comm, (void)key, (void)unused;
    ticker_stop(ticker);
    return MPI_SUCCESS;
}

/* It calls MPI even when idle, so it must stop if the program finalises MPI first. That begins by
 * deleting the attributes of MPI_COMM_SELF. */
static bool start_ticker(struct engine *e)
{
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop_ticker, &e->finalizer, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, e->finalizer, &e->ticker);
    return ticker_start(&e->ticker, tick, e);
}

static bool add_peers(struct engine *e, size_t count)
{
    e->answers = calloc(count, sizeof *e->answers);
    for (size_t i = 0; e->answers && i < count; i++)
        e->answers[i].engine = e;
    return e->answers;
}

struct engine *engine_new(MPI_Comm comm, MPI_Comm knocks, bool any_thread)
{
    struct engine *e = malloc(sizeof *e);
    if (!e)
        return NULL;
    *e = (struct engine){.any_thread = any_thread,
                         .thread = pthread_self(),
                         .finalizer = MPI_KEYVAL_INVALID,
                         .stalls = {&e->matcher, &e->outbox}};
    if (matcher_open(&e->matcher, comm) && outbox_open(&e->outbox, &e->matcher.wire) &&
        crowding_open(&e->stalls.crowding, knocks, any_thread) &&
        add_peers(e, (size_t)e->matcher.wire.size) && (!any_thread || start_ticker(e)))
        return e;
    engine_free(e, true);
    return NULL;
}

/* Nothing polls yet: the runtime has no tasks, and the ticker waits for the store. */
void engine_begin(struct engine *e, rill_runtime *rt, bool is_alone)
{
    if (is_alone)
        e->stalls.threads = threads_note(rt);
    atomic_store(&e->has_begun, true);
}

void engine_set_leaving(struct engine *e, bool is_leaving)
{
    atomic_store(&e->is_leaving, is_leaving);
}

rill_status engine_close(struct engine *e)
{
    struct matcher *m = &e->matcher;
    int rank = m->wire.rank, size = m->wire.size;
    ticker_stop(&e->ticker);
    for (int peer = 0; peer < size; peer++) /* the last answers must come before the farewells */
        while (atomic_load(&e->answers[peer].is_posted))
            if (!poll_now(e, false))
                ticker_nap();
    m->is_closed = true;
    while (!e->stalls.is_over)
        if (!poll_now(e, false) && !e->stalls.is_over)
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
    if (may_call_mpi && e->finalizer != MPI_KEYVAL_INVALID) {
        MPI_Comm_delete_attr(MPI_COMM_SELF, e->finalizer); /* which stops the ticker */
        MPI_Comm_free_keyval(&e->finalizer);
    }
    crowding_close(&e->stalls.crowding, may_call_mpi);
    free(e->stalls.threads.ids);
    outbox_close(&e->outbox);
    matcher_close(&e->matcher, may_call_mpi);
    free(e->answers);
    free(e);
}
