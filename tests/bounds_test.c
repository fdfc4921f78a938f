/* What bounds a program's memory and its tasks in flight, wherever it submits its work. */
#include "ops/lower/job.h"
#include "scheduler/tasks/room.h"
#include "scheduler/workers/quota.h"
#include "tests/test.h"

#include <unistd.h>

/* ---- Places to submit from ---- */

enum origin { CALLER, IN_TASK, IN_BLOCKING_TASK, IN_LOOP, IN_STAGE, IN_OWN_GROUP, ORIGINS };

static void (*program)(rill_group *to);

TASK(run_in_task)
{
    program(rill_call_group(call));
    return RILL_OK;
}

TASK(run_in_own_group)
{
    rill_group *own = rill_group_new(rt);
    program(own);
    return rill_group_free(own);
}

static rill_status run_in_loop(size_t begin UNUSED, size_t end UNUSED, void *arg UNUSED)
{
    return run_in_own_group(NULL, NULL, NULL);
}

static rill_status run_in_stage(rill_batch_item *item)
{
    return run_in_task(item->call, NULL, NULL);
}

static void run_from(int origin, void (*body)(rill_group *to))
{
    program = body;
    if (origin == CALLER)
        program(group);
    else if (origin == IN_LOOP)
        OK(rill_parallel_for(rt, 1, 1, run_in_loop, NULL));
    else if (origin == IN_STAGE)
        OK(rill_batch_run(group, RILL_BATCH(.count = 1, .compute = run_in_stage)));
    else
        OK(rill_submit(group,
                       RILL_TASK(.cpu = origin == IN_OWN_GROUP ? run_in_own_group : run_in_task,
                                 .flags = origin == IN_BLOCKING_TASK ? RILL_BLOCKING : 0)));
    OK(rill_wait(group));
}

/* The variants are each origin with one worker, and then with three. */
enum { EVERYWHERE = 2 * ORIGINS };
#define WORKERS(variant) ((variant) < ORIGINS ? 1 : 3)

/* ---- Memory ---- */

static void start_tracked(size_t workers, size_t budget)
{
    start(RILL_OPTIONS(.workers = workers, .memory = budget,
                       .allocator = RILL_ALLOCATOR(.track = 1)));
}

/* As a control group's limit does. */
static void soften(void)
{
    rt->memory_is_soft = true;
    room_init(rt);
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

static atomic_int consumed;

TASK(produce)
{
    CELL(0) = 1;
    return RILL_OK;
}

TASK(consume_slowly)
{
    sleep_ms(0.1);
    consumed += (int)CELL(0);
    return RILL_OK;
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

TEST_EACH(a_task_exceeds_the_budget_when_it_has_nothing_to_wait_for, 2, ANYWHERE)
{
    start_tracked(variant ? 3 : 1, 4 * MIB);
    run_from(IN_TASK, keep_more_than_the_budget);
}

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

/* ---- The window ---- */

enum { WINDOW = 32 };

static void submit_a_slow_chain(rill_group *to)
{
    rill_data *turn = rill_data_new(rt, 8);
    OK(SUBMIT(to, produce, NULL, {turn, RILL_WRITE}));
    for (int i = 1; i <= 5 * WINDOW; i++) {
        OK(rill_submit(to, RILL_TASK(.cpu = consume_slowly, .flags = i % 2 ? RILL_BLOCKING : 0,
                                     ACCESSES({turn, RILL_READ_WRITE}))));
        EXPECT_THAT(i - consumed <= WINDOW, "%d tasks ahead", i - consumed);
    }
    rill_data_release(turn);
}

TEST_EACH(the_window_holds_from_anywhere, EVERYWHERE, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = WORKERS(variant), .window = WINDOW));
    run_from(variant % ORIGINS, submit_a_slow_chain);
}

/* Those nearer the root go first, which would put all of the leaves in flight at once. */
TASK(branch_and_return)
{
    int below = *(int *)arg - 1;
    consumed += below < 0;
    for (int i = 0; below >= 0 && i < 2; i++)
        OK(rill_submit(rill_call_group(call),
                       RILL_TASK(.cpu = branch_and_return, .arg = &below, .arg_size = sizeof below,
                                 .priority = below + 1)));
    return RILL_OK;
}

TEST_EACH(a_tree_of_tasks_does_not_unfold_all_at_once, 2, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = variant ? 3 : 1));
    OK(SPAWN(group, branch_and_return, &(int){16}));
    OK(rill_wait(group));
    EXPECT_EQ(consumed, 1 << 16);
    size_t most = atomic_load(&rt->calls.slabs)->number * SLAB_CALLS;
    EXPECT_THAT(most <= 2 * rt->calls.crowd, "%zu tasks at once", most);
}

/* A thread that is busy outside Rill, so that the runtime never stands still. */
static struct gate listener;

static rill_group *start_listening(void)
{
    rill_group *apart = rill_group_new(rt);
    OK(rill_submit(apart, RILL_TASK(.cpu = pass_gate, .arg = &listener, .flags = RILL_BLOCKING)));
    await_count(&listener.arrived, 1);
    return apart;
}

static void stop_listening(rill_group *apart)
{
    atomic_store(&listener.open, true);
    OK(rill_group_free(apart));
}

enum { QUEUED = 300 };

static void queue_behind(rill_group *to, rill_data *data)
{
    for (int i = 0; i < QUEUED; i++) {
        rill_data *copy = rill_data_new(rt, 64 * KIB);
        OK(SUBMIT(to, copy_cell, NULL, {copy, RILL_WRITE}, {data, RILL_READ}));
        OK(SUBMIT(to, increment, NULL, {data, RILL_READ_WRITE}));
        rill_data_release(copy);
    }
}

static void queue_behind_an_acquire(rill_group *to)
{
    rill_data *data = rill_data_new(rt, 8);
    void *cell;
    OK(rill_data_acquire(data, RILL_WRITE, &cell));
    queue_behind(to, data);
    *(int64_t *)cell = 7;
    OK(rill_data_relinquish(data));
    OK(rill_wait(to));
    EXPECT_EQ(read_cell(data), 7 + QUEUED);
    rill_data_release(data);
}

TEST_EACH(limits_give_way_behind_an_acquire, 4, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = variant / 2 ? 3 : 1, .window = WINDOW, .memory = MIB));
    soften();
    rill_group *apart = start_listening();
    run_from(variant % 2 ? IN_TASK : CALLER, queue_behind_an_acquire);
    stop_listening(apart);
}

TASK(queue_behind_myself)
{
    void *const *things = arg;
    queue_behind(things[0], things[1]);
    CELL(0) = 7;
    return RILL_OK;
}

TEST_EACH(limits_give_way_behind_the_submitting_task, 2, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = variant ? 3 : 1, .window = WINDOW, .memory = MIB));
    rill_group *apart = start_listening();
    void *things[] = {rill_group_new(rt), fresh(8)};
    OK(SUBMIT(group, queue_behind_myself, things, {things[1], RILL_WRITE}));
    OK(rill_wait(group));
    OK(rill_group_free(things[0]));
    EXPECT_EQ(read_cell(things[1]), 7 + QUEUED);
    stop_listening(apart);
}

TASK(wait_for_event)
{
    return rill_event_wait(arg);
}

TEST(a_throttled_submitter_makes_no_other_wait_fail)
{
    start(RILL_OPTIONS(.workers = 2, .window = WINDOW));
    rill_data *data = fresh(8), *later = fresh(8);
    void *cell;
    rill_event *event;
    OK(rill_data_acquire(data, RILL_WRITE, &cell));
    OK(rill_submit(group,
                   RILL_TASK(.cpu = produce, .event = &event, ACCESSES({data, RILL_WRITE}))));
    OK(rill_submit(group, RILL_TASK(.cpu = wait_for_event, .arg = event, .flags = RILL_BLOCKING,
                                    ACCESSES({later, RILL_WRITE}))));
    for (int i = 0; i < 5 * WINDOW; i++)
        OK(SUBMIT(group, produce, NULL, {later, RILL_WRITE}));
    OK(rill_data_relinquish(data));
    OK(rill_wait(group));
    rill_event_release(event);
}

enum { REQUESTS = 2 * WINDOW };

static _Atomic(rill_call *) requests[REQUESTS];
static atomic_int n_started;

TASK(start_request)
{
    OK(rill_call_defer(call));
    *(_Atomic(rill_call *) *)arg = call;
    n_started++;
    return RILL_OK;
}

TASK(start_request_in_a_child)
{
    return SPAWN(rill_call_group(call), start_request, arg);
}

static void complete_requests(void *arg, rill_status status UNUSED)
{
    size_t count = *(size_t *)arg;
    await_count(&n_started, (int)count);
    for (size_t i = 0; i < count; i++)
        rill_call_complete(requests[i], RILL_OK);
}

/* The requests end only after the last submit. */
static void submit_requests(rill_group *to, rill_task_fn *function, size_t count)
{
    for (size_t i = 0; i < count; i++)
        OK(SPAWN(to, function, (void *)&requests[i]));
}

static void complete_requests_later(rill_group *to, size_t count)
{
    OK(rill_submit(to, RILL_TASK(.cpu = call_nothing, .arg = &count, .arg_size = sizeof count,
                                 .done = complete_requests, .flags = RILL_BLOCKING)));
}

static void fill_the_window_with_requests(rill_group *to)
{
    submit_requests(to, start_request, REQUESTS);
    complete_requests_later(to, REQUESTS);
}

static void fill_the_window_behind_a_request(rill_group *to)
{
    rill_data *data = rill_data_new(rt, 8);
    OK(SUBMIT(to, start_request, (void *)requests, {data, RILL_WRITE}));
    for (int i = 0; i < REQUESTS; i++)
        OK(SUBMIT(to, produce, NULL, {data, RILL_WRITE}));
    complete_requests_later(to, 1);
    rill_data_release(data);
}

static void fill_the_window_with_undecided_tasks(rill_group *to)
{
    rill_call *undecided[REQUESTS];
    for (size_t i = 0; i < REQUESTS; i++)
        OK(rill_submit_tentative(to, RILL_TASK(.cpu = call_nothing), &undecided[i]));
    for (size_t i = 0; i < REQUESTS; i++)
        OK(rill_call_decide(undecided[i], i % 2));
}

TEST_EACH(limits_give_way_to_deferred_tasks_while_another_is_busy, 6, ANYWHERE)
{
    static void (*const programs[])(rill_group *) = {fill_the_window_with_requests,
                                                     fill_the_window_behind_a_request,
                                                     fill_the_window_with_undecided_tasks};
    start(RILL_OPTIONS(.workers = 2, .window = WINDOW));
    rill_group *apart = start_listening();
    run_from(variant % 2 ? IN_TASK : CALLER, programs[variant / 2]);
    stop_listening(apart);
}

TASK(start_requests_in_grandchildren)
{
    submit_requests(rill_call_group(call), start_request_in_a_child, REQUESTS);
    complete_requests_later(rill_call_group(call), REQUESTS);
    return RILL_OK;
}

TEST(limits_give_way_while_the_program_waits_with_a_timeout)
{
    start(RILL_OPTIONS(.workers = 2, .window = WINDOW));
    OK(SPAWN(group, start_requests_in_grandchildren, NULL));
    OK(rill_wait_for(group, 1000));
    EXPECT_EQ(n_started, REQUESTS);
}

TEST(a_window_that_has_given_way_holds_again)
{
    start(RILL_OPTIONS(.workers = 1, .window = WINDOW));
    rill_data *data = fresh(8);
    OK(rill_data_acquire(data, RILL_WRITE, &(void *){0}));
    for (int i = 0; i <= WINDOW; i++)
        OK(SUBMIT(group, produce, NULL, {data, RILL_WRITE}));
    OK(rill_data_relinquish(data));
    OK(rill_wait(group));
    submit_a_slow_chain(group);
}
