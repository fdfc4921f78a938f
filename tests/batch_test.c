/* The batch pipeline: order, failures, limits and devices. */
#include "scheduler/workers/runtime.h"
#include "tests/array.h"
#include "tests/batch_job.h"

/* ---- Order, failures and limits ---- */

TEST_WITH_WORKERS(every_item_is_written_once)
{
    for (size_t how = 0; how < 16; how++) {
        JOB(.length = how & 1 ? 150 : 4000, .nap_ms = how & 1 ? 0.3 : 0);
        OK(RUN(TO_FILE, .unordered = how & 2, .count = how & 4 ? job.length : 0,
               .max_items = how & 8 ? 1 + how % 3 : 0));
        expect_output(!(how & 2));
        EXPECT(job.progress.is_last && job.progress.done == job.length && job.progress.rate > 0);
        EXPECT(job.progress.seconds_left == (how & 4 ? 0 : -1));
    }
    JOB(.length = 0);
    OK(RUN(TO_FILE));
    expect_output(true);
}

TEST_WITH_WORKERS(a_failure_in_any_stage_stops_only_its_item)
{
    for (size_t unordered = 0; unordered < 2; unordered++) {
        JOB(.length = 100, .fails = {60, 70, 80}, .nap_ms = 0.2);
        FAILS(RUN(TO_FILE, .unordered = unordered), RILL_ERR_FORMAT,
              "3 of 100 items failed; the first: item");
        expect_output(!unordered);
        EXPECT(job.progress.done == 97 && job.progress.failed == 3);
        EXPECT_TEXT(job.messages[READ], "item 59 (a\\x1b) failed in read: bad 59");
        EXPECT_TEXT(job.messages[COMPUTE], "item 69 (a\\x1b) failed in compute: bad 69");
        EXPECT_TEXT(job.messages[WRITE], "item 79 (a\\x1b) failed in write: bad 79");
    }
}

TEST_WITH_WORKERS(retries_and_the_most_failures_are_exact)
{
    JOB(.length = 50, .fails = {3, 4, 5}, .fail_tries = 2);
    OK(RUN(TO_FILE, .retries = 2));
    expect_output(true);
    FAILS(RUN(TO_FILE, .retries = 1), RILL_ERR_FORMAT, "29 of 50");
    JOB(.length = 4000, .fails = {0, 10});
    FAILS(RUN(.max_failures = 3), RILL_ERR_FORMAT, "stopped after 3 failed; the first: item 9");
    EXPECT(job.progress.done == 27 && job.failures == 3 && job.reads < 200);
    JOB(.length = 5);
    FAILS(RUN(.count = 6), RILL_ERR_FORMAT, "the input ended before its 6 items");
}

static rill_status fail_quietly(rill_batch_item *item UNUSED)
{
    return RILL_ERR_IO;
}

TEST(an_input_that_cannot_be_read_does_not_go_on_for_ever)
{
    start(NULL);
    FAILS(rill_batch_run(group, RILL_BATCH(.read = fail_quietly)), RILL_ERR_IO,
          "1000 reads in a row have failed, with no end in sight: it returned RILL_ERR_IO");
}

static struct gate gate;
static int reads_at_stall, computes_at_stall;

TASK(watch_the_stall)
{
    await_count(&gate.arrived, 1);
    await_count(&job.computes, *(int *)arg);
    sleep_ms(30);
    reads_at_stall = job.reads, computes_at_stall = job.computes;
    gate.open = true;
    return RILL_OK;
}

static void run_stalled(int computes, const rill_batch *batch)
{
    gate = (struct gate){0};
    job.gate = &gate;
    OK(rill_submit(group,
                   RILL_TASK(.cpu = watch_the_stall, .arg = &computes, .flags = RILL_BLOCKING)));
    OK(run_job(batch));
    expect_output(true);
}

TEST_EACH(a_stalled_writer_holds_back_reads_and_results, 2, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = variant ? 3 : 1));
    JOB(.length = 200);
    run_stalled(10, BATCH(TO_FILE, .max_items = 10));
    EXPECT(reads_at_stall == 10 && job.most_held == 10);
    JOB(.length = 200, .bytes = {100, 100});
    run_stalled(5, BATCH(TO_FILE, .max_bytes = 450));
    EXPECT(reads_at_stall == 5 && job.most_held == 5);
    JOB(.length = 200, .bytes = {0, SIZE_MAX});
    run_stalled(1, BATCH(TO_FILE, .max_items = 100));
    EXPECT(computes_at_stall <= 3);
}

static const struct {
    size_t workers, node_gib, budget_gib;
    int expected_mib;
} machines[] = {{2, 64, 0, 256}, {8, 64, 0, 256},  {32, 64, 0, 1024},
                {32, 1, 0, 512}, {32, 64, 3, 768}, {32, 64, 1, 256}};

TEST_EACH(the_default_for_bytes_grows_with_the_workers_as_memory_allows, COUNT_OF(machines),
          ANYWHERE)
{
    enum { ITEM_MIB = 32 };
    char machine[64];
    snprintf(machine, sizeof machine, "pack:2 numa:1(memory=%zu) core:%zu pu:1",
             machines[variant].node_gib << 30, machines[variant].workers / 2);
    setenv("HWLOC_SYNTHETIC", machine, 1);
    start(RILL_OPTIONS(.memory = machines[variant].budget_gib << 30));
    int items = machines[variant].expected_mib / ITEM_MIB;
    JOB(.length = 100, .bytes = {ITEM_MIB * MIB, ITEM_MIB * MIB});
    run_stalled(items, BATCH(TO_FILE));
    EXPECT(reads_at_stall == items && job.most_held == items);
}

static void wait_for_two_more(void)
{
    gate.arrived++;
    await_count(&gate.arrived, 3);
}

static rill_status meet(rill_batch_item *item, uint64_t index)
{
    if (item->index == index)
        wait_for_two_more();
    return RILL_OK;
}

static rill_status meet_reading(rill_batch_item *item)
{
    return meet(item, 2);
}

static rill_status meet_computing(rill_batch_item *item)
{
    return meet(item, 1);
}

static rill_status meet_writing(rill_batch_item *item)
{
    return meet(item, 0);
}

TEST_WITH_WORKERS(the_three_stages_overlap)
{
    OK(rill_batch_run(group, RILL_BATCH(.read = meet_reading, .compute = meet_computing,
                                        .write = meet_writing, .count = 3)));
    EXPECT_EQ(gate.arrived, 3);
}

static rill_status make_tensor(rill_batch_item *item)
{
    item->tensor =
        rill_full(item->scope, RILL_FLOAT32, RILL_SHAPE(3, 2), (double)(item->index % 1000));
    return RILL_OK;
}

static rill_status weigh(rill_batch_item *item)
{
    item->tensor = rill_matmul(item->scope, item->tensor, item->shared[0]);
    item->name = rill_device_name(rill_scope_device(item->scope));
    return item->attempt < (item->index % 5 == 1) ? RILL_ERR_TASK : RILL_OK;
}

static rill_status check_weighed(rill_batch_item *item)
{
    float values[3];
    OK(rill_read(item->tensor, values, sizeof values));
    EXPECT_EQ(values[2], item->index % 1000 * 5);
    job.writes[!strcmp(item->name, "cpu")]++;
    return RILL_OK;
}

#define WEIGHING(...)                                                                       \
    RILL_BATCH(.read = make_tensor, .compute = weigh, .write = check_weighed, .retries = 1, \
               .shared = (rill_tensor *[]){VECTOR(2, 3)}, .n_shared = 1, __VA_ARGS__)

TEST_IF(ten_times_the_items_take_the_same_memory, NOT_SANITIZED)
{
    start(NULL);
    JOB(0);
    OK(rill_batch_run(group, WEIGHING(.count = 10000, .output = output, .state = state)));
    double before = peak_memory_mib();
    OK(rill_batch_run(group,
                      WEIGHING(.count = 100000, .output = output, .state = state, .restart = 1)));
    EXPECT(peak_memory_mib() < before + 2 && job.writes[1] == 110000);
}

static rill_status make_a_mebibyte(rill_batch_item *item)
{
    item->tensor = rill_full(item->scope, RILL_FLOAT32, RILL_SHAPE(512, 512), 1);
    return RILL_OK;
}

/* It takes 3 MiB for a while, which no submit inside it can avoid. */
static rill_status hold_three_more(rill_batch_item *item)
{
    rill_tensor *t = item->tensor;
    for (int i = 0; i < 3; i++)
        OK(rill_eval(t = rill_add(item->scope, t, item->tensor)));
    sleep_ms(2);
    item->tensor = t;
    return RILL_OK;
}

static rill_status write_slowly(rill_batch_item *item)
{
    double sum;
    OK(rill_item(rill_sum(item->scope, item->tensor, RILL_ALL_AXES, false), &sum));
    EXPECT_EQ(sum, job.length * 512 * 512);
    sleep_ms(1);
    job.writes[0]++;
    return RILL_OK;
}

/* The last budget is too small even for one item. */
TEST_EACH(items_keep_to_the_memory_budget, 4, ANYWHERE)
{
    size_t budget = (variant == 3 ? 3 : 12) * MIB, peak;
    start(RILL_OPTIONS(.workers = variant == 1 ? 2 : 16, .memory = budget,
                       .allocator = RILL_ALLOCATOR(.track = 1)));
    JOB(.length = variant ? 4 : 1);
    OK(rill_batch_run(group, RILL_BATCH(.read = make_a_mebibyte, .write = write_slowly,
                                        .compute = variant ? hold_three_more : NULL, .count = 40)));
    OK(rill_allocator_usage(rt, NULL, &peak));
    EXPECT_THAT(peak <= MAX(budget, 4 * MIB) + 64 * KIB && job.writes[0] == 40, "%zu bytes", peak);
}

TEST(an_item_s_own_bytes_count_and_fill_the_budget)
{
    start(RILL_OPTIONS(.workers = 3, .memory = 450));
    JOB(.length = 200, .bytes = {100, 100});
    run_stalled(4, BATCH(TO_FILE));
    EXPECT(reads_at_stall == 4 && job.most_held == 4);
}

TEST(a_default_budget_that_is_full_still_leaves_room_for_items)
{
    start(RILL_OPTIONS(.workers = 3, .memory = MIB));
    rt->memory_is_soft = true;
    static float weights[MIB / sizeof(float)];
    OK(rill_eval(rill_from(s, RILL_FLOAT32, RILL_SHAPE(COUNT_OF(weights)), weights, MIB)));
    JOB(.length = 200, .bytes = {30 * KIB, 30 * KIB});
    run_stalled(4, BATCH(TO_FILE));
    EXPECT_EQ(job.most_held, 4);
}

static rill_status take_past_the_end(rill_batch_item *item)
{
    int64_t index = (int64_t)item->index;
    item->tensor =
        rill_take(item->scope, item->tensor,
                  rill_from(item->scope, RILL_INT64, RILL_SHAPE(1), &index, sizeof index), 0);
    return item->index == 1 ? SPAWN(rill_call_group(item->call), go_wrong, NULL) : RILL_OK;
}

TASK(run_a_batch)
{
    return rill_batch_run(rill_call_group(call), arg);
}

TEST_WITH_WORKERS(an_op_or_a_child_that_fails_fails_its_stage_even_within_a_task)
{
    rill_batch batch = *RILL_BATCH(.read = make_tensor, .compute = take_past_the_end, .count = 5);
    OK(SPAWN(group, run_a_batch, &batch));
    FAILS(rill_wait(group), RILL_ERR_IO,
          "3 of 5 items failed; the first: item 1 failed in compute: task \"go_wrong\"");
}

TEST(misuse_is_refused)
{
    start(NULL);
    JOB(.length = 1);
    write_file(output, "mine", 4);
    FAILS(rill_batch_run(NULL, BATCH(.count = 1)), RILL_ERR_INVALID, "NULL");
    FAILS(rill_batch_run(group, NULL), RILL_ERR_INVALID, "NULL");
    FAILS(rill_batch_run(group, RILL_BATCH(.write = fail_quietly)), RILL_ERR_INVALID,
          "needs a count");
    FAILS(RUN(.n_devices = 1), RILL_ERR_INVALID, "NULL");
    FAILS(RUN(.max_items = SIZE_MAX), RILL_ERR_LIMIT, "max_items");
    FAILS(RUN(.output = scratch("no/such")), RILL_ERR_IO, "no/such: cannot create it");
    FAILS(RUN(.output = "/dev/null", .state = state), RILL_ERR_INVALID, "cannot be resumed");
    FAILS(RUN(TO_FILE, .inputs = (char *[]){output}, .n_inputs = 1), RILL_ERR_INVALID,
          "also an input");
    FAILS(RUN(.state = output), RILL_ERR_FORMAT, "is not the state of a batch");
    FAILS(RUN(TO_FILE, .shared = (rill_tensor *[]){rill_error(s, RILL_ERR_IO, "no weights")},
              .n_shared = 1),
          RILL_ERR_IO, "no weights");
    char *text = read_file(output);
    EXPECT(!strcmp(text, "mine") && job.calls == 0);
    free(text);
}

/* ---- Devices ---- */

static rill_status weigh_in_turn(rill_batch_item *item)
{
    if (item->index < 3) /* so that the CPU's one worker cannot take them all */
        wait_for_two_more();
    return weigh(item);
}

static size_t count_in(const char *path, const char *part)
{
    size_t count = 0;
    char *text = read_file(path);
    for (const char *at = text; (at = strstr(at, part)); at++)
        count++;
    free(text);
    return count;
}

TEST_IF(items_go_to_each_device_and_weights_go_once, NEEDS_OPENCL)
{
    start(
        RILL_OPTIONS(.workers = 1, .strict = 1, .separate_buffers = 1, .trace = scratch("trace")));
    rill_device *devices[] = {rill_device_find(rt, "cpu"), rill_device_find(rt, test_device)};
    rill_batch batch = *WEIGHING(.count = 200, .devices = devices, .n_devices = 2);
    batch.compute = weigh_in_turn;
    OK(rill_batch_run(group, &batch));
    EXPECT(job.writes[0] >= 2 && job.writes[1] >= 1 && job.writes[0] + job.writes[1] == 200);
    stop();
    EXPECT_EQ(count_in(scratch("trace"), "\"bytes\":8,"), 1);
}

static rill_status do_nothing(void *queue UNUSED, void *const buffers[] UNUSED, void *arg UNUSED)
{
    return RILL_OK;
}

static rill_status compute_on_the_device(rill_batch_item *item)
{
    rill_group *children = rill_call_group(item->call);
    rill_submit(children,
                RILL_TASK(.device = rill_scope_device(item->scope),
                          .variant = RILL_TASK_VARIANT(.backend = "test", .function = do_nothing)));
    rill_status status = rill_wait(children);
    return status ? status : compute_item(item);
}

TEST_EACH(a_lost_device_loses_no_item, 2, ANYWHERE)
{
    setenv("TEST_PLUGIN", "loss=5 delay=50", 1);
    start(NULL);
    JOB(.length = 300);
    rill_device *devices[] = {rill_device_find(rt, "test:0"), rill_device_find(rt, "test:1")};
    rill_batch batch =
        *BATCH(TO_FILE, .state = state, .devices = devices, .n_devices = 1 + (size_t)variant);
    batch.compute = compute_on_the_device;
    if (batch.n_devices == 1) {
        FAILS(run_job(&batch), RILL_ERR_DEVICE, "test:0 is lost");
        batch.devices++;
    }
    OK(run_job(&batch));
    expect_output(true);
}

/* Most reads are brief, so they come to run on the worker. */
static rill_status read_in_bursts(rill_batch_item *item)
{
    if (item->index % 200 == 0)
        await_count(job.writes, (int)item->index);
    return RILL_OK;
}

static rill_status nap_at_a_burst_s_end(rill_batch_item *item)
{
    if (job.nap_ms && item->index % 200 == 199)
        sleep_ms(job.nap_ms);
    return RILL_OK;
}

static rill_status count_write(rill_batch_item *item UNUSED)
{
    job.writes[0]++;
    return RILL_OK;
}

TEST_EACH(an_input_may_wait_for_its_answers, 8, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 1 + (size_t)variant % 2));
    JOB(.nap_ms = variant & 2 ? 3 : 0);
    rill_device *device = rill_device_find(rt, variant & 4 ? "test:0" : "cpu");
    OK(rill_batch_run(group, RILL_BATCH(.read = read_in_bursts, .compute = nap_at_a_burst_s_end,
                                        .write = count_write, .count = 4000, .max_items = 200,
                                        .devices = &device, .n_devices = 1)));
    EXPECT_EQ(job.writes[0], 4000);
}

TEST(each_item_can_be_followed_in_the_trace)
{
    start(RILL_OPTIONS(.trace = scratch("trace")));
    JOB(.length = 30);
    OK(RUN(.count = 30));
    stop();
    EXPECT_EQ(count_in(scratch("trace"), "\"item\":17,"), 3);
    EXPECT_EQ(count_in(scratch("trace"), "\"annotation\":\"a\\u001b\"}"), 3 * 30);
    EXPECT_EQ(count_in(scratch("trace"), "\"name\":\"compute\",\"cat\":\"batch\""), 30);
}
