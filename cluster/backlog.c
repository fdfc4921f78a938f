#include "cluster/backlog.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

_Static_assert((int)LONGEST_HEADER <= (int)SPILL_LONGEST, "any header must fit in the file");

bool backlog_open(struct backlog *b, struct wire *wire)
{
    b->wire = wire;
    return (b->shares = calloc((size_t)wire->size, sizeof *b->shares));
}

void backlog_close(struct backlog *b)
{
    spill_close(&b->spill);
    tdestroy(b->headers, free);
    tdestroy(b->tallies, free);
    free(b->shares);
}

/* ---- In memory ---- */

static void **tree_of(struct backlog *b, const struct address *record)
{
    return record->channel == TALLY ? &b->tallies : &b->headers;
}

static void *insert_copy(void **tree, const void *record, size_t length)
{
    void *copy = malloc(length);
    if (copy && tsearch(memcpy(copy, record, length), tree, address_order))
        return copy;
    free(copy);
    return NULL;
}

static void erase(void **tree, void *record)
{
    tdelete(record, tree, address_order);
    free(record);
}

bool backlog_keep(struct backlog *b, const struct header *h)
{
    size_t length = header_length(h);
    if (!insert_copy(&b->headers, h, length))
        return false;
    b->shares[h->address.peer].bytes += cost_of_header(length);
    return true;
}

void backlog_drop(struct backlog *b, struct header *h)
{
    struct share *share = &b->shares[h->address.peer];
    share->bytes -= cost_of_header(header_length(h));
    share->full_since = 0;
    erase(&b->headers, h);
}

void backlog_replace(struct backlog *b, struct header *with)
{
    struct header **place = tfind(with, &b->headers, address_order);
    b->shares[with->address.peer].bytes +=
        (int64_t)header_length(with) - (int64_t)header_length(*place);
    free(*place);
    *place = with;
}

static void *any_from(void *const *tree, int peer)
{
    void **found = tfind(&(struct address){peer}, tree, peer_order);
    return found ? *found : NULL;
}

const struct header *backlog_sample(const struct backlog *b, int peer)
{
    return any_from(&b->headers, peer);
}

/* ---- In the file ---- */

int backlog_spill(struct backlog *b, int peer)
{
    struct share *share = &b->shares[peer];
    int error = b->loss;
    for (struct tally *tally; !error && (tally = any_from(&b->tallies, peer));) {
        if (!(error = spill_put(&b->spill, tally, sizeof *tally))) {
            share->spilled++;
            erase(&b->tallies, tally);
        }
    }
    for (struct header *h; !error && (h = any_from(&b->headers, peer));) {
        if (!(error = spill_put(&b->spill, h, header_length(h)))) {
            share->spilled++;
            share->bytes -= cost_of_header(header_length(h));
            wire_acknowledge(b->wire, h);
            erase(&b->headers, h);
        }
    }
    return error;
}

static void note_loss(struct backlog *b, int error)
{
    if (error && error != ENOENT) {
        b->loss = error;
        spill_close(&b->spill);
    }
}

/* Bring back the record that the file has just found. A header takes its credit again, which was
 * given back for it, so that it can be acknowledged like any other. */
static void *bring_back(struct backlog *b)
{
    const struct slot *slot = &b->spill.found;
    struct address *record = insert_copy(tree_of(b, &slot->address), slot->record, slot->length);
    if (!record)
        return NULL;
    int64_t cost = record->channel == TALLY ? 0 : cost_of_header(slot->length);
    b->shares[record->peer].spilled--;
    b->shares[record->peer].bytes += cost;
    b->wire->accounts[record->peer].owed -= cost;
    note_loss(b, spill_remove_found(&b->spill));
    return record;
}

bool backlog_recall(struct backlog *b, const struct address *address, void **record)
{
    int error = b->shares[address->peer].spilled ? spill_find(&b->spill, address) : ENOENT;
    note_loss(b, error);
    return error || (*record = bring_back(b));
}

/* A record that there is no memory for is looked at again. */
struct header *backlog_next(struct backlog *b)
{
    while (!b->headers && b->spill.count) {
        uint64_t cursor = b->spill.cursor;
        int error = spill_find_next(&b->spill);
        struct address *record = error ? NULL : bring_back(b);
        if (error) {
            note_loss(b, error == ENOENT ? EIO : error);
        } else if (!record) {
            b->spill.cursor = cursor;
            break;
        } else if (record->channel == TALLY) {
            erase(&b->tallies, record);
        }
    }
    return b->headers ? *(struct header **)b->headers : NULL;
}

/* ---- Tallies ---- */

bool backlog_find_tally(struct backlog *b, const struct address *address, bool adds,
                        struct tally **tally)
{
    struct tally fresh = {{address->peer, TALLY, address->tag}};
    struct tally **found = tfind(&fresh, &b->tallies, address_order);
    *tally = found ? *found : NULL;
    if (!found && b->spill.count && !backlog_recall(b, &fresh.key, (void **)tally))
        return false;
    return *tally || !adds || (*tally = insert_copy(&b->tallies, &fresh, sizeof fresh));
}

void backlog_drop_tally(struct backlog *b, struct tally *tally)
{
    erase(&b->tallies, tally);
}
