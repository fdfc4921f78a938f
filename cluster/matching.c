#include "cluster/matching.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool matcher_open(struct matcher *m, MPI_Comm comm)
{
    *m = (struct matcher){0};
    return wire_open(&m->wire, comm) &&
           (m->senders = calloc((size_t)m->wire.size, sizeof *m->senders));
}

void matcher_close(struct matcher *m, bool may_call_mpi)
{
    wire_close(&m->wire, may_call_mpi);
    free(m->senders);
}

/* ---- A receive and its header ---- */

static void check_header(const struct matcher *m, struct transfer *t, const struct header *h)
{
    int peer = h->address.peer;
    t->is_interrupted = h->is_interrupted;
    if (h->status)
        transfer_fail(t, h->status, "%s", h->text);
    else if (*h->text && t->layout && strcmp(h->text, t->layout) != 0)
        transfer_fail(t, RILL_ERR_INVALID, "the ranks disagree: rank %d has %s, but rank %d has %s",
                      peer, h->text, m->wire.rank, t->layout);
    else if (!t->takes_any_size && h->size != t->size)
        transfer_fail(t, RILL_ERR_INVALID,
                      "the ranks disagree: rank %d has %zu bytes, but rank %d has %zu", peer,
                      (size_t)h->size, m->wire.rank, t->size);
    else if (t->takes_any_size && !t->bytes && !(t->bytes = malloc(h->size + 1)))
        transfer_fail(t, RILL_ERR_MEMORY, "out of memory for a message of %zu bytes",
                      (size_t)h->size);
}

static bool match(struct matcher *m, struct transfer *t, const struct header *h)
{
    if (!t->status)
        check_header(m, t, h);
    return wire_receive(&m->wire, t, h);
}

static bool throw_away(struct matcher *m, const struct header *h)
{
    struct transfer *t = transfer_discarding(h->address);
    if (!t || !match(m, t, h)) {
        free(t);
        return false;
    }
    m->wire.spawned++;
    return true;
}

/* ---- Headers that come before their receives ---- */

static struct header *copy_header(const struct header *h)
{
    void *copy = malloc(header_length(h));
    return copy ? memcpy(copy, h, header_length(h)) : NULL;
}

static bool keep_early(struct matcher *m, const struct header *h)
{
    struct header *kept = copy_header(h);
    if (kept && tsearch(kept, &m->early, address_order))
        return true;
    free(kept);
    return false;
}

static void drop_early(struct matcher *m, struct header *h)
{
    tdelete(h, &m->early, address_order);
    free(h);
}

/* The trees' order, only coarser. */
static int peer_order(const void *a, const void *b)
{
    return ((const struct address *)a)->peer - ((const struct address *)b)->peer;
}

const struct header *matcher_early_from(const struct matcher *m, int peer)
{
    struct header **found = tfind(&(struct address){peer}, &m->early, peer_order);
    return found ? *found : NULL;
}

static bool leave_unclaimed(struct matcher *m, const struct header *h)
{
    if (!throw_away(m, h))
        return false;
    if (!h->status && !m->unclaimed++)
        address_format(m->first_unclaimed, &h->address, h->address.peer, m->wire.rank);
    return true;
}

/* ---- Receives ---- */

void matcher_fail_unsent(const struct matcher *m, struct transfer *t, rill_status status,
                         const char *why)
{
    int peer = t->address.peer, here = m->wire.rank;
    const struct header *other = matcher_early_from(m, peer);
    transfer_fail(t, status, "%s never came: %s%s%s", ADDRESS_TEXT(&t->address, peer, here), why,
                  other ? "; nothing has asked for " : "",
                  other ? ADDRESS_TEXT(&other->address, peer, here) : "");
}

static void give_up_on_peer(struct matcher *m, struct transfer *t)
{
    char why[80];
    snprintf(why, sizeof why, "rank %d has called rill_mpi_free() without taking part",
             t->address.peer);
    matcher_fail_unsent(m, t, RILL_ERR_IO, why);
    enqueue(&m->wire.finished, t);
}

bool matcher_receive(struct matcher *m, struct transfer *t)
{
    struct sender *sender = &m->senders[t->address.peer];
    bool is_question = t->address.channel == CHANGE;
    struct header **early = tfind(t, &m->early, address_order);
    if (early && !match(m, t, *early))
        return false;
    if (is_question && t->address.sequence >= sender->asked)
        sender->asked = t->address.sequence + 1;
    if (early)
        drop_early(m, *early);
    else if (t->address.channel == ROOM)
        enqueue(&m->gates, t);
    else if (is_question && t->address.sequence < atomic_load(&sender->confirmed))
        enqueue(&m->wire.finished, t);
    else if (sender->has_gone)
        give_up_on_peer(m, t);
    else
        return tsearch(t, &m->expected, address_order);
    return true;
}

void matcher_tidy(struct matcher *m)
{
    struct transfer *gate = m->gates.first;
    m->gates.first = NULL;
    for (struct transfer *next; gate; gate = next) {
        next = gate->next;
        bool stays = !gate->status && wire_is_crowded(&m->wire, gate->address.peer);
        enqueue(stays ? &m->gates : &m->wire.finished, gate);
    }
    while (m->is_closed && m->early && leave_unclaimed(m, *(struct header **)m->early))
        drop_early(m, *(struct header **)m->early);
}

/* ---- Headers ---- */

/* Headers from one rank arrive in order, so no more messages will come from this one. */
static void hear_farewell(struct matcher *m, int peer)
{
    m->senders[peer].has_gone = true;
    for (struct transfer **found;
         (found = tfind(&(struct address){peer}, &m->expected, peer_order));) {
        struct transfer *t = *found;
        tdelete(t, &m->expected, address_order);
        give_up_on_peer(m, t);
    }
}

static void hear_confirmation(struct matcher *m, int peer, uint64_t count)
{
    struct sender *sender = &m->senders[peer];
    struct address question = {peer, CHANGE, 0, atomic_load(&sender->confirmed)};
    if (count > question.sequence) /* a later count may have overtaken it */
        atomic_store(&sender->confirmed, count);
    for (; question.sequence < count && question.sequence < sender->asked; question.sequence++) {
        struct transfer **found = tfind(&question, &m->expected, address_order);
        if (found) {
            enqueue(&m->wire.finished, *found);
            tdelete(&question, &m->expected, address_order);
        }
    }
}

/* Take the payload off the sender's hands, and keep its failure for the receive. A message that has
 * been matched meanwhile just arrives. */
static bool hear_revocation(struct matcher *m, const struct header *h)
{
    struct address revoked;
    memcpy(&revoked, header_payload(h), sizeof revoked);
    revoked.peer = h->address.peer;
    struct header **early = tfind(&revoked, &m->early, address_order);
    if (!early) {
        wire_acknowledge(&m->wire, h);
        return true;
    }
    struct header *failure = copy_header(h);
    if (!failure || !throw_away(m, *early)) {
        free(failure);
        return false;
    }
    failure->address = revoked;
    free(*early);
    *early = failure;
    return true;
}

static bool hear_message(struct matcher *m, const struct header *h)
{
    if (h->address.channel == CHANGE)
        atomic_store(&m->senders[h->address.peer].changed, h->address.sequence + 1);
    struct transfer **expected = tfind(h, &m->expected, address_order);
    if (!expected)
        return m->is_closed ? leave_unclaimed(m, h) : keep_early(m, h);
    if (!match(m, *expected, h))
        return false;
    tdelete(h, &m->expected, address_order);
    return true;
}

bool matcher_hear(struct matcher *m, const struct header *h)
{
    const struct address *a = &h->address;
    switch (a->channel) {
    case RECEIPT: wire_add_credit(&m->wire, a->peer, (int64_t)a->sequence); return true;
    case REVOCATION: return hear_revocation(m, h);
    case CONFIRMATION: hear_confirmation(m, a->peer, a->sequence); break;
    case FAREWELL: hear_farewell(m, a->peer); break;
    default: return hear_message(m, h);
    }
    wire_acknowledge(&m->wire, h);
    return true;
}
