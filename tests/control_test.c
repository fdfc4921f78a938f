/* Priorities, events, blocking tasks, parallel loops and recorded graphs. */
#include "tests/test.h"

static int order[16];
static atomic_int n_ordered;

TASK(note_turn)
{
    order[n_ordered++] = *(int *)arg;
    return RILL_OK;
}

TEST_EACH(higher_priorities_go_first, 2, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 1));
    rill_data *gate = fresh(8); /* with it, they all become ready at once */
    OK(SUBMIT(group, set_to_seven, NULL, {gate, RILL_WRITE}));
    const int priorities[] = {0, -5, 3, INT32_MIN, 9, -1, INT32_MAX, 1};
    for (size_t i = 0; i < COUNT_OF(priorities); i++)
        OK(rill_submit(group, RILL_TASK(.cpu = note_turn, .arg = (void *)&priorities[i],
                                        .priority = priorities[i],
                                        .access = &(rill_access){gate, RILL_READ},
                                        .n_access = (size_t)variant)));
    OK(rill_wait(group));
    EXPECT(!memcmp(order, (int[]){INT32_MAX, 9, 3, 1, 0, -1, -5, INT32_MIN}, sizeof priorities));
}

TEST_WITH_WORKERS(events_order_tasks_that_share_no_data)
{
    rill_event *events[10];
    for (int i = 0; i < 10; i++) /* the priorities would reverse them */
        OK(rill_submit(group,
                       RILL_TASK(.cpu = note_turn, .arg = &i, .arg_size = sizeof i, .priority = i,
                                 .after = events, .n_after = (size_t)i, .event = &events[i])));
    OK(rill_event_wait(events[9]));
    for (int i = 0; i < 10; i++) {
        EXPECT_EQ(order[i], i);
        rill_event_release(events[i]);
    }
}

TEST_WITH_WORKERS(a_failure_travels_along_events)
{
    atomic_int calls = 0;
    rill_event *failed, *skipped, *refused = (rill_event *)&calls;
    OK(rill_submit(group, RILL_TASK(.name = "first", .cpu = go_wrong, .event = &failed)));
    OK(rill_submit(group, RILL_TASK(.cpu = count_call, .arg = &calls, .after = &failed,
                                    .n_after = 1, .event = &skipped)));
    rill_event_release(failed);
    FAILS(rill_event_wait(skipped), RILL_ERR_IO, "task \"first\" failed");
    FAILS(rill_submit(group, RILL_TASK(.event = &refused)), RILL_ERR_INVALID, "no function");
    FAILS(rill_wait(group), RILL_ERR_IO, "on fire");
    EXPECT(calls == 0 && !refused);
    rill_event_release(skipped);
}

TEST_WITH_WORKERS(blocking_tasks_leave_the_workers_free)
{
    struct gate gate = {0};
    atomic_int calls = 0;
    rill_group *computing = rill_group_new(rt);
    for (int i = 0; i < 20; i++)
        OK(rill_submit(group, RILL_TASK(.cpu = pass_gate, .arg = &gate, .flags = RILL_BLOCKING)));
    await_count(&gate.arrived, 20);
    for (int i = 0; i < 100; i++)
        OK(SPAWN(computing, count_call, &calls));
    OK(rill_group_free(computing));
    EXPECT_EQ(calls, 100);
    atomic_store(&gate.open, true);
    OK(rill_wait(group));
}

TASK(wait_for_a_blocking_child)
{
    struct gate *gate = arg;
    OK(pass_gate(call, buffers, gate));
    OK(rill_submit(rill_call_group(call),
                   RILL_TASK(.cpu = count_call, .arg = &gate->arrived, .flags = RILL_BLOCKING)));
    return rill_wait(rill_call_group(call));
}

TEST(blocking_tasks_may_all_wait_for_blocking_children)
{
    start(NULL);
    struct gate gate = {0};
    for (int i = 0; i < 100; i++)
        OK(rill_submit(group, RILL_TASK(.cpu = wait_for_a_blocking_child, .arg = &gate,
                                        .flags = RILL_BLOCKING)));
    await_count(&gate.arrived, 64);
    atomic_store(&gate.open, true);
    OK(rill_wait(group));
    EXPECT_EQ(gate.arrived, 200);
}

/* ---- Loops ---- */

static rill_status mark_items(size_t begin, size_t end, void *marks)
{
    for (size_t i = begin; i < end; i++)
        ((char *)marks)[i]++;
    return RILL_OK;
}

TEST_WITH_WORKERS(a_loop_visits_each_item_once)
{
    static char marks[100004];
    const size_t counts[] = {0, 1, 2, 17, 100003}, grains[] = {0, 1, 7, SIZE_MAX};
    for (size_t c = 0; c < COUNT_OF(counts); c++) {
        for (size_t g = 0; g < COUNT_OF(grains); g++) {
            memset(marks, 0, sizeof marks);
            OK(rill_parallel_for(rt, counts[c], grains[g], mark_items, marks));
            EXPECT_EQ(strspn(marks, "\1"), counts[c]);
            EXPECT_EQ(marks[counts[c]], 0);
        }
    }
}

static rill_status mark_rows(size_t begin, size_t end, void *marks)
{
    for (size_t row = begin; row < end; row++)
        OK(rill_parallel_for(rt, 100, 0, mark_items, (char *)marks + 100 * row));
    return RILL_OK;
}

TASK(loop_within_a_task)
{
    return rill_parallel_for(rt, 50, 0, mark_rows, arg);
}

TEST_WITH_WORKERS(loops_nest_inside_tasks)
{
    static char marks[4 * 5000 + 1];
    for (size_t i = 0; i < 4; i++)
        OK(SPAWN(group, loop_within_a_task, marks + i * 5000));
    OK(rill_wait(group));
    EXPECT_EQ(strspn(marks, "\1"), 4 * 5000);
}

static rill_status meet_in_loop(size_t begin UNUSED, size_t end UNUSED, void *present)
{
    atomic_fetch_add((atomic_int *)present, 1);
    await_count(present, (int)rill_runtime_workers(rt));
    return RILL_OK;
}

TEST_WITH_WORKERS(a_loop_uses_every_worker)
{
    atomic_int present = 0;
    OK(rill_parallel_for(rt, rill_runtime_workers(rt), 0, meet_in_loop, &present));
    EXPECT_EQ(present, rill_runtime_workers(rt));
}

static rill_status fail_from_500(size_t begin, size_t end UNUSED, void *arg UNUSED)
{
    return begin >= 500 ? rill_fail(RILL_ERR_FORMAT, "item %zu is bad", begin) : RILL_OK;
}

TASK(cancel_and_loop)
{
    rill_group_cancel(group);
    return rill_parallel_for(rt, SIZE_MAX, 1, fail_from_500, NULL);
}

TEST_WITH_WORKERS(a_loop_stops_at_its_lowest_failure_or_a_cancel)
{
    FAILS(rill_parallel_for(rt, SIZE_MAX, 1, fail_from_500, NULL), RILL_ERR_FORMAT,
          "item 500 is bad");
    OK(SPAWN(group, cancel_and_loop, NULL));
    FAILS(rill_wait(group), RILL_ERR_CANCELLED, "the loop was cancelled");
}

/* ---- Graphs ---- */

TASK(add_scaled)
{
    CELL(0) += CELL(1) * *(int *)arg;
    return RILL_OK;
}

TEST_WITH_WORKERS(a_replay_is_like_submitting_again)
{
    int64_t a = 1, b = 0, expected_a = 1, expected_b = 0;
    rill_data *x = WRAP(a), *y = WRAP(b), *between = rill_data_new(rt, 8);
    rill_graph *graph = rill_graph_new(rt);
    int scale = 2;
    OK(rill_graph_add(
        graph, RILL_TASK(.cpu = copy_cell, ACCESSES({between, RILL_WRITE}, {x, RILL_READ}))));
    OK(rill_graph_add(graph, RILL_TASK(.cpu = add_scaled, .arg = &scale, .arg_size = sizeof scale,
                                       ACCESSES({y, RILL_READ_WRITE}, {between, RILL_READ}))));
    scale = 1000;
    rill_data_release(between);
    EXPECT_EQ(read_cell(y), 0);
    for (int i = 0; i < 3000; i++) {
        OK(rill_graph_replay(graph, group));
        OK(SUBMIT(group, increment, NULL, {x, RILL_READ_WRITE}));
        expected_b += 2 * expected_a++;
    }
    rill_graph_free(graph);
    OK(rill_wait(group));
    EXPECT(a == expected_a && b == expected_b);
}

TASK(count_to_900)
{
    return ++CELL(0) == *(int *)arg && CELL(0) < 900 ? RILL_OK : RILL_ERR_TASK;
}

TEST_WITH_WORKERS(a_failure_within_a_replayed_run_is_that_tasks_alone)
{
    int64_t cell = 0;
    rill_data *data = WRAP(cell);
    rill_graph *graph = rill_graph_new(rt);
    for (int i = 1; i <= 1000; i++)
        OK(rill_graph_add(graph, RILL_TASK(.name = i == 900 ? "last" : "step", .cpu = count_to_900,
                                           .arg = &i, .arg_size = sizeof i,
                                           ACCESSES({data, RILL_READ_WRITE}))));
    for (int round = 0; round < 5; round++) {
        OK(rill_data_write(data, &(int64_t){0}, 8));
        OK(rill_graph_replay(graph, group));
        FAILS(rill_wait(group), RILL_ERR_TASK, "task \"last\" failed");
        EXPECT(cell == 900 && rill_group_failure(group, 0)->index == 899);
        EXPECT_EQ(rill_group_failure_count(group), 101);
    }
    rill_graph_free(graph);
}

TEST(a_graph_with_a_refused_task_does_not_replay)
{
    start(NULL);
    atomic_int calls = 0;
    int64_t cells[2] = {0};
    rill_data *data[] = {WRAP(cells[0]), WRAP(cells[1])};
    rill_event *event;
    rill_graph *graph = rill_graph_new(rt);
    OK(rill_graph_add(
        graph, RILL_TASK(.cpu = count_call, .arg = &calls, ACCESSES({data[0], RILL_WRITE}))));
    FAILS(rill_graph_add(graph, RILL_TASK(.name = "eventful", .cpu = count_call, .event = &event,
                                          ACCESSES({data[1], RILL_WRITE}))),
          RILL_ERR_UNSUPPORTED, "cannot use events");
    FAILS(rill_graph_replay(graph, group), RILL_ERR_UNSUPPORTED,
          "\"eventful\" could not be recorded");
    FAILS(rill_wait(group), RILL_ERR_UNSUPPORTED, "eventful");
    EXPECT_EQ(calls, 0);
    for (int i = 0; i < 2; i++)
        FAILS(rill_data_read(data[i], &cells[i], 8), RILL_ERR_UNSUPPORTED, "eventful");
    rill_graph_free(graph);
}
