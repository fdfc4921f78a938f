/* Ending what would otherwise wait for ever: cancelled transfers, and those of deadlocked ranks.
 *
 * A rank that is stalled, which means that only a message could give it work, joins a census. That
 * is a sum over all ranks, so it ends only once each has been stalled. It is quiet if nothing is on
 * the wire and no rank has seen anything happen since the census before. Then all ranks were
 * stalled at one moment, and none will go on by itself.
 *
 * These calls serve the thread that has the matcher.
 */
#ifndef CLUSTER_STALLS_H
#define CLUSTER_STALLS_H

#include "cluster/matching.h"

/* What a stalled rank is doing. */
enum stall {
    HELPER_WAITS, /* one of the program's other threads waits; the main one may yet submit */
    MAIN_WAITS,   /* the thread that started the engine waits */
    LEAVING,      /* rill_mpi_free() waits for the tasks */
    CLOSED        /* it waits for the other ranks */
};

/* The terms of a census. */
enum { UNSETTLED, ACTIVE, CROWDED, RANKS_THAT, TERMS = RANKS_THAT + CLOSED + 1 };

struct stalls {
    int64_t next_sweep;

    MPI_Request census;
    bool is_counting;
    int64_t terms[TERMS];
    uint64_t events;                /* the wire's, when this rank last joined */
    int64_t joined_at, quiet_since; /* the latter is 0 unless the last census was quiet */
    bool is_over;                   /* all ranks have closed, and nothing is left to hear */
};

/* Now and then: end the transfers of cancelled tasks, and open gates that have been shut too long.
 */
void stalls_sweep(struct stalls *stalls, struct matcher *matcher);

/* While this rank is stalled, with `deferred` tasks open. `tagless` are sends that have yet to
 * start. */
void stalls_take_census(struct stalls *stalls, struct matcher *matcher, enum stall stall,
                        size_t deferred, const struct transfer *tagless);

#endif
