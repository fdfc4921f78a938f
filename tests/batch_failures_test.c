/* Listing the failures that a state file keeps. */
#include "tests/batch_job.h"
#include "tests/shell.h"

#include <inttypes.h>

static void print_failure(const rill_batch_failure *failure, void *stream)
{
    EXPECT(strstr(failure->message, failure->cause) && failure->status == RILL_ERR_FORMAT);
    fprintf(stream, "%" PRIu64 " %s %s: %s; ", failure->index, failure->name ? failure->name : "-",
            failure->stage, failure->cause);
}

static void expect_failures(const char *expected)
{
    char text[1024] = "";
    FILE *stream = fmemopen(text, sizeof text, "w");
    OK(rill_batch_failures(state, print_failure, stream));
    EXPECT_THAT(!fclose(stream) && !strcmp(text, expected), "they are \"%s\"", text);
}

/* With or without an output, and order. */
TEST_EACH(every_failure_is_listed_until_its_item_succeeds, 4, ANYWHERE)
{
    start(NULL);
    JOB(.length = 20, .fails = {7, 9, 19});
    rill_batch batch = *(variant & 1 ? BATCH(TO_FILE) : BATCH());
    batch.state = state, batch.unordered = variant & 2;
    for (int i = 0; i < 2; i++) {
        FAILS(run_job(&batch), RILL_ERR_FORMAT, "5 of 20");
        expect_failures("6 a\x1b read: bad 6; 8 a\x1b compute: bad 8; 13 a\x1b read: bad 13; "
                        "17 a\x1b compute: bad 17; 18 a\x1b write: bad 18; ");
    }
    JOB(.length = 20, .fails = {0, 0, 7});
    FAILS(run_job(&batch), RILL_ERR_FORMAT, "2 of 20");
    expect_failures("6 a\x1b write: bad 6; 13 a\x1b write: bad 13; ");
    EXPECT_EQ(run("rill failures state"), 0);
    EXPECT(!strcmp(out, "a\\x1b\twrite\tbad 6\na\\x1b\twrite\tbad 13\n"));
    JOB(.length = 20);
    OK(run_job(&batch));
    expect_failures("");
}

TEST(failures_that_a_resume_has_not_reached_are_still_listed)
{
    start(RILL_OPTIONS(.workers = 1));
    JOB(.length = 9, .fails = {0, 4});
    FAILS(RUN(TO_FILE, .state = state), RILL_ERR_FORMAT, "2 of 9");
    JOB(.length = 9, .cancel_at = 3);
    FAILS(RUN(TO_FILE, .state = state, .max_items = 1), RILL_ERR_CANCELLED, "");
    expect_failures("7 a\x1b compute: bad 7; ");
}

TEST(the_failure_that_stops_a_run_is_listed_and_stops_the_next_too)
{
    start(NULL);
    JOB(.length = 9, .fails = {0, 4});
    FAILS(RUN(TO_FILE, .state = state, .max_failures = 2), RILL_ERR_FORMAT, "stopped after 2");
    for (int i = 0; i < 2; i++) {
        expect_failures("3 a\x1b compute: bad 3; 7 a\x1b compute: bad 7; ");
        expect_file(output, "#\n0\n1\n4\n-\n16\n25\n36\n");
        FAILS(RUN(TO_FILE, .state = state, .max_failures = 1), RILL_ERR_FORMAT, "stopped after");
    }
    JOB(.length = 9, .fails = {0, 8});
    FAILS(RUN(TO_FILE, .state = state, .max_failures = 1), RILL_ERR_FORMAT, "stopped after 1");
    expect_failures("7 a\x1b compute: bad 7; ");
    JOB(.length = 9);
    OK(RUN(TO_FILE, .state = state));
    expect_failures("");
    expect_output(true);
}

TEST(a_failure_past_the_end_of_a_stream_is_forgotten)
{
    start(NULL);
    JOB(.length = 9, .fails = {8});
    FAILS(RUN(TO_FILE, .state = state, .max_failures = 1), RILL_ERR_FORMAT, "stopped after 1");
    expect_failures("7 a\x1b read: bad 7; ");
    for (int i = 0; i < 2; i++) {
        JOB(.length = 7);
        OK(RUN(TO_FILE, .state = state));
        expect_failures("");
        expect_output(true);
    }
}

TEST(version_1_has_only_the_indices_and_statuses_of_its_failures)
{
    JOB(0);
    copy_samples("state-1");
    EXPECT_EQ(run("cp state-1 state && rill failures state"), 0);
    EXPECT(!strcmp(out, "item 2\tan unknown stage\tRILL_ERR_FORMAT\n"));
    expect_failures("2 - an unknown stage: RILL_ERR_FORMAT; ");
    EXPECT_EQ(run("cmp state state-1"), 0);
}

TEST(a_file_with_no_list_of_failures_is_refused)
{
    JOB(0);
    FAILS(rill_batch_failures(NULL, print_failure, NULL), RILL_ERR_INVALID, "NULL");
    FAILS(rill_batch_failures(state, print_failure, NULL), RILL_ERR_IO, "No such file");
    write_file(state, "notes", 5);
    FAILS(rill_batch_failures(state, print_failure, NULL), RILL_ERR_FORMAT, "not the state");
    write_file(state, "rill batch state\3\0\0", 20);
    FAILS(rill_batch_failures(state, print_failure, NULL), RILL_ERR_UNSUPPORTED, "version 3");
    EXPECT_EQ(run("rill failures ."), 1);
    EXPECT_TEXT(errors, ".rill-run: cannot read it");
    EXPECT_EQ(run("rill failures"), 2);
}
