/* Ending what would otherwise wait for ever: cancelled transfers, and those of deadlocked ranks.
 *
 * A rank that is stalled, which means that only a message could give it work, joins a census. That
 * is a sum over all ranks, so it ends only once each has been stalled. It is quiet if nothing is on
 * the wire and no rank has seen anything happen since the census before. Then all ranks were
 * stalled at one moment. That is a deadlock only if no rank has another thread of the program's,
 * which may yet send or receive. No length of time shows that, so none is used.
 *
 * These calls serve the thread that has the matcher.
 */
#ifndef CLUSTER_STALLS_H
#define CLUSTER_STALLS_H

#include "cluster/crowding.h"
#include "cluster/threads.h"

/* What a stalled rank is doing. */
enum stall {
    WAITING, /* in any of Rill's calls but the next */
    LEAVING, /* rill_mpi_free() waits for the tasks */
    CLOSED   /* it waits for the other ranks */
};

/* The terms of a census. */
enum { UNSETTLED, ACTIVE, CROWDED, MAY_GO_ON, OPEN, TERMS };

struct stalls {
    struct matcher *matcher;
    struct outbox *outbox;
    struct crowding crowding;
    struct threads threads; /* if the process has only these, the program has only one */
    int64_t next_sweep;

    MPI_Request census;
    bool is_counting;
    int64_t terms[TERMS];
    uint64_t events; /* the wire's, when this rank last joined */
    int64_t joined_at;
    bool was_stuck; /* the last census has found a deadlock */
    bool is_over;   /* all ranks have closed, and nothing is left to hear */
};

/* Now and then: end the transfers of cancelled tasks, ask for farewells, and see to crowded ranks.
 */
void stalls_sweep(struct stalls *stalls);

/* While this rank is stalled, with `deferred` tasks open. */
void stalls_take_census(struct stalls *stalls, enum stall stall, size_t deferred);

#endif
