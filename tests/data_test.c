/* Data: ownership, host access, loose modes, blocks, budgets and RILL_CHECK. */
#include "tests/test.h"

#include <pthread.h>

TEST(wrapped_ranges_do_not_overlap)
{
    start(NULL);
    char memory[64];
    rill_data *first = rill_data_wrap(rt, memory, 32);
    wrap(memory + 32, 32);
    REFUSED(rill_data_wrap(rt, memory + 31, 1), "overlap");
    REFUSED(rill_data_wrap(rt, NULL, 1), "NULL");
    REFUSED(rill_data_new(rt, SIZE_MAX), "limit");
    OK(SUBMIT(group, set_to_seven, NULL, {fresh(8), RILL_WRITE}, {first, RILL_READ}));
    rill_data_release(first);
    OK(rill_wait(group));
    wrap(memory + 31, 1);
}

static void count_drop(void *drops)
{
    atomic_fetch_add((atomic_int *)drops, 1);
}

TEST(adopted_memory_is_dropped_after_its_last_task)
{
    start(RILL_OPTIONS(.workers = 2));
    int64_t cell = 0;
    atomic_int drops = 0;
    struct gate gate = {0};
    rill_data *data = rill_data_adopt(rt, &cell, sizeof cell, count_drop, &drops);
    OK(SUBMIT(group, pass_gate, &gate, {data, RILL_READ}));
    OK(SUBMIT(group, increment, NULL, {data, RILL_READ_WRITE}));
    rill_data_release(data);
    EXPECT_EQ(drops, 0);
    atomic_store(&gate.open, true);
    OK(rill_wait(group));
    EXPECT(drops == 1 && cell == 1);
}

TEST(a_write_is_ordered_like_a_task_and_does_not_wait)
{
    start(RILL_OPTIONS(.workers = 2));
    int64_t cell = 1, before = 0, value = 5;
    struct gate gate = {0};
    rill_data *data = WRAP(cell);
    OK(SUBMIT(group, pass_gate, &gate, {data, RILL_READ_WRITE}));
    OK(SUBMIT(group, copy_cell, NULL, {WRAP(before), RILL_WRITE}, {data, RILL_READ}));
    OK(rill_data_write(data, &value, sizeof value));
    value = 0;
    atomic_store(&gate.open, true);
    OK(rill_wait(group));
    EXPECT(before == 1 && cell == 5 && value == 0);
    FAILS(rill_data_write(data, &value, 4), RILL_ERR_INVALID,
          "4 bytes were given for a datum of 8");
    FAILS(rill_data_read(data, NULL, 8), RILL_ERR_INVALID, "NULL");
}

TASK(touch_the_end)
{
    ((char *)buffers[0])[*(size_t *)arg - 1] = 42;
    return RILL_OK;
}

TEST_IF(a_datum_may_pass_four_gigabytes, NOT_SANITIZED)
{
    start(NULL);
    size_t bytes = ((size_t)1 << 32) + 10;
    rill_data *data = fresh(bytes);
    void *host;
    OK(SUBMIT(group, touch_the_end, &bytes, {data, RILL_WRITE}));
    OK(rill_data_acquire(data, RILL_READ, &host));
    EXPECT_EQ(((char *)host)[bytes - 1], 42);
    OK(rill_data_relinquish(data));
    FAILS(rill_data_read(data, &bytes, 10), RILL_ERR_INVALID, "a datum of 4294967306");
}

/* ---- Acquiring ---- */

TEST_WITH_WORKERS(acquiring_takes_a_turn_in_place)
{
    int64_t cell = 0;
    rill_data *data = WRAP(cell);
    void *host;
    OK(SUBMIT(group, set_to_seven, NULL, {data, RILL_WRITE}));
    OK(rill_data_acquire(data, RILL_READ_WRITE, &host));
    OK(SUBMIT(group, increment, NULL, {data, RILL_READ_WRITE}));
    FAILS(rill_wait_for(group, 0.01), RILL_ERR_TIMEOUT, "");
    EXPECT(host == &cell && cell == 7);
    cell = 100;
    OK(rill_data_relinquish(data));
    FAILS(rill_data_relinquish(data), RILL_ERR_INVALID, "has not acquired");
    OK(rill_wait(group));
    EXPECT_EQ(cell, 101);
    FAILS(rill_data_acquire(fresh(8), RILL_READ, &host), RILL_ERR_INVALID, "nothing has written");
    FAILS(rill_data_acquire(data, RILL_REDUCE, &host), RILL_ERR_INVALID, "mode");
}

TEST_WITH_WORKERS(waiting_behind_ones_own_acquire_is_an_error_not_a_hang)
{
    int64_t cell = 0;
    rill_data *data = WRAP(cell);
    void *host;
    OK(rill_data_acquire(data, RILL_WRITE, &host));
    for (int i = 0; i < 3000; i++) /* past the window */
        OK(SUBMIT(group, increment, NULL, {data, RILL_READ_WRITE}));
    FAILS(rill_wait(group), RILL_ERR_INVALID, "still acquired");
    FAILS(rill_data_read(data, &(int64_t){0}, 8), RILL_ERR_INVALID, "deadlock");
    OK(rill_runtime_free(rt)); /* which gives it back */
    rt = NULL;
    EXPECT_EQ(cell, 3000);
}

static atomic_int acquired;

static void *hold_for_a_while(void *data)
{
    void *host;
    OK(rill_data_acquire(data, RILL_WRITE, &host));
    acquired = 1;
    sleep_ms(300);
    *(int64_t *)host = 3;
    OK(rill_data_relinquish(data));
    return NULL;
}

TEST(waiting_behind_another_threads_acquire_is_no_deadlock)
{
    start(NULL);
    pthread_t thread;
    rill_data *data = fresh(8);
    pthread_create(&thread, NULL, hold_for_a_while, data);
    await_count(&acquired, 1);
    EXPECT_EQ(read_cell(data), 3);
    pthread_join(thread, NULL);
}

TASK(hold_across_the_free)
{
    void *host;
    rill_data *own = rill_data_new(rt, 8);
    OK(rill_data_acquire(own, RILL_WRITE, &host));
    acquired = 1;
    sleep_ms(50);
    OK(arg ? RILL_OK : rill_data_relinquish(own));
    rill_data_release(own);
    return RILL_OK;
}

TEST_EACH(freeing_the_runtime_leaves_a_running_task_its_acquire, 2, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 2));
    OK(SPAWN(group, hold_across_the_free,
             variant ? rt : NULL)); /* the second never gives it back */
    await_count(&acquired, 1);
    OK(rill_runtime_free(rt));
    rt = NULL;
}

TEST(a_read_runs_only_what_it_needs)
{
    start(RILL_OPTIONS(.workers = 1));
    atomic_int calls = 0;
    rill_data *data = fresh(8);
    OK(SUBMIT(group, set_to_seven, NULL, {data, RILL_WRITE}));
    OK(SPAWN(group, count_call, &calls));
    EXPECT(read_cell(data) == 7 && calls == 0);
    OK(rill_wait(group));
}

TEST(writes_do_not_pile_up_behind_a_task)
{
    start(RILL_OPTIONS(.workers = 1));
    int64_t cell = 0;
    rill_data *data = WRAP(cell);
    OK(SUBMIT(group, set_to_seven, NULL, {data, RILL_WRITE}));
    for (int64_t i = 1; i <= 1000; i++)
        OK(rill_data_write(data, &i, sizeof i));
    EXPECT(cell > 900);
    OK(rill_wait(group));
    EXPECT_EQ(cell, 1000);
}

/* ---- Commutative updates and reductions ---- */

TEST(commutative_updates_overtake_one_that_is_held_up)
{
    start(RILL_OPTIONS(.workers = 2));
    int64_t cell = 0;
    struct gate gate = {0};
    atomic_int calls = 0;
    rill_data *data = WRAP(cell), *slow = fresh(8);
    OK(SUBMIT(group, pass_gate, &gate, {slow, RILL_WRITE}));
    await_count(&gate.arrived, 1);
    OK(SUBMIT(group, increment, NULL, {data, RILL_COMMUTE}, {slow, RILL_READ}));
    rill_group *overtaking = rill_group_new(rt);
    OK(SUBMIT(overtaking, count_call, &calls, {data, RILL_COMMUTE}));
    OK(rill_group_free(overtaking));
    EXPECT_EQ(calls, 1);
    atomic_store(&gate.open, true);
    EXPECT_EQ(read_cell(data), 1);
}

TASK(update_both_slowly)
{
    int64_t a = CELL(0), b = CELL(1);
    sched_yield();
    CELL(0) = a + 1, CELL(1) = b + 1;
    return RILL_OK;
}

TEST_WITH_WORKERS(commutative_updates_exclude_each_other)
{
    enum { N = 12 };
    int64_t cells[N] = {0};
    rill_data *data[N];
    for (int i = 0; i < N; i++)
        data[i] = WRAP(cells[i]);
    for (int k = 0; k < 20 * N * N; k++)
        if (k % N != k / N % N)
            OK(SUBMIT(group, update_both_slowly, NULL, {data[k % N], RILL_COMMUTE},
                      {data[k / N % N], RILL_COMMUTE}));
    OK(rill_wait(group));
    for (int i = 0; i < N; i++)
        EXPECT_EQ(cells[i], 20 * 2 * (N - 1));
}

static void one(void *value, size_t bytes, void *context)
{
    EXPECT(bytes == 8 && context == &rt);
    *(int64_t *)value = 1;
}

static void multiply(void *into, const void *from, size_t bytes UNUSED, void *context UNUSED)
{
    *(int64_t *)into *= *(const int64_t *)from;
}

TASK(triple_together)
{
    atomic_fetch_add((atomic_int *)arg, 1);
    await_count(arg, 4);
    CELL(0) *= 3;
    return RILL_OK;
}

TEST(reducers_run_at_once_and_are_folded_by_the_wait)
{
    start(RILL_OPTIONS(.workers = 4));
    int64_t cell = 2;
    rill_data *data[] = {WRAP(cell), fresh(8)};
    for (int d = 0; d < 2; d++) {
        atomic_int present = 0;
        OK(rill_data_set_reduction(data[d], one, multiply, &rt));
        for (int i = 0; i < 10; i++)
            OK(SUBMIT(group, triple_together, &present, {data[d], RILL_REDUCE}));
        OK(rill_wait(group));
    }
    EXPECT_EQ(cell, 2 * 59049);
    EXPECT_EQ(read_cell(data[1]), 59049);
}

/* ---- Blocks ---- */

TASK(expect_address)
{
    EXPECT(buffers[0] == arg);
    return increment(call, buffers, NULL);
}

TASK(sum_four)
{
    const int64_t *cells = buffers[1];
    CELL(0) = cells[0] + cells[1] + cells[2] + cells[3];
    return RILL_OK;
}

TEST_WITH_WORKERS(blocks_are_the_wholes_own_bytes)
{
    int64_t cells[4] = {0, 10, 20, 30}, total = 0;
    rill_data *whole = WRAP(cells), *halves[2], *quarters[2];
    OK(SUBMIT(group, set_to_seven, NULL, {whole, RILL_READ_WRITE}));
    OK(rill_data_split(whole, 2, NULL, halves));
    OK(rill_data_split(halves[1], 2, (size_t[]){8, 8}, quarters));
    OK(SUBMIT(group, expect_address, &cells[0], {halves[0], RILL_READ_WRITE}));
    OK(SUBMIT(group, expect_address, &cells[3], {quarters[1], RILL_READ_WRITE}));
    FAILS(rill_data_join(whole), RILL_ERR_INVALID, "is split; join it first");
    FAILS(rill_data_read(whole, (int64_t[4]){0}, 32), RILL_ERR_INVALID, "is split");
    OK(rill_data_join(halves[1]));
    OK(rill_data_join(whole));
    FAILS(rill_data_join(whole), RILL_ERR_INVALID, "is not split");
    FAILS(rill_data_read(quarters[0], &total, 8), RILL_ERR_INVALID, "has been joined");
    for (int i = 0; i < 2; i++) {
        rill_data_release(halves[i]);
        rill_data_release(quarters[i]);
    }
    OK(SUBMIT(group, sum_four, NULL, {WRAP(total), RILL_WRITE}, {whole, RILL_READ}));
    OK(rill_wait(group));
    EXPECT_EQ(total, 69);
    FAILS(rill_data_split(whole, 3, NULL, halves), RILL_ERR_INVALID, "do not add up to 32 bytes");
    FAILS(rill_data_split(whole, 2, (size_t[]){SIZE_MAX, 33}, halves), RILL_ERR_INVALID, "add up");
}

TEST(blocks_are_independent_and_their_state_reaches_the_whole)
{
    start(RILL_OPTIONS(.workers = 2));
    struct gate gate = {0};
    int64_t cells[2];
    rill_data *whole = fresh(16), *blocks[2];
    for (int failing = 0; failing < 2; failing++) {
        OK(rill_data_split(whole, 2, NULL, blocks));
        if (failing)
            OK(SUBMIT(group, go_wrong, NULL, {blocks[0], RILL_WRITE}));
        OK(SUBMIT(group, set_to_seven, NULL, {blocks[1], RILL_WRITE}));
        EXPECT_EQ(read_cell(blocks[1]), 7);
        OK(rill_data_join(whole));
        FAILS(rill_data_read(whole, cells, 16), failing ? RILL_ERR_IO : RILL_ERR_INVALID,
              failing ? "on fire" : "nothing has written");
        rill_data_release(blocks[0]);
        rill_data_release(blocks[1]);
    }
    FAILS(rill_wait(group), RILL_ERR_IO, "on fire");

    whole = rill_data_new(rt, 16); /* released first, and never joined */
    OK(rill_data_split(whole, 2, NULL, blocks));
    rill_data_release(whole);
    OK(SUBMIT(group, pass_gate, &gate, {blocks[0], RILL_WRITE}));
    await_count(&gate.arrived, 1);
    OK(SUBMIT(group, set_to_seven, NULL, {blocks[1], RILL_WRITE}));
    EXPECT_EQ(read_cell(blocks[1]), 7);
    atomic_store(&gate.open, true);
    rill_data_release(blocks[0]);
    rill_data_release(blocks[1]);
    OK(rill_wait(group));
}

TASK(divide_and_increment)
{
    rill_data *blocks[4];
    OK(rill_data_split(arg, 4, NULL, blocks));
    for (int i = 0; i < 4; i++) {
        OK(SUBMIT(rill_call_group(call), increment, NULL, {blocks[i], RILL_READ_WRITE}));
        rill_data_release(blocks[i]);
    }
    return rill_data_join(arg);
}

TEST_WITH_WORKERS(a_task_may_split_what_it_updates)
{
    int64_t cells[4] = {0};
    rill_data *whole = WRAP(cells);
    for (int i = 0; i < 50; i++)
        OK(SUBMIT(group, divide_and_increment, whole, {whole, RILL_READ_WRITE}));
    OK(rill_wait(group));
    EXPECT(!memcmp(cells, (int64_t[]){50, 50, 50, 50}, sizeof cells));
}

TEST(a_block_may_get_a_reduction_while_its_split_waits)
{
    start(RILL_OPTIONS(.workers = 1));
    rill_data *whole = fresh(8), *block;
    OK(SUBMIT(group, set_to_seven, NULL, {whole, RILL_WRITE}));
    OK(rill_data_split(whole, 1, NULL, &block));
    OK(rill_data_set_reduction(block, one, multiply, &rt));
    OK(SUBMIT(group, increment, NULL, {block, RILL_REDUCE}));
    FAILS(rill_data_set_reduction(block, one, multiply, &rt), RILL_ERR_INVALID, "tasks are using");
    EXPECT_EQ(read_cell(block), 8);
    rill_data_release(block);
}

/* ---- Memory ---- */

static atomic_int alive, most_alive;

TASK(produce)
{
    memset(buffers[0], 1, MIB);
    int now = ++alive;
    if (now > most_alive)
        most_alive = now;
    return RILL_OK;
}

TASK(consume_slowly)
{
    sleep_ms(0.3);
    CELL(0) += ((char *)buffers[1])[MIB - 1];
    alive--;
    return RILL_OK;
}

TEST_EACH(memory_follows_the_budget_not_the_count, 4, ANYWHERE)
{
    size_t budget = variant % 2 ? 16 * MIB : 0;
    start(RILL_OPTIONS(.workers = variant < 2 ? 1 : 3, .memory = budget));
    int64_t total = 0;
    rill_data *sum = WRAP(total);
    for (int i = 0; i < 500; i++) {
        rill_data *item = rill_data_new(rt, MIB);
        OK(SUBMIT(group, produce, NULL, {item, RILL_WRITE}));
        OK(SUBMIT(group, consume_slowly, NULL, {sum, RILL_READ_WRITE}, {item, RILL_READ}));
        rill_data_release(item);
    }
    OK(rill_wait(group));
    EXPECT_EQ(total, 500);
    EXPECT_THAT(most_alive <= (budget ? 16 : 130), "%d were alive", most_alive);
}

TEST_EACH(a_budget_that_cannot_be_met_is_an_error, 4, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = workers_for(variant), .memory = 2 * MIB));
    FAILS(SUBMIT(group, produce, NULL, {fresh(3 * MIB), RILL_WRITE}), RILL_ERR_MEMORY,
          "needs 3145728 bytes");
    rill_data *first = rill_data_new(rt, 2 * MIB), *second = fresh(MIB);
    OK(SUBMIT(group, produce, NULL, {first, RILL_WRITE}));
    FAILS(SUBMIT(group, produce, NULL, {second, RILL_WRITE}), RILL_ERR_MEMORY,
          "\"produce\" was refused");
    rill_data_release(first);
    OK(SUBMIT(group, produce, NULL, {second, RILL_WRITE}));
    FAILS(rill_wait(group), RILL_ERR_MEMORY, "budget of 2097152");
}

TEST_IF(a_million_chained_tasks_take_no_more_memory_than_a_few, NOT_SANITIZED)
{
    start(RILL_OPTIONS(.workers = 2));
    int64_t cell = 0;
    const rill_task *task = RILL_TASK(.cpu = increment, .priority = 1, .n_access = 1,
                                      .access = &(rill_access){WRAP(cell), RILL_READ_WRITE});
    double before = peak_memory_mib();
    for (int i = 0; i < 1000000; i++)
        OK(rill_submit(group, task));
    OK(rill_wait(group));
    EXPECT(cell == 1000000 && peak_memory_mib() < before + 4);
}

/* ---- RILL_CHECK ---- */

TEST(checking_catches_a_task_that_writes_what_it_reads)
{
    setenv("RILL_CHECK", "1", 1);
    start(NULL);
    int64_t cell = 0;
    rill_data *data = WRAP(cell);
    OK(rill_data_set_name(data, "weights"));
    OK(SUBMIT(group, increment, NULL, {data, RILL_READ}));
    FAILS(rill_wait(group), RILL_ERR_INVALID,
          "task \"increment\" failed: it declared datum \"weights\" as read");
    EXPECT_EQ(rill_group_failure_count(group), 1);
}

TEST_EACH(checking_catches_a_caller_who_changes_wrapped_memory, 2, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 1, .check = 1));
    int64_t cell = 0;
    rill_data *data = WRAP(cell), *copy = fresh(8);
    OK(rill_data_set_name(data, "input"));
    OK(SUBMIT(group, copy_cell, NULL, {copy, RILL_WRITE}, {data, RILL_READ}));
    if (variant) /* after the task has run, but before the wait */
        EXPECT_EQ(read_cell(copy), 0);
    cell = 1;
    FAILS(rill_wait(group), RILL_ERR_INVALID, "the program changed datum \"input\"");
    EXPECT_TEXT(rill_last_error(), "task \"copy_cell\"");
    cell = 2; /* now it is the caller's again */
    OK(SUBMIT(group, increment, NULL, {data, RILL_READ_WRITE}));
    OK(rill_wait(group));
    EXPECT_EQ(cell, 3);
}
