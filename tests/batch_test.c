/* The batch pipeline. Its job here: item N is a line of N % 7 + 1 bytes, found by position, and its
 * result is the line "N*N". */
#include "tests/array.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { READ, COMPUTE, WRITE, MOST = 4096 };

static struct job {
    uint64_t length;
    uint64_t fails[3];  /* in each stage, every Nth item does */
    size_t fail_tries;  /* and only this many times, if it is not 0 */
    uint64_t cancel_at; /* the number of calls of any stage */
    double nap_ms;      /* at most */
    size_t bytes[2];    /* of an item, once read and once computed */
    struct gate *gate;  /* before each write */
    int side_file;      /* to write to, if there is no output */

    atomic_int calls, reads, computes, held, most_held, in_stage[3], writes[MOST], failures;
    rill_batch_progress progress;
    char messages[3][256];
} job;

static rill_status enter(rill_batch_item *item, int stage)
{
    EXPECT(item->context == &job && (job.in_stage[stage]++ == 0 || stage == COMPUTE));
    if ((uint64_t)++job.calls == job.cancel_at)
        rill_group_cancel(group);
    uint64_t seed = item->index * 3 + (uint64_t)stage;
    if (job.nap_ms > 0 && random_below(&seed, 3) == 0)
        sleep_ms(job.nap_ms * (double)random_below(&seed, 100) / 100);
    job.in_stage[stage]--;
    bool fails = job.fails[stage] && item->index % job.fails[stage] == job.fails[stage] - 1 &&
                 (!job.fail_tries || item->attempt < job.fail_tries);
    return fails ? rill_fail(RILL_ERR_FORMAT, "bad %" PRIu64, item->index) : RILL_OK;
}

static rill_status read_item(rill_batch_item *item)
{
    uint64_t i = item->index;
    int held = ++job.held;
    job.most_held = MAX(job.most_held, held);
    EXPECT(item->position == i / 7 * 28 + i % 7 * (i % 7 + 1) / 2 && *(uint64_t *)item->data == 0);
    if (i == job.length)
        return RILL_END;
    job.reads++;
    item->position += i % 7 + 1;
    item->name = "a\x1b";
    item->bytes = job.bytes[0];
    *(uint64_t *)item->data = i;
    return enter(item, READ);
}

static rill_status compute_item(rill_batch_item *item)
{
    job.computes++;
    item->bytes = job.bytes[1];
    rill_status status = enter(item, COMPUTE);
    *(uint64_t *)item->data *= status ? 1 : item->index;
    return status;
}

/* It writes before it fails. */
static rill_status write_item(rill_batch_item *item)
{
    if (job.gate)
        pass_gate(NULL, NULL, job.gate);
    if (item->out)
        fprintf(item->out, "%" PRIu64 "\n", *(uint64_t *)item->data);
    rill_status status = enter(item, WRITE);
    job.writes[item->index % MOST] += !status;
    if (!status && job.side_file)
        dprintf(job.side_file, "%" PRIu64 "\n", *(uint64_t *)item->data);
    return status;
}

static void note_failure(rill_batch_item *item, const rill_batch_failure *failure)
{
    int stage = *failure->stage == 'r' ? READ : *failure->stage == 'c' ? COMPUTE : WRITE;
    EXPECT(failure->status == RILL_ERR_FORMAT && strstr(failure->message, failure->cause));
    snprintf(job.messages[stage], sizeof *job.messages, "%s", failure->message);
    job.failures++;
    if (item->out)
        fputs("-\n", item->out);
}

static void note_progress(const rill_batch_progress *progress, void *context UNUSED)
{
    EXPECT(!job.progress.is_last && progress->done >= job.progress.done);
    job.progress = *progress;
}

static void release_item(rill_batch_item *item UNUSED)
{
    job.held--;
}

static char output[256], state[256];

#define BATCH(...)                                                                         \
    RILL_BATCH(.read = read_item, .compute = compute_item, .write = write_item,            \
               .failed = note_failure, .progress = note_progress, .release = release_item, \
               .context = &job, .item_size = sizeof(uint64_t), __VA_ARGS__)
#define RUN(...) run(BATCH(__VA_ARGS__))
#define TO_FILE .output = output, .header = "#\n", .header_size = 2

static void set_job(struct job settings)
{
    job = settings;
    snprintf(output, sizeof output, "%s", scratch("output"));
    snprintf(state, sizeof state, "%s", scratch("state"));
}
#define JOB(...) set_job((struct job){__VA_ARGS__})

static rill_status run(const rill_batch *batch)
{
    job.progress = (rill_batch_progress){0};
    rill_status status = rill_batch_run(group, batch);
    EXPECT_EQ(job.held, 0);
    return status;
}

static bool is_bad(uint64_t index)
{
    for (size_t stage = 0; !job.fail_tries && stage < 3; stage++)
        if (job.fails[stage] && index % job.fails[stage] == job.fails[stage] - 1)
            return true;
    return false;
}

/* Each result once, and a dash for each failure. */
static void expect_output(bool ordered)
{
    char *text = read_file(output), *line = text + 2, seen[MOST] = "";
    int64_t dashes = 0;
    EXPECT(!strncmp(text, "#\n", 2));
    for (uint64_t i = 0; i < job.length; i++, line = strchr(line, '\n') + 1) {
        EXPECT_THAT(*line, "the output has %" PRIu64 " lines", i);
        uint64_t index = (uint64_t)llround(sqrt(strtod(line, NULL)));
        dashes += (*line == '-') - is_bad(i);
        EXPECT(*line == '-' ? !ordered || is_bad(i)
                            : index < job.length && !is_bad(index) && !seen[index]++ &&
                                  (!ordered || index == i));
    }
    EXPECT(!*line && dashes == 0);
    free(text);
}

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
    OK(run(batch));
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
    FAILS(rill_batch_run(group, RILL_BATCH(.write = write_item)), RILL_ERR_INVALID,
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
        FAILS(run(&batch), RILL_ERR_DEVICE, "test:0 is lost");
        batch.devices++;
    }
    OK(run(&batch));
    expect_output(true);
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

/* ---- Stopping and resuming ---- */

TEST_WITH_WORKERS(a_cancelled_run_resumes_with_only_what_is_missing)
{
    uint64_t seed = 1;
    for (size_t how = 0; how < 8; how++) {
        JOB(.length = 200, .nap_ms = how & 1 ? 0.2 : 0, .fails = {0, how & 4 ? 33 : 0});
        unlink(state);
        rill_status status;
        size_t runs = 0;
        do {
            job.cancel_at = (uint64_t)job.calls + 1 + random_below(&seed, 120);
            status = RUN(TO_FILE, .state = state, .unordered = how & 2, .max_items = 8);
        } while (runs++, status == RILL_ERR_CANCELLED);
        EXPECT(runs > 4 && status == (how & 4 ? RILL_ERR_FORMAT : RILL_OK));
        expect_output(!(how & 2));
        EXPECT(job.progress.done + job.progress.failed == 200);
        EXPECT((size_t)job.reads <= 200 + 8 * runs);
        for (uint64_t i = 0; i < 200; i++)
            EXPECT_EQ(job.writes[i], !is_bad(i));
    }
}

static void cancel(int signal UNUSED)
{
    rill_group_cancel(group); /* NOLINT(bugprone-signal-handler): it is made for this */
}

static rill_status wait_for_a_cancel(rill_batch_item *item)
{
    if (item->index == 3)
        kill(getpid(), SIGINT);
    while (item->index >= 3 && !rill_call_is_cancelled(item->call))
        sleep_ms(1);
    return item->index >= 3 ? RILL_ERR_CANCELLED : RILL_OK;
}

TEST_IF(a_signal_handler_may_cancel, NOT_SANITIZED)
{
    start(RILL_OPTIONS(.workers = 2));
    signal(SIGINT, cancel);
    FAILS(rill_batch_run(group, RILL_BATCH(.compute = wait_for_a_cancel, .count = UINT64_MAX)),
          RILL_ERR_CANCELLED, "cancelled after 3 items");
    OK(rill_batch_run(group, RILL_BATCH(.compute = wait_for_a_cancel, .count = 3)));
}

/* Without an output of Rill's, a kill between a write and its record repeats that one item. */
TEST_EACH(a_killed_run_loses_and_doubles_nothing, 4, NOT_SANITIZED)
{
    uint64_t seed = (uint64_t)variant;
    bool own_file = variant == 3;
    JOB(.length = 1500, .nap_ms = variant == 2 ? 0.02 : 0.3, .fails = {0, own_file ? 0 : 101});
    FILE *side = own_file ? fopen(output, "a") : NULL;
    job.side_file = side ? fileno(side) : 0;
    size_t kills = 0;
    for (int status = -1; !WIFEXITED(status); kills += !WIFEXITED(status)) {
        pid_t child = fork();
        if (child == 0) {
            start(RILL_OPTIONS(.workers = 3));
            rill_status ended = own_file ? RUN(.state = state)
                                         : RUN(TO_FILE, .state = state, .unordered = variant & 1);
            _exit(ended != (own_file ? RILL_OK : RILL_ERR_FORMAT));
        }
        sleep_ms((double)(random_below(&seed, 200) + kills) / 10);
        EXPECT(!kill(child, SIGKILL) && waitpid(child, &status, 0) == child);
        EXPECT(WIFEXITED(status) ? status == 0 : WTERMSIG(status) == SIGKILL);
    }
    EXPECT(kills > 1);
    if (!side) {
        expect_output(!(variant & 1));
        return;
    }
    fclose(side);
    char *text = read_file(output);
    uint64_t next = 0, repeats = 0;
    for (char *line = text; *line; line++) {
        uint64_t value = strtoull(line, &line, 10);
        bool is_repeat = next && value == (next - 1) * (next - 1);
        EXPECT(is_repeat || value == next * next);
        *(is_repeat ? &repeats : &next) += 1;
    }
    EXPECT(next == job.length && repeats <= kills);
    free(text);
}

TEST_EACH(a_full_disk_stops_the_run_and_a_resume_mends_it, 2, ANYWHERE)
{
    start(NULL);
    JOB(.length = 600, .nap_ms = 0.1);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    for (rlim_t room = 10; room < 3000; room += 411) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, usual.rlim_max});
        rill_status status = RUN(TO_FILE, .state = state, .unordered = (size_t)variant);
        setrlimit(RLIMIT_FSIZE, &usual);
        FAILS(status, RILL_ERR_IO, "cannot write it: File too large");
    }
    OK(RUN(TO_FILE, .state = state, .unordered = (size_t)variant));
    expect_output(!variant);
    FAILS(RUN(.output = "/dev/full"), RILL_ERR_IO, "/dev/full: cannot write it: No space left");
}

TEST(a_resume_makes_good_whatever_is_cut_from_either_file)
{
    start(RILL_OPTIONS(.workers = 3));
    JOB(.length = 60, .nap_ms = 0.2, .fails = {7});
    uint64_t seed = 1;
    for (int round = 0; round < 40; round++) {
        FAILS(RUN(TO_FILE, .state = state, .unordered = 1), RILL_ERR_FORMAT,
              "8 of 60 items failed");
        expect_output(false);
        struct stat facts;
        const char *path = round % 2 ? output : state;
        EXPECT(!stat(path, &facts) &&
               !truncate(path, (off_t)random_below(&seed, (size_t)facts.st_size)));
        if (round % 4 == 1) /* as after a power cut, it has the length but not the bytes */
            EXPECT(!truncate(path, facts.st_size));
    }
}

TEST(failed_items_are_tried_again_unless_their_place_has_passed)
{
    start(NULL);
    JOB(.length = 40, .fails = {10, 15});
    FAILS(RUN(.state = state), RILL_ERR_FORMAT, "5 of 40");
    JOB(.length = 40);
    OK(RUN(.state = state));
    EXPECT(job.reads == 5 && job.writes[14] == 1 && job.progress.done == 40);

    JOB(.length = 40, .fails = {0, 15});
    FAILS(RUN(TO_FILE, .state = state, .restart = 1, .max_failures = 2), RILL_ERR_FORMAT,
          "stopped");
    JOB(.length = 40);
    FAILS(RUN(TO_FILE, .state = state), RILL_ERR_FORMAT,
          "1 of 40 items failed; the first, in an earlier run, was item 14");
    EXPECT(job.reads == 11 && job.writes[29] == 1);
}

static rill_status run_another(rill_batch_item *item)
{
    return rill_batch_run(rill_call_group(item->call), RILL_BATCH(.count = 1, .state = state));
}

TEST(resuming_with_other_input_or_settings_is_refused)
{
    start(NULL);
    JOB(.length = 2);
    char *input = strdup(scratch("input")), *names[] = {"a", "b"};
    write_file(input, "one", 3);
    const rill_batch usual = *BATCH(TO_FILE, .state = state, .settings = "k=1", .inputs = &input,
                                    .n_inputs = 1, .names = names, .count = 2);
    rill_batch batch;
    OK(run(&usual));
#define EXPECT_REFUSAL(change, text) \
    batch = usual, change, FAILS(run(&batch), RILL_ERR_INVALID, text)
    EXPECT_REFUSAL(batch.settings = "k=2", "other settings");
    EXPECT_REFUSAL(batch.count = 1, "another number of items");
    EXPECT_REFUSAL(batch.unordered = 1, "another kind of output");
    EXPECT_REFUSAL(names[1] = "c", "other items");
    names[1] = "b";
    EXPECT_REFUSAL(write_file(input, "One", 3), "other input files");
    write_file(input, "one", 3);
    OK(run(&usual));
    EXPECT_EQ(job.reads, 2);
    expect_output(true);

    write_file(state, (char[64]){"rill batch state\2"}, 64);
    FAILS(run(&usual), RILL_ERR_UNSUPPORTED, "has version 2");
    FAILS(rill_batch_run(
              group, RILL_BATCH(.compute = run_another, .count = 1, .state = state, .restart = 1)),
          RILL_ERR_INVALID, "in use by another run");
    free(input);
}
