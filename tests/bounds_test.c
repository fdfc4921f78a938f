/* What bounds a program's memory, stack and time, wherever and however it submits its work. The
 * tests of time use sizes at which a quadratic cost would run past the time limit. */
#include "ops/lower/job.h"
#include "scheduler/tasks/room.h"
#include "scheduler/workers/quota.h"
#include "tests/test.h"

#include <pthread.h>
#include <sys/resource.h>
#include <ucontext.h>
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

/* ---- Depth ---- */

static atomic_int levels_left;

static rill_status nest_loops(size_t begin UNUSED, size_t end UNUSED, void *arg)
{
    return --levels_left > 0 ? rill_parallel_for(rt, 1, 1, nest_loops, arg) : RILL_OK;
}

/* `arg` is a task like this one. */
TASK(nest_children)
{
    if (--levels_left == 0)
        return RILL_OK;
    OK(rill_submit(rill_call_group(call), arg));
    return rill_wait(rill_call_group(call));
}

static rill_status run_nested_children(rill_group *to, uint32_t flags)
{
    rill_task task = *RILL_TASK(.cpu = nest_children, .arg = &task, .flags = flags);
    OK(rill_submit(to, &task));
    return rill_wait(to);
}

static void run_on_thread(size_t stack_size, void *(*body)(void *))
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    EXPECT(!pthread_attr_setstacksize(&attributes, MAX(stack_size, (size_t)PTHREAD_STACK_MIN)));
    EXPECT(!pthread_create(&thread, &attributes, body, group));
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

static void nest_deeply(rill_group *to)
{
    levels_left = 10000;
    OK(rill_parallel_for(rt, 1, 1, nest_loops, NULL));
    EXPECT_EQ(levels_left, 0);
    levels_left = 30000;
    OK(run_nested_children(to, 0));
    EXPECT_EQ(levels_left, 0);
}

static void *run_on_a_full_stack(void *to)
{
    volatile char used[STACK_SIZE / 2];
    levels_left = 2000;
    used[levels_left] = used[0] = 0; /* an unknown index makes the compiler keep all of it */
    OK(run_nested_children(to, 0));
    EXPECT_EQ(levels_left, used[0]);
    return NULL;
}

/* Small enough for the sanitizers, which take time for every frame beneath an allocation. */
TEST(a_wait_moves_off_a_stack_that_is_mostly_used)
{
    start(RILL_OPTIONS(.workers = 1));
    run_on_thread(STACK_SIZE * 3 / 4, run_on_a_full_stack);
    EXPECT(rt->workers->spare_stack);
}

TEST_EACH(loops_and_waiting_children_nest_deeply, 3, NOT_SANITIZED)
{
    start(RILL_OPTIONS(.workers = variant == 1 ? 3 : 1));
    run_from(variant == 2 ? IN_BLOCKING_TASK : CALLER, nest_deeply);
}

static void *nest_on_thread(void *to)
{
    nest_deeply(to);
    return NULL;
}

TEST_IF(a_caller_with_a_small_stack_nests_as_deeply, NOT_SANITIZED)
{
    start(RILL_OPTIONS(.workers = 1));
    run_on_thread(32 * KIB, nest_on_thread);
}

static void nest_in_coroutine(void)
{
    nest_deeply(group);
}

TEST_IF(a_coroutine_nests_as_deeply, NOT_SANITIZED)
{
    static char stack[32 * KIB];
    static ucontext_t here, there;
    start(RILL_OPTIONS(.workers = 1));
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    there.uc_link = &here;
    makecontext(&there, nest_in_coroutine, 0);
    levels_left = -1;
    swapcontext(&here, &there);
    EXPECT_EQ(levels_left, 0);
}

TEST_EACH(nesting_past_the_limit_is_refused, 2, NOT_SANITIZED)
{
    start(RILL_OPTIONS(.workers = 1));
    levels_left = 2 * MAX_WAIT_DEPTH;
    FAILS(variant ? run_nested_children(group, 0) : rill_parallel_for(rt, 1, 1, nest_loops, NULL),
          RILL_ERR_LIMIT, "nested past the limit of 100000");
    EXPECT_EQ(levels_left, MAX_WAIT_DEPTH);
}

TEST_EACH(nesting_with_no_memory_for_a_stack_is_refused, 2, NOT_SANITIZED)
{
    start(RILL_OPTIONS(.workers = 1));
    levels_left = 60000; /* this leaves the calls, and one spare stack, ready for use */
    OK(run_nested_children(group, 0));
    size_t pages = 0;
    char sizes[128];
    FILE *file = fopen("/proc/self/statm", "r");
    EXPECT(file && fgets(sizes, sizeof sizes, file) && (pages = strtoul(sizes, NULL, 10)));
    fclose(file);
    struct rlimit before;
    getrlimit(RLIMIT_AS, &before);
    rlim_t tight = pages * (size_t)getpagesize() + STACK_SIZE * 3 / 4;
    EXPECT(!setrlimit(RLIMIT_AS, &(struct rlimit){tight, before.rlim_max}));
    levels_left = 60000;
    FAILS(variant ? run_nested_children(group, 0) : rill_parallel_for(rt, 1, 1, nest_loops, NULL),
          RILL_ERR_MEMORY, "a stack for nested tasks");
    setrlimit(RLIMIT_AS, &before);
}

TEST(nested_blocking_tasks_do_not_take_a_thread_each)
{
    start(RILL_OPTIONS(.workers = 2));
    levels_left = 5000;
    OK(run_nested_children(group, RILL_BLOCKING));
    EXPECT_EQ(levels_left, 0);
    EXPECT_THAT(rt->blocking.n_threads <= 200, "%zu threads", rt->blocking.n_threads);
}

TEST_IF(blocks_may_be_split_to_any_depth, NOT_SANITIZED)
{
    start(RILL_OPTIONS(.workers = 1));
    enum { DEPTH = 200000 };
    static rill_data *nest[DEPTH + 1];
    nest[0] = rill_data_new(rt, 8);
    OK(rill_data_write(nest[0], &(int64_t){7}, 8));
    size_t refs = rt->refs;
    for (size_t i = 0; i < DEPTH; i++)
        OK(rill_data_split(nest[i], 1, NULL, &nest[i + 1]));
    EXPECT_EQ(read_cell(nest[DEPTH]), 7);
    for (size_t i = DEPTH + 1; i-- > 0;)
        rill_data_release(nest[i]);
    EXPECT_EQ(rt->refs, refs - 1);
}

static rill_call *open_calls[50000];
static size_t n_open;

TASK(stay_open)
{
    return rill_call_defer(open_calls[n_open++] = call);
}

static void complete_the_next(void *arg UNUSED, rill_status status UNUSED)
{
    if (n_open > 0)
        rill_call_complete(open_calls[--n_open], RILL_OK);
}

TEST(each_completion_may_cause_the_next)
{
    start(RILL_OPTIONS(.workers = 1, .window = 2 * COUNT_OF(open_calls)));
    for (size_t i = 0; i < COUNT_OF(open_calls); i++)
        OK(rill_submit(group,
                       RILL_TASK(.cpu = stay_open, .done = complete_the_next, .priority = 1)));
    OK(rill_submit(group, RILL_TASK(.cpu = call_nothing, .done = complete_the_next)));
    OK(rill_wait(group));
    EXPECT_EQ(n_open, 0);
}

/* ---- Time ---- */

enum { MANY = 40000 };

static atomic_int calls;

/* The time limit is on CPU time, which a busy machine does not stretch. */
static void start_for_many(size_t workers, size_t window)
{
    EXPECT(!setrlimit(RLIMIT_CPU, &(struct rlimit){3, 3}));
    start(RILL_OPTIONS(.workers = workers, .window = window));
}

TASK(count_through_a_child)
{
    return rill_submit(rill_call_group(call),
                       RILL_TASK(.cpu = count_call, .arg = &calls, .priority = 1));
}

TASK(wait_for_a_lesser_child)
{
    OK(rill_submit(rill_call_group(call), RILL_TASK(.cpu = arg ? count_through_a_child : count_call,
                                                    .arg = &calls, .priority = 1)));
    return rill_wait(rill_call_group(call));
}

TEST_EACH(waiting_parents_find_their_children_among_many_tasks, 2, NOT_SANITIZED)
{
    start_for_many(variant ? 3 : 1, MANY + 1);
    rill_data *go = fresh(8);
    void *cell;
    OK(rill_data_acquire(go, RILL_WRITE, &cell));
    for (int i = 0; i < MANY; i++)
        OK(rill_submit(group, RILL_TASK(.cpu = wait_for_a_lesser_child, .arg = i % 2 ? go : NULL,
                                        .priority = 1 + i % 3, ACCESSES({go, RILL_READ}))));
    OK(rill_data_relinquish(go));
    OK(rill_wait(group));
    EXPECT_EQ(calls, MANY);
}

TASK(wait_for_a_blocking_child)
{
    OK(rill_submit(rill_call_group(call), RILL_TASK(.cpu = consume_slowly, .flags = RILL_BLOCKING,
                                                    ACCESSES({arg, RILL_READ}))));
    return rill_wait(rill_call_group(call));
}

/* The lesser children, once taken, leave their letters beneath those of the other parents. */
TEST_IF(a_search_does_not_start_again_for_each_stale_letter, NOT_SANITIZED)
{
    start_for_many(1, MANY + 1);
    rill_data *data = fresh(8);
    OK(rill_data_write(data, &(int64_t){1}, 8));
    for (int i = 1; i <= MANY; i++)
        OK(rill_submit(
            group, RILL_TASK(.cpu = i % 1000 ? wait_for_a_lesser_child : wait_for_a_blocking_child,
                             .arg = data, .priority = 2, ACCESSES({data, RILL_READ}))));
    OK(rill_wait(group));
    EXPECT_EQ(calls + consumed, MANY);
}

TASK(nest_beside_a_lesser_child)
{
    int left = --levels_left;
    if (left == 0)
        return RILL_OK;
    rill_group *children = rill_call_group(call);
    OK(rill_submit(children, RILL_TASK(.cpu = nest_beside_a_lesser_child, .priority = left % 7)));
    OK(rill_submit(children, RILL_TASK(.cpu = count_call, .arg = &calls, .priority = -1)));
    return rill_wait(children);
}

TEST_IF(a_search_does_not_keep_the_mailbox_from_others, NOT_SANITIZED)
{
    enum { LEVELS = 90000 };
    EXPECT(!setrlimit(RLIMIT_CPU, &(struct rlimit){9, 9})); /* an idle worker searches meanwhile */
    start(RILL_OPTIONS(.workers = 2));
    levels_left = LEVELS + 1;
    OK(SPAWN(group, nest_beside_a_lesser_child, NULL));
    OK(rill_wait(group));
    EXPECT_EQ(calls, LEVELS);
}

TASK(note_priority)
{
    EXPECT_EQ(*(int *)arg, 100 - calls++);
    return RILL_OK;
}

TASK(wait_for_children_of_each_priority)
{
    for (int i = 0; i < 100; i++) {
        int priority = 1 + i * 37 % 100;
        OK(rill_submit(rill_call_group(call),
                       RILL_TASK(.cpu = note_priority, .arg = &priority,
                                 .arg_size = sizeof priority, .priority = priority)));
    }
    return rill_wait(rill_call_group(call));
}

TEST(children_beneath_other_tasks_keep_their_order)
{
    start(RILL_OPTIONS(.workers = 1));
    for (int i = 0; i < 200; i++)
        OK(rill_submit(group, RILL_TASK(.cpu = call_nothing, .priority = 500)));
    OK(rill_submit(group, RILL_TASK(.cpu = wait_for_children_of_each_priority, .priority = 501)));
    OK(rill_wait(group));
    EXPECT_EQ(calls, 100);
}

static rill_data *many[MANY];

TEST_IF(each_of_many_results_is_found_at_once, NOT_SANITIZED)
{
    start_for_many(1, MANY + 1);
    for (size_t i = 0; i < MANY; i++)
        OK(rill_submit(group, RILL_TASK(.cpu = set_to_seven, .priority = (int32_t)i,
                                        ACCESSES({many[i] = rill_data_new(rt, 8), RILL_WRITE}))));
    for (size_t i = 0; i < MANY; i++) {
        EXPECT_EQ(read_cell(many[i]), 7);
        rill_data_release(many[i]);
    }
}

TEST_EACH(a_read_may_wait_for_many_sharers, 2, NOT_SANITIZED)
{
    start_for_many(1, MANY + 3);
    rill_data *data = fresh(8);
    OK(SUBMIT(group, set_to_seven, NULL, {data, RILL_WRITE}));
    for (size_t i = 0; i < MANY; i++)
        OK(SUBMIT(group, count_call, &calls, {data, variant ? RILL_COMMUTE : RILL_READ}));
    OK(SUBMIT(group, increment, NULL, {data, RILL_READ_WRITE}));
    EXPECT(read_cell(data) == 8 && calls == MANY);
}

TEST_IF(many_data_may_be_acquired_and_given_back_in_order, NOT_SANITIZED)
{
    start_for_many(2, 0);
    for (size_t i = 0; i < MANY; i++) {
        void *cell;
        OK(rill_data_acquire(many[i] = rill_data_new(rt, 8), RILL_WRITE, &cell));
        *(int64_t *)cell = (int64_t)i;
    }
    for (size_t i = 0; i < MANY; i++) {
        OK(rill_data_relinquish(many[i]));
        EXPECT_EQ(read_cell(many[i]), i);
        rill_data_release(many[i]);
    }
}

TEST_IF(many_groups_may_name_one_datum_while_it_is_checked, NOT_SANITIZED)
{
    static rill_group *groups[MANY];
    setenv("RILL_CHECK", "1", 1);
    start_for_many(1, 0);
    int64_t cell = 0;
    rill_data *data = WRAP(cell);
    for (size_t i = 0; i < MANY; i++)
        OK(SUBMIT(groups[i] = rill_group_new(rt), increment, NULL, {data, RILL_READ_WRITE}));
    for (size_t i = 0; i < MANY; i++)
        OK(rill_group_free(groups[i]));
    EXPECT_EQ(cell, MANY);
}

TEST(a_datum_is_given_back_as_often_as_it_was_acquired)
{
    start(NULL);
    int64_t cell = 0;
    rill_data *data = WRAP(cell);
    for (int i = 0; i < 6; i++)
        OK(rill_data_acquire(data, RILL_READ, &(void *){0}));
    for (int i = 0; i < 3; i++)
        OK(rill_data_relinquish(data));
    EXPECT_EQ(rt->workers->group.acquired, 3); /* freeing the runtime gives these back */
}

/* Each level asks whether it is cancelled, and whether it belongs to the outer group. */
TASK(descend_until_cancelled)
{
    EXPECT(!rill_call_is_cancelled(call));
    if (--levels_left == 0) {
        rill_group_cancel(arg);
    } else {
        rill_group *doomed = levels_left == MANY - 1000 ? rill_call_group(call) : arg;
        OK(SPAWN(group, descend_until_cancelled, doomed));
        OK(rill_wait(rill_call_group(call)));
    }
    calls += rill_call_is_cancelled(call);
    return RILL_OK;
}

TEST_IF(a_deep_task_does_not_walk_past_all_its_ancestors, NOT_SANITIZED)
{
    start_for_many(1, 0);
    rill_group *unrelated = rill_group_new(rt);
    rill_group_cancel(unrelated);
    levels_left = MANY;
    OK(SPAWN(group, descend_until_cancelled, NULL));
    OK(rill_wait(group));
    EXPECT_EQ(calls, MANY - 1000);
    OK(rill_group_free(unrelated));
}
