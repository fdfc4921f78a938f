#include "ranks.h"

#include "cli.h"

#include <err.h>
#include <stdlib.h>

enum { GO_ON = -1 };

static int rank;
static bool has_started;

static _Noreturn void leave(int status)
{
    MPI_Finalize();
    exit(status);
}

static void dismiss_others(int status, void *unused)
{
    (void)unused;
    if (has_started)
        return;
    MPI_Bcast(&status, 1, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Finalize();
}

bool ranks_begin(void)
{
    int level, status;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        on_exit(dismiss_others, NULL);
        return true;
    }
    MPI_Bcast(&status, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (status != GO_ON)
        leave(status);
    return false;
}

rill_mpi *ranks_start(const rill_options *options)
{
    has_started = true;
    if (rank == 0)
        MPI_Bcast(&(int){GO_ON}, 1, MPI_INT, 0, MPI_COMM_WORLD);
    rill_mpi *mpi = rill_mpi_new(MPI_COMM_WORLD, options);
    ranks_check(mpi ? RILL_OK : RILL_ERR_INVALID);
    if (rank == 0 && rill_mpi_warning(mpi))
        warnx("warning: %s", rill_mpi_warning(mpi));
    return mpi;
}

/* The launcher ends the job when one rank has failed, so none may exit before rank 0 has spoken. */
void ranks_check(rill_status status)
{
    if (!status)
        return;
    if (rank == 0)
        warnx("%s", rill_last_error());
    MPI_Barrier(MPI_COMM_WORLD);
    exit(1);
}

void ranks_end(rill_mpi *mpi)
{
    cli_check(rill_mpi_free(mpi));
    MPI_Finalize();
}
