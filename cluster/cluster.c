/* Starting and ending the ranks together. */
#include "cluster/cluster.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* MPI itself is one for the process, so this is too. */
static struct {
    pthread_mutex_t lock;
    size_t users;
    bool is_ours;
} library = {PTHREAD_MUTEX_INITIALIZER};

static rill_status library_open(void)
{
    int started, ended, level;
    pthread_mutex_lock(&library.lock);
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (!started) {
        MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
        library.is_ours = true;
    }
    library.users += !ended;
    pthread_mutex_unlock(&library.lock);
    return ended ? rill_fail(RILL_ERR_INVALID, "rill_mpi_new: MPI has been finalised") : RILL_OK;
}

static void library_close(void)
{
    pthread_mutex_lock(&library.lock);
    if (--library.users == 0 && library.is_ours)
        MPI_Finalize();
    pthread_mutex_unlock(&library.lock);
}

rill_status copy_sized(void *ours, size_t size, const void *theirs, const char *type)
{
    enum { LARGEST = 4096 };
    size_t given = theirs ? *(const size_t *)theirs : 0;
    memset(ours, 0, size);
    if (given < sizeof given || given > LARGEST)
        return rill_fail(RILL_ERR_INVALID, "the %s is NULL, or its size is not set", type);
    memcpy(ours, theirs, given < size ? given : size);
    memcpy(ours, &size, sizeof size);
    for (size_t i = size; i < given; i++)
        if (((const char *)theirs)[i])
            return rill_fail(RILL_ERR_UNSUPPORTED, "the %s needs a newer Rill", type);
    return RILL_OK;
}

/* Tell all ranks of the first that has failed. */
static rill_status agree(MPI_Comm comm, rill_status status)
{
    int rank, size, first;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Allreduce(status ? &rank : &size, &first, 1, MPI_INT, MPI_MIN, comm);
    if (first == size)
        return RILL_OK;
    char cause[1024];
    snprintf(cause, sizeof cause, "%s", rill_last_error());
    MPI_Bcast(cause, sizeof cause, MPI_CHAR, first, comm);
    return rill_fail(RILL_ERR_INVALID, "rill_mpi_new: on MPI rank %d: %s", first, cause);
}

static rill_status prepare(rill_mpi *mpi, MPI_Comm comm, const rill_options *given,
                           rill_options *options)
{
    int level;
    MPI_Query_thread(&level);
    if (mpi) {
        *mpi = (rill_mpi){comm, .lock = PTHREAD_MUTEX_INITIALIZER};
        MPI_Comm_rank(comm, &mpi->rank);
        MPI_Comm_size(comm, &mpi->size);
    }
    if (!mpi || !(mpi->peers = calloc((size_t)mpi->size, sizeof *mpi->peers)) ||
        !(mpi->engine = engine_new(comm, level == MPI_THREAD_MULTIPLE))) {
        rill_fail(RILL_ERR_MEMORY, "out of memory, or of threads");
        return RILL_ERR_MEMORY;
    }
    rill_status status =
        copy_sized(options, sizeof *options, given ? given : RILL_OPTIONS(), "rill_options");
    if (!status && options->poll)
        status = rill_fail(RILL_ERR_INVALID, "the option `poll` is librill-mpi's own");
    options->poll = engine_poll;
    options->poll_context = mpi->engine;
    return status;
}

/* All ranks leave the gather at about one time, which a report lines their traces up by. */
static void meet(rill_mpi *mpi)
{
    int64_t start = rill_trace_clock();
    mpi->peers[mpi->rank].workers = rill_runtime_workers(mpi->rt);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, mpi->peers, sizeof *mpi->peers, MPI_BYTE, mpi->comm);
    char name[64];
    snprintf(name, sizeof name, "mpi rank %d of %d", mpi->rank, mpi->size);
    rill_trace_span(mpi->rt, name, start);
}

static void destroy(rill_mpi *mpi, MPI_Comm comm)
{
    if (mpi) {
        engine_free(mpi->engine);
        tdestroy(mpi->tags, free);
        free(mpi->peers);
        free(mpi);
    }
    if (comm != MPI_COMM_NULL)
        MPI_Comm_free(&comm);
    library_close();
}

rill_mpi *rill_mpi_new(MPI_Comm comm, const rill_options *options)
{
    if (library_open())
        return NULL;
    int is_inter = false;
    if (comm != MPI_COMM_NULL)
        MPI_Comm_test_inter(comm, &is_inter);
    if (comm == MPI_COMM_NULL || is_inter) {
        destroy(NULL, MPI_COMM_NULL);
        rill_fail(RILL_ERR_INVALID, "rill_mpi_new: the communicator is null, or joins two groups");
        return NULL;
    }
    MPI_Comm_dup(comm, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL); /* MPI promises nothing after an error */
    rill_options ours;
    rill_mpi *mpi = malloc(sizeof *mpi);
    rill_status status = prepare(mpi, comm, options, &ours);
    rill_status started = host_start_runtime(comm, mpi, status ? NULL : &ours);
    if (!agree(comm, status ? status : started) && mpi) {
        meet(mpi);
        return mpi;
    }
    rill_runtime_free(mpi ? mpi->rt : NULL);
    destroy(mpi, comm);
    return NULL;
}

rill_status rill_mpi_free(rill_mpi *mpi)
{
    if (!mpi)
        return RILL_OK;
    owned_free_all(mpi);
    rill_data *handle = rill_data_new(mpi->rt, 0); /* lets us ask whether the runtime is open */
    rill_status status = rill_runtime_free(mpi->rt);
    char cause[1024];
    snprintf(cause, sizeof cause, "%s", rill_last_error());
    bool was_refused = status && handle && rill_runtime_workers(mpi->rt);
    rill_data_release(handle);
    if (!was_refused) {
        rill_status unclaimed = engine_close(mpi->engine);
        destroy(mpi, mpi->comm);
        if (!status)
            return unclaimed;
    }
    return rill_fail(status, "%s", cause);
}

rill_runtime *rill_mpi_runtime(const rill_mpi *mpi)
{
    return mpi ? mpi->rt : NULL;
}

int rill_mpi_rank(const rill_mpi *mpi)
{
    return mpi ? mpi->rank : -1;
}

int rill_mpi_size(const rill_mpi *mpi)
{
    return mpi ? mpi->size : -1;
}

const char *rill_mpi_warning(const rill_mpi *mpi)
{
    return mpi && mpi->has_one_core
               ? "the launcher has bound this rank to one core, so its workers have only that; "
                 "try mpirun --bind-to none, or srun --cpus-per-task"
               : NULL;
}
