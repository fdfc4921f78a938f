/* How many messages things take. The function here stands between librill-mpi and MPI. */
#include "tests/mpi/ranks.h"

static atomic_int n_sent, n_sums;

/* An all-reduce's header names it, and any data follow that text. */
__attribute__((visibility("default"))) int MPI_Isend(const void *buf, int count,
                                                     MPI_Datatype datatype, int dest, int tag,
                                                     MPI_Comm comm, MPI_Request *request)
{
    n_sent++;
    static const char layout[] = "sum of 8 bytes of int64";
    const char *text = count < 100 ? memmem(buf, (size_t)count, layout, sizeof layout) : NULL;
    n_sums += text && text + sizeof layout + 8 == (const char *)buf + count;
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

static rill_data *seven(void)
{
    rill_data *data = fresh(8);
    OK(SUBMIT(group, set_to_seven, NULL, {data, RILL_WRITE}));
    return data;
}

TEST_ON_RANKS(ranks_that_have_waited_for_nothing_close_with_no_messages)
{
    n_sent = 0;
    OK(leave());
    EXPECT_EQ(n_sent, 0);
}

TEST_ON_RANKS(only_a_rank_that_waits_is_told_that_another_has_closed)
{
    if (ranks == 1)
        return;
    n_sent = 0;
    if (rank == 0) {
        OK(rill_mpi_receive(mpi, group, fresh(8), last, 0));
        FAILS(rill_wait(group), RILL_ERR_IO, "has called rill_mpi_free()");
    }
    OK(leave());
    EXPECT_EQ(n_sent, rank == 0 || rank == last); /* the inquiry, and the farewell */
}

/* All but the last rank have asked about it by the time that it sends to them. */
static void receive_late(rill_group *receiver, int count)
{
    n_sent = 0;
    for (int i = 0; rank < last && i < count; i++)
        OK(rill_mpi_receive(mpi, i ? receiver : group, fresh(8), last, 0));
    while (rank < last && n_sent == 0)
        FAILS(rill_wait_for(group, 0.005), RILL_ERR_TIMEOUT, "");
    total_of(0);
    for (int peer = 0; rank == last && peer < last; peer++)
        OK(rill_mpi_send(mpi, group, seven(), peer, 0));
    OK(rill_wait(group));
}

TEST_ON_RANKS(a_rank_that_still_waits_after_a_message_asks_again)
{
    rill_group *later = rill_group_new(rt);
    receive_late(later, 2);
    FAILS(rill_group_free(later), rank < last ? RILL_ERR_IO : RILL_OK,
          "has called rill_mpi_free()");
}

/* An inquiry that has crossed its message may still be answered, so this is only a bound. */
TEST_ON_RANKS(ranks_that_have_had_their_messages_close_with_at_most_one_each)
{
    receive_late(group, 1);
    total_of(0);
    n_sent = 0;
    OK(leave());
    EXPECT(total_of(n_sent) < ranks);
}

TEST_ON_RANKS(a_small_all_reduce_sends_its_data_with_the_agreement)
{
    int members = 1, levels = 0;
    for (; 2 * members <= ranks; members *= 2)
        levels++;
    rill_data *data = seven();
    n_sums = 0;
    OK(rill_mpi_all_reduce(mpi, group, data, RILL_INT64, RILL_MPI_SUM));
    OK(rill_wait(group));
    EXPECT_EQ(read_cell(data), 7 * ranks);
    EXPECT_EQ(total_of(n_sums), members * levels + 2 * (ranks - members));
}
