/* Stopping a batch, by any means, and resuming it. */
#include "tests/batch_job.h"
#include "tests/shell.h"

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

/* Rill 1.0 left the sample after five of these items, of which item 2 had failed. */
static rill_status resume_the_sample(void)
{
    char *names[] = {"a", "b", "c", "d", "e", "f", "g", "h"}, *input = strdup(scratch("input"));
    JOB(.length = COUNT_OF(names));
    write_file(input, "one", 3);
    rill_status status = RUN(TO_FILE, .state = state, .settings = "k=1", .inputs = &input,
                             .n_inputs = 1, .names = names, .count = job.length);
    free(input);
    return status;
}

/* Every later release must resume it. */
TEST(a_state_of_version_1_resumes_at_the_right_item)
{
    start(NULL);
    copy_samples("state-1*");
    EXPECT_EQ(run("cp state-1 state && cp state-1.output output"), 0);
    FAILS(resume_the_sample(), RILL_ERR_FORMAT,
          "1 of 8 items failed; the first, in an earlier run, was item 2");
    EXPECT(job.reads == 3 && job.writes[5] == 1 && job.progress.done == 7);
    char *text = read_file(output);
    EXPECT(!strcmp(text, "#\n0\n1\n-\n9\n16\n25\n36\n49\n"));
    free(text);
}

TEST(a_state_that_is_later_or_damaged_is_refused_and_left_alone)
{
    static const struct {
        const char *damage;
        rill_status status;
        const char *message;
    } cases[] = {
        {"head -c 16 state-1; printf '\\2'; tail -c +18 state-1", RILL_ERR_UNSUPPORTED,
         "state has version 2, and this Rill reads version 1"},
        {"head -c 16 state-1; printf '\\2\\0\\0\\0'", RILL_ERR_UNSUPPORTED, "has version 2"},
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
