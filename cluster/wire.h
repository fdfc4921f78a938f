/* The wire carries headers and payloads.
 *
 * A small payload comes with its header, and a large one follows under a tag of its own. A failure
 * is a header too. A wire serves one thread at a time. What returns false has lacked memory and has
 * done nothing, so it can be tried again.
 *
 * A header waits in its receiver's memory until it is matched. So it costs its sender credit, which
 * comes back in a receipt. Sends wait in the outbox while there is none left.
 */
#ifndef CLUSTER_WIRE_H
#define CLUSTER_WIRE_H

#include "cluster/tags.h"

#include <mpi.h>
#include <stdatomic.h>

struct header {
    struct address address; /* first, as in a transfer; its peer is the sender */
    uint64_t size;
    uint32_t payload_tag : 30; /* 0 if the payload follows the text */
    uint32_t is_interrupted : 1;
    uint32_t is_tallied : 1; /* it has come on the channel RELATIVE */
    int32_t status;          /* a task may fail with any number */
    char text[];             /* the layout, or the failure's message, with its NUL */
};

enum {
    MOST_INLINE = 3840, /* with its header, within what Open MPI sends eagerly on one host */
    MOST_TEXT = 1024,
    LONGEST_HEADER = sizeof(struct header) + MOST_TEXT + MOST_INLINE
};

/* With its text, and any payload that follows that. */
size_t header_length(const struct header *header);

const void *header_payload(const struct header *header);

/* In credit: beside its length, it costs what MPI or the receiver keeps for it. */
static inline int64_t cost_of_header(size_t length)
{
    return (int64_t)length + 512;
}

/* With one peer. The amounts are in bytes. */
struct account {
    _Atomic int64_t credit; /* other threads read it, only as a hint */
    int64_t owed;           /* to the peer, in the next receipt */
    /* This rank has sent it an inquiry since its last message, and the reverse; see farewells.h. */
    bool is_asked, inquires;
};

struct wire {
    MPI_Comm comm;
    int rank, size, most_tags, last_tag;
    struct account *accounts;
    size_t n_inquirers;
    int64_t allowance; /* the credit that each starts with */

    /* For the engine to take: transfers that have ended, and a count of all that it has yet to. */
    struct queue finished;
    size_t unfinished;

    /* For a census: a count of all that has happened, and one whose sum over the ranks is 0 when
     * every header has been heard, and every matched payload has arrived. */
    uint64_t events;
    int64_t unsettled;

    /* The first request is for the next header, from anyone. */
    MPI_Request *requests;
    struct transfer **owners;
    int *completed, *free_tags;
    size_t n_requests, capacity, n_free_tags;

    struct header *spare; /* saves an allocation while only one header is being sent */
    bool is_spare_taken;
    struct header *inbox;
    enum { DEAF, LISTENING, HEARD } listener;

    struct tags tags;
};

/* Close it after a failure too. By then it must not be busy, and no header may be on its way. */
bool wire_open(struct wire *wire, MPI_Comm comm);
void wire_close(struct wire *wire, bool may_call_mpi);

/* MPI need not have more than 32,767 tags, and a large send keeps one until it is received. */
static inline bool wire_lacks_tag(const struct wire *wire, const struct transfer *send)
{
    return send->size > MOST_INLINE && !wire->n_free_tags && wire->last_tag == wire->most_tags;
}

/* The transfer must not lack a tag. */
bool wire_send(struct wire *wire, struct transfer *transfer);

/* Take the payload of a header, or throw it away if the transfer has failed. */
bool wire_receive(struct wire *wire, struct transfer *transfer, const struct header *header);

/* For a header that is done with, and is not given to wire_receive(). */
void wire_acknowledge(struct wire *wire, const struct header *header);

/* One of the engines' own messages, with no payload. `why` is its failure, if it has a status. */
bool wire_tell(struct wire *wire, struct address address, rill_status status, const char *why);

/* Tell the peer why a large send has failed. It finishes once the peer has thrown it away. */
bool wire_revoke(struct wire *wire, const struct transfer *send);

/* Returns whether anything has happened. A header that it has HEARD stays in the inbox until that
 * is cleared. */
bool wire_test(struct wire *wire);
void wire_clear_inbox(struct wire *wire);

static inline int64_t wire_credit(const struct wire *wire, int peer)
{
    return atomic_load_explicit(&wire->accounts[peer].credit, memory_order_relaxed);
}

static inline void wire_add_credit(struct wire *wire, int peer, int64_t bytes)
{
    atomic_store_explicit(&wire->accounts[peer].credit, wire_credit(wire, peer) + bytes,
                          memory_order_relaxed);
}

static inline void wire_set_inquires(struct wire *wire, int peer, bool inquires)
{
    wire->n_inquirers += (size_t)inquires - wire->accounts[peer].inquires;
    wire->accounts[peer].inquires = inquires;
}

static inline bool wire_is_crowded(const struct wire *wire, int peer)
{
    return wire_credit(wire, peer) <= 0;
}

static inline bool wire_is_busy(const struct wire *wire)
{
    return wire->n_requests > 1;
}

#endif
