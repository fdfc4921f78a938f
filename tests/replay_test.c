/* A replay of short tasks is dealt out in advance. Whatever happens during it, nobody can tell. */
#include "scheduler/data/data.h"
#include "scheduler/submission/deal.h"
#include "scheduler/tasks/group.h"
#include "scheduler/workers/worker.h"
#include "tests/test.h"

#include <limits.h>
#include <pthread.h>

enum { N_CELLS = 24, N_STEPS = 400, MOST_READS = 3, ROUNDS = 40 };

/* What one task of the graph does besides its work. */
enum surprise { NOTHING, FAILURE, CHILD, DEFERRAL, LONG_RUN, FOREIGN_SUBMIT, CANCEL, SURPRISES };

static struct step {
    size_t index, target, n_reads, reads[MOST_READS];
} steps[N_STEPS];

static int64_t cells[N_CELLS], expected[N_CELLS];
static rill_data *data[N_CELLS];
static rill_graph *graph;
static atomic_int leased_runs, runs[N_STEPS];
static enum surprise surprise;
static size_t surprising_step;
static pthread_t stranger;

static int64_t mixed(int64_t value, int64_t with)
{
    return (int64_t)((uint64_t)value * 6364136223846793005 + (uint64_t)with + 1);
}

static void work(const struct step *step, void *const buffers[])
{
    for (size_t i = 0; i < step->n_reads; i++)
        CELL(0) = mixed(CELL(0), CELL(1 + i));
    CELL(0) = mixed(CELL(0), (int64_t)step->index);
}

static void work_serially(const struct step *step)
{
    void *buffers[1 + MOST_READS] = {&expected[step->target]};
    for (size_t i = 0; i < step->n_reads; i++)
        buffers[1 + i] = &expected[step->reads[i]];
    work(step, buffers);
}

static void *complete_later(void *call)
{
    sleep_ms(0.2);
    rill_call_complete(call, RILL_OK);
    return NULL;
}

/* It comes after the whole replay, as it would after submits. */
static void *increment_the_target(void *submitted)
{
    rill_group *own = rill_group_new(rt);
    OK(SUBMIT(own, increment, NULL, {data[steps[surprising_step].target], RILL_READ_WRITE}));
    atomic_store((atomic_int *)submitted, 1);
    OK(rill_group_free(own));
    return NULL;
}

static rill_status spring_surprise(rill_call *call, const struct step *step)
{
    static atomic_int submitted;
    switch (surprise) {
    case FAILURE: return rill_fail(RILL_ERR_IO, "the disk is on fire");
    case CHILD:
        return SUBMIT(rill_call_group(call), increment, NULL,
                      {data[step->target], RILL_READ_WRITE});
    case DEFERRAL:
        OK(rill_call_defer(call));
        EXPECT(!pthread_create(&stranger, NULL, complete_later, call));
        break;
    case LONG_RUN: sleep_ms(1); break;
    case FOREIGN_SUBMIT:
        submitted = 0;
        EXPECT(!pthread_create(&stranger, NULL, increment_the_target, &submitted));
        await_count(&submitted, 1);
        break;
    case CANCEL: rill_group_cancel(group); break;
    default: break;
    }
    return RILL_OK;
}

TASK(run_step)
{
    const struct step *step = arg;
    struct line *line = &data[step->target]->line;
    spin_lock(&line->lock);
    leased_runs += line->state == LINE_LEASED;
    spin_unlock(&line->lock);
    runs[step->index]++;
    work(step, buffers);
    return step->index == surprising_step ? spring_surprise(call, step) : RILL_OK;
}

static void record_random_graph(size_t workers, uint64_t *seed)
{
    start_on_cpus(RILL_OPTIONS(.workers = workers), workers);
    graph = rill_graph_new(rt);
    for (size_t i = 0; i < N_CELLS; i++)
        data[i] = WRAP(cells[i]);
    for (size_t i = 0; i < N_STEPS; i++) {
        struct step step = {i, random_below(seed, N_CELLS), random_below(seed, 16) / 5};
        rill_access access[1 + MOST_READS] = {{data[step.target], RILL_READ_WRITE}};
        for (size_t r = 0; r < step.n_reads; r++) /* which may name a datum twice */
            access[1 + r] =
                (rill_access){data[step.reads[r] = random_below(seed, N_CELLS)], RILL_READ};
        steps[i] = step;
        OK(rill_graph_add(graph, RILL_TASK(.name = "step", .cpu = run_step, .arg = &step,
                                           .arg_size = sizeof step, .access = access,
                                           .n_access = 1 + step.n_reads)));
    }
}

/* The tasks count as short, and are not timed, however slow this build is. */
static void replay_as_short(void)
{
    for (size_t i = 0; i < N_STEPS; i++)
        runs[i] = 0;
    cost_set(&rt->costs, run_step, COST_KNOWN | COST_BRIEF | COST_SHORT);
    OK(rill_graph_replay(graph, group));
}

/* What follows from a failed step is skipped. Returns how many did not succeed. */
static size_t predict(bool is_marked[N_CELLS])
{
    size_t failures = 0;
    for (const struct step *step = steps; step < steps + N_STEPS; step++) {
        bool is_skipped = is_marked[step->target], is_surprising = step->index == surprising_step;
        for (size_t i = 0; i < step->n_reads; i++)
            is_skipped |= is_marked[step->reads[i]];
        EXPECT_EQ(runs[step->index], !is_skipped);
        if (!is_skipped)
            work_serially(step);
        expected[step->target] += is_surprising && surprise == CHILD;
        failures += is_marked[step->target] = is_skipped || (is_surprising && surprise == FAILURE);
    }
    expected[steps[surprising_step].target] += surprise == FOREIGN_SUBMIT;
    return failures;
}

static void check_cancelled(rill_status status)
{
    size_t ran = 0;
    for (size_t i = 0; i < N_STEPS; i++)
        ran += (size_t)runs[i];
    EXPECT_EQ(ran + rill_group_failure_count(group), N_STEPS);
    EXPECT(status == RILL_ERR_CANCELLED || ran == N_STEPS);
    for (size_t i = surprising_step + 1; i < N_STEPS; i++)
        EXPECT(!runs[i] || steps[i].target != steps[surprising_step].target);
}

TEST_EACH(a_dealt_replay_is_like_submitting, 2 * SURPRISES, ANYWHERE)
{
    uint64_t seed = (uint64_t)variant + 1;
    record_random_graph(variant % 2 ? 4 : 2, &seed);
    surprise = (enum surprise)(variant / 2);
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < N_CELLS; i++)
            OK(rill_data_write(data[i], &(int64_t){expected[i] = round}, 8));
        surprising_step = round ? random_below(&seed, N_STEPS) : 0;
        replay_as_short();
        rill_status status = rill_wait(group);
        if (surprise == DEFERRAL || surprise == FOREIGN_SUBMIT)
            pthread_join(stranger, NULL);
        if (surprise == CANCEL) {
            check_cancelled(status);
            continue;
        }
        EXPECT_EQ(rill_group_failure_count(group), predict((bool[N_CELLS]){0}));
        EXPECT(!memcmp(cells, expected, sizeof cells));
        if (surprise == FAILURE) {
            FAILS(status, RILL_ERR_IO, "task \"step\" failed: the disk is on fire");
            EXPECT_EQ(rill_group_failure(group, 0)->index, surprising_step);
        } else {
            OK(status);
        }
    }
    EXPECT(leased_runs >= ROUNDS);
    rill_graph_free(graph);
}

TEST(a_replay_is_not_dealt_past_a_task_that_has_its_data)
{
    record_random_graph(2, &(uint64_t){1});
    struct gate gate = {0};
    OK(SUBMIT(group, pass_gate, &gate, {data[steps[0].target], RILL_READ}));
    await_count(&gate.arrived, 1);
    replay_as_short();
    rill_graph_free(graph);
    EXPECT(!runs[0] && !leased_runs);
    gate.open = true;
    OK(rill_wait(group));
    predict((bool[N_CELLS]){0});
    EXPECT(!memcmp(cells, expected, sizeof cells));
}

TEST(a_dealt_replay_does_not_need_its_graph)
{
    record_random_graph(4, &(uint64_t){1});
    surprise = DEFERRAL;
    replay_as_short();
    rill_graph_free(graph);
    OK(rill_wait(group));
    pthread_join(stranger, NULL);
    predict((bool[N_CELLS]){0});
    EXPECT(leased_runs && !memcmp(cells, expected, sizeof cells));
}

TEST(helpers_do_not_pile_up_behind_a_busy_worker)
{
    record_random_graph(2, &(uint64_t){1});
    struct gate gate = {0};
    rill_group *other = rill_group_new(rt);
    OK(SPAWN(other, pass_gate, &gate));
    await_count(&gate.arrived, 1);
    for (int round = 0; round < 10 * ROUNDS; round++) {
        rt->workers->until_sample = INT_MAX; /* a slow task would end the lease */
        replay_as_short();
        OK(rill_wait(group));
    }
    EXPECT(leased_runs == 10 * ROUNDS * N_STEPS && group_in_flight(rt->workers->group) < ROUNDS);
    gate.open = true;
    OK(rill_group_free(other));
    rill_graph_free(graph);
}

static void *replay_often(void *unused)
{
    rill_group *own = rill_group_new(rt);
    for (int round = 0; round < 10 * ROUNDS; round++) {
        cost_set(&rt->costs, increment, COST_KNOWN | COST_BRIEF | COST_SHORT);
        OK(rill_graph_replay(graph, own));
        OK(rill_wait(own));
    }
    OK(rill_group_free(own));
    return unused;
}

TEST(threads_may_replay_one_graph_at_once)
{
    start(RILL_OPTIONS(.workers = 4));
    graph = rill_graph_new(rt);
    for (size_t i = 0; i < N_CELLS; i++)
        data[i] = WRAP(cells[i]);
    for (size_t i = 0; i < (size_t)4 * N_CELLS; i++)
        OK(rill_graph_add(
            graph, RILL_TASK(.cpu = increment, ACCESSES({data[i % N_CELLS], RILL_READ_WRITE}))));
    EXPECT(!pthread_create(&stranger, NULL, replay_often, NULL));
    replay_often(NULL);
    pthread_join(stranger, NULL);
    rill_graph_free(graph);
    for (size_t i = 0; i < N_CELLS; i++)
        EXPECT_EQ(cells[i], 2 * 4 * 10 * ROUNDS);
}

TEST(neighbours_in_a_wave_are_dealt_to_one_hand)
{
    enum { WIDTH = 8, WAVES = 3 };
    start(NULL);
    rill_task tasks[WIDTH * WAVES];
    rill_access access[WIDTH];
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        if (i < WIDTH)
            access[i] = (rill_access){fresh(8), RILL_READ_WRITE};
        tasks[i] = *RILL_TASK(.cpu = increment, .access = &access[i % WIDTH], .n_access = 1);
    }
    struct deal *deal = deal_new(tasks, COUNT_OF(tasks), 4);
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        const struct dealt_task *task = &deal->tasks[deal->slots[i]];
        EXPECT(task->hand == i % WIDTH / 2 && task->n_after == (i >= WIDTH));
        EXPECT(i < WIDTH || task->after[0] == deal->slots[i - WIDTH]);
    }
    deal_release(deal);
}
