#include "cluster/engine.h"

#include "cluster/ticker.h"
#include "cluster/wire.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* In one poll, so that a stream of messages cannot keep it from ending. */
enum { MOST_TESTS = 1024 };

struct engine {
    int rank, size;
    bool any_thread;
    pthread_t thread;
    struct ticker ticker;
    /* Newest first. A push publishes the transfer to the exchange in start_posted(). */
    _Atomic(struct transfer *) posted;
    atomic_size_t unfinished;

    pthread_mutex_t lock; /* for the rest */
    struct wire wire;
    struct queue unstarted, tagless; /* the latter are sends, which must hold nothing else up */
    void *expected, *early; /* search trees: of receives, and of headers that came before theirs */

    bool *has_gone;
    int n_gone, unclaimed_from;
    size_t unclaimed;
    bool is_closing;
    struct transfer *farewells;
};

/* ---- Matching. What returns false has lacked memory, and is tried again at the next poll. ---- */

static void check_header(const struct engine *e, struct transfer *t, const struct header *h)
{
    int peer = h->address.peer;
    if (h->status)
        transfer_fail(t, h->status, "%s", h->text);
    else if (*h->text && t->layout && strcmp(h->text, t->layout) != 0)
        transfer_fail(t, RILL_ERR_INVALID, "the ranks disagree: rank %d has %s, but rank %d has %s",
                      peer, h->text, e->rank, t->layout);
    else if (!t->takes_any_size && h->size != t->size)
        transfer_fail(t, RILL_ERR_INVALID,
                      "the ranks disagree: rank %d has %zu bytes, but rank %d has %zu", peer,
                      (size_t)h->size, e->rank, t->size);
    else if (t->takes_any_size && !t->bytes && !(t->bytes = malloc(h->size + 1)))
        transfer_fail(t, RILL_ERR_MEMORY, "out of memory for a message of %zu bytes",
                      (size_t)h->size);
}

static bool match(struct engine *e, struct transfer *t, const struct header *h)
{
    if (!t->status)
        check_header(e, t, h);
    return wire_receive(&e->wire, t, h);
}

static void give_up_on_peer(struct engine *e, struct transfer *t)
{
    transfer_fail(t, RILL_ERR_IO, "rank %d has called rill_mpi_free() without taking part",
                  t->address.peer);
    enqueue(&e->wire.finished, t);
}

static void drop_early(struct engine *e, struct header *h)
{
    tdelete(h, &e->early, address_order);
    free(h);
}

static bool start_receive(struct engine *e, struct transfer *t)
{
    struct header **early = tfind(t, &e->early, address_order);
    if (early && !match(e, t, *early))
        return false;
    if (early)
        drop_early(e, *early);
    else if (e->has_gone[t->address.peer])
        give_up_on_peer(e, t);
    else
        return tsearch(t, &e->expected, address_order);
    return true;
}

static void fail_if_peer_has_gone(const void *node, VISIT visit, void *engine)
{
    struct engine *e = engine;
    struct transfer *t = *(struct transfer *const *)node;
    if ((visit == leaf || visit == postorder) && e->has_gone[t->address.peer])
        give_up_on_peer(e, t);
}

/* Headers from one rank arrive in order, so nothing more will come from this one. */
static void hear_farewell(struct engine *e, int peer)
{
    e->has_gone[peer] = true;
    e->n_gone++;
    struct transfer *before = e->wire.finished.first ? e->wire.finished.last : NULL;
    twalk_r(e->expected, fail_if_peer_has_gone, e);
    for (struct transfer *t = before ? before->next : e->wire.finished.first; t; t = t->next)
        tdelete(t, &e->expected, address_order);
}

static bool throw_away(struct engine *e, const struct header *h)
{
    struct transfer *t = transfer_discarding(h->address);
    if (!t || !match(e, t, h)) {
        free(t);
        return false;
    }
    atomic_fetch_add(&e->unfinished, 1);
    if (!h->status && !e->unclaimed++)
        e->unclaimed_from = h->address.peer;
    return true;
}

static bool hear(struct engine *e, const struct header *h)
{
    if (h->address.channel == FAREWELL) {
        hear_farewell(e, h->address.peer);
        return true;
    }
    struct transfer **expected = tfind(h, &e->expected, address_order);
    if (expected)
        return match(e, *expected, h) && tdelete(h, &e->expected, address_order);
    if (e->is_closing)
        return throw_away(e, h);
    void *kept = malloc(header_length(h));
    if (kept && tsearch(memcpy(kept, h, header_length(h)), &e->early, address_order))
        return true;
    free(kept);
    return false;
}

/* ---- Polling ---- */

/* A farewell must be the last header. */
static bool start_send(struct engine *e, struct transfer *t)
{
    if (!(t->address.channel == FAREWELL && e->tagless.first) && !wire_lacks_tag(&e->wire, t))
        return wire_send(&e->wire, t);
    enqueue(&e->tagless, t);
    return true;
}

static void start_tagless(struct engine *e)
{
    struct transfer *t;
    while ((t = e->tagless.first) && !wire_lacks_tag(&e->wire, t) && wire_send(&e->wire, t))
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
        if (!(t->sends ? start_send(e, t) : start_receive(e, t)))
            break;
        e->unstarted.first = next;
    }
}

/* Returns whether anything has happened. */
static bool test_wire(struct engine *e)
{
    bool has_moved = wire_test(&e->wire, e->n_gone < e->size);
    if (e->wire.listener == HEARD && hear(e, e->wire.inbox))
        e->wire.listener = DEAF;
    return has_moved;
}

static bool awaits_anything(const struct engine *e)
{
    return e->expected || wire_is_busy(&e->wire) || (e->is_closing && e->n_gone < e->size);
}

/* A test that finds nothing may still have brought something in, so it takes two in a row. */
static struct transfer *advance(struct engine *e)
{
    start_tagless(e);
    start_posted(e);
    while (e->is_closing && e->early && throw_away(e, *(struct header **)e->early))
        drop_early(e, *(struct header **)e->early);
    for (int misses = 0, tests = 0; misses < 2 && tests < MOST_TESTS && awaits_anything(e); tests++)
        misses = test_wire(e) ? 0 : misses + 1;
    struct transfer *finished = e->wire.finished.first;
    e->wire.finished.first = NULL;
    return finished;
}

static void poll_now(struct engine *e)
{
    do {
        if (pthread_mutex_trylock(&e->lock))
            return;
        struct transfer *t = advance(e);
        pthread_mutex_unlock(&e->lock);
        for (struct transfer *next; t; t = next) {
            next = t->next;
            t->finish(t);
            atomic_fetch_sub(&e->unfinished, 1);
        }
    } while (atomic_load(&e->posted));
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
    struct transfer *t =
        sends ? transfer_of_failure(address, e->rank, status) : transfer_discarding(address);
    if (t)
        engine_post(e, t);
}

/* ---- Starting and ending ---- */

static bool tick(void *engine)
{
    engine_poll(engine);
    return atomic_load(&((struct engine *)engine)->unfinished) > 0;
}

struct engine *engine_new(MPI_Comm comm, bool any_thread)
{
    struct engine *e = malloc(sizeof *e);
    if (!e)
        return NULL;
    *e = (struct engine){
        .any_thread = any_thread, .thread = pthread_self(), .lock = PTHREAD_MUTEX_INITIALIZER};
    MPI_Comm_rank(comm, &e->rank);
    MPI_Comm_size(comm, &e->size);
    if (wire_open(&e->wire, comm) && (e->has_gone = calloc((size_t)e->size, sizeof *e->has_gone)) &&
        (e->farewells = calloc((size_t)e->size, sizeof *e->farewells)) &&
        (!any_thread || ticker_start(&e->ticker, tick, e)))
        return e;
    engine_free(e, true);
    return NULL;
}

static void forget(struct transfer *t)
{
    (void)t;
}

rill_status engine_close(struct engine *e)
{
    ticker_stop(&e->ticker);
    e->is_closing = true;
    for (int i = 0; i < e->size; i++) {
        e->farewells[i] =
            (struct transfer){{(e->rank + i) % e->size, FAREWELL}, .finish = forget, .sends = true};
        engine_post(e, &e->farewells[i]);
    }
    for (poll_now(e); e->n_gone < e->size || e->early || atomic_load(&e->unfinished); poll_now(e))
        ticker_nap();
    if (!e->unclaimed)
        return RILL_OK;
    return rill_fail(RILL_ERR_INVALID,
                     "rank %d has never asked for %zu of its messages, one of them from rank %d",
                     e->rank, e->unclaimed, e->unclaimed_from);
}

/* The last header of all is a farewell, so nothing is listening by now. */
void engine_free(struct engine *e, bool may_call_mpi)
{
    if (!e)
        return;
    ticker_stop(&e->ticker);
    wire_close(&e->wire, may_call_mpi);
    free(e->has_gone);
    free(e->farewells);
    free(e);
}
