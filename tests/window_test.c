/* What bounds a program's tasks in flight, and how limits give way where waiting could not end. */
#include "scheduler/tasks/store.h"
#include "tests/origins.h"

#include <pthread.h>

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
    size_t most = atomic_load(&rt->calls->slabs)->number * SLAB_CALLS;
    EXPECT_THAT(most <= 2 * rt->calls->crowd, "%zu tasks at once", most);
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

TASK(wait_for_a_request)
{
    OK(SPAWN(rill_call_group(call), start_request, arg));
    return rill_wait(rill_call_group(call));
}

TASK(wait_for_a_request_in_another_group)
{
    rill_group *own = rill_group_new(rt);
    OK(SPAWN(own, start_request, arg));
    return rill_group_free(own);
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

static void fill_the_window_with_grandchildren(rill_group *to)
{
    submit_requests(to, start_request_in_a_child, REQUESTS);
    complete_requests_later(to, REQUESTS);
}

static void fill_the_window_behind(rill_group *to, rill_task_fn *function, uint32_t flags)
{
    rill_data *data = rill_data_new(rt, 8);
    OK(rill_submit(to, RILL_TASK(.cpu = function, .arg = (void *)requests, .flags = flags,
                                 ACCESSES({data, RILL_WRITE}))));
    for (int i = 0; i < REQUESTS; i++)
        OK(SUBMIT(to, produce, NULL, {data, RILL_WRITE}));
    complete_requests_later(to, 1);
    rill_data_release(data);
}

static void fill_the_window_behind_a_request(rill_group *to)
{
    fill_the_window_behind(to, start_request, 0);
}

static void fill_the_window_behind_a_waiting_task(rill_group *to)
{
    fill_the_window_behind(to, wait_for_a_request, RILL_BLOCKING);
}

static void fill_the_window_behind_another_group(rill_group *to)
{
    fill_the_window_behind(to, wait_for_a_request_in_another_group, RILL_BLOCKING);
}

static struct gate poller;

static void fill_the_window_beside_a_poller(rill_group *to)
{
    OK(rill_submit(to, RILL_TASK(.cpu = pass_gate, .arg = &poller, .flags = RILL_BLOCKING)));
    fill_the_window_with_requests(to);
    poller.open = true;
}

static void *acquire_until_told(void *data)
{
    OK(rill_data_acquire(data, RILL_WRITE, &(void *){0}));
    pass_gate(NULL, NULL, &poller);
    OK(rill_data_relinquish(data));
    return NULL;
}

static void fill_the_window_behind_another_thread(rill_group *to)
{
    rill_data *data = rill_data_new(rt, 8);
    pthread_t thread;
    EXPECT(!pthread_create(&thread, NULL, acquire_until_told, data));
    await_count(&poller.arrived, 1);
    for (int i = 0; i < REQUESTS; i++)
        OK(SUBMIT(to, produce, NULL, {data, RILL_WRITE}));
    poller.open = true;
    pthread_join(thread, NULL);
    rill_data_release(data);
}

/* Were each of the small ones held back, this would time out. */
static void fill_the_backlog_behind_a_request(rill_group *to)
{
    rill_data *turn = rill_data_new(rt, 8), *large = rill_data_new(rt, 2 * BACKLOG_LIMIT);
    OK(SUBMIT(to, start_request, (void *)requests, {turn, RILL_WRITE}));
    for (int i = 0; i < 8; i++)
        OK(SUBMIT(to, call_nothing, NULL, {turn, RILL_WRITE}, {large, RILL_WRITE}));
    rill_data_release(large);
    for (int i = 0; i < 100000; i++)
        OK(SPAWN(to, call_nothing, NULL));
    complete_requests_later(to, 1);
    rill_data_release(turn);
}

static void fill_the_window_with_undecided_tasks(rill_group *to)
{
    rill_call *undecided[REQUESTS];
    for (size_t i = 0; i < REQUESTS; i++)
        OK(rill_submit_tentative(to, RILL_TASK(.cpu = call_nothing), &undecided[i]));
    for (size_t i = 0; i < REQUESTS; i++)
        OK(rill_call_decide(undecided[i], i % 2));
}

static void (*const ended_by_the_program[])(rill_group *) = {
    fill_the_window_with_requests,         fill_the_window_with_undecided_tasks,
    fill_the_window_with_grandchildren,    fill_the_window_behind_a_request,
    fill_the_window_behind_a_waiting_task, fill_the_window_behind_another_group,
    fill_the_window_behind_another_thread, fill_the_window_beside_a_poller,
    fill_the_backlog_behind_a_request,
};

TEST_EACH(limits_give_way_to_the_program_while_another_task_is_busy,
          2 * COUNT_OF(ended_by_the_program), ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 2, .window = WINDOW));
    rill_group *apart = start_listening();
    run_from(variant % 2 ? IN_TASK : CALLER, ended_by_the_program[variant / 2]);
    stop_listening(apart);
}

/* Completes each request as it comes, once the last has been submitted. */
TASK(answer_requests)
{
    for (int answered = 0; answered < REQUESTS; sleep_ms(0.1)) {
        for (size_t i = 0; i < REQUESTS; i++) {
            rill_call *request = atomic_exchange(&requests[i], NULL);
            answered += request != NULL;
            rill_call_complete(request, RILL_OK);
        }
    }
    return RILL_OK;
}

static void fill_the_window_with_waiting_tasks(rill_group *to)
{
    for (int round = 0; round < 2; round++) {
        submit_requests(to, wait_for_a_request, REQUESTS);
        OK(rill_submit(to, RILL_TASK(.cpu = answer_requests, .flags = RILL_BLOCKING)));
        OK(rill_wait(to));
    }
}

TEST(a_task_at_a_limit_is_not_buried_under_a_child_that_waits_for_it)
{
    start(RILL_OPTIONS(.workers = 2, .window = WINDOW));
    rill_group *apart = start_listening();
    run_from(IN_TASK, fill_the_window_with_waiting_tasks);
    stop_listening(apart);
}

enum { BLOCKERS = 2 * MAX_BLOCKING_THREADS + 8 };

TASK(submit_more_waiting_tasks_than_there_are_threads)
{
    static _Atomic(rill_call *) started[BLOCKERS];
    rill_group *children = rill_call_group(call);
    for (size_t i = 0; i < BLOCKERS; i++)
        OK(rill_submit(children, RILL_TASK(.cpu = wait_for_a_request, .arg = (void *)&started[i],
                                           .flags = RILL_BLOCKING)));
    while (n_started < BLOCKERS)
        FAILS(rill_wait_for(children, 0.001), RILL_ERR_TIMEOUT, "timed out");
    for (size_t i = 0; i < BLOCKERS; i++)
        rill_call_complete(started[i], RILL_OK);
    return RILL_OK;
}

/* In the first it meets the window, and in the second only waits with a timeout. */
TEST_EACH(a_blocking_task_is_not_buried_under_a_blocking_child, 2, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 1, .window = variant ? 2 * BLOCKERS : BLOCKERS - 4));
    OK(rill_submit(group, RILL_TASK(.cpu = submit_more_waiting_tasks_than_there_are_threads,
                                    .flags = RILL_BLOCKING)));
    OK(rill_wait(group));
}

static void submit_tasks_that_wait_for_my_acquire(void)
{
    rill_data *data = fresh(8);
    rill_event *event;
    OK(rill_data_acquire(data, RILL_WRITE, &(void *){0}));
    OK(rill_submit(group,
                   RILL_TASK(.cpu = produce, .event = &event, ACCESSES({data, RILL_WRITE}))));
    for (int i = 0; i < REQUESTS; i++)
        OK(SPAWN(group, wait_for_event, event));
    OK(rill_data_relinquish(data));
    OK(rill_wait(group));
    rill_event_release(event);
}

/* In the second, the blocking lane has no thread to spare for the second round. */
TEST_EACH(the_caller_is_not_buried_under_a_task_that_waits_for_it, 2, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 2, .window = WINDOW));
    submit_tasks_that_wait_for_my_acquire();
    rill_group *apart[MAX_BLOCKING_THREADS];
    int n_busy = variant ? MAX_BLOCKING_THREADS : 1;
    for (int i = 0; i < n_busy; i++)
        OK(rill_submit(apart[i] = rill_group_new(rt),
                       RILL_TASK(.cpu = pass_gate, .arg = &listener, .flags = RILL_BLOCKING)));
    await_count(&listener.arrived, n_busy);
    submit_tasks_that_wait_for_my_acquire();
    for (int i = 0; i < n_busy; i++)
        stop_listening(apart[i]);
}

TEST(a_function_that_has_held_a_submit_up_never_counts_as_tiny)
{
    unsigned stalls = COST_KNOWN | COST_STALLS, other = COST_KNOWN;
    for (int i = 0; i < COST_SCORE; i++) {
        stalls = cost_after(stalls, 1, false);
        other = cost_after(other, 1, false);
    }
    EXPECT(!(stalls & COST_TINY) && other & COST_TINY);
}

static _Atomic(rill_event *) submitters_end;

TASK(submit_tasks_that_wait_for_me)
{
    while (!submitters_end)
        sleep_ms(0.1);
    for (int i = 0; i < REQUESTS; i++)
        OK(SPAWN(arg, wait_for_event, submitters_end));
    return RILL_OK;
}

TEST(tasks_past_the_window_may_wait_for_their_submitter)
{
    start(RILL_OPTIONS(.workers = 2, .window = WINDOW));
    rill_group *other = rill_group_new(rt);
    rill_event *event;
    OK(rill_submit(group,
                   RILL_TASK(.cpu = submit_tasks_that_wait_for_me, .arg = other, .event = &event)));
    submitters_end = event;
    OK(rill_wait(group));
    OK(rill_group_free(other));
    rill_event_release(event);
}

/* Its tasks wake every sleeper, and leave no thread idle. */
TASK(keep_submitting)
{
    while (!listener.open) {
        OK(SPAWN(rill_call_group(call), call_nothing, NULL));
        OK(rill_submit(rill_call_group(call), RILL_TASK(.cpu = call_nothing, .priority = 1)));
    }
    return RILL_OK;
}

TEST_EACH(limits_give_way_to_the_program_in_a_stream_of_other_tasks, 2, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 2, .window = WINDOW));
    rill_group *apart = rill_group_new(rt);
    OK(rill_submit(apart, RILL_TASK(.cpu = keep_submitting, .flags = RILL_BLOCKING)));
    run_from(variant ? IN_TASK : CALLER, fill_the_window_with_grandchildren);
    stop_listening(apart);
}

TASK(take_long)
{
    sleep_ms(5 * LIMIT_PATIENCE / MILLISECOND);
    consumed++;
    return RILL_OK;
}

TASK(wait_for_a_long_task)
{
    rill_group *own = rill_group_new(rt);
    OK(rill_submit(arg ? own : rill_call_group(call),
                   RILL_TASK(.cpu = take_long, .flags = RILL_BLOCKING)));
    return rill_group_free(own);
}

TEST_EACH(a_limit_holds_behind_a_long_task_while_a_request_is_open, 2, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 2, .window = WINDOW));
    rill_data *data = fresh(8);
    OK(SPAWN(group, start_request, (void *)requests));
    OK(rill_submit(group, RILL_TASK(.cpu = wait_for_a_long_task, .arg = variant ? data : NULL,
                                    .flags = RILL_BLOCKING, ACCESSES({data, RILL_WRITE}))));
    for (int i = 0; i < WINDOW; i++)
        OK(SUBMIT(group, produce, NULL, {data, RILL_WRITE}));
    EXPECT_EQ(consumed, 1);
    complete_requests_later(group, 1);
    OK(rill_wait(group));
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
