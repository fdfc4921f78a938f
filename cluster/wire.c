#include "cluster/wire.h"

#include <stdlib.h>
#include <string.h>

enum {
    HEADER_TAG = 0,
    MOST_TAGS = (1 << 30) - 1, /* that a header has room for */
    CHUNK = 256 << 20 /* MPI counts in ints, and a payload that is thrown away needs this much */
};

/* Credit, in bytes. A rank shares ALLOWANCE among its senders. Until MPI has taken a header, its
 * task and its datum cost something too. */
enum {
    ALLOWANCE = 64 << 20,
    LEAST_ALLOWANCE = 256 << 10,
    RECEIPTS_PER_ALLOWANCE = 32,
    COST_OF_SENDING = 4096
};

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* With its NUL. Most have none, and are spared the call. */
static size_t text_size(const struct header *h)
{
    return *h->text ? strlen(h->text) + 1 : 1;
}

size_t header_length(const struct header *h)
{
    return sizeof *h + text_size(h) + (h->payload_tag ? 0 : h->size);
}

const void *header_payload(const struct header *h)
{
    return h->text + text_size(h);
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

/* All chunks start at once, because this rank may not poll again for long. They are received one by
 * one, so the end of the last shows that all have gone. That one is synchronous, so the tag is free
 * again when it ends. */
static void send_payload(struct wire *w, struct transfer *t, MPI_Request *request)
{
    const char *bytes = t->bytes;
    for (; t->size - t->moved > CHUNK; t->moved += CHUNK) {
        MPI_Isend(bytes + t->moved, CHUNK, MPI_BYTE, t->address.peer, t->payload_tag, w->comm,
                  request);
        MPI_Request_free(request);
    }
    MPI_Issend(bytes + t->moved, (int)(t->size - t->moved), MPI_BYTE, t->address.peer,
               t->payload_tag, w->comm, request);
    t->moved = t->size;
}

static void receive_chunk(struct wire *w, struct transfer *t, MPI_Request *request)
{
    int count = (int)smaller(t->size - t->moved, CHUNK);
    void *chunk = t->status ? t->buffer : (char *)t->bytes + t->moved;
    t->moved += (size_t)count;
    MPI_Irecv(chunk, count, MPI_BYTE, t->address.peer, t->payload_tag, w->comm, request);
}

static void end_request(struct wire *w, int index)
{
    struct transfer *t = w->owners[index];
    if (t->payload_tag && t->moved < t->size) {
        receive_chunk(w, t, &w->requests[index]);
        return;
    }
    if (t->payload_tag && t->sends)
        w->free_tags[w->n_free_tags++] = t->payload_tag;
    else if (t->sends)
        wire_add_credit(w, t->address.peer, COST_OF_SENDING);
    if (t->address.channel == RELATIVE)
        tags_end_send(&w->tags, &t->address);
    w->unsettled--;
    if (t->buffer == w->spare)
        w->is_spare_taken = false;
    else
        free(t->buffer);
    enqueue(&w->finished, t);
    w->owners[index] = NULL;
}

/* ---- Moving transfers ---- */

/* MPI usually copies a short header at once. This is for the newest request. */
static void end_if_sent(struct wire *w)
{
    int is_sent;
    MPI_Test(&w->requests[w->n_requests - 1], &is_sent, MPI_STATUS_IGNORE);
    if (is_sent)
        end_request(w, (int)--w->n_requests);
}

bool wire_send(struct wire *w, struct transfer *t)
{
    const char *text = t->status ? transfer_cause(t) : t->layout;
    size_t length = text ? strnlen(text, MOST_TEXT - 1) : 0;
    bool is_inline = t->size <= MOST_INLINE;
    if (!make_room(w))
        return false;
    size_t total = sizeof(struct header) + length + 1 + (is_inline ? t->size : 0);
    struct header *h = t->buffer = w->is_spare_taken ? malloc(total) : w->spare;
    if (!h)
        return false;
    w->is_spare_taken = true;
    if (!is_inline)
        t->payload_tag = w->n_free_tags ? w->free_tags[--w->n_free_tags] : ++w->last_tag;
    *h = (struct header){t->address, t->size, (uint32_t)t->payload_tag & MOST_TAGS,
                         t->is_interrupted, .status = (int32_t)t->status};
    h->address.peer = w->rank;
    if (t->address.channel == RELATIVE)
        h->address.sequence = tags_relative(&w->tags, &t->address, true);
    if (length)
        memcpy(h->text, text, length);
    h->text[length] = '\0';
    if (is_inline && t->size)
        memcpy(h->text + length + 1, t->bytes, t->size);
    MPI_Request *request = new_request(w, t);
    MPI_Isend(h, (int)total, MPI_BYTE, t->address.peer, HEADER_TAG, w->comm, request);
    if (!is_inline) {
        MPI_Request_free(request); /* the payload's end shows that the header has arrived */
        send_payload(w, t, request);
    }
    if (t->address.channel <= CONFIRMATION)
        wire_set_inquires(w, t->address.peer, false);
    int64_t cost = t->address.channel == RECEIPT ? 0 : cost_of_header(total);
    wire_add_credit(w, t->address.peer, -cost - (is_inline ? COST_OF_SENDING : 0));
    w->unsettled += 1 + is_inline; /* the header's arrival, and the end of its request */
    w->events++;
    if (is_inline)
        end_if_sent(w);
    return true;
}

/* One of the engines' own, or NULL. It is freed if it cannot be sent. */
static bool send_note(struct wire *w, struct transfer *note)
{
    bool is_sent = note && wire_send(w, note);
    if (note && !is_sent)
        note->finish(note);
    w->unfinished += is_sent;
    return is_sent;
}

bool wire_tell(struct wire *w, struct address address, rill_status status, const char *why)
{
    struct transfer *note = transfer_of_note(address, NULL, 0);
    if (note && status)
        transfer_fail(note, status, "%s", why);
    return send_note(w, note);
}

bool wire_revoke(struct wire *w, const struct transfer *send)
{
    struct address revoked = send->address;
    if (revoked.channel == RELATIVE)
        revoked.sequence = tags_relative(&w->tags, &revoked, false);
    struct transfer *note =
        transfer_of_note((struct address){revoked.peer, REVOCATION}, &revoked, sizeof revoked);
    if (note) {
        transfer_fail(note, send->status, "%s", transfer_cause(send));
        note->is_interrupted = true;
    }
    return send_note(w, note);
}

/* A receipt that lacks memory is left to the next. */
void wire_acknowledge(struct wire *w, const struct header *h)
{
    struct account *account = &w->accounts[h->address.peer];
    account->owed += cost_of_header(header_length(h));
    if (account->owed >= w->allowance / RECEIPTS_PER_ALLOWANCE &&
        wire_tell(w, (struct address){h->address.peer, RECEIPT, 0, (uint64_t)account->owed},
                  RILL_OK, NULL))
        account->owed = 0;
}

bool wire_receive(struct wire *w, struct transfer *t, const struct header *h)
{
    if (h->payload_tag &&
        (!make_room(w) || (t->status && !(t->buffer = malloc(smaller(h->size, CHUNK))))))
        return false;
    t->size = h->size;
    if ((t->payload_tag = (int)h->payload_tag)) {
        receive_chunk(w, t, new_request(w, t));
        w->unsettled += 2; /* the requests at both ends */
    } else {
        if (!t->status && t->size)
            memcpy(t->bytes, header_payload(h), t->size);
        enqueue(&w->finished, t);
    }
    wire_acknowledge(w, h);
    return true;
}

void wire_clear_inbox(struct wire *w)
{
    if (w->inbox->address.channel <= CONFIRMATION)
        w->accounts[w->inbox->address.peer].is_asked = false;
    w->listener = DEAF;
    w->unsettled--;
    w->events++;
}

bool wire_test(struct wire *w)
{
    int count = 0;
    if (w->listener == DEAF) {
        MPI_Start(w->requests);
        w->listener = LISTENING;
    }
    if (!wire_is_busy(w)) { /* unlike MPI_Testsome(), this sees what it has itself brought in */
        if (w->listener == LISTENING)
            MPI_Test(w->requests, &count, MPI_STATUS_IGNORE);
        w->listener = count ? HEARD : w->listener;
        return count;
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
    *w = (struct wire){comm, .most_tags = *most_tags < MOST_TAGS ? *most_tags : MOST_TAGS,
                       .inbox = malloc(LONGEST_HEADER), .spare = malloc(LONGEST_HEADER)};
    MPI_Comm_rank(comm, &w->rank);
    MPI_Comm_size(comm, &w->size);
    w->allowance = ALLOWANCE / w->size > LEAST_ALLOWANCE ? ALLOWANCE / w->size : LEAST_ALLOWANCE;
    if (!w->inbox || !w->spare || !(w->accounts = calloc((size_t)w->size, sizeof *w->accounts)) ||
        !make_room(w) || !tags_open(&w->tags, w->size))
        return false;
    for (int peer = 0; peer < w->size; peer++)
        wire_add_credit(w, peer, w->allowance);
    MPI_Recv_init(w->inbox, LONGEST_HEADER, MPI_BYTE, MPI_ANY_SOURCE, HEADER_TAG, comm,
                  new_request(w, NULL));
    return true;
}

void wire_close(struct wire *w, bool may_call_mpi)
{
    if (w->listener == LISTENING && may_call_mpi) {
        MPI_Cancel(w->requests);
        MPI_Wait(w->requests, MPI_STATUS_IGNORE);
    }
    if (w->n_requests && may_call_mpi)
        MPI_Request_free(w->requests);
    free(w->requests);
    free(w->owners);
    free(w->completed);
    free(w->free_tags);
    free(w->inbox);
    free(w->spare);
    free(w->accounts);
    tags_close(&w->tags);
}
