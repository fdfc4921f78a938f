#include "cluster/matching.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool matcher_open(struct matcher *m, MPI_Comm comm)
{
    receives_open(&m->expected);
    return wire_open(&m->wire, comm) && backlog_open(&m->backlog, &m->wire) &&
           (m->senders = calloc((size_t)m->wire.size, sizeof *m->senders));
}

void matcher_close(struct matcher *m, bool may_call_mpi)
{
    wire_close(&m->wire, may_call_mpi);
    backlog_close(&m->backlog);
    receives_close(&m->expected);
    for (int peer = 0; m->senders && peer < m->wire.size; peer++) {
        free(m->senders[peer].cause);
        free(m->senders[peer].refusal);
    }
    free(m->senders);
}

/* ---- A receive and its header ---- */

static void fail_by_loss(const struct matcher *m, struct transfer *t)
{
    transfer_fail(t, RILL_ERR_IO, "rank %d cannot read back the messages that it keeps in %s: %s",
                  m->wire.rank, spill_folder(), strerror(m->backlog.loss));
}

/* After a loss no header's number can be trusted. */
static void check_header(const struct matcher *m, struct transfer *t, const struct header *h)
{
    int peer = h->address.peer;
    t->is_interrupted = h->is_interrupted;
    if (m->backlog.loss)
        fail_by_loss(m, t);
    else if (h->status)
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

/* The last of a tag's messages that is on its way takes the tag's counts with it. */
static bool match(struct matcher *m, struct transfer *t, const struct header *h, bool is_final)
{
    struct tally *tally = NULL;
    if (h->is_tallied && is_final && !backlog_find_tally(&m->backlog, &h->address, false, &tally))
        return false;
    if (!t->status)
        check_header(m, t, h);
    if (!wire_receive(&m->wire, t, h))
        return false;
    if (tally && ++tally->matched == tally->heard &&
        tags_end_receives(&m->wire.tags, &h->address, tally->matched))
        backlog_drop_tally(&m->backlog, tally);
    return true;
}

/* Unless it `is_final`, a failure takes the header's place. */
static bool throw_away(struct matcher *m, const struct header *h, bool is_final)
{
    struct transfer *t = transfer_discarding(h->address);
    if (!t || !match(m, t, h, is_final)) {
        free(t);
        return false;
    }
    m->wire.unfinished++;
    return true;
}

/* A cached copy's new value is asked for only after the word of it, so that is what is reported. */
static bool leave_unclaimed(struct matcher *m, const struct header *h)
{
    if (!throw_away(m, h, true))
        return false;
    if (!h->status && h->address.channel != REFRESH && !m->unclaimed++)
        address_format(m->first_unclaimed, &h->address, h->address.peer, m->wire.rank);
    return true;
}

/* ---- Receives ---- */

void matcher_fail_unsent(const struct matcher *m, struct transfer *t, rill_status status,
                         const char *why)
{
    int peer = t->address.peer, here = m->wire.rank;
    const struct header *other = backlog_sample(&m->backlog, peer);
    transfer_fail(t, status, "%s never came: %s%s%s", ADDRESS_TEXT(&t->address, peer, here), why,
                  other ? "; nothing has asked for " : "",
                  other ? ADDRESS_TEXT(&other->address, peer, here) : "");
}

static void give_up_on_peer(struct matcher *m, struct transfer *t)
{
    const char *cause = m->senders[t->address.peer].cause;
    char why[80];
    snprintf(why, sizeof why, "rank %d has called rill_mpi_free() without taking part",
             t->address.peer);
    if (m->backlog.loss)
        fail_by_loss(m, t);
    matcher_fail_unsent(m, t, cause ? RILL_ERR_LIMIT : RILL_ERR_IO, cause ? cause : why);
    t->is_interrupted = cause || m->backlog.loss; /* other ranks may be going on as usual */
    enqueue(&m->wire.finished, t);
}

bool matcher_receive(struct matcher *m, struct transfer *t)
{
    struct sender *sender = &m->senders[t->address.peer];
    bool is_question = t->address.channel == CHANGE;
    struct header *early;
    if (!backlog_find(&m->backlog, &t->address, &early) || (early && !match(m, t, early, true)))
        return false;
    if (is_question && t->address.sequence >= sender->asked)
        sender->asked = t->address.sequence + 1;
    if (early)
        backlog_drop(&m->backlog, early);
    else if (t->address.channel == LATCH)
        enqueue(&m->latches, t);
    else if (is_question && !m->backlog.loss &&
             t->address.sequence < atomic_load(&sender->confirmed))
        enqueue(&m->wire.finished, t);
    else if (sender->has_gone || m->backlog.loss)
        give_up_on_peer(m, t);
    else
        receives_add(&m->expected, t);
    return true;
}

/* Each that is thrown away takes memory until this poll ends. */
void matcher_tidy(struct matcher *m)
{
    enum { MOST_THROWN_AWAY = 1024 };
    for (struct transfer *t = dequeue_all(&m->latches), *next; t; t = next) {
        next = t->next;
        bool ends = t->status || atomic_load(&((struct latch *)t)->is_open);
        enqueue(ends ? &m->wire.finished : &m->latches, t);
    }
    for (int i = 0; m->is_closed && i < MOST_THROWN_AWAY; i++) {
        struct header *h = backlog_next(&m->backlog);
        if (!h || !leave_unclaimed(m, h))
            break;
        backlog_drop(&m->backlog, h);
    }
}

/* ---- Headers ---- */

static struct transfer *end_if_peer_has_gone(struct transfer *t, void *matcher)
{
    struct matcher *m = matcher;
    if (!m->senders[t->address.peer].has_gone)
        return t;
    give_up_on_peer(m, t);
    return NULL;
}

/* Headers from one rank arrive in order, so no more messages will come from this one. */
static bool hear_farewell(struct matcher *m, const struct header *h)
{
    int peer = h->address.peer;
    if (h->status && !(m->senders[peer].cause = strdup(h->text)))
        return false;
    m->senders[peer].has_gone = true;
    receives_visit(&m->expected, end_if_peer_has_gone, m);
    wire_acknowledge(&m->wire, h);
    return true;
}

/* A refusal that there is no memory for comes again. */
static void hear_receipt(struct matcher *m, const struct header *h)
{
    struct sender *sender = &m->senders[h->address.peer];
    wire_add_credit(&m->wire, h->address.peer, (int64_t)h->address.sequence);
    sender->has_replied = true;
    free(sender->refusal);
    sender->refusal = h->status ? strdup(h->text) : NULL;
}

static void hear_confirmation(struct matcher *m, int peer, uint64_t count)
{
    struct sender *sender = &m->senders[peer];
    struct address question = {peer, CHANGE, 0, atomic_load(&sender->confirmed)};
    if (count > question.sequence) /* a later count may have overtaken it */
        atomic_store(&sender->confirmed, count);
    for (; question.sequence < count && question.sequence < sender->asked; question.sequence++) {
        struct transfer *t = receives_take(&m->expected, &question);
        if (t)
            enqueue(&m->wire.finished, t);
    }
}

/* Turn a relative number into this rank's own. With no tally, no message of the tag is waiting. */
static void renumber(struct address *address, const struct tally *tally)
{
    address->channel = TAGGED;
    address->sequence += tally ? tally->heard : 0;
}

/* Take the payload off the sender's hands, and keep its failure for the receive. A message that has
 * been matched meanwhile just arrives. */
static bool hear_revocation(struct matcher *m, const struct header *h)
{
    struct address revoked;
    struct tally *tally;
    struct header *early;
    memcpy(&revoked, header_payload(h), sizeof revoked);
    revoked.peer = h->address.peer;
    if (revoked.channel == RELATIVE) {
        if (!backlog_find_tally(&m->backlog, &revoked, false, &tally))
            return false;
        renumber(&revoked, tally);
    }
    if (!backlog_find(&m->backlog, &revoked, &early))
        return false;
    if (!early) {
        wire_acknowledge(&m->wire, h);
        return true;
    }
    struct header *failure = malloc(header_length(h));
    if (!failure || !throw_away(m, early, false)) {
        free(failure);
        return false;
    }
    memcpy(failure, h, header_length(h));
    failure->address = revoked;
    failure->is_tallied = early->is_tallied;
    backlog_replace(&m->backlog, failure);
    return true;
}

static bool tally_header(struct matcher *m, struct header *h)
{
    struct tally *tally;
    if (!backlog_find_tally(&m->backlog, &h->address, true, &tally))
        return false;
    renumber(&h->address, tally);
    h->is_tallied = true;
    tally->heard++;
    return true;
}

static bool hear_message(struct matcher *m, struct header *h)
{
    if (h->address.channel == RELATIVE && !tally_header(m, h))
        return false;
    if (h->address.channel == CHANGE)
        atomic_store(&m->senders[h->address.peer].changed, h->address.sequence + 1);
    struct transfer *expected = receives_take(&m->expected, &h->address);
    if (!expected)
        return m->is_closed ? leave_unclaimed(m, h) : backlog_keep(&m->backlog, h);
    if (match(m, expected, h, true))
        return true;
    receives_add(&m->expected, expected);
    return false;
}

bool matcher_hear(struct matcher *m, struct header *h)
{
    switch (h->address.channel) {
    case RECEIPT: hear_receipt(m, h); return true;
    case REVOCATION: return hear_revocation(m, h);
    case INQUIRY:
        wire_set_inquires(&m->wire, h->address.peer, true);
        wire_acknowledge(&m->wire, h);
        return true;
    case FAREWELL: return hear_farewell(m, h);
    case CONFIRMATION:
        hear_confirmation(m, h->address.peer, h->address.sequence);
        wire_acknowledge(&m->wire, h);
        return true;
    default: return hear_message(m, h);
    }
}
