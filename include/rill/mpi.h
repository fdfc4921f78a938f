/* Graphs and batches over MPI, from librill-mpi. See docs/clusters.md.
 *
 * A message or a collective is a task, ordered by its data like any other. If it is ready, it
 * starts before its call returns, and no worker waits for it. A refusal, a failure or a cancel is
 * reported as rill_submit()'s is, and also fails the other ranks' part in it.
 *
 * Sends and receives serve any thread. All else is called by every rank, in the same order, and by
 * one thread at a time.
 */
#ifndef RILL_MPI_H
#define RILL_MPI_H

/* MPI's obsolete C++ bindings need a library of their own. To have them, include <mpi.h> first. */
#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX 1
#endif

#include <mpi.h>
#include <rill/rill.h>

RILL_BEGIN_DECLS

typedef struct rill_mpi rill_mpi;

/**
 * Start a runtime on each rank of `comm`, and wait for the others. Initialises MPI if the program
 * has not. Below MPI_THREAD_MULTIPLE, messages move only while this thread is in Rill's calls.
 * `options` may be NULL, and has no `poll`. If any rank fails, all return NULL.
 */
RILL_API rill_mpi *rill_mpi_new(MPI_Comm comm, const rill_options *options);

/**
 * rill_runtime_free(), and then wait for the other ranks, whose receives from this one now fail.
 * A message that was never sent, or never received, is an error that names it. If Rill initialised
 * MPI, freeing the last rill_mpi finalises it.
 */
RILL_API rill_status rill_mpi_free(rill_mpi *mpi);

/** Its runtime, this process's rank and the number of ranks. NULL or -1 for NULL. */
RILL_API rill_runtime *rill_mpi_runtime(const rill_mpi *mpi);
RILL_API int rill_mpi_rank(const rill_mpi *mpi);
RILL_API int rill_mpi_size(const rill_mpi *mpi);

/** For people to read, if the launcher has bound this rank to one core of several; else NULL. */
RILL_API const char *rill_mpi_warning(const rill_mpi *mpi);

/* ---- Data ---- */

/**
 * The Nth send to a rank with a tag, in submission order, matches its Nth receive, even if either
 * is cancelled. A send runs tasks or waits first if that rank has too many messages still to
 * receive. It fails with RILL_ERR_LIMIT if that rank takes none and cannot make room.
 */
RILL_API rill_status rill_mpi_send(rill_mpi *mpi, rill_group *group, rill_data *data, int to,
                                   uint64_t tag);
RILL_API rill_status rill_mpi_receive(rill_mpi *mpi, rill_group *group, rill_data *data, int from,
                                      uint64_t tag);

/** Give each rank's datum the value of the root's. */
RILL_API rill_status rill_mpi_broadcast(rill_mpi *mpi, rill_group *group, rill_data *data,
                                        int root);

typedef enum rill_mpi_op {
    RILL_MPI_SUM = 1,
    RILL_MPI_PROD = 2,
    RILL_MPI_MIN = 3, /**< this and the next give NaN if any rank has one */
    RILL_MPI_MAX = 4
} rill_mpi_op;

/** Combine the ranks' elements in place. All get the same bits, and do so in every run. */
RILL_API rill_status rill_mpi_all_reduce(rill_mpi *mpi, rill_group *group, rill_data *data,
                                         rill_dtype dtype, rill_mpi_op op);

/** Write all the ranks' parts into `whole`, in order of rank. */
RILL_API rill_status rill_mpi_all_gather(rill_mpi *mpi, rill_group *group, rill_data *part,
                                         rill_data *whole);

/** Give each rank its part of the root's `whole`. Elsewhere `whole` is ignored. */
RILL_API rill_status rill_mpi_scatter(rill_mpi *mpi, rill_group *group, rill_data *whole,
                                      rill_data *part, int root);

/* ---- Tensors, of any dtype but objects. Results are ops' results, on the scope's device. ---- */

/** As rill_mpi_send(). The receiver gives the dtype and shape that it expects. */
RILL_API rill_status rill_mpi_send_tensor(rill_mpi *mpi, rill_group *group, rill_tensor *t, int to,
                                          uint64_t tag);
RILL_API rill_tensor *rill_mpi_receive_tensor(rill_mpi *mpi, rill_scope *s, rill_dtype dtype,
                                              rill_shape shape, int from, uint64_t tag);

/** The root's `t`. The other ranks' give only the dtype and shape, so rill_empty() will do. */
RILL_API rill_tensor *rill_mpi_broadcast_tensor(rill_mpi *mpi, rill_scope *s, rill_tensor *t,
                                                int root);

/** As rill_mpi_all_reduce(), into a new tensor. */
RILL_API rill_tensor *rill_mpi_all_reduce_tensor(rill_mpi *mpi, rill_scope *s, rill_tensor *t,
                                                 rill_mpi_op op);

/** The ranks' tensors, stacked along a new first axis. */
RILL_API rill_tensor *rill_mpi_all_gather_tensor(rill_mpi *mpi, rill_scope *s, rill_tensor *t);

/** The root's t[rank]. The other ranks' `t` is as in a broadcast. */
RILL_API rill_tensor *rill_mpi_scatter_tensor(rill_mpi *mpi, rill_scope *s, rill_tensor *t,
                                              int root);

/* ---- Data with an owner ---- */

/**
 * Say that the datum's value is in `owner`'s handle. The other ranks' handles only stand for it, so
 * one from rill_data_new() takes no memory. `mpi` keeps the datum until rill_mpi_disown(). The
 * owner may also change it by itself. Call this again to free the cached copies.
 */
RILL_API rill_status rill_mpi_own(rill_mpi *mpi, rill_data *data, int owner);
RILL_API void rill_mpi_disown(rill_mpi *mpi, rill_data *data);

/**
 * rill_submit() on the rank that owns the first owned datum that the task writes; failing that, the
 * first that it reads; failing that, on every rank. Owned inputs are sent there once, and cached
 * until they change, and other ranks' outputs are sent home. Any other datum is that rank's own.
 * The other ranks call `done` at once. The task cannot use events or RILL_UNCANCELLABLE.
 */
RILL_API rill_status rill_mpi_submit(rill_mpi *mpi, rill_group *group, const rill_task *task);

/* ---- Batches ---- */

/**
 * rill_batch_run(), with rank 0 reading and writing and all ranks computing. An item travels with
 * its index, position, name, tensor and the `item_size` bytes of its `data`, which may hold no
 * pointers. Every rank returns rank 0's result. A cancel on any rank ends the run.
 */
RILL_API rill_status rill_mpi_batch_run(rill_mpi *mpi, rill_group *group, const rill_batch *batch);

RILL_END_DECLS
#endif
