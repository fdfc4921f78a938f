/* Where tasks are queued, and who takes them. The pool is stopped, and the test plays each worker.
 */
#include "scheduler/execution/finish.h"
#include "scheduler/execution/run.h"
#include "scheduler/queues/mailbox.h"
#include "scheduler/queues/steal.h"
#include "tests/test.h"

static void start_stopped(const char *machine)
{
    setenv("HWLOC_SYNTHETIC", machine, 1);
    start(NULL);
    workers_stop(rt);
    rt->n_threads = 0;
}

static struct worker *play(size_t worker)
{
    this_thread.seat = &rt->workers[worker];
    this_thread.error = last_error();
    this_thread.seat->occupant = &this_thread;
    return this_thread.seat;
}

static rill_call *take_as(size_t worker)
{
    return ready_take(play(worker), THEFT_ANY);
}

static void run_as_taken(rill_call *call, const char *name)
{
    EXPECT_THAT(call && !strcmp(call->name, name), "expected %s, and got %s", name,
                call ? call->name : "none");
    EXPECT(!run_call(this_thread.seat, call));
    finish_flush_tally(this_thread.seat);
    this_thread.seat = NULL;
}

TEST(tasks_go_to_their_data_and_remote_steals_come_last)
{
    start_stopped("pack:2 numa:1 core:2 pu:1");
    rill_data *large = fresh(2 * MIB), *small = fresh(MIB);
    OK(rill_submit(group,
                   RILL_TASK(.name = "large", .cpu = set_to_seven, ACCESSES({large, RILL_WRITE}))));
    run_as_taken(take_as(2), "large");
    OK(rill_submit(group,
                   RILL_TASK(.name = "small", .cpu = set_to_seven, ACCESSES({small, RILL_WRITE}))));
    run_as_taken(take_as(1), "small");
    EXPECT(large->home == 1 && small->home == 0); /* where each was first written */

    atomic_int calls = 0;
    for (int round = 0; round < 2; round++) {
        OK(rill_submit(group, RILL_TASK(.name = "far", .cpu = count_call, .arg = &calls,
                                        ACCESSES({small, RILL_READ}, {large, RILL_READ}))));
        OK(rill_submit(group, RILL_TASK(.name = "near", .cpu = count_call, .arg = &calls,
                                        ACCESSES({small, RILL_READ}))));
        size_t worker = round ? 3 : 1; /* each takes its own node's first, and then the other's */
        run_as_taken(take_as(worker), round ? "far" : "near");
        run_as_taken(take_as(worker), round ? "near" : "far");
    }
    OK(rill_wait(group));
}

/* ---- A band of a stencil, in two buffers ---- */

enum { N_BLOCKS = 3 };

static rill_data *blocks[2][N_BLOCKS];

static void write_blocks_as(const size_t workers[N_BLOCKS])
{
    start_stopped("pack:1 numa:1 l3:2 core:2 pu:1");
    for (size_t i = 0; i < (size_t)2 * N_BLOCKS; i++) {
        OK(SUBMIT(group, set_to_seven, NULL, {blocks[i % 2][i / 2] = fresh(MIB), RILL_WRITE}));
        run_as_taken(take_as(workers[i / 2]), "set_to_seven");
    }
}

/* Of the middle block. Returns the worker at which it is queued. */
static size_t submit_step(size_t step)
{
    rill_data **from = blocks[step % 2];
    OK(SUBMIT(group, copy_cell, NULL, {blocks[1 - step % 2][1], RILL_WRITE}, {from[0], RILL_READ},
              {from[1], RILL_READ}, {from[2], RILL_READ}));
    size_t worker = 0;
    while (worker < rt->settings.workers && !rt->workers[worker].inbox->count)
        worker++;
    return worker;
}

TEST(a_border_block_stays_with_whoever_stole_it)
{
    write_blocks_as((size_t[]){1, 1, 2});
    for (size_t step = 0; step < 6; step++) {
        EXPECT_EQ(submit_step(step), step < 3 ? 1 : 2);
        run_as_taken(take_as(step < 2 ? 1 : 2), "copy_cell");
    }
}

TEST(an_inner_block_goes_back_to_its_neighbours)
{
    write_blocks_as((size_t[]){1, 1, 1});
    for (size_t step = 0; step < 4; step++) {
        EXPECT_EQ(submit_step(step), 1);
        run_as_taken(take_as(step == 1 ? 2 : 1), "copy_cell");
    }
}

TEST(a_neighbour_with_slack_is_handed_a_border_block)
{
    write_blocks_as((size_t[]){1, 1, 2});
    rt->workers[2].slack = rt->workers[3].slack = MILLISECOND;
    for (size_t step = 0; step < 4; step++) {
        EXPECT_EQ(submit_step(step), step ? 2 : 1);
        run_as_taken(take_as(step ? 2 : 1), "copy_cell");
    }
    EXPECT(!rt->workers[2].slack && rt->workers[3].slack);
}

/* The thieves' clocks are set ahead, so that a slow test cannot outlast their patience. */
TEST(a_thief_waits_longer_the_further_it_is)
{
    write_blocks_as((size_t[]){3, 3, 3});
    submit_step(0);
    int64_t later = clock_now() + 1000 * SECOND, patience[3];
    for (size_t thief = 1; thief < 3; thief++) {
        rt->workers[thief].idle_since = later;
        EXPECT(!ready_take(play(thief), THEFT_PATIENT));
        patience[thief] = rt->workers[thief].steal_at - later;
    }
    EXPECT(patience[1] > patience[2]);
    rt->workers[1].idle_since = clock_now() - SECOND;
    run_as_taken(ready_take(play(1), THEFT_PATIENT), "copy_cell");
}

TEST(entries_that_are_left_behind_do_not_make_a_deque_grow)
{
    start(RILL_OPTIONS(.workers = 1));
    int64_t cell = 0;
    rill_data *data = WRAP(cell);
    for (int64_t i = 1; i <= (int64_t)8 * FIRST_RING_SIZE; i++) {
        cost_set(&rt->costs, increment, COST_KNOWN); /* so that it is queued */
        OK(SUBMIT(group, increment, NULL, {data, RILL_READ_WRITE}));
        EXPECT_EQ(read_cell(data), i);
        OK(rill_wait(group));
    }
    EXPECT(rt->workers->deque.ring == &rt->workers->deque.first);
}

TEST(a_deque_grows_and_keeps_its_order)
{
    static struct deque deque;
    enum { COUNT = 40 * FIRST_RING_SIZE };
    static char items[COUNT];
    deque_init(&deque);
    size_t stolen = 0;
    for (size_t i = 0; i < COUNT; i++) {
        EXPECT(deque_push(&deque, (void *)&items[i]) ||
               (deque_grow(&deque) && deque_push(&deque, (void *)&items[i])));
        EXPECT(i % 3 || (void *)deque_steal(&deque) == &items[stolen++]);
    }
    for (size_t i = COUNT; i-- > stolen;)
        EXPECT((void *)deque_pop(&deque) == &items[i]);
    EXPECT(!deque_pop(&deque));
    deque_free(&deque);
}
