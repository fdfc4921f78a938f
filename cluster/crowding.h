/* What happens when a sender has used up its credit, and its receiver takes nothing.
 *
 * That receiver may be computing, or may be waiting for the sender in a way that Rill cannot see,
 * as in MPI_Barrier(). So it moves the messages to a file, which suits both and gives the credit
 * back. If it cannot, the sender must not wait for ever, and finds out by knocking.
 *
 * A knock is a synchronous message whose receive was posted beforehand, so it ends as soon as the
 * receiver is in any call of MPI's. A receiver that is in Rill's calls also replies, and says if
 * its file has failed. So knocks that end with no reply show a rank that has no ticker, and is in
 * MPI's own calls. One that is computing lets none end, and the sender waits for it.
 *
 * These calls serve the thread that has the matcher.
 */
#ifndef CLUSTER_CROWDING_H
#define CLUSTER_CROWDING_H

#include "cluster/matching.h"
#include "cluster/outbox.h"

struct neighbour {
    /* As a receiver. */
    MPI_Request knock;
    int unanswered;       /* knocks that have ended since its last receipt */
    int64_t silent_since; /* or since the last of those; 0 unless a send waits for it */
    /* As a sender: an errno if its messages could not be moved to the file. */
    int spill_error;
};

struct crowding {
    MPI_Comm comm; /* for knocks alone, so that their receives slow no other message's matching */
    struct neighbour *neighbours;
    MPI_Request *doors; /* those receives */
    int *knocked, n_doors, doors_each;
};

/* False without memory. Close it after a failure too. */
bool crowding_open(struct crowding *crowding, MPI_Comm comm, bool has_ticker);
void crowding_close(struct crowding *crowding, bool may_call_mpi);

/* Every few milliseconds; `now` is in those. */
void crowding_sweep(struct crowding *crowding, struct matcher *matcher, struct outbox *outbox,
                    int64_t now);

/* No rank can go on by itself, so there is no point in waiting for messages to be taken. */
void crowding_lose_patience(struct matcher *matcher);

#endif
