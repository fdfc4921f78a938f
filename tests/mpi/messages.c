/* Sends and receives. */
#include "tests/mpi/ranks.h"

static const size_t sizes[] = {0, 1, 3840, 3841, 70000, 3 * MIB + 1};

static unsigned char pattern(size_t i, int from)
{
    return (unsigned char)(i * 7 + i / 251 + (size_t)from);
}

TEST_ON_RANKS(bytes_of_any_size_go_round_a_ring)
{
    static unsigned char out[4 * MIB], in[4 * MIB];
    for (size_t i = 0; i < sizeof out; i++)
        out[i] = pattern(i, rank);
    for (const size_t *size = sizes; size < sizes + COUNT_OF(sizes); size++) {
        rill_data *sent = fresh(*size), *received = fresh(*size);
        OK(rill_mpi_receive(mpi, group, received, PREVIOUS, UINT64_MAX));
        OK(rill_data_write(sent, out, *size));
        OK(rill_mpi_send(mpi, group, sent, NEXT, UINT64_MAX));
        OK(rill_data_read(received, in,
                          *size)); /* which does not need the send, as far as it sees */
        for (size_t i = 0; i < *size; i++)
            EXPECT_EQ(in[i], pattern(i, PREVIOUS));
    }
}

TASK(set_late)
{
    sleep_ms(1);
    CELL(0) = *(int64_t *)arg;
    return RILL_OK;
}

/* The priorities make the sends ready in the opposite order. */
TEST_ON_RANKS(messages_of_one_tag_match_in_submission_order)
{
    enum { N = 20 };
    rill_data *received[N];
    for (int64_t i = 0; i < N; i++) {
        size_t size = i % 2 ? 8 : 8000;
        rill_data *sent = fresh(size);
        OK(rill_submit(group, RILL_TASK(.cpu = set_late, .arg = &i, .arg_size = sizeof i,
                                        .priority = (int)i, ACCESSES({sent, RILL_WRITE}))));
        OK(rill_mpi_send(mpi, group, sent, NEXT, (uint64_t)i % 3));
        received[i] = fresh(size);
    }
    for (int tag = 2; tag >= 0; tag--)
        for (int i = tag; i < N; i += 3)
            OK(rill_mpi_receive(mpi, group, received[i], PREVIOUS, (uint64_t)tag));
    for (int i = 0; i < N; i++) {
        void *host;
        OK(rill_data_acquire(received[i], RILL_READ, &host));
        EXPECT_EQ(*(int64_t *)host, i);
        OK(rill_data_relinquish(received[i]));
    }
}

static void pass_new_tags(uint64_t first, uint64_t count)
{
    rill_data *sent = fresh(8), *received = fresh(8);
    OK(SUBMIT(group, set_to_seven, NULL, {sent, RILL_WRITE}));
    for (uint64_t i = first; i < first + count; i++) {
        OK(rill_mpi_send(mpi, group, sent, NEXT, i * 0x10001));
        OK(rill_mpi_receive(mpi, group, received, PREVIOUS, i * 0x10001));
        if (i % 256 == 0)
            OK(rill_wait(group));
    }
    OK(rill_wait(group));
}

TASK(set_to_arg)
{
    CELL(0) = *(int64_t *)arg;
    return RILL_OK;
}

/* The sends are made in one order and become ready in another, and some are cancelled once they
 * have started. Each rank's receives are ahead of them or behind. */
static void pass_a_few_tags(uint64_t seed)
{
    enum { N = 12 };
    uint64_t own = seed * 100 + (uint64_t)rank, tags[N];
    rill_data *received[N];
    bool is_cancelled[N];
    size_t posted = 0;
    rill_group *doomed = rill_group_new(rt), *receives = rill_group_new(rt);
    for (size_t i = 0; i < N; i++) {
        tags[i] = 1 + random_below(&seed, 3);
        is_cancelled[i] = seed % 32 == 0;
        received[i] = fresh(is_cancelled[i] || random_below(&seed, 2) ? 8000 : 8);
    }
    for (int64_t i = 0; i < N; i++) {
        rill_data *sent = fresh(rill_data_size(received[i]));
        OK(rill_submit(group, RILL_TASK(.cpu = set_to_arg, .arg = &i, .arg_size = sizeof i,
                                        .priority = (int)random_below(&own, 4),
                                        ACCESSES({sent, RILL_WRITE}))));
        if (is_cancelled[i])
            OK(rill_data_write(sent, (int64_t[1000]){i}, 8000));
        OK(rill_mpi_send(mpi, is_cancelled[i] ? doomed : group, sent, NEXT, tags[i]));
        for (; posted < N && !random_below(&own, 3); posted++)
            OK(rill_mpi_receive(mpi, receives, received[posted], PREVIOUS, tags[posted]));
    }
    rill_group_cancel(doomed);
    rill_group_free(doomed);
    for (; posted < N; posted++)
        OK(rill_mpi_receive(mpi, receives, received[posted], PREVIOUS, tags[posted]));
    rill_group_free(receives);
    for (int64_t i = 0, cells[1000]; i < N; i++) {
        rill_status status = rill_data_read(received[i], cells, rill_data_size(received[i]));
        EXPECT(status ? status == RILL_ERR_CANCELLED && is_cancelled[i] : *cells == i);
    }
    OK(rill_wait(group));
}

/* A rank keeps the counts of its first 8,192 tags for each of two peers, which the first call
 * uses up. */
TEST_IF(any_number_of_tags_match_in_order_and_take_bounded_memory, BY_NAME)
{
    enum { MANY = 10000 };
    join(RILL_OPTIONS(.workers = 1));
    pass_new_tags(1, MANY);
    double before = heap_mib();
    pass_new_tags(1 + MANY, MANY);
    EXPECT_THAT(heap_mib() - before < 0.5, "%g MiB", heap_mib() - before);
    for (uint64_t seed = 0; seed < 60; seed++)
        pass_a_few_tags(seed);
}

TEST_ON_RANKS(waiting_receives_hold_no_worker)
{
    atomic_int calls = 0;
    rill_group *computing = rill_group_new(rt);
    for (int i = 0; i < 10; i++)
        OK(rill_mpi_receive(mpi, group, fresh(8), PREVIOUS, 0));
    for (int i = 0; i < 100; i++)
        OK(SPAWN(computing, count_call, &calls));
    OK(rill_group_free(computing));
    FAILS(rill_wait_for(group, 0.02), RILL_ERR_TIMEOUT, "10 tasks");
    EXPECT_EQ(total_of(calls), 100 * ranks);
    int64_t value = rank;
    rill_data *sent = WRAP(value);
    for (int i = 0; i < 10; i++)
        OK(rill_mpi_send(mpi, group, sent, NEXT, 0));
    OK(rill_wait(group));
}

TEST(more_receives_than_the_window_may_come_before_the_sends)
{
    join(RILL_OPTIONS(.workers = 1, .window = 16));
    static int64_t in[40], out;
    out = rank + 1;
    for (size_t i = 0; i < COUNT_OF(in); i++)
        OK(rill_mpi_receive(mpi, group, WRAP(in[i]), PREVIOUS, 0));
    rill_data *sent = WRAP(out);
    for (size_t i = 0; i < COUNT_OF(in); i++)
        OK(rill_mpi_send(mpi, group, sent, NEXT, 0));
    OK(rill_wait(group));
    EXPECT_EQ(in[39], PREVIOUS + 1);
}

TEST_ON_RANKS(a_failure_crosses_every_rank_and_keeps_its_cause)
{
    rill_data *data = fresh(100000), *sound = fresh(8);
    if (rank == 0)
        OK(SUBMIT(group, go_wrong, NULL, {data, RILL_WRITE}));
    for (int lap = 0; lap < 50; lap++) {
        if (rank > 0)
            OK(rill_mpi_receive(mpi, group, data, PREVIOUS, 0));
        if (rank < last || rank > 0)
            OK(rill_mpi_send(mpi, group, data, NEXT, 0));
        if (rank == 0 && last > 0)
            OK(rill_mpi_receive(mpi, group, data, PREVIOUS, 0));
    }
    OK(SUBMIT(group, set_to_seven, NULL, {sound, RILL_WRITE}));
    OK(rill_mpi_send(mpi, group, sound, NEXT, 0));
    rill_data *arrived = fresh(8);
    OK(rill_mpi_receive(mpi, group, arrived, PREVIOUS, 0));
    FAILS(rill_wait(group), RILL_ERR_IO, "the disk is on fire");
    FAILS(rill_data_acquire(data, RILL_READ, &(void *){0}), RILL_ERR_IO,
          ranks > 1 ? "failed: on MPI rank 0: task \"go_wrong\" failed: the disk" : "the disk");
    EXPECT(strlen(rill_last_error()) < 120);
    EXPECT_EQ(read_cell(arrived), 7);
}

TASK(fail_with_a_number)
{
    return rill_fail(*(int *)arg, "its own code");
}

TEST_ON_RANKS(a_failure_keeps_a_status_that_is_not_rill_s)
{
    static int codes[] = {-1, 1 << 16};
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        rill_data *sent = fresh(0), *received = fresh(0);
        OK(SUBMIT(group, fail_with_a_number, &codes[i], {sent, RILL_WRITE}));
        OK(rill_mpi_send(mpi, group, sent, NEXT, 0));
        OK(rill_mpi_receive(mpi, group, received, PREVIOUS, 0));
        FAILS(rill_wait(group), codes[i], "its own code");
        FAILS(rill_data_read(received, NULL, 0), codes[i], "on MPI rank");
    }
}

TEST_ON_RANKS(a_message_of_the_wrong_size_fails_only_its_receive)
{
    static char bytes[100000];
    rill_data *large = WRAP(bytes);
    rill_group *sends = rill_group_new(rt);
    OK(rill_mpi_send(mpi, sends, large, NEXT, 0));
    OK(rill_mpi_receive(mpi, group, fresh(8), PREVIOUS, 0));
    FAILS(rill_wait(group), RILL_ERR_INVALID, "has 100000 bytes, but rank");
    OK(rill_group_free(sends));
}

TEST_ON_RANKS(refused_and_cancelled_messages_keep_their_places)
{
    static int64_t large[1000] = {5};
    rill_data *sent = WRAP(large), *received = fresh(sizeof large);
    rill_group *sends = rill_group_new(rt);
    FAILS(rill_mpi_send(mpi, sends, sent, ranks, 0), RILL_ERR_INVALID, "there is no rank");
    FAILS(rill_mpi_send(mpi, sends, NULL, NEXT, 0), RILL_ERR_INVALID, "a datum is NULL");
    FAILS(rill_mpi_send(mpi, NULL, sent, NEXT, 0), RILL_ERR_INVALID, "NULL");
    OK(rill_mpi_send(mpi, sends, sent, NEXT, 0));
    OK(rill_mpi_send(mpi, sends, sent, NEXT, 0));
    for (int i = 0; i < 2; i++) {
        OK(rill_mpi_receive(mpi, group, received, PREVIOUS, 0));
        FAILS(rill_wait(group), RILL_ERR_INVALID, "on MPI rank");
    }
    rill_group_cancel(group);
    OK(rill_mpi_receive(mpi, group, received, PREVIOUS, 0));
    FAILS(rill_wait(group), RILL_ERR_CANCELLED, "receive");
    OK(rill_mpi_receive(mpi, group, received, PREVIOUS, 0));
    OK(rill_wait(group));
    FAILS(rill_group_free(sends), RILL_ERR_INVALID, "there is no rank");

    FAILS(rill_mpi_receive(mpi, group, received, -1, 0), RILL_ERR_INVALID, "no rank -1");
    FAILS(rill_data_acquire(received, RILL_READ, &(void *){0}), RILL_ERR_INVALID, "no rank -1");
    FAILS(rill_wait(group), RILL_ERR_INVALID, "no rank -1");
}

TEST_ON_RANKS(a_rank_that_leaves_early_hangs_nobody)
{
    static char bytes[100000];
    if (ranks == 1)
        return;
    if (rank == last) {
        FAILS(leave(), RILL_ERR_INVALID, "has never asked for");
        return;
    }
    OK(rill_mpi_send(mpi, group, WRAP(bytes), last, 0));
    OK(rill_wait(group));
    OK(rill_mpi_receive(mpi, group, fresh(8), last, 0));
    FAILS(rill_wait(group), RILL_ERR_IO, "has called rill_mpi_free()");
    OK(rill_mpi_broadcast(mpi, group, fresh(8), last));
    FAILS(rill_wait(group), RILL_ERR_IO, "has called rill_mpi_free()");
}

TEST_ON_RANKS(tensors_are_sent_from_and_to_the_scope_s_device)
{
    rill_tensor *grid =
        rill_reshape(s, rill_arange(s, RILL_FLOAT32, 0, 6000, 1), RILL_SHAPE(60, 100));
    rill_tensor *turned = rill_matrix_transpose(s, rill_add(s, grid, rill_scalar(s, rank)));
    rill_tensor *got =
        rill_mpi_receive_tensor(mpi, s, RILL_FLOAT32, RILL_SHAPE(100, 60), PREVIOUS, 1);
    OK(rill_mpi_send_tensor(mpi, group, turned, NEXT, 1));
    EXPECT(rill_device_of(got) == rill_scope_device(s));
    double most;
    rill_tensor *gap = rill_subtract(s, rill_matrix_transpose(s, got), grid);
    OK(rill_item(rill_max(s, rill_abs(s, rill_subtract(s, gap, rill_scalar(s, PREVIOUS))),
                          RILL_ALL_AXES, false),
                 &most));
    EXPECT(most == 0);

    OK(rill_mpi_send_tensor(mpi, group, grid, NEXT, 1));
    FAILS(
        rill_eval(rill_mpi_receive_tensor(mpi, s, RILL_FLOAT32, RILL_SHAPE(100, 60), PREVIOUS, 1)),
        RILL_ERR_INVALID, "has float32 [60, 100], but rank");
    OK(rill_wait(group));

    FAILS(rill_mpi_send_tensor(mpi, group, rill_add(s, grid, turned), NEXT, 1), RILL_ERR_INVALID,
          "add");
    FAILS(rill_eval(rill_mpi_receive_tensor(mpi, s, RILL_INT8, RILL_SHAPE(1), PREVIOUS, 1)),
          RILL_ERR_INVALID, "rill_mpi_send_tensor: add");
    FAILS(rill_wait(group), RILL_ERR_INVALID, "add");
    FAILS(rill_eval(rill_mpi_receive_tensor(mpi, s, RILL_STRING, RILL_SHAPE(1), PREVIOUS, 2)),
          RILL_ERR_UNSUPPORTED, "string tensors cannot be sent");
}

TASK(fill_marks)
{
    for (size_t i = 0; i < *(size_t *)arg; i += 4093)
        ((unsigned char *)buffers[0])[i] = pattern(i, 0);
    return RILL_OK;
}

TEST_IF(a_message_may_be_over_2_gib, BY_NAME)
{
    join(NULL);
    size_t size = ((size_t)2 << 30) + 12345;
    rill_data *data = fresh(size);
    if (rank == 0) {
        OK(SUBMIT(group, fill_marks, &size, {data, RILL_WRITE}));
        OK(rill_mpi_send(mpi, group, data, 1, 0));
        OK(rill_wait(group));
        return;
    }
    OK(rill_mpi_receive(mpi, group, data, 0, 0));
    void *bytes;
    OK(rill_data_acquire(data, RILL_READ, &bytes));
    for (size_t i = 0; i < size; i += 4093)
        EXPECT_EQ(((unsigned char *)bytes)[i], pattern(i, 0));
    OK(rill_data_relinquish(data));
}

/* Rank 0's only worker cannot leave its task until rank 1 has had all of the message. */
TASK(await_word)
{
    MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return RILL_OK;
}

TEST_IF(messages_move_while_every_worker_computes, BY_NAME)
{
    join(RILL_OPTIONS(.workers = 1));
    static char bytes[8 * MIB];
    rill_data *data = WRAP(bytes);
    if (rank == 0) {
        OK(rill_mpi_all_reduce(mpi, group, data, RILL_INT8, RILL_MPI_SUM));
        OK(SPAWN(group, await_word, NULL));
    } else {
        sleep_ms(20);
        OK(rill_mpi_all_reduce(mpi, group, data, RILL_INT8, RILL_MPI_SUM));
        OK(rill_wait(group));
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
    OK(rill_wait(group));
}

TEST_ON_RANKS(only_dense_tiles_are_messages)
{
    int64_t cells[4][2] = {{0}, {rank, rank}};
    rill_tiles *rows = rill_tiles_new(
        WRAP(cells), RILL_TILING(.element = 8, .shape = {4, 2}, .tile = {1}, .halo = {1}));
    rill_tiles *columns =
        rill_tiles_new(fresh(32), RILL_TILING(.element = 8, .shape = {2, 2}, .tile = {0, 1}));
    const rill_tile_info *row = rill_tiles_get(rows, 1);
    OK(rill_mpi_send(mpi, group, row->data, NEXT, 1));
    OK(rill_mpi_receive(mpi, group, rill_tiles_get(rows, 0)->data, PREVIOUS, 1));
    OK(rill_wait(group));
    EXPECT(cells[0][0] == PREVIOUS && cells[0][1] == PREVIOUS);
    FAILS(rill_mpi_send(mpi, group, row->halo, NEXT, 2), RILL_ERR_UNSUPPORTED, "a halo");
    FAILS(rill_mpi_receive(mpi, group, rill_tiles_get(columns, 0)->data, PREVIOUS, 2),
          RILL_ERR_UNSUPPORTED, "a tile with gaps");
    FAILS(rill_mpi_own(mpi, row->data, 0), RILL_ERR_UNSUPPORTED, "gaps or a halo");
    FAILS(rill_wait(group), RILL_ERR_UNSUPPORTED, "cannot be a message");
    OK(rill_tiles_free(rows));
    OK(rill_tiles_free(columns));
}
