/* What a rank keeps for messages that have come before their receives: their headers, and the
 * tallies of their tags.
 *
 * These records are in memory, where a header holds credit of its sender's, or in a file, where it
 * holds none. One that is looked for comes back into memory. A backlog serves the thread that has
 * the wire. What returns false has lacked memory, and can be tried again.
 */
#ifndef CLUSTER_BACKLOG_H
#define CLUSTER_BACKLOG_H

#include "cluster/spill.h"
#include "cluster/wire.h"

#include <search.h>

/* Of one tag's messages on the channel RELATIVE; see tags.h. */
struct tally {
    struct address key; /* on the channel TALLY */
    uint64_t heard, matched;
};

/* One sender's part. */
struct share {
    int64_t bytes;      /* of credit, in memory */
    uint64_t spilled;   /* records in the file */
    int64_t full_since; /* for crowding.c; 0 again whenever a message is taken */
};

struct backlog {
    struct wire *wire;
    struct share *shares;
    void *headers, *tallies; /* search trees */
    int loss;                /* an errno: the file could not be read back, and is gone */
    struct spill spill;
};

/* Close it after a failure too. */
bool backlog_open(struct backlog *backlog, struct wire *wire);
void backlog_close(struct backlog *backlog);

/* Keep a copy of a header. Drop one that has been found, once it has been acknowledged. */
bool backlog_keep(struct backlog *backlog, const struct header *header);
void backlog_drop(struct backlog *backlog, struct header *header);

/* Take `with`, from malloc(), in place of a header with its address. */
void backlog_replace(struct backlog *backlog, struct header *with);

bool backlog_recall(struct backlog *backlog, const struct address *address, void **record);

/* `*header` is NULL if there is none. */
static inline bool backlog_find(struct backlog *backlog, const struct address *address,
                                struct header **header)
{
    struct header **found = tfind(address, &backlog->headers, address_order);
    *header = found ? *found : NULL;
    return found || !backlog->spill.count || backlog_recall(backlog, address, (void **)header);
}

/* Any header from `peer` that is in memory, or NULL. */
const struct header *backlog_sample(const struct backlog *backlog, int peer);

/* For emptying it: any header at all. NULL if there is none, or no memory. */
struct header *backlog_next(struct backlog *backlog);

static inline bool backlog_is_empty(const struct backlog *backlog)
{
    return !backlog->headers && !backlog->spill.count;
}

/* The tally of an address's peer and tag. With `adds` it is made if there is none. */
bool backlog_find_tally(struct backlog *backlog, const struct address *address, bool adds,
                        struct tally **tally);
void backlog_drop_tally(struct backlog *backlog, struct tally *tally);

/* Move a sender's records to the file, and give its credit back. Returns 0, or an errno. */
int backlog_spill(struct backlog *backlog, int peer);

#endif
