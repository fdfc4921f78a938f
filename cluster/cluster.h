/* One rank's state. */
#ifndef CLUSTER_CLUSTER_H
#define CLUSTER_CLUSTER_H

#include "cluster/engine.h"

#include <pthread.h>
#include <string.h>
#include <sys/types.h>

struct peer {
    uint64_t sent, received; /* of owned data */
    uint64_t lent, reused;   /* reads of cached copies: its of this rank's data, and the reverse */
    uint64_t workers;
    bool is_misinformed; /* it could not be told of a change, so no copy is confirmed again */
};

struct rill_mpi {
    MPI_Comm comm; /* a duplicate, so no message of the program's can be mistaken for one of ours */
    MPI_Comm knocks; /* another; see crowding.h */
    int rank, size;
    pid_t process; /* the child of a fork is no rank */
    rill_runtime *rt;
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

static inline rill_status fail_null(const char *what, const char *is_null)
{
    const char *earlier = rill_last_error(), *quoted = strstr(earlier, QUOTE);
    rill_fail(RILL_ERR_INVALID, "%s%s%s%s", what, is_null, *earlier && !quoted ? QUOTE : "",
              quoted ? quoted : earlier);
    return RILL_ERR_INVALID;
}

static inline rill_status refuse_null(const char *function)
{
    return fail_null(function, ": a handle is NULL");
}

static inline rill_status check_rank(const rill_mpi *mpi, int rank)
{
    if (rank >= 0 && rank < mpi->size)
        return RILL_OK;
    rill_fail(RILL_ERR_INVALID, "there is no rank %d among %d", rank, mpi->size);
    return RILL_ERR_INVALID;
}

/* An options struct of any version, as this one. */
rill_status copy_sized(void *ours, size_t size, const void *theirs, const char *type);

/* ---- owners.c ---- */

/* For when every rank knows that a datum, which may have no owner, has changed. */
void owned_forget_copies(rill_mpi *mpi, rill_data *data);
void owned_free_all(rill_mpi *mpi);

/* ---- reuse.c: the owner's side of a cached copy ---- */

/* Before the copy's first reader, and before each later one. */
void reuse_send(rill_mpi *mpi, rill_group *group, rill_data *data, const char *layout, int runner);
void reuse_answer(rill_mpi *mpi, rill_group *group, rill_data *data, const char *layout, int runner,
                  bool has_changed);

/* ---- host.c ---- */

/* Start `mpi->rt` on this rank's share of its host. Every rank calls it, even with NULL `options`,
 * which only takes part in the sharing. */
rill_status host_start_runtime(MPI_Comm comm, rill_mpi *mpi, const rill_options *options);

#endif
