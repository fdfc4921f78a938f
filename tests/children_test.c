/* Children, nested waits and deadlocks. */
#include "scheduler/queues/mailbox.h"
#include "scheduler/workers/runtime.h"
#include "tests/test.h"

struct fib {
    int n;
    long value;
};

TASK(fib)
{
    struct fib *f = arg, a = {f->n - 1, 0}, b = {f->n - 2, 0};
    f->value = f->n;
    if (f->n < 2)
        return RILL_OK;
    OK(SPAWN(rill_call_group(call), fib, &a));
    OK(SPAWN(rill_call_group(call), fib, &b));
    OK(rill_wait(rill_call_group(call)));
    f->value = a.value + b.value;
    return RILL_OK;
}

TEST_WITH_WORKERS(every_task_may_wait_for_its_children)
{
    struct fib roots[20];
    for (int i = 0; i < 20; i++) {
        roots[i] = (struct fib){18, 0};
        OK(SPAWN(group, fib, &roots[i]));
    }
    OK(rill_wait(group));
    for (int i = 0; i < 20; i++)
        EXPECT_EQ(roots[i].value, 2584);
}

TASK(double_cell)
{
    CELL(0) *= 2;
    return RILL_OK;
}

TASK(leave_three_increments)
{
    for (int i = 0; i < 3; i++)
        OK(SUBMIT(rill_call_group(call), increment, NULL, {arg, RILL_READ_WRITE}));
    return RILL_OK;
}

TEST_WITH_WORKERS(children_run_where_their_parent_stands)
{
    int64_t cell = 1;
    rill_data *data = WRAP(cell);
    for (int i = 0; i < 2; i++) {
        OK(SUBMIT(group, leave_three_increments, data, {data, RILL_READ_WRITE}));
        OK(SUBMIT(group, double_cell, NULL, {data, RILL_READ_WRITE}));
    }
    OK(rill_wait(group));
    EXPECT_EQ(cell, 22);
}

TASK(count_down)
{
    return atomic_fetch_sub((atomic_int *)arg, 1) > 1
               ? SPAWN(rill_call_group(call), count_down, arg)
               : RILL_OK;
}

TASK(count_down_and_wait)
{
    OK(SPAWN(rill_call_group(call), count_down, arg));
    return rill_wait(rill_call_group(call));
}

TEST_WITH_WORKERS(a_long_line_of_descendants_needs_no_stack)
{
    atomic_int left = 100000;
    OK(SPAWN(group, count_down_and_wait, &left));
    OK(rill_wait(group));
    EXPECT_EQ(left, 0);
}

TASK(try_each_kind_of_datum)
{
    rill_data **data = arg, *own = rill_data_new(rt, 8);
    rill_group *children = rill_call_group(call);
    OK(SUBMIT(children, copy_cell, NULL, {own, RILL_WRITE}, {data[0], RILL_READ}));
    EXPECT_EQ(read_cell(own), 5);
    OK(SUBMIT(children, copy_cell, NULL, {own, RILL_WRITE}, {data[2], RILL_READ}));
    EXPECT_EQ(read_cell(own), 9);
    rill_data_release(own);
    FAILS(SUBMIT(children, increment, NULL, {data[0], RILL_READ_WRITE}), RILL_ERR_INVALID,
          "task \"increment\" was refused: its parent \"try_each_kind_of_datum\" has a weaker "
          "access");
    FAILS(SUBMIT(children, increment, NULL, {data[1], RILL_READ}), RILL_ERR_INVALID,
          "neither named nor created");
    FAILS(rill_data_read(data[1], &(int64_t){0}, 8), RILL_ERR_INVALID, "neither named nor created");
    FAILS(rill_group_free(children), RILL_ERR_INVALID, "belongs to task");
    FAILS(rill_wait(children), RILL_ERR_INVALID, "weaker access");
    return RILL_OK;
}

TEST_WITH_WORKERS(a_child_names_only_what_its_parent_may)
{
    int64_t named = 5, other = 0;
    rill_data *data[] = {WRAP(named), WRAP(other),
                         rill_data_of(rill_full(s, RILL_INT64, RILL_SHAPE(1), 9))};
    OK(SUBMIT(group, try_each_kind_of_datum, data, {data[0], RILL_READ}));
    OK(rill_wait(group));
    rill_data_release(data[2]);
}

TASK(have_a_failing_child)
{
    OK(SUBMIT(rill_call_group(call), go_wrong, NULL, {arg, RILL_WRITE}));
    return RILL_OK;
}

TASK(recover_from_a_failing_child)
{
    have_a_failing_child(call, buffers, arg);
    FAILS(rill_wait(rill_call_group(call)), RILL_ERR_IO, "on fire");
    return set_to_seven(call, buffers, NULL);
}

TEST_WITH_WORKERS(a_childs_failure_fails_the_parent_unless_it_waited)
{
    rill_data *data = fresh(8), *other = fresh(8);
    OK(SUBMIT(group, have_a_failing_child, data, {data, RILL_WRITE}, {other, RILL_WRITE}));
    FAILS(rill_wait(group), RILL_ERR_IO, "task \"go_wrong\" failed");
    FAILS(rill_data_read(other, &(int64_t){0}, 8), RILL_ERR_IO, "on fire");
    OK(SUBMIT(group, recover_from_a_failing_child, data, {data, RILL_WRITE}));
    OK(rill_wait(group));
    EXPECT_EQ(read_cell(data), 7);
}

TASK(cancel_and_spawn)
{
    rill_group_cancel(group);
    OK(SPAWN(rill_call_group(call), count_call, arg));
    EXPECT(rill_call_is_cancelled(call));
    return RILL_OK;
}

TEST_WITH_WORKERS(cancelling_reaches_children)
{
    atomic_int calls = 0;
    OK(SPAWN(group, cancel_and_spawn, &calls));
    FAILS(rill_wait(group), RILL_ERR_CANCELLED, "\"count_call\" was cancelled");
    EXPECT_EQ(calls, 0);
}

TASK(wait_for_group)
{
    return rill_wait(arg);
}

TASK(have_a_child_wait_for_group)
{
    return SPAWN(rill_call_group(call), wait_for_group, arg);
}

TEST_WITH_WORKERS(waiting_for_ones_own_group_is_an_error)
{
    OK(SPAWN(group, wait_for_group, group));
    FAILS(rill_wait(group), RILL_ERR_INVALID,
          "\"wait_for_group\" waits for a group that it belongs to");
    OK(SPAWN(group, have_a_child_wait_for_group, group));
    FAILS(rill_wait(group), RILL_ERR_INVALID, "belongs to");
}

TASK(spread_in_the_outer_group)
{
    for (int i = 0; i < 50; i++)
        OK(SPAWN(group, count_call, arg));
    return RILL_OK;
}

TEST_WITH_WORKERS(submitting_to_ones_own_group_makes_children)
{
    atomic_int calls = 0;
    for (int i = 0; i < 200; i++)
        OK(SPAWN(group, spread_in_the_outer_group, &calls));
    OK(rill_wait(group));
    EXPECT_EQ(calls, 10000);
}

TASK(be_refused_by_the_outer_group)
{
    FAILS(rill_submit(group, NULL), RILL_ERR_INVALID, "it is NULL");
    FAILS(rill_wait(rill_call_group(call)), RILL_ERR_INVALID, "it is NULL");
    FAILS(rill_graph_replay(NULL, group), RILL_ERR_INVALID, "the graph is NULL");
    FAILS(rill_wait(rill_call_group(call)), RILL_ERR_INVALID, "the graph is NULL");
    FAILS(rill_graph_replay(arg, group), RILL_ERR_INVALID, "could not be recorded");
    FAILS(rill_wait(rill_call_group(call)), RILL_ERR_INVALID, "could not be recorded");
    return RILL_OK;
}

TEST_WITH_WORKERS(what_ones_own_group_refuses_is_a_child_too)
{
    rill_graph *graph = rill_graph_new(rt);
    FAILS(rill_graph_add(graph, RILL_TASK(.name = "empty")), RILL_ERR_INVALID, "no function");
    for (int i = 0; i < 50; i++)
        OK(SPAWN(group, be_refused_by_the_outer_group, graph));
    OK(rill_wait(group));
    rill_graph_free(graph);
}

static atomic_int bystanders;

TASK(wait_and_see_no_bystander)
{
    int before = bystanders;
    OK(rill_wait(arg));
    EXPECT_EQ(bystanders, before);
    return RILL_OK;
}

TEST(a_waiting_task_runs_only_what_it_needs)
{
    start(RILL_OPTIONS(.workers = 1));
    int64_t cell = 0;
    rill_data *data = WRAP(cell), *copy = fresh(8);
    rill_group *needed = rill_group_new(rt), *awaited = rill_group_new(rt);
    for (int i = 0; i < 5; i++) {
        OK(SPAWN(group, count_call, &bystanders));
        OK(SUBMIT(needed, leave_three_increments, data,
                  {data, i < 2 ? RILL_READ_WRITE : RILL_COMMUTE}));
    }
    OK(SUBMIT(awaited, copy_cell, NULL, {copy, RILL_WRITE}, {data, RILL_READ}));
    OK(SUBMIT(group, count_call, &bystanders, {data, RILL_READ}));
    OK(rill_submit(group,
                   RILL_TASK(.cpu = wait_and_see_no_bystander, .arg = awaited, .priority = 1)));
    OK(rill_wait(group));
    EXPECT(read_cell(copy) == 15 && bystanders == 6);
    OK(rill_group_free(needed));
    OK(rill_group_free(awaited));
}

TASK(wait_for_a_task_behind_me)
{
    rill_group *own = rill_group_new(rt);
    OK(SUBMIT(own, set_to_seven, NULL, {arg, RILL_WRITE}));
    return rill_group_free(own);
}

TEST_WITH_WORKERS(a_cycle_of_waits_ends_in_an_error)
{
    rill_data *data = fresh(8);
    OK(SUBMIT(group, wait_for_a_task_behind_me, data, {data, RILL_WRITE}));
    FAILS(rill_wait(group), RILL_ERR_INVALID, "task \"wait_for_a_task_behind_me\" is deadlocked");
    EXPECT_EQ(read_cell(data), 7);
}

TASK(pass_the_gate_through_a_child)
{
    OK(rill_submit(rill_call_group(call),
                   RILL_TASK(.cpu = pass_gate, .arg = arg, .flags = RILL_BLOCKING)));
    return rill_wait(rill_call_group(call));
}

TASK(open_the_gate_late)
{
    sleep_ms(700);
    atomic_store(&((struct gate *)arg)->open, true);
    return RILL_OK;
}

TEST(a_long_wait_is_no_deadlock)
{
    start(RILL_OPTIONS(.workers = 2));
    struct gate gate = {0};
    OK(rill_submit(group,
                   RILL_TASK(.cpu = open_the_gate_late, .arg = &gate, .flags = RILL_BLOCKING)));
    OK(SPAWN(group, pass_the_gate_through_a_child, &gate));
    OK(rill_wait(group));
    EXPECT_EQ(gate.arrived, 1);
}

TASK(submit_far_past_the_window)
{
    for (int i = 0; i < 5000; i++) {
        OK(rill_submit(rill_call_group(call),
                       RILL_TASK(.cpu = count_call, .arg = arg, .priority = -1)));
        EXPECT(i - *(atomic_int *)arg <= 64);
    }
    return RILL_OK;
}

TEST(a_parent_makes_room_by_running_its_children)
{
    start(RILL_OPTIONS(.workers = 1, .window = 64));
    atomic_int calls = 0;
    OK(SPAWN(group, submit_far_past_the_window, &calls));
    OK(rill_wait(group));
    EXPECT_EQ(calls, 5000);
}

TASK(wait_for_a_child_behind_my_acquire)
{
    void *host;
    atomic_int calls = 0;
    OK(rill_data_acquire(arg, RILL_WRITE, &host));
    OK(SUBMIT(rill_call_group(call), count_call, &calls, {arg, RILL_READ}));
    FAILS(rill_wait(rill_call_group(call)), RILL_ERR_INVALID, "is deadlocked");
    OK(rill_data_relinquish(arg));
    FAILS(rill_wait(rill_call_group(call)), RILL_ERR_CANCELLED, "count_call");
    EXPECT_EQ(calls, 0);
    return RILL_OK;
}

TEST_WITH_WORKERS(a_deadlocked_wait_for_children_cancels_them)
{
    rill_data *data = fresh(8);
    OK(SUBMIT(group, wait_for_a_child_behind_my_acquire, data, {data, RILL_WRITE}));
    OK(rill_wait(group));
}

TASK(give_up_on_a_task_behind_me)
{
    void *const *things = arg;
    OK(SUBMIT(things[0], set_to_seven, NULL, {things[1], RILL_WRITE}));
    FAILS(rill_wait_for(things[0], 2.5), RILL_ERR_TIMEOUT, "");
    return RILL_OK;
}

TEST(a_task_in_a_timed_wait_is_no_deadlock)
{
    start(RILL_OPTIONS(.workers = 2));
    void *things[] = {rill_group_new(rt), fresh(8)};
    OK(rill_submit(group, RILL_TASK(.cpu = give_up_on_a_task_behind_me, .arg = things,
                                    .flags = RILL_BLOCKING, ACCESSES({things[1], RILL_WRITE}))));
    OK(rill_wait(group));
    OK(rill_group_free(things[0]));
}

TASK(branch_with_priorities)
{
    int below = *(int *)arg - 1;
    for (int i = 0; below >= 0 && i < 2; i++)
        OK(rill_submit(rill_call_group(call), RILL_TASK(.cpu = branch_with_priorities,
                                                        .arg = &below, .priority = below + 1)));
    return rill_wait(rill_call_group(call));
}

TEST(children_with_priorities_leave_nothing_in_the_queue)
{
    start(RILL_OPTIONS(.workers = 1));
    OK(SPAWN(group, branch_with_priorities, &(int){15}));
    OK(rill_wait(group));
    EXPECT(rt->mailboxes->capacity <= 64);
}
