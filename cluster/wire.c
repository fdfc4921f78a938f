#include "cluster/wire.h"

#include <stdlib.h>
#include <string.h>

enum {
    HEADER_TAG = 0,
    MOST_TEXT = 1024,
    LONGEST_HEADER = sizeof(struct header) + MOST_TEXT + MOST_INLINE,
    CHUNK = 256 << 20 /* MPI counts in ints, and a payload that is thrown away needs this much */
};

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

size_t header_length(const struct header *h)
{
    return sizeof *h + strlen(h->text) + 1 + (h->payload_tag ? 0 : h->size);
}

/* ---- Requests ---- */

static bool grow(void *array, size_t count, size_t size)
{
    void *grown = reallocarray(*(void **)array, count, size);
    if (grown)
        *(void **)array = grown;
    return grown;
}

static bool make_room(struct wire *w)
{
    size_t more = 2 * w->capacity + 16;
    if (w->n_requests < w->capacity)
        return true;
    if (!grow(&w->requests, more, sizeof(MPI_Request)) || !grow(&w->owners, more, sizeof(void *)) ||
        !grow(&w->completed, more, sizeof(int)) || !grow(&w->free_tags, more, sizeof(int)))
        return false;
    w->capacity = more;
    return true;
}

static MPI_Request *new_request(struct wire *w, struct transfer *t)
{
    w->owners[w->n_requests] = t;
    return &w->requests[w->n_requests++];
}

/* The send is synchronous, so its tag is free again when it ends. */
static void move_chunk(struct wire *w, struct transfer *t, MPI_Request *request)
{
    int count = (int)smaller(t->size - t->moved, CHUNK), peer = t->address.peer;
    void *chunk = t->status ? t->buffer : (char *)t->bytes + t->moved;
    t->moved += (size_t)count;
    if (t->sends)
        MPI_Issend(chunk, count, MPI_BYTE, peer, t->payload_tag, w->comm, request);
    else
        MPI_Irecv(chunk, count, MPI_BYTE, peer, t->payload_tag, w->comm, request);
}

static void end_request(struct wire *w, int index)
{
    struct transfer *t = w->owners[index];
    if (t->payload_tag && t->moved < t->size) {
        move_chunk(w, t, &w->requests[index]);
        return;
    }
    if (t->payload_tag && t->sends)
        w->free_tags[w->n_free_tags++] = t->payload_tag;
    free(t->buffer);
    enqueue(&w->finished, t);
    w->owners[index] = NULL;
}

/* ---- Moving transfers ---- */

bool wire_send(struct wire *w, struct transfer *t)
{
    const char *text = t->status ? transfer_cause(t) : t->layout ? t->layout : "";
    size_t length = strnlen(text, MOST_TEXT - 1);
    bool is_inline = t->size <= MOST_INLINE;
    if (!make_room(w))
        return false;
    size_t total = sizeof(struct header) + length + 1 + (is_inline ? t->size : 0);
    struct header *h = t->buffer = malloc(total);
    if (!h)
        return false;
    if (!is_inline)
        t->payload_tag = w->n_free_tags ? w->free_tags[--w->n_free_tags] : ++w->last_tag;
    *h = (struct header){t->address, t->size, t->payload_tag, (int32_t)t->status};
    h->address.peer = w->rank;
    *(char *)mempcpy(h->text, text, length) = '\0';
    if (is_inline && t->size)
        memcpy(h->text + length + 1, t->bytes, t->size);
    MPI_Request *request = new_request(w, t);
    MPI_Isend(h, (int)total, MPI_BYTE, t->address.peer, HEADER_TAG, w->comm, request);
    if (!is_inline) {
        MPI_Request_free(request); /* the payload's end shows that the header has arrived */
        move_chunk(w, t, request);
    }
    return true;
}

bool wire_receive(struct wire *w, struct transfer *t, const struct header *h)
{
    if (h->payload_tag &&
        (!make_room(w) || (t->status && !(t->buffer = malloc(smaller(h->size, CHUNK))))))
        return false;
    t->size = h->size;
    if ((t->payload_tag = h->payload_tag)) {
        move_chunk(w, t, new_request(w, t));
        return true;
    }
    if (!t->status && t->size)
        memcpy(t->bytes, h->text + strlen(h->text) + 1, t->size);
    enqueue(&w->finished, t);
    return true;
}

bool wire_test(struct wire *w, bool expectant)
{
    int count = 0;
    if (w->listener == DEAF && expectant) {
        MPI_Start(w->requests);
        w->listener = LISTENING;
    }
    MPI_Testsome((int)w->n_requests, w->requests, &count, w->completed, MPI_STATUSES_IGNORE);
    for (int i = 0; i < count; i++) {
        if (w->completed[i])
            end_request(w, w->completed[i]);
        else
            w->listener = HEARD;
    }
    for (size_t i = w->n_requests; count > 0 && i-- > 1;) {
        if (!w->owners[i]) {
            w->owners[i] = w->owners[--w->n_requests];
            w->requests[i] = w->requests[w->n_requests];
        }
    }
    return count > 0;
}

/* ---- Opening and closing ---- */

bool wire_open(struct wire *w, MPI_Comm comm)
{
    int *most_tags, found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &most_tags, &found);
    *w = (struct wire){comm, .most_tags = *most_tags, .inbox = malloc(LONGEST_HEADER)};
    MPI_Comm_rank(comm, &w->rank);
    if (!w->inbox || !make_room(w))
        return false;
    MPI_Recv_init(w->inbox, LONGEST_HEADER, MPI_BYTE, MPI_ANY_SOURCE, HEADER_TAG, comm,
                  new_request(w, NULL));
    return true;
}

void wire_close(struct wire *w, bool may_call_mpi)
{
    if (w->n_requests && may_call_mpi)
        MPI_Request_free(w->requests);
    free(w->requests);
    free(w->owners);
    free(w->completed);
    free(w->free_tags);
    free(w->inbox);
}
