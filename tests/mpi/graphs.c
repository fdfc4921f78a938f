/* Data with owners. */
#include "tests/mpi/ranks.h"

enum { DATA = 12, MOST_ACCESSES = 10, LARGE = 700 };

static size_t length_of(size_t datum)
{
    return datum % 3 ? 1 : LARGE;
}

struct step {
    size_t n, data[MOST_ACCESSES];
    uint32_t modes[MOST_ACCESSES];
    uint64_t salt;
    bool fails;
};

static atomic_int runs, dones;

/* A commuting access only adds, and gives nothing to the others. */
static rill_status perform(const struct step *step, void *const buffers[])
{
    uint64_t mixed = step->salt;
    for (size_t i = 0; i < step->n; i++) {
        const uint64_t *cells = buffers[i];
        if (step->modes[i] == RILL_READ || step->modes[i] == RILL_READ_WRITE)
            mixed = random_next(&mixed) ^ cells[0] ^ cells[length_of(step->data[i]) - 1] * 3;
    }
    for (size_t i = 0; i < step->n; i++)
        for (size_t j = 0; step->modes[i] & RILL_WRITE && j < length_of(step->data[i]); j++)
            ((uint64_t *)buffers[i])[j] =
                random_next(&mixed) +
                (step->modes[i] == RILL_COMMUTE ? ((uint64_t *)buffers[i])[j] : 0);
    return step->fails ? rill_fail(RILL_ERR_TASK, "as planned") : RILL_OK;
}

TASK(run_step)
{
    runs++;
    return perform(arg, buffers);
}

static void count_done(void *arg UNUSED, rill_status status UNUSED)
{
    dones++;
}

static struct step draw_step(uint64_t *seed, bool may_fail)
{
    static const uint32_t modes[] = {RILL_READ,  RILL_READ,       RILL_READ,
                                     RILL_WRITE, RILL_READ_WRITE, RILL_COMMUTE};
    struct step step = {1 + random_below(seed, random_below(seed, 20) ? 3 : MOST_ACCESSES)};
    step.salt = random_next(seed);
    step.fails = may_fail && !random_below(seed, 60);
    size_t first = random_below(seed, DATA), stride = random_below(seed, 2) ? 5 : 7;
    for (size_t i = 0; i < step.n; i++) {
        step.data[i] = (first + i * stride) % DATA;
        step.modes[i] = modes[random_below(seed, COUNT_OF(modes) - may_fail)];
    }
    return step;
}

static struct {
    uint64_t cells[DATA][LARGE];
    bool is_marked[DATA];
    int runs;
} serial;

static void run_serially(const struct step *step)
{
    void *buffers[MOST_ACCESSES];
    bool is_skipped = false;
    for (size_t i = 0; i < step->n; i++) {
        buffers[i] = serial.cells[step->data[i]];
        is_skipped |= step->modes[i] & RILL_READ && serial.is_marked[step->data[i]];
    }
    serial.runs += !is_skipped;
    bool failed = is_skipped || perform(step, buffers);
    for (size_t i = 0; i < step->n; i++)
        if (step->modes[i] & RILL_WRITE)
            serial.is_marked[step->data[i]] = failed;
}

static void submit_step(const struct step *step, rill_data *const data[])
{
    rill_access access[MOST_ACCESSES];
    for (size_t i = 0; i < step->n; i++)
        access[i] = (rill_access){data[step->data[i]], step->modes[i]};
    OK(rill_mpi_submit(mpi, group,
                       RILL_TASK(.cpu = run_step, .arg = (void *)step, .arg_size = sizeof *step,
                                 .access = access, .n_access = step->n, .done = count_done)));
    run_serially(step);
}

TEST_EACH(random_graphs_equal_a_serial_run, 8, ANYWHERE)
{
    enum { STEPS = 1500 };
    join(RILL_OPTIONS(.workers = 1 + (size_t)(variant + rank) % 3, .window = variant % 2 ? 24 : 0));
    uint64_t seed = (uint64_t)variant;
    bool may_fail = variant >= 4;
    serial.runs = 0;
    runs = 0;
    dones = 0;
    rill_data *data[DATA];
    int owners[DATA];
    for (size_t i = 0; i < DATA; i++) {
        owners[i] = (int)random_below(&seed, (size_t)ranks);
        OK(rill_mpi_own(mpi, data[i] = fresh(8 * length_of(i)), owners[i]));
        submit_step(&(struct step){1, {i}, {RILL_WRITE}, i}, data);
    }
    for (int i = 0; i < STEPS; i++) {
        struct step step = draw_step(&seed, may_fail);
        submit_step(&step, data);
        size_t first = step.data[0];
        if (!random_below(&seed, 100))
            OK(rill_mpi_own(mpi, data[first], owners[first]));
        if (!random_below(&seed, 20)) { /* the other ranks do not see this */
            serial.cells[first][0] = random_next(&seed);
            serial.is_marked[first] = false;
            if (rank == owners[first])
                OK(rill_data_write(data[first], serial.cells[first], 8 * length_of(first)));
        }
    }
    EXPECT(!rill_wait(group) || may_fail);
    EXPECT_EQ(total_of(runs), serial.runs);
    EXPECT_EQ(dones, DATA + STEPS);
    for (size_t i = 0; i < DATA; i++) {
        uint64_t cells[LARGE];
        OK(rill_mpi_broadcast(mpi, group, data[i], owners[i]));
        FAILS(rill_wait(group), serial.is_marked[i] ? RILL_ERR_TASK : RILL_OK, "as planned");
        EXPECT(serial.is_marked[i] || (!rill_data_read(data[i], cells, 8 * length_of(i)) &&
                                       !memcmp(cells, serial.cells[i], 8 * length_of(i))));
    }
}

#define SUBMIT_TO_OWNER(function, argument, ...) \
    rill_mpi_submit(                             \
        mpi, group,                              \
        RILL_TASK(.name = #function, .cpu = (function), .arg = (argument), ACCESSES(__VA_ARGS__)))

static rill_data *owned_by(int owner)
{
    rill_data *data = fresh(8);
    OK(rill_mpi_own(mpi, data, owner));
    OK(SUBMIT_TO_OWNER(set_to_seven, NULL, {data, RILL_WRITE}));
    return data;
}

TEST_ON_RANKS(a_task_runs_where_its_output_is_or_else_its_input_or_else_everywhere)
{
    atomic_int calls[3] = {0};
    rill_data *first = owned_by(0), *final = owned_by(last);
    OK(SUBMIT_TO_OWNER(count_call, &calls[0], {first, RILL_READ}, {final, RILL_READ_WRITE}));
    OK(SUBMIT_TO_OWNER(count_call, &calls[1], {fresh(8), RILL_WRITE}, {first, RILL_READ},
                       {final, RILL_READ}));
    rill_mpi_disown(mpi, first);
    OK(SUBMIT_TO_OWNER(count_call, &calls[2], {first, RILL_WRITE}));
    OK(rill_wait(group));
    EXPECT(calls[0] == (rank == last) && calls[1] == (rank == 0) && calls[2] == 1);
}

TASK(spoil_input)
{
    CELL(1) = 99;
    return RILL_OK;
}

/* A task that breaks its word changes only its rank's copy, which shows whether that is replaced.
 */
TEST_ON_RANKS(an_input_is_sent_once_until_it_changes)
{
    rill_data *input = owned_by(0), *output = owned_by(last);
    const int64_t expected[] = {99, 7, 8};
    for (int round = 0; ranks > 1 && round < 3; round++) {
        OK(SUBMIT_TO_OWNER(spoil_input, NULL, {output, RILL_WRITE}, {input, RILL_READ}));
        OK(rill_wait(group));
        if (round == 1)
            OK(rill_mpi_own(mpi, input, 0));
        if (round == 2)
            OK(SUBMIT_TO_OWNER(increment, NULL, {input, RILL_READ_WRITE}));
        OK(SUBMIT_TO_OWNER(copy_cell, NULL, {output, RILL_WRITE}, {input, RILL_READ}));
        EXPECT(rank != last || read_cell(output) == expected[round]);
    }
}

enum { BY_WRITE, BY_TASK, BY_ACQUIRE, BY_BLOCK, BY_MESSAGE, BY_HAND, WAYS };

/* `cell` is the memory that `data` wraps. */
static void change(rill_data *data, int64_t *cell, int way, int64_t value)
{
    rill_data *source = fresh(8), *block;
    void *host;
    OK(rill_data_write(source, &value, 8));
    if (way == BY_WRITE) {
        OK(rill_data_write(data, &value, 8));
    } else if (way == BY_TASK) {
        OK(SUBMIT(group, copy_cell, NULL, {data, RILL_WRITE}, {source, RILL_READ}));
    } else if (way == BY_ACQUIRE) {
        OK(rill_data_acquire(data, RILL_WRITE, &host));
        *(int64_t *)host = value;
        OK(rill_data_relinquish(data));
    } else if (way == BY_BLOCK) {
        OK(rill_data_split(data, 1, NULL, &block));
        OK(rill_data_write(block, &value, 8));
        OK(rill_data_join(data));
        rill_data_release(block);
    } else if (way == BY_MESSAGE) {
        OK(rill_mpi_send(mpi, group, source, rank, 0));
        OK(rill_mpi_receive(mpi, group, data, rank, 0));
    } else {
        OK(rill_wait(group));
        *cell = value;
    }
}

/* The owner or the readers are the last to submit, by turns. Each rank reads every value twice. */
TEST_EACH(a_change_that_only_the_owner_knows_of_reaches_every_reader, 4, ANYWHERE)
{
    join(RILL_OPTIONS(.workers = variant % 2 ? 3 : 1));
    static int64_t cell;
    cell = -1;
    rill_data *input = WRAP(cell), *seen[2 * WAYS];
    OK(rill_mpi_own(mpi, input, 0));
    if ((rank == 0) == variant / 2)
        sleep_ms(20);
    for (int i = 0; i < 2 * WAYS; i++) {
        if (rank == 0 && i % 2 == 0)
            change(input, &cell, i / 2, i / 2);
        for (int reader = 0; reader < ranks; reader++) {
            rill_data *output = fresh(8);
            OK(rill_mpi_own(mpi, output, reader));
            OK(SUBMIT_TO_OWNER(copy_cell, NULL, {output, RILL_WRITE}, {input, RILL_READ}));
            if (reader == rank)
                seen[i] = output;
        }
    }
    OK(rill_wait(group));
    for (int i = 0; i < 2 * WAYS; i++)
        EXPECT_EQ(read_cell(seen[i]), i / 2);
}

TEST_ON_RANKS(a_failure_and_its_mending_that_only_the_owner_knows_of_reach_the_reader)
{
    rill_data *input = owned_by(0), *output = owned_by(last);
    for (int round = 0; round < 3; round++) {
        if (rank == 0 && round > 0)
            OK(SUBMIT(group, round == 1 ? go_wrong : set_to_seven, NULL, {input, RILL_WRITE}));
        OK(SUBMIT_TO_OWNER(copy_cell, NULL, {output, RILL_WRITE}, {input, RILL_READ}));
        bool fails = round == 1 && (rank == 0 || rank == last);
        FAILS(rill_wait(group), fails ? RILL_ERR_IO : RILL_OK, "the disk is on fire");
    }
    EXPECT(rank != last || read_cell(output) == 7);
}

TASK(meet_the_other_reader)
{
    ++*(atomic_int *)arg;
    await_count(arg, 2);
    return RILL_OK;
}

/* The owner submits them only after the runner has. A wait with a deadline leaves them to the other
 * workers, so that this thread can move messages even if no other may. */
TEST(readers_of_a_copy_run_side_by_side)
{
    join(RILL_OPTIONS(.workers = 3));
    atomic_int arrived = 0;
    rill_data *input = owned_by(0), *outputs[] = {owned_by(last), owned_by(last)};
    if (rank != last)
        total_of(0);
    for (int i = 0; i < 2; i++)
        OK(SUBMIT_TO_OWNER(meet_the_other_reader, &arrived, {outputs[i], RILL_WRITE},
                           {input, RILL_READ}));
    if (rank == last)
        total_of(0);
    OK(rill_wait_for(group, 1e6));
    EXPECT_EQ(arrived, rank == last ? 2 : 0);
}

TEST_ON_RANKS(a_read_that_the_owner_never_submits_ends_in_an_error)
{
    rill_data *input = owned_by(0), *output = owned_by(last);
    OK(SUBMIT_TO_OWNER(copy_cell, NULL, {output, RILL_WRITE}, {input, RILL_READ}));
    OK(rill_wait(group));
    if (rank > 0 && rank == last) {
        OK(SUBMIT_TO_OWNER(copy_cell, NULL, {output, RILL_WRITE}, {input, RILL_READ}));
        rill_group_cancel(group);
        FAILS(rill_wait(group), RILL_ERR_CANCELLED, "cancelled");
    }
    total_of(0);
    if (rank > 0 && rank == last) {
        OK(SUBMIT_TO_OWNER(copy_cell, NULL, {output, RILL_WRITE}, {input, RILL_READ}));
        FAILS(rill_wait(group), RILL_ERR_IO, "rank 0 has called rill_mpi_free()");
    }
}

TEST_ON_RANKS(ranks_that_submit_different_tasks_get_an_error)
{
    rill_data *inputs[] = {owned_by(0), owned_by(0)}, *output = owned_by(last);
    OK(SUBMIT_TO_OWNER(copy_cell, NULL, {output, RILL_WRITE}, {inputs[rank > 0], RILL_READ}));
    FAILS(rill_wait(group), rank == last && rank > 0 ? RILL_ERR_INVALID : RILL_OK,
          "rank 0 has owned datum 0, but");
}

TEST_ON_RANKS(a_refused_task_fails_its_dependants_on_other_ranks)
{
    rill_data *input = owned_by(0), *output = owned_by(last);
    rill_event *event;
    for (int by_rill = 0; by_rill < 2; by_rill++) {
        rill_status status = rill_mpi_submit(mpi, group,
                                             RILL_TASK(.cpu = by_rill ? NULL : increment,
                                                       .event = by_rill ? NULL : &event,
                                                       ACCESSES({input, RILL_READ_WRITE})));
        const char *cause = by_rill ? "it has no function" : "events";
        FAILS(status, rank == 0 || !by_rill ? RILL_ERR_INVALID : RILL_OK, cause);
        OK(SUBMIT_TO_OWNER(copy_cell, NULL, {output, RILL_WRITE}, {input, RILL_READ}));
        FAILS(rill_wait(group), rank == 0 || rank == last || !by_rill ? RILL_ERR_INVALID : RILL_OK,
              cause);
        OK(SUBMIT_TO_OWNER(set_to_seven, NULL, {input, RILL_WRITE}));
    }
    FAILS(rill_mpi_own(mpi, input, ranks), RILL_ERR_INVALID, "there is no rank");
    FAILS(rill_mpi_submit(mpi, group, NULL), RILL_ERR_INVALID, "rill_task is NULL");
    FAILS(rill_wait(group), RILL_ERR_INVALID, "rill_task is NULL");
}

TASK(nap_and_set)
{
    sleep_ms(*(double *)arg);
    CELL(0) = 1;
    return RILL_OK;
}

static void submit_nap(const char *name, double milliseconds, rill_data *output, rill_data *input)
{
    OK(rill_mpi_submit(
        mpi, group,
        RILL_TASK(.name = name, .cpu = nap_and_set, .arg = &milliseconds,
                  .arg_size = sizeof milliseconds,
                  .access = (rill_access[]){{output, RILL_WRITE}, {input, RILL_READ}},
                  .n_access = 1 + !!input)));
}

/* The path goes from the last rank to rank 0 by a message, and on to rank 1 by a collective. */
TEST_IF(a_known_graph_is_recorded, BY_NAME)
{
    sleep_ms(30 * rank);
    join(RILL_OPTIONS(.workers = 2, .trace = "run.json"));
    rill_data *a = owned_by(last), *b = owned_by(0), *c = owned_by(1);
    submit_nap("first", 40, a, NULL);
    submit_nap("aside", 5, owned_by(0), NULL);
    submit_nap("second", 40, b, a);
    OK(rill_mpi_broadcast(mpi, group, b, 0));
    if (rank == 1)
        OK(rill_submit(group, RILL_TASK(.name = "third", .cpu = nap_and_set, .arg = &(double){40},
                                        .arg_size = 8, ACCESSES({c, RILL_WRITE}, {b, RILL_READ}))));
    OK(rill_wait(group));
}
