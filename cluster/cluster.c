/* Starting and ending the ranks together. */
#include "cluster/arguments.h"
#include "cluster/host.h"
#include "cluster/owners.h"
#include "cluster/rank.h"
#include "cluster/threads.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* MPI itself is one for the process, so this is too. */
static struct {
    pthread_mutex_t lock;
    size_t users;
    pid_t starter; /* the process in which Rill has initialised it, or 0 */
} library = {PTHREAD_MUTEX_INITIALIZER};

static bool library_has_ended(void)
{
    int has_ended;
    MPI_Finalized(&has_ended);
    return has_ended;
}

/* With the lock held. */
static void end_if_unused(void)
{
    if (!library.users && library.starter == getpid() && !library_has_ended())
        MPI_Finalize();
}

/* A failed start leaves MPI running, since it cannot start twice and the program may try again. */
static void end_at_exit(void)
{
    if (pthread_mutex_trylock(&library.lock))
        return;
    end_if_unused();
    pthread_mutex_unlock(&library.lock);
}

static rill_status library_open(void)
{
    int started, level;
    pthread_mutex_lock(&library.lock);
    MPI_Initialized(&started);
    if (!started && MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level) == MPI_SUCCESS) {
        started = true;
        library.starter = getpid();
        atexit(end_at_exit);
    }
    bool runs = started && !library_has_ended();
    library.users += runs;
    pthread_mutex_unlock(&library.lock);
    return runs ? RILL_OK
                : rill_fail(RILL_ERR_INVALID, "rill_mpi_new: MPI %s",
                            started ? "has been finalised" : "cannot start");
}

static void library_close(bool may_end)
{
    pthread_mutex_lock(&library.lock);
    library.users--;
    if (may_end)
        end_if_unused();
    pthread_mutex_unlock(&library.lock);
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
    struct {
        rill_status status;
        char cause[1024];
    } failure = {status};
    snprintf(failure.cause, sizeof failure.cause, "%s", rill_last_error());
    MPI_Bcast(&failure, sizeof failure, MPI_BYTE, first, comm);
    return rill_fail(failure.status, "rill_mpi_new: on MPI rank %d: %s", first, failure.cause);
}

static rill_status prepare(rill_mpi *mpi, MPI_Comm comm, MPI_Comm knocks, const rill_options *given,
                           rill_options *options)
{
    int level;
    MPI_Query_thread(&level);
    if (mpi) {
        *mpi = (rill_mpi){comm, knocks, .process = getpid(), .lock = PTHREAD_MUTEX_INITIALIZER};
        MPI_Comm_rank(comm, &mpi->rank);
        MPI_Comm_size(comm, &mpi->size);
    }
    if (!mpi || !(mpi->peers = calloc((size_t)mpi->size, sizeof *mpi->peers)) ||
        !(mpi->engine = engine_new(comm, knocks, level == MPI_THREAD_MULTIPLE))) {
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

/* All ranks leave the barrier at about one time, which a report lines their traces up by. */
static void meet(rill_mpi *mpi)
{
    int64_t start = rill_trace_clock();
    struct peer own = {.workers = mpi->workers};
    MPI_Gather(&own, sizeof own, MPI_BYTE, mpi->peers, sizeof own, MPI_BYTE, 0, mpi->comm);
    MPI_Barrier(mpi->comm);
    char name[64];
    snprintf(name, sizeof name, "mpi rank %d of %d", mpi->rank, mpi->size);
    rill_trace_span(mpi->rt, name, start);
}

/* After its runtime has been freed. */
static void destroy(rill_mpi *mpi, MPI_Comm comm, MPI_Comm knocks)
{
    bool may_call = !library_has_ended();
    if (mpi) {
        engine_free(mpi->engine, may_call);
        owned_free_all(mpi);
        rill_data_release(mpi->anchor);
        free(mpi->peers);
        free(mpi);
    }
    if (may_call) {
        MPI_Comm_free(&comm);
        MPI_Comm_free(&knocks);
    }
}

/* The program's communicator may be one that returns its errors. */
static rill_status duplicate(MPI_Comm given, MPI_Comm *ours)
{
    int is_inter = false, length;
    int code = given == MPI_COMM_NULL ? MPI_SUCCESS : MPI_Comm_test_inter(given, &is_inter);
    if (given == MPI_COMM_NULL || is_inter)
        return rill_fail(RILL_ERR_INVALID,
                         "rill_mpi_new: the communicator is null, or joins two groups");
    if (code != MPI_SUCCESS || (code = MPI_Comm_dup(given, ours)) != MPI_SUCCESS) {
        char cause[MPI_MAX_ERROR_STRING] = "";
        MPI_Error_string(code, cause, &length);
        return rill_fail(RILL_ERR_IO, "rill_mpi_new: cannot duplicate the communicator: %s", cause);
    }
    MPI_Comm_set_errhandler(*ours, MPI_ERRORS_ARE_FATAL); /* MPI promises nothing after an error */
    return RILL_OK;
}

static rill_mpi *start(MPI_Comm comm, const rill_options *given)
{
    MPI_Comm knocks = MPI_COMM_NULL;
    if (duplicate(comm, &knocks)) {
        MPI_Comm_free(&comm);
        return NULL;
    }
    rill_options options;
    rill_mpi *mpi = malloc(sizeof *mpi);
    rill_status status = prepare(mpi, comm, knocks, given, &options);
    rill_status started = host_start_runtime(comm, mpi, status ? NULL : &options);
    if (!status && !(status = started) && !(mpi->anchor = rill_data_new(mpi->rt, 0)))
        status = RILL_ERR_MEMORY;
    if (!agree(comm, status) && mpi) {
        mpi->is_traced = rill_trace_is_on(mpi->rt);
        mpi->workers = rill_runtime_workers(mpi->rt);
        meet(mpi);
        return mpi;
    }
    rill_runtime_free(mpi ? mpi->rt : NULL);
    destroy(mpi, comm, knocks);
    return NULL;
}

rill_mpi *rill_mpi_new(MPI_Comm comm, const rill_options *options)
{
    bool is_alone = threads_all_belong_to_mpi();
    if (library_open())
        return NULL;
    rill_mpi *mpi = duplicate(comm, &comm) ? NULL : start(comm, options);
    if (mpi)
        engine_begin(mpi->engine, mpi->rt, is_alone);
    else
        library_close(false);
    return mpi;
}

rill_status rill_mpi_free(rill_mpi *mpi)
{
    if (!mpi || mpi->process != getpid())
        return RILL_OK;
    engine_set_leaving(mpi->engine, true);
    rill_status status = rill_runtime_free(mpi->rt);
    engine_set_leaving(mpi->engine, false);
    char cause[1024];
    snprintf(cause, sizeof cause, "%s", rill_last_error());
    bool was_refused = status && rill_runtime_workers(mpi->rt);
    if (!was_refused) {
        rill_status closed =
            library_has_ended()
                ? rill_fail(RILL_ERR_INVALID, "rill_mpi_free: it must come before MPI_Finalize()")
                : engine_close(mpi->engine);
        destroy(mpi, mpi->comm, mpi->knocks);
        library_close(true);
        if (!status)
            return closed;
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
