/* Time grows no faster than the job. The sizes are such that a quadratic cost would run past the
 * time limit. */
#include "scheduler/queues/needs.h"
#include "tests/origins.h"

#include <sys/resource.h>

enum { MANY = 40000 };

static atomic_int calls, levels_left;

/* The time limit is on CPU time, which a busy machine does not stretch. */
static void start_for_many(size_t workers, size_t window)
{
    EXPECT(!setrlimit(RLIMIT_CPU, &(struct rlimit){3, 3}));
    start(RILL_OPTIONS(.workers = workers, .window = window));
}

TASK(count_slowly)
{
    sleep_ms(0.1);
    calls += (int)CELL(0);
    return RILL_OK;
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
    OK(rill_submit(rill_call_group(call), RILL_TASK(.cpu = count_slowly, .flags = RILL_BLOCKING,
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
    EXPECT_EQ(calls, MANY);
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

TEST_IF(many_tasks_may_queue_over_a_soft_budget, NOT_SANITIZED)
{
    EXPECT(!setrlimit(RLIMIT_CPU, &(struct rlimit){3, 3}));
    start(RILL_OPTIONS(.workers = 1, .memory = MIB));
    soften();
    rill_data *turn = fresh(8);
    OK(rill_data_acquire(turn, RILL_WRITE, &(void *){0}));
    for (size_t i = 0; i < 2 * (size_t)MANY; i++) {
        rill_data *item = rill_data_new(rt, CHARGED_LEAST);
        OK(SUBMIT(group, count_call, &calls, {turn, RILL_WRITE}, {item, RILL_WRITE}));
        rill_data_release(item);
    }
    OK(rill_data_relinquish(turn));
    OK(rill_wait(group));
    EXPECT_EQ(calls, 2 * MANY);
}

enum { SEARCHERS = 16 };

TASK(check_search_delay)
{
    this_thread.seat->searched_in_vain = true;
    EXPECT(needs_search_time(rt) > 0);
    EXPECT(needs_search_delay(this_thread.seat) >= SEARCHERS * needs_search_time(rt));
    ((struct gate *)arg)->open = true;
    return RILL_OK;
}

/* Each of them may be waiting for a deferred child, and would look at every task again and again.
 */
TEST(blocking_threads_share_the_time_for_searching)
{
    start(RILL_OPTIONS(.workers = 1, .window = MANY));
    for (int i = 0; i < 2 * SEARCHED_FREELY; i++)
        OK(rill_submit(group, RILL_TASK(.cpu = call_nothing, .priority = 1)));
    OK(rill_wait(group));
    struct gate gate = {0};
    for (int i = 1; i < SEARCHERS; i++)
        OK(rill_submit(group, RILL_TASK(.cpu = pass_gate, .arg = &gate, .flags = RILL_BLOCKING)));
    await_count(&gate.arrived, SEARCHERS - 1);
    OK(rill_submit(group,
                   RILL_TASK(.cpu = check_search_delay, .arg = &gate, .flags = RILL_BLOCKING)));
    OK(rill_wait(group));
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
    EXPECT_EQ(rt->workers->group->acquired, 3); /* freeing the runtime gives these back */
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

/* All workers share the cost. As they contend for it, a recursion's inner calls get slow, and only
 * the smallest stay tiny. Until it counts as tiny, every run is timed and writes the cost again. */
TEST(a_recursion_counts_as_tiny_though_contention_slows_its_inner_calls)
{
    unsigned cost = 0;
    for (int i = 0; i < 3 * COST_SCORE; i++)
        cost = cost_after(cost, i % 3 ? 1 : 10 * TINY_PARENT, i % 3 != 1);
    EXPECT(cost & COST_TINY && cost_is_settled(cost));

    cost = cost_after(cost, 1, false);
    unsigned after_a_large_subtree = cost_after(cost, 10 * TINY_PARENT, true);
    EXPECT_EQ(after_a_large_subtree & ~(unsigned)COST_SCORE, cost & ~(unsigned)COST_SCORE);
    EXPECT_EQ(cost_after(after_a_large_subtree, 1, false), cost);

    EXPECT(!(cost_after(cost, BRIEF_TASK, false) & (COST_TINY | COST_BRIEF)));
    for (int i = 0; i < 4; i++)
        cost = cost_after(cost, LONG_PARENT, true);
    EXPECT(!(cost & (COST_TINY | COST_BRIEF)));
}
