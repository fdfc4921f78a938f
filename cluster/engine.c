#include "cluster/engine.h"

#include "cluster/ticker.h"

#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HEADER_TAG = 0,
    MOST_INLINE = 3840, /* with its header, within what Open MPI sends eagerly on one host */
    MOST_TEXT = 1024,
    MOST_TESTS = 1024, /* in one poll, so that a stream of messages cannot keep it from ending */
    CHUNK = 256 << 20  /* MPI counts in ints, and a payload that is thrown away needs this much */
};

struct header {
    struct address address;
    uint64_t size;
    int32_t payload_tag; /* 0 if the payload follows the text */
    uint16_t status, text_size;
    char text[]; /* the layout, or the failure's message, with its NUL */
};

enum { LONGEST_HEADER = sizeof(struct header) + MOST_TEXT + MOST_INLINE };

struct queue {
    struct transfer *first, *last;
};

struct engine {
    MPI_Comm comm;
    int rank, size, most_tags;
    bool any_thread;
    pthread_t thread;
    struct ticker ticker;
    /* Newest first. A push publishes the transfer to the exchange in start_posted(). */
    _Atomic(struct transfer *) posted;
    atomic_size_t unfinished;

    pthread_mutex_t lock; /* for the rest */
    struct queue unstarted, finished;
    void *expected, *early; /* search trees: of receives, and of headers that came before theirs */

    /* The first request is for the next header, from anyone. */
    MPI_Request *requests;
    struct transfer **owners;
    int *completed, *free_tags;
    size_t n_requests, capacity, n_free_tags;
    int last_tag;
    struct header *inbox;
    enum { DEAF, LISTENING, HEARD } listener;

    bool *has_gone;
    int n_gone, unclaimed_from;
    size_t unclaimed;
    bool is_closing;
    struct transfer *farewells;
};

int address_order(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct address));
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static void enqueue(struct queue *queue, struct transfer *t)
{
    t->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = t;
    queue->last = t;
}

/* ---- Failures ---- */

static RILL_PRINTF(3, 4) void fail(struct transfer *t, rill_status status, const char *format, ...)
{
    if (t->status)
        return;
    va_list args;
    va_start(args, format);
    t->status = status;
    if (vasprintf(&t->message, format, args) < 0)
        t->message = NULL;
    va_end(args);
}

static const char *message_of(const struct transfer *t)
{
    return t->message ? t->message : "out of memory for the cause of a failed message";
}

rill_status transfer_result(struct transfer *t)
{
    if (t->status)
        rill_fail(t->status, "%s", message_of(t));
    free(t->message);
    return t->status;
}

static void free_abandoned(struct transfer *t)
{
    free(t->message);
    free(t);
}

static struct transfer *abandoned(struct address address, bool sends)
{
    struct transfer *t = malloc(sizeof *t);
    if (t)
        *t = (struct transfer){address, .finish = free_abandoned, .sends = sends,
                               .status = sends ? RILL_OK : RILL_ERR_CANCELLED};
    return t;
}

#define ON_RANK "on MPI rank "

const char *cause_on_rank(const char *message)
{
    const char *origin = strstr(message, ON_RANK);
    return origin ? origin : message;
}

/* Without memory even for this, the peer learns at this rank's farewell. */
void engine_abandon(struct engine *e, struct address address, bool sends, rill_status status)
{
    struct transfer *t = abandoned(address, sends);
    if (!t)
        return;
    const char *cause = cause_on_rank(rill_last_error());
    if (!strncmp(cause, ON_RANK, strlen(ON_RANK)))
        fail(t, status, "%s", cause);
    else
        fail(t, status, ON_RANK "%d: %s", e->rank, cause);
    engine_post(e, t);
}

/* ---- Requests. What returns false has lacked memory, and is tried again at the next poll. ---- */

static bool grow(void *array, size_t count, size_t size)
{
    void *grown = reallocarray(*(void **)array, count, size);
    if (grown)
        *(void **)array = grown;
    return grown;
}

static bool make_room(struct engine *e)
{
    size_t more = 2 * e->capacity + 16;
    if (e->n_requests < e->capacity)
        return true;
    if (!grow(&e->requests, more, sizeof(MPI_Request)) || !grow(&e->owners, more, sizeof(void *)) ||
        !grow(&e->completed, more, sizeof(int)) || !grow(&e->free_tags, more, sizeof(int)))
        return false;
    e->capacity = more;
    return true;
}

static MPI_Request *new_request(struct engine *e, struct transfer *t)
{
    e->owners[e->n_requests] = t;
    return &e->requests[e->n_requests++];
}

/* The send is synchronous, so its tag is free again when it ends. */
static void move_chunk(struct engine *e, struct transfer *t, MPI_Request *request)
{
    int count = (int)smaller(t->size - t->moved, CHUNK), peer = t->address.peer;
    void *chunk = t->status ? t->buffer : (char *)t->bytes + t->moved;
    t->moved += (size_t)count;
    if (t->sends)
        MPI_Issend(chunk, count, MPI_BYTE, peer, t->payload_tag, e->comm, request);
    else
        MPI_Irecv(chunk, count, MPI_BYTE, peer, t->payload_tag, e->comm, request);
}

static void end_request(struct engine *e, int index)
{
    struct transfer *t = e->owners[index];
    if (t->payload_tag && t->moved < t->size) {
        move_chunk(e, t, &e->requests[index]);
        return;
    }
    if (t->payload_tag && t->sends)
        e->free_tags[e->n_free_tags++] = t->payload_tag;
    free(t->buffer);
    enqueue(&e->finished, t);
    e->owners[index] = NULL;
}

/* ---- Sending ---- */

static int length_of(const struct header *h)
{
    return (int)(sizeof *h + h->text_size + (h->payload_tag ? 0 : h->size));
}

static bool start_send(struct engine *e, struct transfer *t)
{
    const char *text = t->status ? message_of(t) : t->layout ? t->layout : "";
    size_t length = strnlen(text, MOST_TEXT - 1);
    bool is_inline = t->size <= MOST_INLINE;
    if (!is_inline && !e->n_free_tags && e->last_tag == e->most_tags)
        return false;
    struct header *h = t->buffer = malloc(sizeof *h + length + 1 + (is_inline ? t->size : 0));
    if (!h)
        return false;
    if (!is_inline)
        t->payload_tag = e->n_free_tags ? e->free_tags[--e->n_free_tags] : ++e->last_tag;
    *h = (struct header){t->address, t->size, t->payload_tag, (uint16_t)t->status,
                         (uint16_t)(length + 1)};
    h->address.peer = e->rank;
    *(char *)mempcpy(h->text, text, length) = '\0';
    if (is_inline && t->size)
        memcpy(h->text + h->text_size, t->bytes, t->size);
    MPI_Request *request = new_request(e, t);
    MPI_Isend(h, length_of(h), MPI_BYTE, t->address.peer, HEADER_TAG, e->comm, request);
    if (!is_inline) {
        MPI_Request_free(request); /* the payload's end shows that the header has arrived */
        move_chunk(e, t, request);
    }
    return true;
}

/* ---- Receiving ---- */

static void check_header(const struct engine *e, struct transfer *t, const struct header *h)
{
    int peer = h->address.peer;
    if (h->status)
        fail(t, h->status, "%s", h->text);
    else if (*h->text && t->layout && strcmp(h->text, t->layout) != 0)
        fail(t, RILL_ERR_INVALID, "the ranks disagree: rank %d has %s, but rank %d has %s", peer,
             h->text, e->rank, t->layout);
    else if (!t->takes_any_size && h->size != t->size)
        fail(t, RILL_ERR_INVALID, "the ranks disagree: rank %d has %zu bytes, but rank %d has %zu",
             peer, (size_t)h->size, e->rank, t->size);
    else if (t->takes_any_size && !(t->bytes = malloc(h->size + 1)))
        fail(t, RILL_ERR_MEMORY, "out of memory for a message of %zu bytes", (size_t)h->size);
}

static bool match(struct engine *e, struct transfer *t, const struct header *h)
{
    if (!t->status)
        check_header(e, t, h);
    if (t->status && h->payload_tag && !(t->buffer = malloc(smaller(h->size, CHUNK))))
        return false;
    t->size = h->size;
    if ((t->payload_tag = h->payload_tag)) {
        move_chunk(e, t, new_request(e, t));
        return true;
    }
    if (!t->status && t->size)
        memcpy(t->bytes, h->text + h->text_size, t->size);
    enqueue(&e->finished, t);
    return true;
}

static void give_up_on_peer(struct engine *e, struct transfer *t)
{
    fail(t, RILL_ERR_IO, "rank %d has called rill_mpi_free() without taking part", t->address.peer);
    enqueue(&e->finished, t);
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
    struct transfer *before = e->finished.first ? e->finished.last : NULL;
    twalk_r(e->expected, fail_if_peer_has_gone, e);
    for (struct transfer *t = before ? before->next : e->finished.first; t; t = t->next)
        tdelete(t, &e->expected, address_order);
}

static bool throw_away(struct engine *e, const struct header *h)
{
    struct transfer *t = make_room(e) ? abandoned(h->address, false) : NULL;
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
        return make_room(e) && match(e, *expected, h) && tdelete(h, &e->expected, address_order);
    if (e->is_closing)
        return throw_away(e, h);
    void *kept = malloc((size_t)length_of(h));
    if (kept && tsearch(memcpy(kept, h, (size_t)length_of(h)), &e->early, address_order))
        return true;
    free(kept);
    return false;
}

/* ---- Polling ---- */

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
        if (!make_room(e) || !(t->sends ? start_send(e, t) : start_receive(e, t)))
            break;
        e->unstarted.first = next;
    }
}

/* Returns whether anything has happened. */
static bool test_requests(struct engine *e)
{
    int count = 0;
    if (e->listener == DEAF && e->n_gone < e->size) {
        MPI_Start(e->requests);
        e->listener = LISTENING;
    }
    MPI_Testsome((int)e->n_requests, e->requests, &count, e->completed, MPI_STATUSES_IGNORE);
    for (int i = 0; i < count; i++) {
        if (e->completed[i])
            end_request(e, e->completed[i]);
        else
            e->listener = HEARD;
    }
    for (size_t i = e->n_requests; count > 0 && i-- > 1;) {
        if (!e->owners[i]) {
            e->owners[i] = e->owners[--e->n_requests];
            e->requests[i] = e->requests[e->n_requests];
        }
    }
    if (e->listener == HEARD && hear(e, e->inbox))
        e->listener = DEAF;
    return count > 0;
}

static bool awaits_anything(const struct engine *e)
{
    return e->expected || e->n_requests > 1 || (e->is_closing && e->n_gone < e->size);
}

/* A test that finds nothing may still have brought something in, so it takes two in a row. */
static struct transfer *advance(struct engine *e)
{
    start_posted(e);
    while (e->is_closing && e->early && throw_away(e, *(struct header **)e->early))
        drop_early(e, *(struct header **)e->early);
    for (int misses = 0, tests = 0; misses < 2 && tests < MOST_TESTS && awaits_anything(e); tests++)
        misses = test_requests(e) ? 0 : misses + 1;
    struct transfer *finished = e->finished.first;
    e->finished.first = NULL;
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
    *e = (struct engine){comm, .any_thread = any_thread, .thread = pthread_self(),
                         .lock = PTHREAD_MUTEX_INITIALIZER};
    int *most_tags, found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &most_tags, &found);
    e->most_tags = *most_tags;
    MPI_Comm_rank(comm, &e->rank);
    MPI_Comm_size(comm, &e->size);
    if ((e->inbox = malloc(LONGEST_HEADER)) && make_room(e) &&
        (e->has_gone = calloc((size_t)e->size, sizeof *e->has_gone)) &&
        (e->farewells = calloc((size_t)e->size, sizeof *e->farewells))) {
        MPI_Recv_init(e->inbox, LONGEST_HEADER, MPI_BYTE, MPI_ANY_SOURCE, HEADER_TAG, comm,
                      new_request(e, NULL));
        if (!any_thread || ticker_start(&e->ticker, tick, e))
            return e;
    }
    engine_free(e);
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
void engine_free(struct engine *e)
{
    if (!e)
        return;
    ticker_stop(&e->ticker);
    if (e->n_requests)
        MPI_Request_free(e->requests);
    free(e->requests);
    free(e->owners);
    free(e->completed);
    free(e->free_tags);
    free(e->inbox);
    free(e->has_gone);
    free(e->farewells);
    free(e);
}
