/* A transfer is one rank's end of one message: where it goes, its bytes, and how it went. */
#ifndef CLUSTER_TRANSFER_H
#define CLUSTER_TRANSFER_H

#include <rill/task.h>
#include <stdatomic.h>

enum channel {
    TAGGED,
    RELATIVE, /* the same, until its receiver has given it a number; see tags.h */
    OWNED,
    CHANGE,  /* an owner says that a cached copy is out of date; see reuse.c */
    REFRESH, /* and sends the new value */
    COLLECTIVE,
    QUESTION,
    ANSWER,
    /* Those from here on are the engines' own. The first two have a number in `sequence`. */
    CONFIRMATION, /* see engine_confirm() */
    RECEIPT,      /* credit comes back; see wire.h */
    REVOCATION,   /* the sender gives up the large message whose address is the payload */
    INQUIRY,      /* a receive is waiting, so a farewell is wanted; see farewells.h */
    FAREWELL,     /* no more messages will come, and any failure says why */
    /* Nothing is sent on the rest. */
    ROOM,  /* see engine_is_crowded() */
    LATCH, /* see struct latch */
    TALLY  /* see backlog.h */
};

/* Unique among a rank's sends, and among its receives. They are ordered by peer first. */
struct address {
    int32_t peer;
    uint32_t channel;
    uint64_t tag, sequence;
};
int address_order(const void *a, const void *b);

static inline bool address_equal(const struct address *a, const struct address *b)
{
    return a->sequence == b->sequence && a->tag == b->tag && a->peer == b->peer &&
           a->channel == b->channel;
}

/* In that order, by peer alone. */
int peer_order(const void *a, const void *b);

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

/* Of all but the sequence. Its high bits are the good ones. */
static inline uint64_t address_hash(const struct address *a)
{
    return (a->tag + ((uint64_t)a->peer << 40) + ((uint64_t)a->channel << 32)) * GOLDEN_RATIO;
}

/* "message #0 with tag 7 from rank 0 to rank 1". The macro's lasts as long as the enclosing block.
 */
enum { ADDRESS_TEXT_SIZE = 128 };
const char *address_format(char text[ADDRESS_TEXT_SIZE], const struct address *address, int from,
                           int to);
#define ADDRESS_TEXT(...) address_format((char[ADDRESS_TEXT_SIZE]){0}, __VA_ARGS__)

enum { LAYOUT_SIZE = 96 };

struct transfer {
    struct address address; /* first, so that a transfer is its own key */
    void *bytes;
    size_t size;
    const char *layout; /* what the bytes are, or NULL; if both ends say, they must agree */
    void (*finish)(struct transfer *transfer); /* on the polling thread, with no lock held */
    rill_call *call; /* the task that waits for it, if a cancel or a deadlock may end that wait */
    /* For a receive that is ended so, or never starts: who gets its message in its place, which is
     * thrown away otherwise. */
    struct transfer *heir;
    bool sends;
    bool is_uncancellable;
    bool is_interrupted; /* it has failed by a cancel or a deadlock, here or on another rank */
    bool is_replaced;    /* its heir has taken over */
    bool takes_any_size; /* a receive, whose `bytes` are then set, to be freed */

    /* The engine's, and the wire's. */
    int payload_tag;
    rill_status status;
    char *message;
    void *buffer;
    size_t moved;
    struct transfer *next;
};

/* A wait for any thread to open it. As a receive on the channel LATCH, a cancel can end it. */
struct latch {
    struct transfer transfer;
    atomic_bool is_open;
};

struct queue {
    struct transfer *first, *last;
};

static inline void enqueue(struct queue *queue, struct transfer *t)
{
    t->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = t;
    queue->last = t;
}

static inline struct transfer *dequeue_all(struct queue *queue)
{
    struct transfer *first = queue->first;
    queue->first = NULL;
    return first;
}

/* Only the first failure counts. */
void transfer_fail(struct transfer *transfer, rill_status status, const char *format, ...)
    RILL_PRINTF(3, 4);
const char *transfer_cause(const struct transfer *transfer);

/* How a finished transfer went. A failure becomes this thread's last error. Call it once. */
rill_status transfer_result(struct transfer *transfer);

/* A send of a copy of a few bytes, which frees itself when it finishes. NULL without memory. */
struct transfer *transfer_of_note(struct address address, const void *bytes, size_t size);

/* These two free themselves when they finish, and are NULL without memory. One throws away what
 * arrives. The other sends this thread's last error, as that of `rank` unless it has come from
 * another. */
struct transfer *transfer_discarding(struct address address);
struct transfer *transfer_of_failure(struct address address, int rank, rill_status status);

/* What takes the place of a receive: its heir, or one that discards. NULL without memory. */
struct transfer *transfer_stand_in(struct transfer *receive);

/* As librill words it, so that either library keeps the first cause through the other's NULLs. */
#define QUOTE ", and this thread's last failure was: "

/* A failure from another rank, without what each rank on its way has put before it. One that the
 * message only quotes is not its cause. */
const char *cause_on_rank(const char *message);

#endif
