/* Batches over ranks. Item N has the data N, a tensor of N % 5 Ns, and the result "N*N SUM". */
#include "tests/mpi/ranks.h"

#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

static struct job {
    uint64_t fails;         /* every Nth item does, when computed */
    size_t fail_tries;      /* and only this many times, if it is not 0 */
    int cancel_at, kill_at; /* this rank's Nth compute */
    bool notices_cancel;
    double nap_ms, read_nap_ms, write_nap_ms;
    atomic_int computes, releases;
} job;

static rill_status read_item(rill_batch_item *item)
{
    EXPECT_EQ(rank, 0);
    if (job.read_nap_ms)
        sleep_ms(job.read_nap_ms);
    *(uint64_t *)item->data = item->index;
    item->name = item->index % 2 ? "odd" : NULL;
    item->position = item->index + 100;
    item->tensor =
        rill_full(item->scope, RILL_FLOAT32, RILL_SHAPE(item->index % 5), (double)item->index);
    return RILL_OK;
}

static rill_status compute_item(rill_batch_item *item)
{
    uint64_t *value = item->data;
    int count = ++job.computes;
    EXPECT(item->context == &job && *value == item->index && item->position == *value + 100);
    EXPECT(*value % 2 ? !strcmp(item->name, "odd") : !item->name);
    sleep_ms(job.nap_ms);
    if (count == job.kill_at)
        raise(SIGKILL);
    if (count == job.cancel_at)
        rill_group_cancel(group);
    if (job.notices_cancel && rill_call_is_cancelled(item->call))
        return rill_fail(RILL_ERR_CANCELLED, "interrupted");
    if (job.fails && *value % job.fails == 3 && (!job.fail_tries || item->attempt < job.fail_tries))
        return rill_fail(RILL_ERR_FORMAT, "bad %" PRIu64, *value);
    *value *= *value;
    item->tensor = rill_multiply(
        item->scope, rill_sum(item->scope, item->tensor, RILL_ALL_AXES, false), item->shared[0]);
    return RILL_OK;
}

static rill_status write_item(rill_batch_item *item)
{
    double sum;
    if (job.write_nap_ms)
        sleep_ms(job.write_nap_ms);
    OK(rill_item(item->tensor, &sum));
    fprintf(item->out, "%" PRIu64 " %.0f\n", *(uint64_t *)item->data, sum);
    return RILL_OK;
}

static void note_failure(rill_batch_item *item, const rill_batch_failure *failure)
{
    fprintf(item->out, "%s: %s\n", failure->stage, failure->cause);
}

static void release_item(rill_batch_item *item UNUSED)
{
    job.releases++;
}

#define BATCH(...)                                                                           \
    RILL_BATCH(.read = read_item, .compute = compute_item, .write = write_item,              \
               .failed = note_failure, .release = release_item, .context = &job,             \
               .shared = &(rill_tensor *){rill_full(s, RILL_FLOAT32, RILL_SHAPE_SCALAR, 2)}, \
               .n_shared = 1, .output = "output", __VA_ARGS__)
#define RUN(...) rill_mpi_batch_run(mpi, group, BATCH(.item_size = sizeof(uint64_t), __VA_ARGS__))

static void expect_output(uint64_t count)
{
    if (rank > 0)
        return;
    char *text = read_file("output"), line[64];
    const char *at = text;
    for (uint64_t i = 0; i < count; i++, at += strlen(line)) {
        if (job.fails && !job.fail_tries && i % job.fails == 3)
            snprintf(line, sizeof line, "compute: bad %" PRIu64 "\n", i);
        else
            snprintf(line, sizeof line, "%" PRIu64 " %" PRIu64 "\n", i * i, 2 * i * (i % 5));
        EXPECT_THAT(!strncmp(at, line, strlen(line)), "item %" PRIu64 " gave %.40s", i, at);
    }
    EXPECT(!*at);
    free(text);
}

TEST_ON_RANKS(each_item_is_computed_once_and_written_in_order)
{
    const uint64_t counts[] = {1, 500};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        job = (struct job){0};
        OK(RUN(.count = counts[i]));
        expect_output(counts[i]);
        EXPECT_EQ(total_of(job.computes), counts[i]);
        EXPECT_EQ(job.releases, rank ? 0 : counts[i]);
    }
    EXPECT(rank == 0 || job.computes > 0);
}

/* The slow rank's first items are still with it when the others have done the rest. */
TEST(a_slow_rank_is_given_fewer_items)
{
    join(RILL_OPTIONS(.workers = 1));
    job = (struct job){.nap_ms = rank == last && rank > 0 ? 100 : 0};
    OK(RUN(.count = 100, .unordered = 1));
    EXPECT(job.nap_ms == 0 || job.computes < 100 / ranks);
}

TEST_ON_RANKS(items_fail_and_are_retried_as_on_one_machine)
{
    job = (struct job){.fails = 7};
    FAILS(RUN(.count = 100), RILL_ERR_FORMAT,
          "14 of 100 items failed; the first: item 3 (odd) failed in compute: bad 3");
    expect_output(100);
    job = (struct job){.fails = 7, .fail_tries = 2};
    OK(RUN(.count = 100, .retries = 2));
    expect_output(100);
    job = (struct job){.fails = 7};
    FAILS(RUN(.count = 100, .max_failures = 2), RILL_ERR_FORMAT, "stopped after 2 failed");
}

TEST_ON_RANKS(a_cancel_on_any_rank_ends_the_run_and_loses_nothing)
{
    for (int i = 0; i < 2 * ranks; i++) {
        job = (struct job){.cancel_at = rank == i / 2, .notices_cancel = i % 2, .nap_ms = 0.5};
        FAILS(RUN(.count = 300, .state = "state", .restart = 1), RILL_ERR_CANCELLED, "cancelled");
        job = (struct job){0};
        OK(RUN(.count = 300, .state = "state"));
        expect_output(300);
    }
}

static rill_status read_file_s_number(rill_batch_item *item)
{
    char *text = read_file(item->name);
    item->tensor = rill_scalar(item->scope, strtod(text, NULL));
    free(text);
    return RILL_OK;
}

static rill_status double_it(rill_batch_item *item)
{
    double value;
    job.computes++;
    OK(rill_item(item->tensor, &value));
    item->tensor = rill_scalar(item->scope, 2 * value);
    return value < 0 ? rill_fail(RILL_ERR_FORMAT, "it is negative") : RILL_OK;
}

static void append_name(const rill_batch_failure *failure, void *text)
{
    snprintf(text, 64, "%s: %s", failure->name, failure->cause);
}

TEST_ON_RANKS(an_incremental_batch_deals_only_what_is_new)
{
    enum { N = 40 };
    char paths[N][16], *names[N], failure[64] = "";
    for (int i = 0; i < N; i++) {
        snprintf(names[i] = paths[i], sizeof *paths, "%d", i);
        if (rank == 0)
            write_file(names[i], names[i], strlen(names[i]));
    }
    rill_batch batch =
        *RILL_BATCH(.read = read_file_s_number, .compute = double_it, .write = write_item,
                    .item_size = sizeof(uint64_t), .names = names + 1, .count = N - 2,
                    .output = "output", .state = "state", .incremental = 1, .restart = 1);
    job = (struct job){0};
    OK(rill_mpi_batch_run(mpi, group, &batch));
    EXPECT_EQ(total_of(job.computes), N - 2);
    if (rank == 0)
        write_file("1", "50", 2), write_file("2", "-1", 2);
    job = (struct job){0};
    batch.names = names, batch.count = 5, batch.restart = 0;
    FAILS(rill_mpi_batch_run(mpi, group, &batch), RILL_ERR_FORMAT, "1 of 5 items failed");
    EXPECT_EQ(total_of(job.computes), 3);
    if (rank > 0)
        return;
    char *text = read_file("output");
    OK(rill_batch_failures("state", append_name, failure));
    EXPECT(!strcmp(text, "0 0\n0 100\n0 6\n0 8\n") && !strcmp(failure, "2: it is negative"));
    EXPECT(!remove("state"));
    free(text);
}

static rill_status needs_data(rill_batch_item *item)
{
    EXPECT(rank == 0 || item->data);
    return RILL_OK;
}

TEST_ON_RANKS(a_rank_that_cannot_take_part_stops_the_run_and_fails_no_item)
{
    job = (struct job){0};
    rill_device *none = NULL;
    if (rank == 0)
        remove("state"); /* a run that is refused at once leaves an earlier test's in place */
    for (int odd = 0; odd < ranks; odd++)
        FAILS(RUN(.count = 50, .state = "state", .restart = 1, .devices = &none,
                  .n_devices = rank == odd),
              RILL_ERR_INVALID, "a device is NULL");
    FAILS(rill_mpi_batch_run(
              mpi, group,
              rank == last ? NULL
                           : BATCH(.item_size = 8, .count = 50, .state = "state", .restart = 1)),
          RILL_ERR_INVALID, "rill_batch is NULL");
    if (ranks > 1)
        FAILS(rill_mpi_batch_run(mpi, group,
                                 BATCH(.item_size = rank ? 16 : 8, .count = 50, .state = "state")),
              RILL_ERR_INVALID, "another item_size");
    if (ranks > 1)
        FAILS(rill_mpi_batch_run(
                  mpi, group,
                  RILL_BATCH(.compute = needs_data, .item_size = rank ? 8 : 0, .count = 50)),
              RILL_ERR_INVALID, "another item_size");
    OK(RUN(.count = 50, .state = "state"));
    expect_output(50);
}

TEST_ON_RANKS(ranks_with_other_shared_values_are_refused)
{
    job = (struct job){0};
    OK(RUN(.count = 5));
    for (int odd = 0; ranks > 1 && odd < ranks; odd++) {
        job = (struct job){0};
        rill_batch batch = *BATCH(.item_size = sizeof(uint64_t), .count = 1);
        rill_tensor *weight = rill_full(s, RILL_FLOAT32, RILL_SHAPE_SCALAR, rank == odd ? 3 : 2);
        batch.shared = &weight;
        FAILS(rill_mpi_batch_run(mpi, group, &batch), RILL_ERR_INVALID,
              "has other `shared` tensors than rank 0");
        EXPECT_EQ(job.computes, 0);
    }
    expect_output(5);
}

static rill_status read_words(rill_batch_item *item)
{
    item->tensor = rill_from(item->scope, RILL_STRING, RILL_SHAPE(2),
                             (rill_string[]){{"a\0b", 3}, {"", 0}}, 2 * sizeof(rill_string));
    return item->index < 20 ? RILL_OK : RILL_END;
}

static rill_status double_words(rill_batch_item *item)
{
    item->tensor = rill_stack(item->scope, (rill_tensor *[]){item->tensor, item->tensor}, 2, 0);
    return RILL_OK;
}

static rill_status check_words(rill_batch_item *item)
{
    rill_string words[4];
    OK(rill_read(item->tensor, words, sizeof words));
    EXPECT(words[2].length == 3 && !memcmp(words[2].bytes, "a\0b", 3) && words[3].length == 0);
    job.releases++;
    return RILL_OK;
}

TEST(strings_travel_in_a_batch_of_unknown_length)
{
    join(NULL);
    job = (struct job){0};
    OK(rill_mpi_batch_run(
        mpi, group, RILL_BATCH(.read = read_words, .compute = double_words, .write = check_words)));
    EXPECT_EQ(total_of(job.releases), 20);
}

/* KILL names the rank that dies part of the way through. */
TEST_IF(a_batch_with_a_state, BY_NAME)
{
    join(RILL_OPTIONS(.workers = 1));
    const char *victim = getenv("KILL");
    job = (struct job){.nap_ms = 1, .kill_at = victim && strtol(victim, NULL, 10) == rank ? 30 : 0};
    OK(RUN(.count = 600, .state = "state"));
    expect_output(600);
    int64_t computes = total_of(job.computes);
    if (rank == 0)
        printf("%" PRId64 "\n", computes);
}

/* The naps outweigh whatever else a rank does, even on a busy machine. */
TEST_IF(a_batch_is_recorded, BY_NAME)
{
    join(RILL_OPTIONS(.workers = 1, .trace = "run.json"));
    job = (struct job){.nap_ms = rank ? 300 : 0, .read_nap_ms = 300, .write_nap_ms = 300};
    OK(RUN(.count = 1));
}
