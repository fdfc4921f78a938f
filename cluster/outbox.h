/* Sends that cannot start yet, for lack of credit or of one of MPI's tags. Any that can goes
 * straight to the wire.
 *
 * An outbox serves the thread that has the wire. What returns false has lacked memory, and can be
 * tried again.
 */
#ifndef CLUSTER_OUTBOX_H
#define CLUSTER_OUTBOX_H

#include "cluster/wire.h"

struct route {
    struct queue held; /* for credit. One on the channel ROOM only finishes when its turn comes. */
    char *cause;       /* why nothing more is sent this way, or NULL */
};

struct outbox {
    struct wire *wire;
    struct route *routes;
    size_t n_held;
    struct queue tagless; /* these hold nothing else up */
};

/* Close it after a failure too. */
bool outbox_open(struct outbox *outbox, struct wire *wire);
void outbox_close(struct outbox *outbox);

bool outbox_send(struct outbox *outbox, struct transfer *transfer);

static inline bool outbox_is_empty(const struct outbox *outbox)
{
    return !outbox->n_held && !outbox->tagless.first;
}

/* Start those that now can. */
void outbox_resume(struct outbox *outbox);

/* How many have a task that waits for them. */
size_t outbox_count_tasks(const struct outbox *outbox);

/* End the waits for room whose tasks have been cancelled. */
void outbox_sweep(struct outbox *outbox);

/* Fail the sends to `peer` that wait, and all later ones, and tell it so. A failure for each would
 * need room too, and to leave some out would pair the later ones with the wrong receives. */
bool outbox_give_up(struct outbox *outbox, int peer, const char *cause);

#endif
