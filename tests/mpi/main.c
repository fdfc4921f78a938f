/* usage: mpiexec -n RANKS tests/mpi/ranks FILE-OR-TEST [DEVICE [single | none]]
 *
 * With "single", MPI is initialised with no support for threads. With "none", the test or Rill
 * initialises and finalises it.
 */
#include "tests/mpi/ranks.h"

#include <malloc.h>

int rank, ranks, last;
rill_mpi *mpi;
const char *test_device;

static struct entry {
    const TTest *test;
    int variants;
    unsigned needs;
} entries[128];
static size_t n_entries;

void test_enrol(const TTest *test, int variants, unsigned needs)
{
    entries[n_entries++] = (struct entry){test, variants, needs};
}

void test_give_up(const char *file, int line, const char *text)
{
    fprintf(stderr, "%s:%d: on rank %d of %d: %s\n", file, line, rank, ranks, text);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

void join(const rill_options *options)
{
    EXPECT_THAT(mpi = rill_mpi_new(MPI_COMM_WORLD, options), "%s", rill_last_error());
    rt = rill_mpi_runtime(mpi);
    group = rill_group_new(rt);
    s = rill_scope_new(rt);
}

rill_status leave(void)
{
    rt = NULL;
    stop();
    rill_status status = rill_mpi_free(mpi);
    mpi = NULL;
    return status;
}

int64_t total_of(int64_t value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    return value;
}

double heap_mib(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd) / MIB;
}

static bool is_chosen(const struct entry *entry, const char *name)
{
    const char *file = strrchr(entry->test->file, '/') + 1;
    return !strcmp(entry->test->name, name) || (!strcmp(file, name) && !(entry->needs & BY_NAME));
}

static void start_mpi(int level)
{
    MPI_Init_thread(NULL, NULL, level, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    last = ranks - 1;
}

int main(int argc, char **argv)
{
    int passed = 0;
    bool starts_mpi = argc <= 3 || strcmp(argv[3], "none") != 0;
    test_device = argc > 2 ? argv[2] : "cpu";
    if (starts_mpi)
        start_mpi(argc > 3 ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE);
    for (const struct entry *entry = entries; argc > 1 && entry < entries + n_entries; entry++) {
        for (int variant = 0; is_chosen(entry, argv[1]) && variant < entry->variants; variant++) {
            if (rank == 0)
                fprintf(stderr, "%s:%d\n", entry->test->name, variant);
            entry->test->fn(variant);
            OK(leave());
            passed++;
        }
    }
    if (starts_mpi)
        MPI_Finalize();
    return !passed;
}
