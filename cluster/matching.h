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

#include "cluster/backlog.h"
#include "cluster/receives.h"

/* What has been heard from one rank. */
struct sender {
    bool has_gone;
    char *cause; /* of that, if it has given up sending */
    /* For crowding.c to take: there has been a receipt, and why the last says it has no room. */
    bool has_replied;
    char *refusal;
    uint64_t asked; /* one past the last question on the channel CHANGE that has had a receive */
    /* How many of those it has answered, and one past the last that it answered with a message.
     * Any thread may read them: in that order, because they are written in the other. */
    _Atomic uint64_t confirmed, changed;
};

struct matcher {
    struct wire wire;
    struct sender *senders;
    struct receives expected;
    struct queue latches;

    bool is_closed; /* no receive will come, so messages are thrown away */
    size_t unclaimed;
    char first_unclaimed[ADDRESS_TEXT_SIZE];

    struct backlog backlog;
};

/* It starts as all zeros. Close it after a failure too. */
bool matcher_open(struct matcher *matcher, MPI_Comm comm);
void matcher_close(struct matcher *matcher, bool may_call_mpi);

bool matcher_receive(struct matcher *matcher, struct transfer *transfer);
bool matcher_hear(struct matcher *matcher, struct header *header);

/* Finish the latches that are open, and throw away some of what a closed matcher has kept. */
void matcher_tidy(struct matcher *matcher);

/* Fail a receive because its message has not come; `why` follows "... never came: ". */
void matcher_fail_unsent(const struct matcher *matcher, struct transfer *transfer,
                         rill_status status, const char *why);

#endif
