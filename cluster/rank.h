/* One rank's state. */
#ifndef CLUSTER_RANK_H
#define CLUSTER_RANK_H

#include "cluster/engine.h"

#include <pthread.h>
#include <sys/types.h>

struct peer {
    uint64_t sent, received; /* of owned data */
    uint64_t lent, reused;   /* reads of cached copies: its of this rank's data, and the reverse */
    uint64_t workers;        /* only rank 0, which deals items, knows them */
    bool is_misinformed;     /* it could not be told of a change, so no copy is confirmed again */
};

struct rill_mpi {
    MPI_Comm comm; /* a duplicate, so no message of the program's can be mistaken for one of ours */
    MPI_Comm knocks; /* another; see crowding.h */
    int rank, size;
    pid_t process; /* the child of a fork is no rank */
    rill_runtime *rt;
    size_t workers;
    rill_data *anchor; /* a handle, so that `rt` can still be asked whether it has been freed */
    struct engine *engine;
    bool has_one_core, is_traced;

    /* These change in calls that all ranks make in one order. */
    struct peer *peers;
    uint64_t collectives, batches, data_owned;
    void *owned; /* a search tree; see owners.c */

    pthread_mutex_t lock; /* for the lists in fetch.c */
};

/* They unblock other ranks, and take next to no time. */
enum { URGENT = INT32_MAX };

static inline rill_status check_rank(const rill_mpi *mpi, int rank)
{
    if (rank >= 0 && rank < mpi->size)
        return RILL_OK;
    rill_fail(RILL_ERR_INVALID, "there is no rank %d among %d", rank, mpi->size);
    return RILL_ERR_INVALID;
}

#endif
