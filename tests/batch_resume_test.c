/* Stopping a batch, by any means, and resuming it. */
#include "tests/batch_job.h"
#include "tests/batch_trouble.h"
#include "tests/shell.h"

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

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
        EXPECT(child > 0 && !kill(child, SIGKILL) && waitpid(child, &status, 0) == child);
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

TEST_WITH_WORKERS(failed_items_are_tried_again_and_take_their_own_places)
{
    JOB(.length = 40, .fails = {10, 15});
    FAILS(RUN(.state = state), RILL_ERR_FORMAT, "5 of 40");
    JOB(.length = 40);
    OK(RUN(.state = state));
    EXPECT(job.reads == 5 && job.writes[14] == 1 && job.progress.done == 40);

    for (size_t unordered = 0; unordered < 2; unordered++) {
        JOB(.length = 40, .fails = {10, 15, 13});
        FAILS(RUN(TO_FILE, .state = state, .restart = 1, .unordered = unordered), RILL_ERR_FORMAT,
              "8 of 40");
        JOB(.length = 40, .fails = {0, 15});
        FAILS(RUN(TO_FILE, .state = state, .unordered = unordered), RILL_ERR_FORMAT, "2 of 40");
        EXPECT(job.reads == 8 && job.progress.done == 38 && job.progress.failed == 2);
        expect_output(!unordered);
        for (int reads = 2; reads >= 0; reads -= 2) {
            JOB(.length = 40);
            OK(RUN(TO_FILE, .state = state, .unordered = unordered));
            EXPECT(job.reads == reads && job.progress.done == 40);
            expect_output(!unordered);
        }
    }
    EXPECT_EQ(run("ls -A | grep -e output. -e rill-"), 1);
}

TEST(items_that_keep_failing_neither_stop_a_resume_nor_have_the_output_copied)
{
    start(NULL);
    JOB(.length = 40, .fails = {0, 15});
    FAILS(RUN(TO_FILE, .state = state, .max_failures = 2), RILL_ERR_FORMAT, "stopped");
    struct stat before[2], after[2];
    for (struct stat *facts = before; facts; facts = facts == before ? after : NULL) {
        FAILS(RUN(TO_FILE, .state = state, .max_failures = 2), RILL_ERR_FORMAT,
              "2 of 40 items failed; the first: item 14");
        EXPECT(!stat(output, facts) && !stat(state, facts + 1));
        expect_output(true);
    }
    EXPECT(before->st_ino == after->st_ino && before[1].st_size == after[1].st_size);
}

/* The batch of tests/samples/state-1. */
static rill_batch sample_batch(char **input)
{
    static char *names[] = {"a", "b", "c", "d", "e", "f", "g", "h"};
    JOB(.length = COUNT_OF(names));
    write_file(*input, "one", 3);
    return *BATCH(TO_FILE, .state = state, .settings = "k=1", .inputs = input, .n_inputs = 1,
                  .names = names, .count = job.length);
}
#define SAMPLE_OUTPUT "#\n0\n1\n4\n9\n16\n25\n36\n49\n"

/* The variants start from an output with placeholders, from a draft with them, and from version 1.
 */
TEST_EACH(a_retry_survives_a_kill_before_any_change_to_a_file, 3, NOT_SANITIZED)
{
    char *input = strdup(scratch("input"));
    const rill_batch batch = sample_batch(&input);
    copy_samples("state-1*");
    start(RILL_OPTIONS(.workers = 1));
    JOB(.length = 8, .fails = {0, variant ? 1 : 3});
    if (variant == 1)
        write_file(output, "old", 3);
    FAILS(run_job(&batch), RILL_ERR_FORMAT, "of 8 items failed");
    stop();
    EXPECT_EQ(run("%s mkdir start && cp state output* start",
                  variant == 2 ? "cp state-1 state; cp state-1.output output;" : ""),
              0);
    char *old = read_file(output);
    int change = 0;
    for (bool was_killed = true; was_killed;) {
        EXPECT_EQ(run("cp start/* ."), 0);
        JOB(.length = 8);
        was_killed = is_killed_at(++change, 1, run_job, &batch);
        char *text = read_file(output);
        EXPECT_THAT(!strncmp(text, old, strlen(old)) || !strcmp(text, SAMPLE_OUTPUT),
                    "change %d leaves %s", change, text);
        start(RILL_OPTIONS(.workers = 1));
        OK(run_job(&batch));
        stop();
        expect_output(true);
        EXPECT(job.reads <= (strcmp(text, SAMPLE_OUTPUT) ? (int[]){2, 8, 4}[variant] : 0));
        EXPECT(access(scratch("output.rill-part"), F_OK));
        free(text);
    }
    EXPECT(change > 6);
    free(old), free(input);
}

/* ---- Writers that print ---- */

static FILE *printed, *awaited;

static rill_status print_line(rill_batch_item *item)
{
    if (item->index == job.cancel_at)
        raise(SIGKILL);
    fprintf(printed, "%d\n", (int)item->index + 1);
    return RILL_OK;
}

static void *await_input(void *unused UNUSED)
{
    flockfile(awaited);
    job.calls++;
    (void)fgetc(awaited);
    return NULL;
}

/* Meanwhile another thread waits for input, and so holds a stream's lock. */
TEST_EACH(a_kill_loses_nothing_that_was_printed, 2, NOT_SANITIZED)
{
    for (uint64_t kill_at = 40; kill_at <= 100; kill_at += 60) {
        JOB(.cancel_at = kill_at);
        pid_t child = fork();
        int ends[2], status;
        if (child == 0) {
            printed = variant ? fopen(output, "a") : freopen(output, "a", stdout);
            EXPECT(printed && !pipe(ends) && (awaited = fdopen(ends[0], "r")) &&
                   !pthread_create(&(pthread_t){0}, NULL, await_input, NULL));
            await_count(&job.calls, 1);
            start(NULL);
            _exit(rill_batch_run(group,
                                 RILL_BATCH(.write = print_line, .count = 100, .state = state)));
        }
        EXPECT(waitpid(child, &status, 0) == child && status == (kill_at < 100 ? SIGKILL : 0));
    }
    EXPECT_EQ(run("seq 100 | cmp - output"), 0);
}

TEST(an_item_whose_lines_cannot_be_stored_is_not_done)
{
    start(NULL);
    JOB(.cancel_at = UINT64_MAX);
    const rill_batch *batch = RILL_BATCH(.write = print_line, .count = 3, .state = state);
    EXPECT((printed = fopen("/dev/full", "w")));
    FAILS(rill_batch_run(group, batch), RILL_ERR_IO, "No space left");
    EXPECT(freopen(output, "w", printed));
    OK(rill_batch_run(group, batch));
    expect_file(output, "1\n2\n3\n");
    fclose(printed);
}

/* ---- State files ---- */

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
    OK(run_job(&usual));
#define EXPECT_REFUSAL(change, text) \
    batch = usual, change, FAILS(run_job(&batch), RILL_ERR_INVALID, text)
    EXPECT_REFUSAL(batch.settings = "k=2", "other settings");
    EXPECT_REFUSAL(batch.count = 1, "another number of items");
    EXPECT_REFUSAL(batch.unordered = 1, "another kind of output");
    EXPECT_REFUSAL(names[1] = "c", "other items");
    names[1] = "b";
    EXPECT_REFUSAL(write_file(input, "One", 3), "other input files");
    write_file(input, "one", 3);
    OK(run_job(&usual));
    EXPECT_EQ(job.reads, 2);
    expect_output(true);

    FAILS(rill_batch_run(
              group, RILL_BATCH(.compute = run_another, .count = 1, .state = state, .restart = 1)),
          RILL_ERR_INVALID, "in use by another run");
    free(input);
}

static rill_status resume_the_sample(void)
{
    char *input = strdup(scratch("input"));
    const rill_batch batch = sample_batch(&input);
    rill_status status = run_job(&batch);
    free(input);
    return status;
}

/* Rill 1.0 left the sample after five items, of which item 2 had failed. Every later release must
 * resume it. */
TEST(a_state_of_version_1_resumes_at_the_right_item)
{
    start(NULL);
    copy_samples("state-1*");
    EXPECT_EQ(run("cp state-1 state && cp state-1.output output"), 0);
    OK(resume_the_sample());
    EXPECT(job.reads == 4 && job.writes[2] == 1 && job.writes[5] == 1 && job.progress.done == 8);
    expect_file(output, SAMPLE_OUTPUT);
    OK(resume_the_sample());
    EXPECT_EQ(job.reads, 0);

    EXPECT_EQ(run("cp state-1 state && head -c 10 state-1.output >output"), 0);
    OK(resume_the_sample());
    EXPECT_EQ(job.reads, 6);
    expect_file(output, SAMPLE_OUTPUT);
}

TEST(a_state_that_is_later_or_damaged_is_refused_and_left_alone)
{
    static const struct {
        const char *damage;
        rill_status status;
        const char *message;
    } cases[] = {
        {"head -c 16 state-1; printf '\\3'; tail -c +18 state-1", RILL_ERR_UNSUPPORTED,
         "state has version 3, and this Rill reads versions 1 to 2"},
        {"head -c 16 state-1; printf '\\3\\0\\0\\0'", RILL_ERR_UNSUPPORTED, "has version 3"},
        {"head -c 50 state-1; printf x; tail -c +52 state-1", RILL_ERR_FORMAT,
         "is damaged; delete"},
        {"cat state-1; tail -c 64 state-1", RILL_ERR_FORMAT, "is damaged at item 3"},
    };
    start(NULL);
    copy_samples("state-1*");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        EXPECT_EQ(run("{ %s; } | tee before >state && cp state-1.output output", cases[i].damage),
                  0);
        FAILS(resume_the_sample(), cases[i].status, cases[i].message);
        EXPECT(job.calls == 0 && run("cmp state before && cmp output state-1.output") == 0);
    }
}
