/* More small messages than a rank has room for. Rank 0 sends them to rank 1, which has 32 MiB. */
#include "tests/mpi/ranks.h"

#include <dlfcn.h>
#include <sys/resource.h>
#include <time.h>

enum { SIZE = 3840, FLOOD = 9000 }; /* there is room for 7,600 */

static atomic_bool is_hurried;
static atomic_int skipped; /* seconds */

/* The clock of the engine's patience, which may run a hundred times as fast, or jump. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *now)
{
    static __typeof__(clock_gettime) *_Atomic next;
    if (!next)
        next = __extension__(__typeof__(clock_gettime) *) dlsym(RTLD_NEXT, __func__);
    int result = next(clock, now);
    if (is_hurried && clock == CLOCK_MONOTONIC_COARSE) {
        int64_t fraction = 100 * (int64_t)now->tv_nsec;
        *now = (struct timespec){100 * now->tv_sec + fraction / 1000000000, fraction % 1000000000};
    }
    if (clock == CLOCK_MONOTONIC_COARSE)
        now->tv_sec += skipped;
    return result;
}

static void join_in_a_hurry(void)
{
    is_hurried = true;
    join(RILL_OPTIONS(.workers = 1));
}

/* Message `i` holds `i`. With `tags` above 1, it shares its tag only with every `tags`th. */
static void flood(int64_t count, size_t size, int64_t tags)
{
    static int64_t cells[SIZE / 8];
    rill_data *data = fresh(size);
    for (int64_t i = 0; i < count; i++) {
        *cells = i;
        OK(rill_data_write(data, cells, size));
        OK(rill_mpi_send(mpi, group, data, NEXT, (uint64_t)(i % tags)));
    }
}

static rill_status take(rill_data *data, int64_t i, int64_t tags)
{
    static int64_t cells[SIZE / 8];
    OK(rill_mpi_receive(mpi, group, data, PREVIOUS, (uint64_t)(i % tags)));
    rill_status status = rill_data_read(data, cells, rill_data_size(data));
    EXPECT(status || *cells == i);
    return status;
}

static void take_all(int64_t from, int64_t count)
{
    rill_data *data = fresh(SIZE);
    for (int64_t i = from; i < count; i++)
        OK(take(data, i, 1));
}

/* The barrier, and then a message that is behind the flood, come before any is taken. */
TEST_IF(a_flood_before_a_barrier_arrives_whole_in_bounded_memory, BY_NAME)
{
    static int64_t large[SIZE];
    join_in_a_hurry();
    double before = heap_mib();
    if (rank == 0) {
        large[SIZE - 1] = 7;
        OK(rill_mpi_send(mpi, group, WRAP(large), 1, 1));
        flood(2 * FLOOD, SIZE, 1);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    OK(rill_eval(rill_mpi_broadcast_tensor(mpi, s, rill_scalar(s, 1), 0)));
    EXPECT_THAT(heap_mib() - before < 48, "%g MiB", heap_mib() - before);
    if (rank == 1) {
        OK(rill_mpi_receive(mpi, group, WRAP(large), 0, 1));
        take_all(0, 2 * FLOOD);
    }
    OK(rill_wait(group));
    EXPECT_EQ(large[SIZE - 1], 7);
}

/* Each tag has two messages, far apart, and the tags are taken backwards. The last few are left. */
TEST_IF(a_flood_with_many_tags_is_taken_in_any_order_and_the_rest_is_reported, BY_NAME)
{
    enum { SMALL = 1024, TAGS = 12000, LEFT = 4000 };
    join_in_a_hurry();
    if (rank == 0)
        flood(2 * TAGS, SMALL, TAGS);
    MPI_Barrier(MPI_COMM_WORLD);
    rill_data *data = fresh(SMALL);
    for (int64_t i = TAGS - 1; rank == 1 && i >= LEFT; i--) {
        OK(take(data, i, TAGS));
        OK(take(data, i + TAGS, TAGS));
    }
    FAILS(leave(), rank == 1 ? RILL_ERR_INVALID : RILL_OK, "never asked for 8000 of its messages");
}

TEST_IF(two_ranks_may_flood_each_other, BY_NAME)
{
    join(RILL_OPTIONS(.workers = 1));
    flood(FLOOD, SIZE, 1);
    take_all(0, FLOOD);
}

/* It computes for what seems half a minute. With no ticker, nothing of its rank's listens. */
TEST_IF(a_flood_waits_for_a_receiver_that_computes, BY_NAME)
{
    join_in_a_hurry();
    if (rank == 0) {
        flood(FLOOD, SIZE, 1);
    } else {
        sleep_ms(300);
        take_all(0, FLOOD);
    }
    OK(rill_wait(group));
    MPI_Barrier(MPI_COMM_WORLD);
}

/* There is no file to be had, so all of it has to wait in the sender, which keeps knocking. The
 * receiver takes a message every five seconds. */
TEST_IF(a_slow_receiver_slows_its_sender_down, BY_NAME)
{
    enum { SLOWLY = 10 };
    setenv("TMPDIR", "/dev/null", 1);
    is_hurried = rank == 0;
    join(RILL_OPTIONS(.workers = 1));
    if (rank == 0) {
        flood(FLOOD, SIZE, 1);
        MPI_Send(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        return;
    }
    rill_data *data = fresh(SIZE);
    int has_word = false;
    for (int i = 0; i < SLOWLY; i++) {
        OK(take(data, i, 1));
        MPI_Iprobe(0, 0, MPI_COMM_WORLD, &has_word, MPI_STATUS_IGNORE);
        EXPECT(!has_word);
        sleep_ms(25);
        skipped += 5;
        sleep_ms(25);
    }
    take_all(SLOWLY, FLOOD);
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

/* Both ranks name the same message, and all before it arrive. */
static void expect_to_reach_the_limit(const char *why)
{
    char name[80];
    int64_t first_lost = 0;
    join_in_a_hurry();
    if (rank == 0) {
        flood(FLOOD, SIZE, 1);
        FAILS(rill_wait(group), RILL_ERR_LIMIT, "its limit of 32768 KiB");
        EXPECT_TEXT(rill_last_error(), why);
        first_lost = strtol(strchr(rill_last_error(), '#') + 1, NULL, 10);
    }
    first_lost = total_of(first_lost);
    snprintf(name, sizeof name, "message #%d with tag 0 from rank 0 to rank 1", (int)first_lost);
    EXPECT(first_lost > 3000);
    if (rank == 1) {
        take_all(0, first_lost);
        FAILS(take(fresh(SIZE), first_lost, 1), RILL_ERR_LIMIT, name);
        FAILS(rill_wait(group), RILL_ERR_LIMIT, why);
    }
    FAILS(rill_eval(rill_mpi_broadcast_tensor(mpi, s, rill_scalar(s, 1), 1)), RILL_ERR_LIMIT, why);
    OK(leave());
}

TEST_IF(a_flood_fails_by_name_if_there_is_no_file_for_it, BY_NAME)
{
    setenv("TMPDIR", "/dev/null", 1);
    expect_to_reach_the_limit("cannot move them to a file in /dev/null");
    unsetenv("TMPDIR");
    EXPECT(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){34 * MIB, 34 * MIB}));
    expect_to_reach_the_limit("ulimit -f");
}

TEST_IF(a_flood_fails_by_name_at_a_barrier_if_mpi_has_no_threads, BY_NAME)
{
    expect_to_reach_the_limit("MPI_THREAD_MULTIPLE");
}
