/* usage: messages CASE BYTES, on two ranks. Prints the microseconds that one operation takes. */
#include "bench/clock.h"

#include <err.h>
#include <rill/mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, size;
static long *values;
static rill_mpi *mpi;
static rill_group *group;
static rill_data *datum;

static void check(rill_status status)
{
    if (status)
        errx(1, "%s", rill_last_error());
}

/* In a ping-pong the ranks take turns to send back what they have just received. */
static void plain_message(int count)
{
    for (int i = 0; i < count; i++) {
        if (i % 2 == rank)
            MPI_Send(values, size, MPI_BYTE, !rank, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(values, size, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void message(int count)
{
    for (int i = 0; i < count; i++)
        (i % 2 == rank ? rill_mpi_send : rill_mpi_receive)(mpi, group, datum, !rank, 0);
}

static void plain_all_reduce(int count)
{
    for (int i = 0; i < count; i++)
        MPI_Allreduce(MPI_IN_PLACE, values, size / 8, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
}

static void all_reduce(int count)
{
    for (int i = 0; i < count; i++)
        rill_mpi_all_reduce(mpi, group, datum, RILL_INT64, RILL_MPI_MAX);
}

static rill_status nothing(rill_call *call, void *const buffers[], void *arg)
{
    (void)call, (void)buffers, (void)arg;
    return RILL_OK;
}

/* What a rank spends on a task that is another's. Rank 1 leaves them out, so as not to set the
 * pace. */
static void foreign_task(int count)
{
    enum { DATA = 1 << 14 };
    static rill_data *data[DATA];
    for (int i = 0; i < DATA && !data[DATA - 1]; i++) {
        check(rill_mpi_own(mpi, data[i] = rill_data_new(rill_mpi_runtime(mpi), (size_t)size), 1));
        rill_data_release(data[i]);
    }
    for (int i = 0; i < count && rank == 0; i++) {
        rill_access access[] = {{data[i % DATA], RILL_WRITE},
                                {data[i / 128 % DATA], RILL_READ},
                                {data[i * 131 % DATA], RILL_READ}};
        rill_mpi_submit(mpi, group, RILL_TASK(.cpu = nothing, .access = access, .n_access = 3));
    }
}

static rill_status read_item(rill_batch_item *item)
{
    return item->index < *(uint64_t *)item->context ? RILL_OK : RILL_END;
}

static const double item_seconds = 50e-6;
static long computed; /* by this rank's one worker */

static rill_status compute_item(rill_batch_item *item)
{
    (void)item;
    computed++;
    for (double start = now(); now() - start < item_seconds;) {
    }
    return RILL_OK;
}

static void item(int count)
{
    computed = 0;
    check(rill_mpi_batch_run(mpi, group,
                             RILL_BATCH(.read = read_item, .compute = compute_item, .unordered = 1,
                                        .context = &(uint64_t){(uint64_t)count},
                                        .item_size = (size_t)size)));
}

static const struct job {
    const char *name;
    void (*run)(int count);
    bool uses_rill;
} jobs[] = {
    {"plain-message", plain_message, false},       {"message", message, true},
    {"plain-all-reduce", plain_all_reduce, false}, {"all-reduce", all_reduce, true},
    {"foreign-task", foreign_task, true},          {"item", item, true},
};

static double timed(const struct job *job, int count)
{
    MPI_Barrier(MPI_COMM_WORLD);
    double start = now();
    job->run(count);
    if (job->uses_rill)
        check(rill_wait(group));
    return now() - start;
}

int main(int argc, char **argv)
{
    const struct job *job = jobs, *end = jobs + sizeof jobs / sizeof *jobs;
    while (argc == 3 && job < end && strcmp(job->name, argv[1]) != 0)
        job++;
    if (argc != 3 || job == end || (size = (int)strtol(argv[2], NULL, 10)) < 8 ||
        !(values = calloc((size_t)size, 1)))
        errx(2, "usage: messages CASE BYTES");
    if (!job->uses_rill)
        MPI_Init(NULL, NULL); /* without threads, which is MPI at its fastest */
    else if (!(mpi = rill_mpi_new(MPI_COMM_WORLD, NULL)))
        check(RILL_ERR_INVALID);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    values[size / 8 - 1] = rank ? 0 : 42;
    if (mpi) {
        group = rill_group_new(rill_mpi_runtime(mpi));
        datum = rill_data_wrap(rill_mpi_runtime(mpi), values, (size_t)size);
    }
    int count = job->run == item ? 20000 : (int)(2e9 / (size + 1e4)) + 2;
    timed(job, count / 10 + 2);
    double elapsed = timed(job, count);
    if (job->run != foreign_task && job->run != item && values[size / 8 - 1] != 42)
        errx(1, "the value has not arrived");
    if (job->run == item) /* both ranks' time beyond computing, for each item that has travelled */
        elapsed = (2 * elapsed - count * item_seconds) * count / (double)(count - computed);
    if (rank == 0)
        printf("%g\n", 1e6 * elapsed / count);
    rill_data_release(datum);
    rill_group_free(group);
    return mpi ? (int)rill_mpi_free(mpi) : MPI_Finalize();
}
