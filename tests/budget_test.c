/* What bounds a program's memory, wherever it submits its work. */
#include "scheduler/tasks/call.h"
#include "scheduler/topology/quota.h"
#include "tests/origins.h"

static void start_tracked(size_t workers, size_t budget)
{
    start(RILL_OPTIONS(.workers = workers, .memory = budget,
                       .allocator = RILL_ALLOCATOR(.track = 1)));
}

static void expect_peak_within(size_t bytes)
{
    size_t peak;
    OK(rill_allocator_usage(rt, NULL, &peak));
    EXPECT_THAT(peak <= bytes, "the peak was %.1f MiB", (double)peak / MIB);
}

static void multiply_in_steps(rill_group *to UNUSED)
{
    enum { ROWS = 32768, WIDTH = 8 }; /* 1 MiB */
    static float zeros[ROWS * WIDTH];
    rill_scope *outer = rill_scope_new(rt);
    rill_tensor *eighths = rill_full(outer, RILL_FLOAT32, RILL_SHAPE(WIDTH, WIDTH), 0.125);
    rill_tensor *x = rill_retain(rill_ones(outer, RILL_FLOAT32, RILL_SHAPE(ROWS, WIDTH)));
    for (int i = 0; i < 30; i++) {
        rill_scope *step = rill_scope_new(rt);
        rill_tensor *input =
            rill_from(step, RILL_FLOAT32, RILL_SHAPE(ROWS, WIDTH), zeros, sizeof zeros);
        rill_tensor *next = rill_retain(rill_matmul(step, rill_add(step, x, input), eighths));
        rill_scope_free(step);
        rill_release(x);
        x = next;
    }
    float total;
    OK(rill_read(rill_sum(outer, x, RILL_ALL_AXES, false), &total, sizeof total));
    EXPECT_EQ(total, ROWS * WIDTH);
    rill_release(x);
    rill_scope_free(outer);
}

TEST_EACH(a_loop_of_products_follows_the_budget_from_anywhere, EVERYWHERE, ANYWHERE)
{
    start_tracked(WORKERS(variant), 6 * MIB);
    run_from(variant % ORIGINS, multiply_in_steps);
    expect_peak_within(6 * MIB);
}

static void submit_pair(rill_group *producers, rill_group *consumers, rill_data *turn)
{
    rill_data *item = rill_data_new(rt, MIB);
    OK(rill_submit(producers,
                   RILL_TASK(.cpu = produce, .priority = 1, ACCESSES({item, RILL_WRITE}))));
    OK(SUBMIT(consumers, consume_slowly, NULL, {item, RILL_READ}, {turn, RILL_WRITE}));
    rill_data_release(item);
}

enum { PAIRS = 200 };

static void submit_pairs(rill_group *to)
{
    rill_data *turn = rill_data_new(rt, 8);
    for (int i = 0; i < PAIRS; i++)
        submit_pair(to, to, turn);
    rill_data_release(turn);
}

TEST_EACH(producers_follow_the_budget_from_anywhere, 2 * EVERYWHERE, ANYWHERE)
{
    start_tracked(WORKERS(variant % EVERYWHERE), 12 * MIB);
    if (variant >= EVERYWHERE)
        soften();
    run_from(variant % ORIGINS, submit_pairs);
    EXPECT_EQ(consumed, PAIRS);
    expect_peak_within(12 * MIB + 64);
}

TEST_EACH(producers_are_bounded_with_no_budget, EVERYWHERE, ANYWHERE)
{
    start_tracked(WORKERS(variant), 0);
    run_from(variant % ORIGINS, submit_pairs);
    EXPECT_EQ(consumed, PAIRS);
    expect_peak_within(BACKLOG_LIMIT + 4 * MIB);
}

static void submit_pairs_to_two_groups(rill_group *to UNUSED)
{
    rill_group *producers = rill_group_new(rt), *consumers = rill_group_new(rt);
    rill_data *turn = rill_data_new(rt, 8);
    for (int i = 0; i < PAIRS; i++)
        submit_pair(producers, consumers, turn);
    rill_data_release(turn);
    OK(rill_group_free(producers));
    OK(rill_group_free(consumers));
}

TEST_EACH(consumers_in_another_group_are_waited_for_too, 2, ANYWHERE)
{
    start_tracked(variant ? 3 : 1, 12 * MIB);
    run_from(IN_TASK, submit_pairs_to_two_groups);
    expect_peak_within(13 * MIB);
}

TASK(leave_a_pair)
{
    rill_data *turn = rill_data_new(rt, 8);
    submit_pair(rill_call_group(call), rill_call_group(call), turn);
    rill_data_release(turn);
    return RILL_OK;
}

TEST_EACH(tasks_that_leave_children_behind_follow_the_budget, 2, ANYWHERE)
{
    size_t workers = variant ? 3 : 1;
    start_tracked(workers, 12 * MIB);
    for (int i = 0; i < PAIRS; i++)
        OK(rill_submit(group, RILL_TASK(.cpu = leave_a_pair, .priority = 2)));
    OK(rill_wait(group));
    EXPECT_EQ(consumed, PAIRS);
    expect_peak_within((13 + workers) * MIB);
}

static void keep_more_than_the_budget(rill_group *to)
{
    rill_data *kept[20];
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        OK(SUBMIT(to, produce, NULL, {kept[i] = rill_data_new(rt, MIB), RILL_WRITE}));
    OK(rill_wait(to));
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        rill_data_release(kept[i]);
}

static void keep_until_refused(rill_group *to)
{
    rill_data *kept[5];
    for (size_t i = 0; i < 4; i++)
        OK(SUBMIT(to, produce, NULL, {kept[i] = rill_data_new(rt, MIB), RILL_WRITE}));
    kept[4] = rill_data_new(rt, MIB);
    FAILS(SUBMIT(to, produce, NULL, {kept[4], RILL_WRITE}), RILL_ERR_MEMORY, "budget of 4194304");
    rill_data_release(kept[0]);
    OK(SUBMIT(to, produce, NULL, {kept[4], RILL_WRITE}));
    FAILS(rill_wait(to), RILL_ERR_MEMORY, "was refused");
    for (size_t i = 1; i < COUNT_OF(kept); i++)
        rill_data_release(kept[i]);
}

TEST_EACH(keeping_more_than_a_hard_budget_fails_in_a_task_too, 2 * IN_STAGE, ANYWHERE)
{
    start_tracked(variant < IN_STAGE ? 1 : 3, 4 * MIB);
    run_from(variant % IN_STAGE, keep_until_refused);
    expect_peak_within(4 * MIB);
}

TASK(take_three_for_a_while)
{
    rill_data *scratch_space = rill_data_new(rt, 3 * MIB);
    OK(SUBMIT(rill_call_group(call), produce, NULL, {scratch_space, RILL_WRITE}));
    pass_gate(call, buffers, arg);
    rill_data_release(scratch_space);
    return RILL_OK;
}

TEST(tasks_that_each_fit_a_hard_budget_do_not_fail_side_by_side)
{
    start(RILL_OPTIONS(.workers = 3, .memory = 4 * MIB));
    struct gate gate = {0};
    for (int i = 0; i < 2; i++)
        OK(SPAWN(group, take_three_for_a_while, &gate));
    await_count(&gate.arrived, 2);
    gate.open = true;
    OK(rill_wait(group));
}

static void release_item(void *item, rill_status status UNUSED)
{
    rill_data_release(item);
}

static void submit_tasks_that_release(rill_group *to)
{
    for (int i = 0; i < 40; i++) {
        rill_data *item = rill_data_new(rt, MIB);
        OK(SUBMIT(to, produce, NULL, {item, RILL_WRITE}));
        OK(rill_submit(to, RILL_TASK(.cpu = consume_slowly, .arg = item, .done = release_item,
                                     .priority = -1, ACCESSES({item, RILL_READ}))));
    }
}

TEST_EACH(data_that_done_releases_follow_the_budget, 4, ANYWHERE)
{
    start_tracked(1, 4 * MIB);
    if (variant / 2)
        soften();
    run_from(variant % 2 ? IN_TASK : CALLER, submit_tasks_that_release);
    expect_peak_within(4 * MIB);
}

/* The copies belong to the task's children, and what frees memory is in another group. */
static void copy_beside_tasks_that_release(rill_group *to)
{
    static const char zeros[2 * MIB];
    submit_tasks_that_release(to);
    OK(rill_eval(rill_from(s, RILL_UINT8, RILL_SHAPE(sizeof zeros), zeros, sizeof zeros)));
    OK(rill_wait(to));
    OK(rill_eval(rill_from(s, RILL_UINT8, RILL_SHAPE(sizeof zeros), zeros, sizeof zeros)));
    FAILS(rill_eval(rill_from(s, RILL_UINT8, RILL_SHAPE(sizeof zeros), zeros, sizeof zeros)),
          RILL_ERR_MEMORY, "memory budget");
}

TEST(a_task_is_not_refused_for_data_that_its_other_group_will_release)
{
    start(RILL_OPTIONS(.workers = 1, .memory = 4 * MIB));
    run_from(IN_OWN_GROUP, copy_beside_tasks_that_release);
}

static struct gate poller;
static size_t pollers_bytes;

/* Over the budget, beside a task that runs until it is told to stop. */
static void submit_beside_a_poller(rill_group *to)
{
    rill_data *pollers = rill_data_new(rt, pollers_bytes), *kept[8];
    OK(rill_submit(to, RILL_TASK(.cpu = pass_gate, .arg = &poller, .flags = RILL_BLOCKING,
                                 ACCESSES({pollers, RILL_WRITE}))));
    rill_data_release(pollers);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        OK(SUBMIT(to, produce, NULL, {kept[i] = rill_data_new(rt, MIB), RILL_WRITE}));
    poller.open = true;
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        rill_data_release(kept[i]);
}

/* In the last, the poller's end would free memory, so the submit waits a while for that. */
TEST_EACH(a_soft_budget_does_not_wait_for_a_task_that_polls, 3, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 2, .memory = 4 * MIB));
    soften();
    pollers_bytes = variant < 2 ? 64 * KIB : MIB;
    run_from(variant % 2 ? IN_TASK : CALLER, submit_beside_a_poller);
}

TASK(count_run)
{
    consumed++;
    return RILL_OK;
}

/* One worker runs tasks only while it waits, and a priority keeps them out of the submit. */
static void submit_a_large_one_after_many(rill_group *to)
{
    enum { MANY = 100 };
    rill_data *released = rill_data_new(rt, MIB), *large = rill_data_new(rt, 8 * MIB);
    for (int i = 0; i < MANY; i++)
        OK(rill_submit(to, RILL_TASK(.cpu = count_run, .priority = 1)));
    OK(rill_submit(to, RILL_TASK(.cpu = produce, .priority = 2, ACCESSES({released, RILL_WRITE}))));
    rill_data_release(released);
    OK(SUBMIT(to, produce, NULL, {large, RILL_WRITE}));
    EXPECT_EQ(rt->memory.charged, 8 * MIB);
    EXPECT_EQ(consumed, 0);
    OK(rill_wait(to));
    EXPECT_EQ(consumed, MANY);
    rill_data_release(large);
}

TEST_EACH(a_submit_over_a_soft_budget_waits_only_for_what_frees_memory, 2, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 1, .memory = 4 * MIB));
    soften();
    run_from(variant ? IN_TASK : CALLER, submit_a_large_one_after_many);
}

/* ---- Callbacks ---- */

static rill_group *for_callbacks;
static void (*program)(rill_group *to);

static void run_in_done(void *arg UNUSED, rill_status status UNUSED)
{
    program(for_callbacks);
}

static void run_in_poll(void *is_asked)
{
    if (atomic_exchange((atomic_bool *)is_asked, false)) {
        program(for_callbacks);
        poller.arrived++;
    }
}

static void run_from_callback(bool polls, size_t workers, size_t budget, void (*body)(rill_group *))
{
    static atomic_bool is_asked;
    start(RILL_OPTIONS(.workers = workers, .memory = budget, .poll = polls ? run_in_poll : NULL,
                       .poll_context = &is_asked, .allocator = RILL_ALLOCATOR(.track = 1)));
    program = body;
    for_callbacks = rill_group_new(rt);
    is_asked = true;
    OK(rill_submit(group, RILL_TASK(.cpu = call_nothing, .done = polls ? NULL : run_in_done)));
    OK(rill_wait(group));
    await_count(&poller.arrived, polls);
    OK(rill_group_free(for_callbacks));
}

TEST_EACH(producers_from_a_callback_follow_the_budget, 6, ANYWHERE)
{
    size_t budget = variant < 4 ? 16 * MIB : 0;
    run_from_callback(variant / 2 == 1, variant % 2 ? 3 : 1, budget, submit_pairs);
    EXPECT_EQ(consumed, PAIRS);
    expect_peak_within(budget ? 20 * MIB : BACKLOG_LIMIT * 5 / 4 + 4 * MIB);
}

static void submit_producers_and_one_consumer(rill_group *to)
{
    rill_access all[40];
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        all[i] = (rill_access){rill_data_new(rt, 64 * KIB), RILL_READ};
        OK(SUBMIT(to, produce, NULL, {all[i].data, RILL_WRITE}));
    }
    OK(rill_submit(to, RILL_TASK(.cpu = consume_slowly, .access = all, .n_access = COUNT_OF(all))));
    for (size_t i = 0; i < COUNT_OF(all); i++)
        rill_data_release(all[i].data);
}

TEST_EACH(a_callbacks_tasks_all_start_if_none_can_free_memory, 2, ANYWHERE)
{
    run_from_callback(false, variant ? 3 : 1, MIB, submit_producers_and_one_consumer);
    EXPECT_EQ(consumed, 1);
}

static void copy_until_refused(rill_group *to UNUSED)
{
    static const char zeros[MIB];
    for (int i = 0; i < 4; i++)
        OK(rill_eval(rill_from(s, RILL_UINT8, RILL_SHAPE(MIB), zeros, MIB)));
    FAILS(rill_eval(rill_from(s, RILL_UINT8, RILL_SHAPE(MIB), zeros, MIB)), RILL_ERR_MEMORY,
          "memory budget");
    rill_scope_clear(s);
    OK(rill_eval(rill_from(s, RILL_UINT8, RILL_SHAPE(MIB), zeros, MIB)));
}

TEST(copies_from_a_callback_meet_a_hard_budget)
{
    run_from_callback(false, 1, 4 * MIB, copy_until_refused);
    expect_peak_within(4 * MIB);
}

/* ---- The soft budget ---- */

TEST_EACH(a_soft_budget_refuses_nothing, EVERYWHERE, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = WORKERS(variant), .memory = MIB / 2));
    soften();
    run_from(variant % ORIGINS, keep_more_than_the_budget);
    run_from(variant % ORIGINS, multiply_in_steps);
    EXPECT_EQ(rt->memory.charged, 0);
}

TEST(the_default_budget_is_soft_and_follows_the_control_group)
{
    size_t limit = quota_read("/proc/self/cgroup", "/sys/fs/cgroup", 1).memory;
    start(NULL);
    EXPECT_EQ(rt->settings.memory, limit == SIZE_MAX ? 0 : limit - limit / 4);
    EXPECT_EQ(rt->memory_is_soft, limit != SIZE_MAX);
    stop();
    start(RILL_OPTIONS(.memory = MIB));
    EXPECT(rt->settings.memory == MIB && !rt->memory_is_soft);
}

/* Under a large budget, and under a soft one that is used up. */
TEST_EACH(small_ops_need_no_task_under_a_budget, 2, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 1, .memory = variant ? MIB : 1024 * MIB));
    if (variant) {
        soften();
        OK(SUBMIT(group, produce, NULL, {fresh(2 * MIB), RILL_WRITE}));
    }
    rill_tensor *x = rill_from(s, RILL_FLOAT32, RILL_SHAPE(2), (float[]){1, 2}, 8), *sum = x;
    OK(rill_eval(x));
    uint64_t begun = rt->workers->begun;
    size_t charged = rt->memory.charged;
    for (int i = 0; i < 999; i++)
        sum = rill_add(s, sum, x);
    float values[2];
    OK(rill_read(sum, values, sizeof values));
    EXPECT(values[0] == 1000 && values[1] == 2000);
    EXPECT_EQ(rt->workers->begun, begun);
    EXPECT_EQ(rt->memory.charged, charged);
}

TEST(small_ops_still_meet_a_hard_budget)
{
    static const float zeros[128];
    start(RILL_OPTIONS(.memory = MIB));
    rill_tensor *x = rill_from(s, RILL_FLOAT32, RILL_SHAPE(128), zeros, sizeof zeros);
    size_t made = 1;
    while (made < 10000 && !rill_eval(rill_add(s, x, x)))
        made++;
    EXPECT_TEXT(rill_last_error(), "memory budget");
    EXPECT_EQ(made, MIB / sizeof zeros);
}
