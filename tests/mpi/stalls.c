/* What must not wait for ever. */
#include "tests/mpi/ranks.h"

#include <pthread.h>

static char large[100000];

static rill_data *written(size_t size)
{
    rill_data *data = fresh(size);
    OK(rill_data_write(data, large, size));
    return data;
}

/* With no wait before it. */
static rill_status free_at_once(void)
{
    rill_status status = rill_mpi_free(mpi);
    mpi = NULL;
    return status;
}

static const char *name_of(int tag, int from, int to)
{
    static char name[64];
    snprintf(name, sizeof name, "message #0 with tag %d from rank %d to rank %d", tag, from, to);
    return name;
}

TEST_EACH(freeing_names_a_receive_whose_tag_nobody_sends, 4, ANYWHERE)
{
    join(RILL_OPTIONS(.workers = variant % 2 ? 3 : 1));
    OK(rill_mpi_receive(mpi, group, fresh(variant / 2 ? sizeof large : 8), PREVIOUS, 2));
    OK(rill_mpi_send(mpi, group, written(variant / 2 ? sizeof large : 8), NEXT, 1));
    EXPECT(free_at_once());
    EXPECT_TEXT(rill_last_error(), name_of(2, PREVIOUS, rank));
    EXPECT_TEXT(rill_last_error(), name_of(1, PREVIOUS, rank));
}

/* Its sender may give it up before its receiver has left, or after. */
TEST_EACH(freeing_names_a_message_that_nobody_receives, 3, ANYWHERE)
{
    const size_t sizes[] = {3840, 3841, sizeof large};
    join(NULL);
    OK(rill_mpi_send(mpi, group, written(sizes[variant]), NEXT, 7));
    rill_status status = free_at_once();
    EXPECT(!status || strstr(rill_last_error(), name_of(7, rank, NEXT)) ||
           strstr(rill_last_error(), name_of(7, PREVIOUS, rank)));
    EXPECT(total_of(status == RILL_ERR_INVALID) > 0);
}

TEST_ON_RANKS(freeing_ends_a_circle_of_receives_and_a_collective_that_one_rank_leaves_out)
{
    rill_data *data = fresh(8);
    rill_mpi_receive_tensor(mpi, s, RILL_INT8, RILL_SHAPE(1), PREVIOUS, 3);
    OK(rill_mpi_receive(mpi, group, data, PREVIOUS, 0));
    OK(rill_mpi_send(mpi, group, data, NEXT, 0));
    if (rank > 0)
        OK(rill_mpi_all_reduce(mpi, group, written(8), RILL_INT64, RILL_MPI_SUM));
    EXPECT(free_at_once());
    EXPECT_TEXT(rill_last_error(), "never came");
}

TASK(write_five)
{
    memset(buffers[0], 5, sizeof large);
    return RILL_OK;
}

TEST_EACH(a_lone_worker_computes_what_it_sends_before_a_barrier, 2, ANYWHERE)
{
    join(RILL_OPTIONS(.workers = 1));
    large[0] = 0;
    rill_shape shape = RILL_SHAPE(1000, 1000);
    rill_data *data = fresh(sizeof large);
    if (rank == 0 && variant) {
        rill_tensor *x = rill_add(s, rill_ones(s, RILL_INT8, shape), rill_scalar(s, 4));
        OK(rill_mpi_send_tensor(mpi, group, x, last, 1));
    } else if (rank == 0) {
        OK(SUBMIT(group, write_five, NULL, {data, RILL_WRITE}));
        OK(rill_mpi_send(mpi, group, data, last, 1));
    }
    if (rank == last && variant) {
        rill_tensor *x = rill_mpi_receive_tensor(mpi, s, RILL_INT8, shape, 0, 1);
        OK(rill_read(rill_min(s, x, RILL_ALL_AXES, false), large, 1));
    } else if (rank == last) {
        OK(rill_mpi_receive(mpi, group, data, 0, 1));
        OK(rill_data_read(data, large, sizeof large));
    }
    EXPECT(rank != last || large[0] == 5);
    MPI_Barrier(MPI_COMM_WORLD);
    OK(rill_wait(group));
}

static atomic_int n_allowed, n_ended;

TASK(fail_when_allowed)
{
    await_count(&n_allowed, 1);
    return rill_fail(RILL_ERR_IO, "the disk is on fire");
}

static void count_end(void *arg UNUSED, rill_status status UNUSED)
{
    n_ended++;
}

/* It is skipped within its call, or by another worker before a wait that has nothing left to do. */
TEST_EACH(a_skipped_send_tells_its_receiver_before_a_barrier, 2, ANYWHERE)
{
    join(RILL_OPTIONS(.workers = 2));
    rill_data *data = fresh(8);
    n_allowed = !variant;
    n_ended = 0;
    if (rank == 0) {
        OK(SUBMIT(group, fail_when_allowed, NULL, {data, RILL_WRITE}));
        if (!variant)
            EXPECT(rill_wait(group));
        OK(rill_mpi_send(mpi, group, data, last, 1));
        OK(rill_submit(group, RILL_TASK(.cpu = fail_when_allowed, .done = count_end,
                                        ACCESSES({data, RILL_READ_WRITE}))));
        n_allowed = 1;
        await_count(&n_ended, 1);
        if (variant)
            EXPECT(rill_wait(group));
    }
    if (rank == last) {
        OK(rill_mpi_receive(mpi, group, fresh(8), 0, 1));
        FAILS(rill_wait(group), RILL_ERR_IO, "the disk is on fire");
    }
    MPI_Barrier(MPI_COMM_WORLD);
    rill_wait(group);
}

static atomic_int n_deferred;
static rill_call *deferred;

TASK(put_off)
{
    rill_call_defer(deferred = call);
    n_deferred++;
    return RILL_OK;
}

static void *complete_late(void *unused)
{
    await_count(&n_deferred, 1);
    sleep_ms(150);
    rill_call_complete(deferred, RILL_OK);
    return unused;
}

TEST(a_task_of_the_program_s_that_is_deferred_is_no_deadlock)
{
    join(RILL_OPTIONS(.workers = 1));
    pthread_t thread = {0};
    rill_data *sent = written(8);
    n_deferred = 0;
    if (rank == 0) {
        pthread_create(&thread, NULL, complete_late, NULL);
        OK(SUBMIT(group, put_off, NULL, {sent, RILL_READ_WRITE}));
    }
    OK(rill_mpi_send(mpi, group, sent, NEXT, 0));
    OK(rill_mpi_receive(mpi, group, fresh(8), PREVIOUS, 0));
    OK(free_at_once());
    if (rank == 0)
        pthread_join(thread, NULL);
}

/* ---- Outside rill_mpi_free() ---- */

/* Every rank waits, for a tag that is wrong or that nobody sends. */
static void expect_deadlock(size_t size, bool sends)
{
    rank = rill_mpi_rank(mpi);
    ranks = rill_mpi_size(mpi);
    last = ranks - 1;
    OK(rill_mpi_receive(mpi, group, fresh(size), PREVIOUS, 2));
    if (sends)
        OK(rill_mpi_send(mpi, group, written(size), NEXT, 1));
    EXPECT(rill_wait(group)); /* the first rank to see it may have left */
    EXPECT_TEXT(rill_last_error(), name_of(2, PREVIOUS, rank));
    if (sends)
        EXPECT_TEXT(rill_last_error(), name_of(1, PREVIOUS, rank));
    free_at_once();
}

TEST_EACH(a_wait_names_a_deadlock_if_the_program_has_one_thread, 3, BY_NAME)
{
    join(RILL_OPTIONS(.workers = 2));
    expect_deadlock(variant ? sizeof large : 8, variant < 2);
}

TASK(do_nothing)
{
    return RILL_OK;
}

/* The blocking task adds a thread, which is not the program's. */
TEST_IF(a_wait_names_a_deadlock_after_rill_has_started_mpi, BY_NAME)
{
    join(RILL_OPTIONS(.workers = 2));
    OK(rill_submit(group, RILL_TASK(.cpu = do_nothing, .flags = RILL_BLOCKING)));
    OK(rill_wait(group));
    EXPECT_EQ(rill_runtime_threads(rt), 2);
    expect_deadlock(sizeof large, true);
}

static atomic_int n_joined;

/* It is slower than several censuses. */
static void *take_part_late(void *unused)
{
    await_count(&n_joined, 1);
    sleep_ms(150);
    rill_group *own = rill_group_new(rt);
    rill_data *data = rill_data_new(rt, sizeof large);
    OK(rill_mpi_receive(mpi, own, data, last, 1));
    OK(rill_mpi_send(mpi, own, data, last, 2));
    rill_data_release(data);
    OK(rill_group_free(own));
    return unused;
}

/* Meanwhile each side has been sent a tag that it has not asked for. The thread starts before the
 * runtime or after it, and the last rank waits or frees. */
TEST_EACH(a_slow_second_thread_is_no_deadlock, 4, ANYWHERE)
{
    pthread_t thread = {0};
    n_joined = 0;
    if (rank == 0 && variant % 2)
        pthread_create(&thread, NULL, take_part_late, NULL);
    join(NULL);
    if (rank == 0 && variant % 2 == 0)
        pthread_create(&thread, NULL, take_part_late, NULL);
    rill_data *data = written(sizeof large);
    n_joined = 1;
    if (rank == 0) {
        OK(rill_mpi_send(mpi, group, data, last, 3));
        OK(rill_mpi_receive(mpi, group, fresh(sizeof large), last, 4));
        OK(rill_wait(group));
        pthread_join(thread, NULL);
    } else if (rank == last) {
        OK(rill_mpi_send(mpi, group, data, 0, 1));
        OK(rill_mpi_receive(mpi, group, data, 0, 2));
        OK(rill_mpi_receive(mpi, group, data, 0, 3));
        OK(rill_mpi_send(mpi, group, data, 0, 4));
        OK(variant / 2 ? free_at_once() : rill_wait(group));
    }
}

/* ---- Cancelling ---- */

static void cancel_once_started(const char *cause)
{
    FAILS(rill_wait_for(group, 0.005), RILL_ERR_TIMEOUT, "1 tasks");
    rill_group_cancel(group);
    FAILS(rill_wait(group), RILL_ERR_CANCELLED, cause);
}

TEST_ON_RANKS(a_cancel_ends_a_receive_which_keeps_its_place)
{
    rill_data *received = fresh(8), *sent = fresh(8);
    OK(rill_mpi_receive(mpi, group, fresh(sizeof large), PREVIOUS, 5));
    cancel_once_started(name_of(5, PREVIOUS, rank));
    total_of(0);
    OK(rill_mpi_send(mpi, group, written(sizeof large), NEXT, 5));
    OK(SUBMIT(group, set_to_seven, NULL, {sent, RILL_WRITE}));
    OK(rill_mpi_send(mpi, group, sent, NEXT, 5));
    OK(rill_mpi_receive(mpi, group, received, PREVIOUS, 5));
    OK(rill_wait(group));
    EXPECT_EQ(read_cell(received), 7);
}

TEST_ON_RANKS(a_cancel_names_a_message_that_came_with_another_tag)
{
    OK(rill_mpi_send(mpi, group, written(8), NEXT, 1));
    OK(rill_mpi_send(mpi, group, written(8), NEXT, 0));
    OK(rill_mpi_receive(mpi, group, fresh(8), PREVIOUS, 0));
    OK(rill_wait(group));
    OK(rill_mpi_receive(mpi, group, fresh(8), PREVIOUS, 2));
    cancel_once_started(name_of(1, PREVIOUS, rank));
    total_of(0);
    OK(rill_mpi_receive(mpi, group, fresh(8), PREVIOUS, 1));
}

TEST_ON_RANKS(a_cancel_ends_a_large_send_and_fails_its_receive)
{
    rill_group *later = rill_group_new(rt);
    OK(rill_mpi_receive(mpi, later, fresh(8), PREVIOUS, 1));
    OK(rill_mpi_send(mpi, group, written(sizeof large), NEXT, 0));
    cancel_once_started(name_of(0, rank, NEXT));
    OK(rill_mpi_send(mpi, later, written(8), NEXT, 1));
    OK(rill_group_free(later));
    OK(rill_mpi_receive(mpi, group, fresh(sizeof large), PREVIOUS, 0));
    FAILS(rill_wait(group), RILL_ERR_CANCELLED, name_of(0, PREVIOUS, rank));
}

TEST_ON_RANKS(a_cancel_ends_a_collective_on_every_rank)
{
    rill_group *idle = rill_group_new(rt);
    for (int early = 0; ranks > 1 && early < ranks; early++) {
        rill_data *data = written(sizeof large);
        if (rank == early) {
            OK(rill_mpi_all_reduce(mpi, group, data, RILL_INT8, RILL_MPI_SUM));
            cancel_once_started("a part of collective");
        }
        total_of(0);
        if (rank != early) {
            OK(rill_mpi_all_reduce(mpi, group, data, RILL_INT8, RILL_MPI_SUM));
            FAILS(rill_wait(group), RILL_ERR_CANCELLED, "was cancelled");
        }
        OK(rill_mpi_all_reduce(mpi, idle, written(8), RILL_INT8, RILL_MPI_SUM));
        OK(rill_wait(idle));
    }
    OK(rill_group_free(idle));
}

/* ---- Sending, and then waiting outside Rill ---- */

TEST_ON_RANKS(a_ready_send_is_posted_before_its_call_returns)
{
    rill_data *input = written(8), *output = fresh(8);
    OK(rill_mpi_own(mpi, input, 0));
    OK(rill_mpi_own(mpi, output, last));
    for (int way = 0; ranks > 1 && way < 5; way++) {
        size_t size = way ? sizeof large : 8;
        rill_tensor *t = rill_from(s, RILL_INT8, RILL_SHAPE((int64_t)size), large, size);
        if (way > 2) /* the second time, only the word that the copy is up to date is sent */
            OK(rill_mpi_submit(
                mpi, group,
                RILL_TASK(.cpu = copy_cell, ACCESSES({output, RILL_WRITE}, {input, RILL_READ}))));
        else if (rank == 0)
            OK(way == 2 ? rill_mpi_send_tensor(mpi, group, t, last, 0)
                        : rill_mpi_send(mpi, group, written(size), last, 0));
        else if (rank == last)
            OK(rill_mpi_receive(mpi, group, fresh(size), 0, 0));
        if (rank == last)
            OK(rill_wait(group));
        MPI_Barrier(MPI_COMM_WORLD);
        OK(rill_wait(group));
    }
}

/* The runner is slow to listen, so that MPI cannot finish sending the owner's first words. */
TEST(the_last_word_on_a_copy_is_posted_however_many_are_on_their_way)
{
    join(RILL_OPTIONS(.workers = 1));
    rill_data *input = written(8), *output = fresh(8);
    OK(rill_mpi_own(mpi, input, 0));
    OK(rill_mpi_own(mpi, output, last));
    for (int i = 0; i < 3000; i++) {
        OK(rill_mpi_submit(
            mpi, group,
            RILL_TASK(.cpu = copy_cell, ACCESSES({output, RILL_WRITE}, {input, RILL_READ}))));
        if (i > 0)
            continue;
        OK(rill_wait(group));
        if (rank == last)
            sleep_ms(200);
    }
    OK(rill_wait(group));
    MPI_Barrier(MPI_COMM_WORLD);
}
