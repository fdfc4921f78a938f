/* Pairing receives with the messages that arrive, and acting on the engines' own messages.
 *
 * MPI matches messages in the order they are posted, but tasks become ready in any order. So each
 * message starts with a header that has its address, and those are matched here.
 *
 * A matcher serves one thread at a time. What returns false has lacked memory, and can be tried
 * again.
 */
#ifndef CLUSTER_MATCHING_H
#define CLUSTER_MATCHING_H

#include "cluster/wire.h"

/* What has been heard from one rank. */
struct sender {
    bool has_gone;
    uint64_t asked; /* one past the last question on the channel CHANGE that has had a receive */
    /* How many of those it has answered, and one past the last that it answered with a message.
     * Any thread may read them: in that order, because they are written in the other. */
    _Atomic uint64_t confirmed, changed;
};

struct matcher {
    struct wire wire;
    struct sender *senders;
    void *expected, *early; /* search trees: of receives, and of headers that came before theirs */
    struct queue gates;     /* the receives on the channel ROOM */

    bool is_closed; /* no receive will come, so messages are thrown away */
    size_t unclaimed;
    char first_unclaimed[ADDRESS_TEXT_SIZE];
};

/* Close it after a failure too. */
bool matcher_open(struct matcher *matcher, MPI_Comm comm);
void matcher_close(struct matcher *matcher, bool may_call_mpi);

bool matcher_receive(struct matcher *matcher, struct transfer *transfer);
bool matcher_hear(struct matcher *matcher, const struct header *header);

/* Finish the gates whose peers have room, and throw away what a closed matcher has kept. */
void matcher_tidy(struct matcher *matcher);

/* A message from `peer` that waits for its receive, or NULL. */
const struct header *matcher_early_from(const struct matcher *matcher, int peer);

/* Fail a receive because its message has not come; `why` follows "... never came: ". */
void matcher_fail_unsent(const struct matcher *matcher, struct transfer *transfer,
                         rill_status status, const char *why);

#endif
