/* The wire carries headers and payloads, and is all that calls MPI once the ranks have started.
 *
 * A small payload comes with its header, and a large one follows under a tag of its own. A failure
 * is a header too. A wire serves one thread at a time. What returns false has lacked memory and has
 * done nothing, so it can be tried again.
 */
#ifndef CLUSTER_WIRE_H
#define CLUSTER_WIRE_H

#include "cluster/transfer.h"

#include <mpi.h>

struct header {
    struct address address; /* first, as in a transfer; its peer is the sender */
    uint64_t size;
    int32_t payload_tag; /* 0 if the payload follows the text */
    int32_t status;      /* a task may fail with any number */
    char text[];         /* the layout, or the failure's message, with its NUL */
};

enum { MOST_INLINE = 3840 }; /* with its header, within what Open MPI sends eagerly on one host */

/* With its text, and any payload that follows that. */
size_t header_length(const struct header *header);

struct wire {
    MPI_Comm comm;
    int rank, most_tags, last_tag;
    struct queue finished; /* for the engine to take */

    /* The first request is for the next header, from anyone. */
    MPI_Request *requests;
    struct transfer **owners;
    int *completed, *free_tags;
    size_t n_requests, capacity, n_free_tags;

    /* Once it has dealt with the inbox, the engine turns HEARD to DEAF. */
    struct header *inbox;
    enum { DEAF, LISTENING, HEARD } listener;
};

/* Close it after a failure too. By then it must be neither busy nor listening. */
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

/* Returns whether anything has happened. It listens for a header if it is `expectant`. */
bool wire_test(struct wire *wire, bool expectant);

static inline bool wire_is_busy(const struct wire *wire)
{
    return wire->n_requests > 1;
}

#endif
