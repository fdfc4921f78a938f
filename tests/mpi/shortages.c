/* What runs out. The functions here stand between librill-mpi and the libraries beneath it. */
#include "tests/mpi/ranks.h"

#include <dlfcn.h>

#define EXPORTED __attribute__((visibility("default")))

static int most_tags; /* if it is not 0 */

EXPORTED int MPI_Comm_get_attr(MPI_Comm comm, int key, void *value, int *found)
{
    int code = PMPI_Comm_get_attr(comm, key, value, found);
    if (key == MPI_TAG_UB && most_tags)
        *(int **)value = &most_tags;
    return code;
}

/* The small message must pass the large ones that wait for a tag, and so must the receives. */
TEST(more_large_messages_than_mpi_has_tags_may_be_waiting)
{
    enum { N = 12 };
    static int64_t out[N][1000], in[N][1000], word;
    most_tags = 3;
    join(RILL_OPTIONS(.workers = 1));
    most_tags = 0;
    for (int i = 0; i < N; i++) {
        out[i][999] = N * rank + i;
        OK(rill_mpi_send(mpi, group, WRAP(out[i]), NEXT, 0));
    }
    FAILS(rill_wait_for(group, 0.01), RILL_ERR_TIMEOUT, "12 tasks");
    total_of(0); /* no rank receives before that */
    rill_data *heard = fresh(sizeof word);
    OK(rill_mpi_send(mpi, group, WRAP(word), NEXT, 1));
    OK(rill_mpi_receive(mpi, group, heard, PREVIOUS, 1));
    EXPECT_EQ(read_cell(heard), 0);
    for (int i = 0; i < N; i++)
        OK(rill_mpi_receive(mpi, group, WRAP(in[i]), PREVIOUS, 0));
    OK(rill_wait(group));
    for (int i = 0; i < N; i++)
        EXPECT_EQ(in[i][999], N * PREVIOUS + i);
}

static bool lacks_communicators;

EXPORTED int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *copy)
{
    return lacks_communicators ? MPI_ERR_INTERN : PMPI_Comm_dup(comm, copy);
}

TEST(a_communicator_that_cannot_be_duplicated_is_reported)
{
    lacks_communicators = true;
    REFUSED(rill_mpi_new(MPI_COMM_WORLD, NULL), "cannot duplicate the communicator");
    lacks_communicators = false;
}

static bool lacks_memory;

EXPORTED rill_data *rill_data_new(rill_runtime *runtime, size_t bytes)
{
    if (!lacks_memory)
        return (__extension__(__typeof__(rill_data_new) *) dlsym(RTLD_NEXT, __func__))(runtime,
                                                                                       bytes);
    rill_fail(RILL_ERR_MEMORY, "out of memory");
    return NULL;
}

TEST_ON_RANKS(a_rank_with_no_memory_for_a_copy_stays_in_step)
{
    rill_data *input = fresh(8), *output = fresh(8);
    const rill_task *write = RILL_TASK(.cpu = set_to_seven, ACCESSES({input, RILL_WRITE}));
    const rill_task *copy =
        RILL_TASK(.cpu = copy_cell, ACCESSES({output, RILL_WRITE}, {input, RILL_READ}));
    OK(rill_mpi_own(mpi, input, 0));
    OK(rill_mpi_own(mpi, output, last));
    OK(rill_mpi_submit(mpi, group, write));
    for (int round = 0; round < 2; round++) {
        lacks_memory = round == 0;
        rill_mpi_submit(mpi, group, copy);
        lacks_memory = false;
        FAILS(rill_wait_for(group, 60),
              rank == last && rank > 0 && round == 0 ? RILL_ERR_INVALID : RILL_OK, "");
    }
    OK(rill_mpi_submit(mpi, group, write));
    OK(rill_mpi_submit(mpi, group, copy));
    EXPECT(rank != last || read_cell(output) == 7);
}
