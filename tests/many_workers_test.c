/* What a pool of many workers must not do one at a time, or all at once. */
#include "scheduler/workers/worker.h"
#include "tests/test.h"

/* ---- Waking ---- */

static void await_sleep(void)
{
    for (size_t i = 1; i < rt->settings.workers; i++)
        while (!sleeper_is_asleep(&rt->workers[i].sleeper))
            sleep_ms(1);
}

TEST(one_task_wakes_one_worker)
{
    start(RILL_OPTIONS(.workers = 64));
    await_sleep();
    struct gate gate = {0};
    OK(SPAWN(group, pass_gate, &gate));
    await_count(&gate.arrived, 1);
    gate.open = true;
    await_sleep();
    uint64_t wakes = 0;
    FOR_EACH_WORKER (worker, rt->workers)
        wakes += worker->sleeper.wakes;
    EXPECT_EQ(wakes, 1);
    OK(rill_wait(group));
}

/* ---- Spare workers ---- */

enum { CROWD = 12 };

TASK(meet_asleep)
{
    atomic_fetch_add((atomic_int *)arg, 1);
    await_count(arg, CROWD);
    return RILL_OK;
}

TASK(meet_spinning)
{
    atomic_fetch_add((atomic_int *)arg, 1);
    while (*(atomic_int *)arg < 3) {
    }
    return RILL_OK;
}

TEST_EACH(spares_join_workers_that_wait_for_each_other, 2, ANYWHERE)
{
    start_on_cpus(RILL_OPTIONS(.workers = CROWD), 2);
    for (int round = 0; round < 3; round++) {
        atomic_int present = 0;
        for (int i = 0; i < CROWD; i++)
            OK(SPAWN(group, variant ? meet_spinning : meet_asleep, &present));
        OK(rill_wait(group));
        await_sleep();
    }
}

static atomic_int running, most_running;

TASK(block_briefly)
{
    int now = ++running;
    for (int most = most_running;
         most < now && !atomic_compare_exchange_weak(&most_running, &most, now);) {
    }
    sleep_ms(0.1);
    running--;
    return RILL_OK;
}

TEST(spares_join_workers_whose_tasks_block_briefly)
{
    start_on_cpus(RILL_OPTIONS(.workers = CROWD), 2);
    while (most_running <= 2)
        OK(SPAWN(group, block_briefly, NULL));
    OK(rill_wait(group));
}

TEST(a_task_wakes_no_spare_while_a_regular_worker_is_free)
{
    start_on_cpus(RILL_OPTIONS(.workers = CROWD), 2);
    atomic_int calls = 0;
    for (int round = 1; round <= 20; round++) {
        await_sleep();
        OK(rill_submit(group, RILL_TASK(.cpu = count_call, .arg = &calls, .priority = 1)));
        await_count(&calls, round);
    }
    FOR_EACH_WORKER (worker, rt->workers)
        EXPECT(!worker->place->is_spare || !worker->sleeper.wakes);
}

TASK(spin_until_open)
{
    struct gate *gate = arg;
    for (gate->arrived++; !gate->open;) {
    }
    return RILL_OK;
}

TEST(a_spare_takes_the_cpu_of_a_program_that_mostly_sleeps)
{
    start_on_cpus(RILL_OPTIONS(.workers = 3), 2);
    struct gate gate = {0};
    int64_t cell = 0;
    rill_data *data = WRAP(cell);
    OK(SPAWN(group, spin_until_open, &gate));
    OK(SPAWN(group, spin_until_open, &gate));
    for (; gate.arrived < 2; sleep_ms(10))
        read_cell(data);
    gate.open = true;
    OK(rill_wait(group));
}

TASK(nap)
{
    sleep_ms(5);
    return RILL_OK;
}

TASK(fill_another_window)
{
    rill_group *other = rill_group_new(rt);
    rill_data *data = rill_data_new(rt, 8);
    for (int i = 0; i < 8; i++)
        OK(rill_submit(
            other, RILL_TASK(.cpu = nap, .flags = RILL_BLOCKING, ACCESSES({data, RILL_WRITE}))));
    rill_data_release(data);
    *(_Atomic(rill_group *) *)arg = other;
    return RILL_OK;
}

TEST(a_spare_that_once_waited_at_a_limit_hides_no_deadlock)
{
    start_on_cpus(RILL_OPTIONS(.workers = 3, .window = 4), 2);
    struct gate gate = {0};
    _Atomic(rill_group *) other = NULL;
    OK(SPAWN(group, pass_gate, &gate));
    await_count(&gate.arrived, 1);
    OK(SPAWN(group, fill_another_window, (void *)&other));
    while (!other)
        sleep_ms(1);
    gate.open = true;
    OK(rill_group_free(other));
    rill_data *data = fresh(8);
    void *cell;
    OK(rill_data_acquire(data, RILL_WRITE, &cell));
    OK(SUBMIT(group, nap, NULL, {data, RILL_READ}));
    FAILS(rill_wait(group), RILL_ERR_INVALID, "deadlock");
    OK(rill_data_relinquish(data));
    OK(rill_wait(group));
}

/* ---- Reducers ---- */

enum { REDUCERS = 16 };

static atomic_int folding;

static void zero(void *value, size_t bytes, void *context UNUSED)
{
    memset(value, 0, bytes);
}

/* The first cannot end until a second has begun. */
static void add_beside_another(void *into, const void *from, size_t bytes UNUSED,
                               void *context UNUSED)
{
    folding++;
    await_count(&folding, 2);
    *(int64_t *)into += *(const int64_t *)from;
}

TASK(meet_and_increment)
{
    atomic_fetch_add((atomic_int *)arg, 1);
    await_count(arg, REDUCERS);
    CELL(0)++;
    return RILL_OK;
}

TEST(partial_results_are_folded_side_by_side)
{
    start(RILL_OPTIONS(.workers = REDUCERS));
    rill_data *sum = fresh(8);
    OK(rill_data_set_reduction(sum, zero, add_beside_another, NULL));
    atomic_int present = 0;
    for (int i = 0; i < REDUCERS; i++)
        OK(SUBMIT(group, meet_and_increment, &present, {sum, RILL_REDUCE}));
    OK(rill_wait(group));
    EXPECT_EQ(read_cell(sum), REDUCERS);
}

/* ---- The buffer pool ---- */

static struct pool_shelf shelves[2];
static size_t allocations;

static rill_status allocate(void *context UNUSED, size_t bytes UNUSED, size_t shelf UNUSED,
                            void **buffer)
{
    allocations++;
    *buffer = malloc(1);
    return RILL_OK;
}

static void release_with_no_lock(void *context UNUSED, void *buffer, size_t bytes UNUSED)
{
    for (size_t i = 0; i < COUNT_OF(shelves); i++) {
        EXPECT(spin_try_lock(&shelves[i].lock));
        spin_unlock(&shelves[i].lock);
    }
    free(buffer);
}

TEST(each_shelf_keeps_hundreds_of_buffers_and_frees_them_outside_its_lock)
{
    enum { COUNT = 500 };
    struct pool pool;
    pool_init(&pool, (struct pool_source){allocate, release_with_no_lock}, SIZE_MAX, shelves,
              COUNT_OF(shelves));
    pool.patience = 1000 * SECOND;
    void *buffers[COUNT];
    for (size_t round = 0; round < 4; round++) {
        for (size_t i = 0; i < COUNT; i++)
            OK(pool_take(&pool, round % 2, 64 * KIB, &buffers[i]));
        for (size_t i = 0; i < COUNT; i++)
            pool_give(&pool, round % 2, buffers[i], 64 * KIB);
    }
    EXPECT_EQ(allocations, 2 * COUNT);
    pool_close(&pool);
    EXPECT_EQ(pool.held, 0);
}

/* ---- Slow cores ---- */

static bool workers_are_cpus;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
int __real_sched_getcpu(void), __wrap_sched_getcpu(void);

int __wrap_sched_getcpu(void)
{
    return workers_are_cpus ? (int)this_thread.seat->index : __real_sched_getcpu();
}
/* NOLINTEND(bugprone-reserved-identifier) */

static atomic_int pieces[2];

/* The caller is busy with its first piece until the other worker has left the loop. */
static rill_status count_piece(size_t begin UNUSED, size_t end UNUSED, void *arg UNUSED)
{
    pieces[this_thread.seat->index]++;
    await_count(&pieces[0], 1);
    while (this_thread.seat->index == 0 && !rt->workers[1].finished)
        sleep_ms(1);
    return RILL_OK;
}

TEST_EACH(a_slow_core_leaves_the_last_piece_to_a_fast_one, 2, ANYWHERE)
{
    workers_are_cpus = true;
    start(RILL_OPTIONS(.workers = 2));
    hwloc_bitmap_free(rt->topology.slow_cpus);
    rt->topology.slow_cpus = hwloc_bitmap_alloc();
    hwloc_bitmap_set(rt->topology.slow_cpus, variant ? 1 : 2);
    OK(rill_parallel_for(rt, 20, 1, count_piece, NULL));
    EXPECT(pieces[0] == 1 + variant && pieces[1] == 19 - variant);
}
