/* A cancel, and the cached copies of owned data. */
#include "tests/mpi/ranks.h"

enum { LARGE = 700 };

struct read {
    int64_t expected, seen;
    rill_status status;
    bool may_be_cancelled;
};

TASK(read_input)
{
    struct read *read = arg;
    read->seen = *(int64_t *)buffers[1];
    return RILL_OK;
}

static void note_status(void *read, rill_status status)
{
    ((struct read *)read)->status = status;
}

static void submit_read(rill_group *to, rill_data *output, rill_data *input, struct read *read)
{
    OK(rill_mpi_submit(mpi, to,
                       RILL_TASK(.cpu = read_input, .arg = read, .done = note_status,
                                 ACCESSES({output, RILL_WRITE}, {input, RILL_READ}))));
}

static rill_data *owned(size_t size, int owner)
{
    rill_data *data = fresh(size);
    OK(rill_mpi_own(mpi, data, owner));
    return data;
}

/* Only its owner knows. */
static void set(rill_data *data, int owner, int64_t value)
{
    int64_t cells[LARGE] = {value};
    if (rank == owner)
        OK(rill_data_write(data, cells, rill_data_size(data)));
}

enum { FIRST_READ, UNCHANGED, CHANGED, KINDS_OF_READ };

/* One rank cancels before the submit, or while it waits for the other to come to it. The owner
 * overwrites the value straight after the later read. */
TEST_EACH(a_read_after_a_cancelled_one_has_the_right_value, 8 * KINDS_OF_READ, ANYWHERE)
{
    join(RILL_OPTIONS(.workers = 1));
    int kind = variant / 8, canceller = variant & 1 ? last : 0;
    bool is_late = variant & 2 && canceller > 0;
    rill_data *input = owned(variant & 4 ? 8 * LARGE : 8, 0), *output = owned(8, last);
    struct read reads[3] = {0};
    set(input, 0, 1);
    if (kind != FIRST_READ)
        submit_read(group, output, input, &reads[0]);
    OK(rill_wait(group));
    if (kind == CHANGED)
        set(input, 0, 2);
    if (is_late && rank != canceller)
        total_of(0);
    if (!is_late && rank == canceller)
        rill_group_cancel(group);
    submit_read(group, output, input, &reads[1]);
    if (rank == canceller) {
        rill_group_cancel(group);
        FAILS(rill_wait(group), rank == last ? RILL_ERR_CANCELLED : RILL_OK, "cancelled");
        if (is_late)
            total_of(0);
    }
    submit_read(group, output, input, &reads[2]);
    set(input, 0, 3);
    OK(rill_wait(group));
    EXPECT(rank != last || reads[2].seen == (kind == CHANGED ? 2 : 1));
}

/* The word of the change and the new value come after the runner has begun to leave. */
TEST(a_value_for_a_cancelled_read_is_not_reported_as_unreceived)
{
    join(RILL_OPTIONS(.workers = 1));
    rill_data *input = owned(8, 0), *output = owned(8, last);
    struct read read;
    set(input, 0, 1);
    submit_read(group, output, input, &read);
    OK(rill_wait(group));
    set(input, 0, 2);
    if (rank != last)
        total_of(0);
    submit_read(group, output, input, &read);
    if (rank == last) {
        rill_group_cancel(group);
        FAILS(rill_wait(group), RILL_ERR_CANCELLED, "cancelled");
        total_of(0);
    }
    OK(rill_wait(group));
    OK(leave());
}

/* Each rank picks groups, cancels, waits and falls behind by itself. A read may fail only if its
 * own rank has cancelled its group. */
TEST_EACH(random_cancels_spoil_no_other_read, 4, ANYWHERE)
{
    enum { STEPS = 600, INPUTS = 3, GROUPS = 3 };
    static struct read reads[STEPS];
    join(RILL_OPTIONS(.workers = variant % 2 ? 3 : 1));
    uint64_t seed = (uint64_t)variant, own = (uint64_t)(100 * variant + rank + 1);
    rill_group *groups[GROUPS] = {group, rill_group_new(rt), rill_group_new(rt)};
    rill_data *inputs[INPUTS];
    int64_t values[INPUTS];
    int runners[STEPS], chosen[STEPS], waited_at[GROUPS] = {0};
    for (int i = 0; i < INPUTS; i++)
        set(inputs[i] = owned(i ? 8 : 8 * LARGE, i % ranks), i % ranks, values[i] = -1);
    for (int step = 0, g = 0; step < STEPS; step++) {
        int i = (int)random_below(&seed, INPUTS), runner = (int)random_below(&seed, (size_t)ranks);
        if (!random_below(&seed, 5))
            set(inputs[i], i % ranks, values[i] = step);
        if (!random_below(&own, 4))
            g = (int)random_below(&own, GROUPS);
        reads[step] = (struct read){values[i]};
        runners[step] = runner;
        chosen[step] = g;
        rill_data *output = owned(8, runner);
        submit_read(groups[g], output, inputs[i], &reads[step]);
        if (!random_below(&own, 100))
            sleep_ms(15);
        if (g == 0 || random_below(&own, 10))
            continue;
        rill_group_cancel(groups[g]);
        rill_wait(groups[g]);
        for (; waited_at[g] <= step; waited_at[g]++)
            reads[waited_at[g]].may_be_cancelled |= chosen[waited_at[g]] == g;
    }
    OK(rill_wait(group));
    OK(rill_group_free(groups[1]));
    OK(rill_group_free(groups[2]));
    for (int step = 0; step < STEPS; step++) {
        const struct read *read = &reads[step];
        EXPECT_THAT(runners[step] != rank ||
                        (read->status ? read->status == RILL_ERR_CANCELLED && read->may_be_cancelled
                                      : read->seen == read->expected),
                    "step %d has status %d and value %d", step, (int)read->status, (int)read->seen);
    }
}

TEST(a_task_on_owned_data_cannot_be_uncancellable)
{
    join(NULL);
    FAILS(rill_mpi_submit(mpi, group, RILL_TASK(.cpu = increment, .flags = RILL_UNCANCELLABLE)),
          RILL_ERR_INVALID, "uncancellable");
    FAILS(rill_wait(group), RILL_ERR_INVALID, "uncancellable");
}
