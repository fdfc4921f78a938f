/* Incremental batches, case by case; batch_property_test.c mixes the changes at random. The files
 * are those in the folder `in`, and an item's result is the line that its file starts with. */
#include "tests/batch_job.h"
#include "tests/batch_trouble.h"
#include "tests/shell.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_FILES = 8, LINE = 16 };
static char reads[64];                              /* the first letter of each file, in order */
static const char *folder = "in", *results = "out"; /* as they are spelled */
static void (*before_read)(void), (*after_read)(void);
static bool model_is_wrong;

static const char *base_of(const char *path)
{
    return strrchr(path, '/') + 1;
}

static rill_status read_line(rill_batch_item *item)
{
    reads[strlen(reads)] = *base_of(item->name);
    if (before_read)
        before_read();
    FILE *file = fopen(item->name, "re");
    bool is_good = file && fgets(item->data, LINE, file) && *(char *)item->data != '?';
    if (file)
        fclose(file);
    if (after_read)
        after_read();
    return is_good && !model_is_wrong ? RILL_OK : rill_fail(RILL_ERR_FORMAT, "no good");
}

static rill_status write_line(rill_batch_item *item)
{
    if (item->out)
        fputs(item->data, item->out);
    if (item->target && *(char *)item->data != '!')
        write_file(item->target, item->data, strlen(item->data));
    if (*(char *)item->data == '.')
        rill_group_cancel(group);
    return RILL_OK;
}

static void write_dash(rill_batch_item *item, const rill_batch_failure *failure UNUSED)
{
    if (item->out)
        fputs("-\n", item->out);
}

/* Without an output, the items have targets. */
static rill_status run_folder(const rill_batch *given)
{
    char pattern[256], paths[MOST_FILES][256], *targets[MOST_FILES];
    glob_t files = {0};
    snprintf(pattern, sizeof pattern, "%s/*", folder);
    glob(pattern, 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        snprintf(targets[i] = paths[i], sizeof *paths, "%s/%s", results,
                 base_of(files.gl_pathv[i]));
    rill_batch batch = *given;
    batch.read = read_line, batch.write = write_line, batch.failed = write_dash;
    batch.item_size = LINE, batch.max_items = 1, batch.random_access = 1;
    batch.state = batch.state ? batch.state : "state";
    if (!batch.names)
        batch.names = files.gl_pathc ? files.gl_pathv : targets, batch.count = files.gl_pathc;
    if (!batch.output && !batch.targets)
        batch.targets = targets;
    memset(reads, 0, sizeof reads);
    rill_status status = rill_batch_run(group, &batch);
    globfree(&files);
    return status;
}
#define INCREMENTAL(...) RILL_BATCH(.incremental = 1, __VA_ARGS__)
#define RERUN(...) run_folder(INCREMENTAL(__VA_ARGS__))
#define OUTPUT .output = "output"

#define EXPECT_READS(letters) EXPECT_THAT(!strcmp(reads, letters), "it has read \"%s\"", reads)

static void expect_results(const char *listing)
{
    SHELL("cd out && grep -r . | sort | tr '\\n' ' '");
    EXPECT_THAT(!strcmp(out, listing), "they are \"%s\"", out);
}

static void enter_scratch(void)
{
    copy_samples("state-*");
    start(NULL);
    go_to_scratch();
    SHELL("mkdir in out && for name in a c e; do echo $name >in/$name; done");
}

static ino_t inode_of(const char *path)
{
    struct stat facts;
    EXPECT(!stat(path, &facts));
    return facts.st_ino;
}

/* ---- Changes ---- */

/* The files are new, or old enough for their times to be trusted. */
TEST_EACH(a_rerun_reads_only_what_is_new_changed_or_failed, 2, ANYWHERE)
{
    static const struct {
        const char *change, *reads, *output;
    } steps[] = {
        {"true", "ace", "a\nc\ne\n"},
        {"true", "", "a\nc\ne\n"},
        {"echo b >in/b", "b", "a\nb\nc\ne\n"},
        {"touch in/a && chmod 600 in/b && cp in/c x && mv x in/c", "", "a\nb\nc\ne\n"},
        {"mv in/a in/d", "d", "b\nc\na\ne\n"},
        {"cp -p in/c old && echo C >in/c && touch -r old in/c", "c", "b\nC\na\ne\n"},
        {"echo longer >in/b && touch -d 2001-01-01 in/b", "b", "longer\nC\na\ne\n"},
        {"echo ? >in/d", "d", "longer\nC\n-\ne\n"},
        {"rm in/b", "d", "C\n-\ne\n"},
        {"echo d >in/d", "d", "C\nd\ne\n"},
        {"rm output", "cde", "C\nd\ne\n"},
        {"printf 'C\\nX\\ne\\nmore' >output", "d", "C\nd\ne\n"},
        {"rm in/c in/d", "", "e\n"},
    };
    enter_scratch();
    seconds_ahead = variant ? 10 : 0;
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        sleep_ms(variant ? 20 : 0); /* for the file system's clock to move on */
        SHELL("%s", steps[i].change);
        EXPECT_EQ(RERUN(OUTPUT), strchr(steps[i].output, '-') ? RILL_ERR_FORMAT : RILL_OK);
        EXPECT_READS(steps[i].reads);
        expect_file("output", steps[i].output);
    }
    leave_scratch();
}

static void note_progress(const rill_batch_progress *progress, void *context UNUSED)
{
    job.progress = *progress;
}

TEST(the_output_is_copied_only_if_it_changes_before_its_end)
{
    enter_scratch();
    SHELL("echo ? >in/b && echo . >in/c");
    FAILS(RERUN(OUTPUT), RILL_ERR_CANCELLED, "after 3 items");
    expect_file("output", "a\n-\n.\n");
    SHELL("echo b >in/b");
    OK(RERUN(OUTPUT));
    SHELL("ln output first && echo f >in/f && echo ? >in/g");
    for (int i = 0; i < 2; i++) {
        FAILS(RERUN(OUTPUT, .progress = note_progress), RILL_ERR_FORMAT, "1 of 6 items failed");
        EXPECT(job.progress.done == 5 && job.progress.failed == 1 && job.progress.total == 6);
        expect_file("first", "a\nb\n.\ne\nf\n-\n");
    }
    SHELL("echo . >in/a && echo B >in/b");
    FAILS(RERUN(OUTPUT), RILL_ERR_CANCELLED, "output is left as it was");
    EXPECT(inode_of("output") == inode_of("first"));
    leave_scratch();
}

static const char *meddling;

static void meddle(void)
{
    if (reads[strlen(reads) - 1] == 'f')
        SHELL("%s", meddling);
}

/* The new results are appended to it, or wait in the state file. */
TEST_EACH(an_output_that_is_changed_during_the_run_never_passes_for_the_result, 2, ANYWHERE)
{
    static const struct {
        const char *change, *reads; /* by the next run; NULL if this one makes up for it */
    } cases[] = {{"rm output"},
                 {"echo mine >x && mv x output"},
                 {"echo a long note >>output"},
                 {"sort -r -o output output", "ae"}};
    enter_scratch();
    before_read = meddle;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SHELL("rm -f in/b in/f");
        OK(RERUN(OUTPUT));
        SHELL("echo f >in/f && %s", variant ? "echo b >in/b" : "true");
        meddling = cases[i].change;
        if (cases[i].reads)
            FAILS(RERUN(OUTPUT), RILL_ERR_IO, "output has changed during the run; run it again");
        OK(RERUN(OUTPUT));
        if (cases[i].reads)
            EXPECT_READS(cases[i].reads);
        expect_file("output", variant ? "a\nb\nc\ne\nf\n" : "a\nc\ne\nf\n");
    }
    before_read = NULL;
    leave_scratch();
}

static long bytes_read(void)
{
    long bytes = -1;
    FILE *file = fopen("/proc/self/io", "re");
    char line[64];
    if (file && fgets(line, sizeof line, file))
        bytes = strtol(line + strlen("rchar:"), NULL, 10);
    if (file)
        fclose(file);
    return bytes;
}

TEST(a_large_file_is_compared_by_content_and_read_only_if_its_times_have_changed)
{
    enter_scratch();
    seconds_ahead = 10;
    EXPECT(!truncate("in/a", (off_t)(256 * MIB + 1)));
    OK(RERUN(OUTPUT));
    sleep_ms(20);
    SHELL("touch in/a");
    OK(RERUN(OUTPUT));
    EXPECT_READS("");
    long before = bytes_read();
    OK(RERUN(OUTPUT));
    EXPECT(bytes_read() - before < (long)MIB);
    sleep_ms(20);
    SHELL("touch -r in/a x && printf A | dd of=in/a conv=notrunc && touch -r x in/a");
    OK(RERUN(OUTPUT));
    expect_file("output", "A\nc\ne\n");
    leave_scratch();
}

/* Once a mapped page is dirty, a change to it leaves the file's times alone, as a coarse clock
 * would.
 */
static char *mapped;

static void capitalise(void)
{
    *mapped = 'A';
}

static void restore(void)
{
    *mapped = 'a';
}

TEST(a_change_that_the_times_do_not_show_is_seen_even_during_the_run)
{
    enter_scratch();
    SHELL("rm in/c in/e");
    int descriptor = open("in/a", O_RDWR | O_CLOEXEC);
    mapped = mmap(NULL, 2, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    EXPECT(mapped != MAP_FAILED && !close(descriptor));
    restore();
    OK(RERUN(OUTPUT));
    capitalise();
    OK(RERUN(OUTPUT));
    expect_file("output", "A\n");

    restore(), after_read = capitalise;
    OK(RERUN(OUTPUT));
    expect_file("output", "a\n");
    after_read = NULL;
    OK(RERUN(OUTPUT));
    expect_file("output", "A\n");

    restore(), before_read = capitalise;
    OK(RERUN(OUTPUT, .restart = 1));
    restore(), before_read = NULL;
    OK(RERUN(OUTPUT));
    expect_file("output", "a\n");
    EXPECT(!munmap(mapped, 2));
    leave_scratch();
}

TEST(an_item_may_be_a_folder_a_label_or_a_pipe_or_be_listed_twice)
{
    enter_scratch();
    SHELL("mkfifo pipe");
    char *names[] = {"in", "label", "pipe", "in/a", "in/a"};
    const rill_batch *batch = INCREMENTAL(.compute = compute_item, .context = &job, .item_size = 8,
                                          .names = names, .count = 5, .state = "state");
    static const struct {
        const char *change;
        int computes;
    } steps[] = {
        {"true", 5}, {"true", 1}, {"touch in/new", 2}, {"touch label", 2}, {"echo >in/a", 4}};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        job.computes = 0;
        SHELL("%s", steps[i].change);
        OK(rill_batch_run(group, batch));
        EXPECT_EQ(job.computes, steps[i].computes);
    }
    FAILS(rill_batch_run(group, INCREMENTAL(.state = "state")), RILL_ERR_INVALID, "is left");
    OK(rill_batch_run(group, INCREMENTAL(.state = "state", .restart = 1)));
    leave_scratch();
}

TEST(other_shared_values_redo_everything_and_another_header_nothing)
{
    enter_scratch();
    SHELL("echo 1 >model");
    rill_tensor *weight = rill_scalar(s, 1);
    char *model = "model";
    rill_batch batch = *INCREMENTAL(OUTPUT, .shared = &weight, .n_shared = 1, .settings = "k=1",
                                    .inputs = &model, .n_inputs = 1);
#define EXPECT_REDONE(change, letters) change, OK(run_folder(&batch)), EXPECT_READS(letters)
    EXPECT_REDONE((void)0, "ace");
    EXPECT_REDONE(weight = rill_scalar(s, 2), "ace");
    EXPECT_REDONE(batch.settings = "k=2", "ace");
    EXPECT_REDONE(SHELL("echo 2 >model"), "ace");
    EXPECT_REDONE(SHELL("touch model"), "");
    EXPECT_REDONE(batch.restart = 1, "ace");
    EXPECT_REDONE((batch.restart = 0, batch.header = "3\n", batch.header_size = 2), "");
    expect_file("output", "3\na\nc\ne\n");
    leave_scratch();
}

TEST(inputs_count_for_every_item_even_if_they_are_the_names)
{
    enter_scratch();
    char *names[] = {"in/a", "in/c"};
    const rill_batch *batch =
        INCREMENTAL(OUTPUT, .names = names, .count = 2, .inputs = names, .n_inputs = 2);
    OK(run_folder(batch));
    SHELL("echo C >in/c");
    OK(run_folder(batch));
    EXPECT_READS("ac");
    leave_scratch();
}

/* All files of one size that end in their own CRC-32 have the same CRC-32. */
TEST(a_change_is_seen_in_an_input_that_ends_in_its_checksum)
{
    enter_scratch();
    char *model = "model";
    write_file(model, "1\xb7\xef\xdc\x83", 5);
    OK(run_folder(RILL_BATCH(OUTPUT, .inputs = &model, .n_inputs = 1)));
    OK(RERUN(OUTPUT, .inputs = &model, .n_inputs = 1));
    EXPECT_READS("");
    write_file(model, "2\x0d\xbe\xd5\x1a", 5);
    OK(RERUN(OUTPUT, .inputs = &model, .n_inputs = 1));
    EXPECT_READS("ace");
    leave_scratch();
}

TEST_EACH(a_model_that_fails_for_every_file_costs_no_results, 2, ANYWHERE)
{
    enter_scratch();
    const char *path = variant ? NULL : "output";
    OK(RERUN(.output = path));
    model_is_wrong = true;
    for (int i = 0; i < 2; i++)
        FAILS(RERUN(.output = path, .settings = "wrong"), RILL_ERR_FORMAT,
              path ? "no good; output is left as it was" : "3 of 3");
    SHELL("test $(rill failures state | wc -l) = 3");
    model_is_wrong = false;
    OK(RERUN(.output = path));
    EXPECT_READS("");
    SHELL("test -z \"$(rill failures state)\"");
    path ? expect_file(path, "a\nc\ne\n") : expect_results("a:a c:c e:e ");
    leave_scratch();
}

TEST(only_new_failures_count_towards_the_most)
{
    enter_scratch();
    SHELL("echo ? >in/a && echo ? >in/c");
    FAILS(RERUN(OUTPUT, .max_failures = 2), RILL_ERR_FORMAT, "stopped after 2");
    SHELL("test \"$(rill failures state | cut -f1 | tr -d '\\n')\" = in/ain/c");
    FAILS(RERUN(OUTPUT, .max_failures = 1), RILL_ERR_FORMAT, "stopped after 2");
    FAILS(RERUN(OUTPUT, .max_failures = 2), RILL_ERR_FORMAT, "2 of 3");
    expect_file("output", "-\n-\ne\n");
    leave_scratch();
}

static bool meets_full_disk(int write, const rill_batch *batch)
{
    fill_disk_at(write);
    rill_status status = run_folder(batch);
    fill_disk_at(0);
    if (status)
        FAILS(status, RILL_ERR_IO, "No space left");
    return status;
}

/* The later the trouble comes, the less is left to do. */
TEST_EACH(a_kill_or_a_full_disk_at_any_point_of_a_rerun_loses_nothing, 2, NOT_SANITIZED)
{
    enter_scratch();
    OK(RERUN(OUTPUT));
    SHELL("mkdir start && cp state output start && echo bb >in/b && echo CCC >in/c && rm in/a");
    const char *left = "bc";
    int point = 0;
    for (bool had_trouble = true; had_trouble;) {
        SHELL("cp start/* .");
        stop();
        had_trouble = variant || is_killed_at(++point, 1, run_folder, INCREMENTAL(OUTPUT));
        start(NULL);
        if (variant)
            had_trouble = meets_full_disk(++point, INCREMENTAL(OUTPUT));
        SHELL("cmp output start/output || printf 'bb\\nCCC\\ne\\n' | cmp output -");
        OK(RERUN(OUTPUT));
        while (*left && strcmp(left, reads) != 0)
            left++;
        EXPECT_READS(left);
        expect_file("output", "bb\nCCC\ne\n");
        EXPECT(access("output.rill-part", F_OK));
    }
    EXPECT(point > 6 && !*left);
    leave_scratch();
}

/* ---- Inputs that have all gone ---- */

static void expect_all_kept(const char *path)
{
    path ? expect_file(path, "a\nc\ne\n") : expect_results("a:a c:c e:e ");
}

TEST_EACH(if_no_earlier_input_is_left_their_results_stay_until_a_restart, 2, ANYWHERE)
{
    static const char *const changes[] = {
        "true", "mkdir in", "mkdir in && echo z >in/z",
        "mkdir in && for name in a c e; do ln -s /nowhere in/$name; done",
        "mkdir in && for name in a c e; do ln -s $name in/$name; done"};
    enter_scratch();
    const char *path = variant ? NULL : "output";
    OK(RERUN(.output = path));
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        SHELL("mv in away && %s", changes[i]);
        for (int j = 0; j < 2; j++)
            FAILS(RERUN(.output = path), RILL_ERR_INVALID,
                  "none of the earlier inputs is left, such as in/a, so their 3 results are kept; "
                  "`restart` starts afresh");
        EXPECT_READS("");
        expect_all_kept(path);
        SHELL("rm -rf in && mv away in");
        OK(RERUN(.output = path));
        EXPECT_READS("");
    }
    SHELL("rm in/*");
    OK(RERUN(.output = path, .restart = 1));
    path ? expect_file(path, "") : expect_results("");
    leave_scratch();
}

static void unmount(void)
{
    rename("in", "away");
}

TEST_EACH(inputs_that_go_during_a_run_cost_no_results, 2, ANYWHERE)
{
    enter_scratch();
    const char *path = variant ? NULL : "output";
    OK(RERUN(.output = path));
    SHELL("echo C >in/c");
    before_read = unmount;
    FAILS(RERUN(.output = path), RILL_ERR_INVALID, "none of the earlier inputs is left");
    before_read = NULL;
    expect_all_kept(path);
    leave_scratch();
}

TEST(an_empty_list_does_not_empty_the_output)
{
    enter_scratch();
    OK(RERUN(OUTPUT));
    folder = "typo";
    FAILS(RERUN(OUTPUT), RILL_ERR_INVALID, "none of the earlier inputs is left");
    SHELL("rm state");
    FAILS(RERUN(OUTPUT), RILL_ERR_INVALID, "no inputs, so the results in output are kept");
    FAILS(rill_batch_run(group, INCREMENTAL(OUTPUT, .read = read_line, .state = "state")),
          RILL_ERR_INVALID, "has none, so any earlier results are kept");
    expect_all_kept("output");
    folder = "in";
    leave_scratch();
}

static rill_status note_folder(const char *path, uint64_t n_results, void *context)
{
    EXPECT(strstr(path, "/in/a") && n_results == 2);
    job.calls++;
    return context ? rill_fail(RILL_ERR_IO, "is it mounted?") : RILL_OK;
}

TEST(a_batch_may_judge_each_emptied_folder_itself)
{
    enter_scratch();
    SHELL("mkdir other && mv in/e other");
    char *names[] = {"other/e", "in/a", "in/c"}, *targets[] = {"out/e", "out/a", "out/c"};
    rill_batch batch =
        *INCREMENTAL(.names = names, .targets = targets, .count = 3, .none_left = note_folder);
    job.calls = 0;
    OK(run_folder(&batch));
    SHELL("rm -r in");
    batch.count = 1, batch.context = &job;
    FAILS(run_folder(&batch), RILL_ERR_IO, "is it mounted?");
    expect_all_kept(NULL);
    batch.context = NULL;
    OK(run_folder(&batch));
    EXPECT_EQ(job.calls, 3);
    expect_results("e:e ");
    leave_scratch();
}

/* ---- Targets ---- */

static rill_status write_name(rill_batch_item *item)
{
    write_file(item->target, item->name, strlen(item->name));
    return RILL_OK;
}

TEST(a_name_that_was_no_file_s_has_not_gone)
{
    enter_scratch();
    char *names[] = {"one", "two"}, *targets[] = {"out/1", "out/2"};
    for (size_t count = 2; count > 0; count--)
        OK(rill_batch_run(group, INCREMENTAL(.write = write_name, .names = names, .count = count,
                                             .targets = targets, .state = "state")));
    expect_results("1:one 2:two ");
    leave_scratch();
}

static void note_removal(const char *target, bool has_gone, void *letters)
{
    EXPECT(access(target, F_OK));
    ((char *)letters)[*base_of(target) - 'a'] = has_gone ? 'g' : 'f';
}

TEST(each_removal_is_told_with_its_cause)
{
    enter_scratch();
    char causes[] = ".....";
    OK(RERUN());
    SHELL("rm in/a && echo ? >in/e");
    FAILS(RERUN(.removed = note_removal, .context = causes), RILL_ERR_FORMAT, "1 of 2");
    EXPECT(!strcmp(causes, "g...f"));
    leave_scratch();
}

static bool refuse_removal(const char *path, void *context UNUSED)
{
    EXPECT(*path == '/' && !strcmp(path + strlen(path) - strlen("/in/a"), "/in/a"));
    job.calls++;
    return false;
}

TEST(only_targets_that_rill_has_made_are_removed)
{
    enter_scratch();
    SHELL("for name in b d f; do echo $name >in/$name; done && echo ? >in/g && echo mine >out/g");
    FAILS(RERUN(), RILL_ERR_FORMAT, "1 of 7");
    SHELL("echo B >out/b && echo D >out/d && echo ? | tee in/d in/e && rm in/b in/g out/c && "
          "mv out/f out/moved && ln -s moved out/f && rm in/f");
    FAILS(RERUN(), RILL_ERR_FORMAT, "2 of 4");
    EXPECT_READS("cde");
    expect_results("a:a b:B c:c d:D g:mine moved:f ");
    SHELL("test -L out/f && rm in/a in/d in/e");
    OK(RERUN(.may_remove = refuse_removal));
    EXPECT(job.calls == 1 && !access("out/a", F_OK));
    OK(RERUN(.restart = 1));
    expect_results("b:B c:c d:D g:mine moved:f ");
    leave_scratch();
}

TEST(a_target_stays_while_its_file_does)
{
    enter_scratch();
    OK(RERUN());
    OK(RERUN(.names = (char *[]){"in/c"}, .targets = (char *[]){"out/c"}, .count = 1));
    FAILS(RERUN(.names = (char *[]){"typo/a"}, .targets = (char *[]){"out/a"}, .count = 1),
          RILL_ERR_FORMAT, "no good");
    OK(RERUN());
    EXPECT_READS("");
    SHELL("echo ? | tee in/b in/d");
    FAILS(RERUN(), RILL_ERR_FORMAT, "2 of 5");
    SHELL("rm in/d");
    FAILS(RERUN(.names = (char *[]){"typo/a"}, .targets = (char *[]){"out/a"}, .count = 1,
                .settings = "new"),
          RILL_ERR_FORMAT, "no good");
    SHELL("rill failures state | cut -f1 && rm in/b && mkdir other");
    EXPECT(!strcmp(out, "typo/a\nin/b\n"));
    results = "other";
    OK(RERUN());
    expect_results("a:a c:c e:e ");
    leave_scratch();
}

TEST(targets_follow_their_state_file_and_not_the_spelling_of_paths)
{
    enter_scratch();
    OK(RERUN(.state = "out/.state"));
    SHELL("ln -s in link && mkdir project && cp -R in out project && rm project/in/a");
    folder = "./link/", results = "in/../out";
    OK(RERUN(.state = "/proc/self/cwd/out/.state"));
    EXPECT_READS("");
    folder = "project/in", results = "project/out";
    OK(RERUN(.state = "project/out/.state"));
    EXPECT_READS("");
    SHELL("test -f out/a && ! test -f project/out/a");
    leave_scratch();
}

TEST(a_target_is_replaced_whole_and_keeps_its_permissions)
{
    enter_scratch();
    OK(RERUN());
    SHELL("chmod 604 out/a && echo A >in/a && echo ! >in/c && echo f >in/f && mkdir out/f");
    FAILS(RERUN(), RILL_ERR_INVALID,
          "2 of 4 items failed; the first: item 1 (in/c) failed in write: "
          "it has made no regular file at item->target");
    expect_results("a:A e:e ");
    SHELL("test $(stat -c %%a out/a) = 604 && rill failures state | grep 'out/f: cannot replace'");
    leave_scratch();
}

/* Rill must still know the target for its own, so as to remove it. */
TEST_IF(a_kill_at_any_point_leaves_no_stray_target, NOT_SANITIZED)
{
    enter_scratch();
    int change = 0;
    for (bool was_killed = true; was_killed;) {
        SHELL("echo a >in/a");
        OK(RERUN());
        SHELL("echo A >in/a && echo b >in/b");
        stop();
        was_killed = is_killed_at(++change, 1, run_folder, INCREMENTAL());
        start(NULL);
        SHELL("grep -qix a out/a && rm in/a in/b");
        OK(RERUN());
        EXPECT_READS("");
        expect_results("c:c e:e ");
    }
    EXPECT(change > 12);
    leave_scratch();
}

static rill_status ask_for_more(rill_batch_item *item)
{
    item->has_more = true;
    return RILL_OK;
}

TEST(a_mistaken_batch_is_refused)
{
    enter_scratch();
    char *names[] = {"in/a", "in/c"};
#define EXPECT_REFUSAL(text, ...) \
    FAILS(rill_batch_run(group, RILL_BATCH(.count = 2, __VA_ARGS__)), RILL_ERR_INVALID, text)
#define NAMED .names = names, .state = "state", .incremental = 1
#define TO(...) NAMED, .write = write_line, .targets = ((char *[]){__VA_ARGS__})
    EXPECT_REFUSAL("needs `names` and a `state`", .names = names, .incremental = 1);
    EXPECT_REFUSAL("needs `names` and a `state`", .state = "state", .incremental = 1);
    EXPECT_REFUSAL("need `incremental`", .names = names, .targets = names);
    EXPECT_REFUSAL("need a `write`", NAMED, .targets = names);
    EXPECT_REFUSAL("is NULL", TO("x", NULL));
    EXPECT_REFUSAL("item 0, x, is also another item's", TO("x", "./x"));
    EXPECT_REFUSAL("item 1, out/../in/a, is also an item's file", TO("x", "out/../in/a"));
    SHELL("touch model && ln -s model link && ln -s ../out/y in/y && touch out/y");
    EXPECT_REFUSAL("item 1, model, is also one of the `inputs`", TO("x", "model"),
                   .inputs = (char *[]){"link"}, .n_inputs = 1);
    names[0] = "in/y";
    EXPECT_REFUSAL("item 1, out/y, is also an item's file", TO("x", "out/y"));
    EXPECT_REFUSAL("is also the state", TO("x", "state"));
    EXPECT_REFUSAL("is also an input, a target", TO("x", "output"), OUTPUT);
    EXPECT_REFUSAL("`has_more` needs", .read = ask_for_more);
    EXPECT_REFUSAL("`has_more` needs", NAMED, .read = ask_for_more, .unordered = 1);
    leave_scratch();
}

/* ---- State files ---- */

TEST(damage_to_the_state_costs_only_the_items_that_it_touches)
{
    enter_scratch();
    OK(RERUN(OUTPUT));
    static const struct {
        int offset;
        const char *reads;
    } cases[] = {{30, ""}, {64, "a"}, {64 + 128 + 100, "c"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SHELL("printf '~' | dd of=state bs=1 seek=%d conv=notrunc", cases[i].offset);
        OK(RERUN(OUTPUT));
        EXPECT_READS(cases[i].reads);
        expect_file("output", "a\nc\ne\n");
    }
    SHELL("echo notes >state");
    FAILS(RERUN(OUTPUT), RILL_ERR_FORMAT, "not the state of a batch");
    expect_file("state", "notes\n");
    leave_scratch();
}

/* Its results are in the output, or in a draft beside older ones. */
TEST_EACH(a_batch_that_becomes_incremental_keeps_its_work, 2, ANYWHERE)
{
    enter_scratch();
    SHELL("echo . >in/d && echo '%s' | tr -d '\\n' >output", variant ? "old" : "");
    FAILS(run_folder(RILL_BATCH(OUTPUT)), RILL_ERR_CANCELLED, "after 3");
    SHELL("echo b >in/b && echo C >in/c");
    FAILS(run_folder(RILL_BATCH(OUTPUT)), RILL_ERR_INVALID, "another number of items");
    OK(RERUN(OUTPUT));
    EXPECT_READS("bce");
    expect_file("output", "a\nb\nC\n.\ne\n");
    EXPECT(access("output.rill-part", F_OK));
    FAILS(run_folder(RILL_BATCH(OUTPUT)), RILL_ERR_INVALID, "a run with `incremental` set");
    leave_scratch();
}

static rill_status read_index(rill_batch_item *item)
{
    *(uint64_t *)item->data = item->index;
    return RILL_OK;
}

/* The batch is that of batch_resume_test.c's sample. */
TEST(an_incremental_batch_resumes_a_state_of_version_1)
{
    JOB(.length = 8);
    enter_scratch();
    SHELL("cp state-1 state && cp state-1.output output && printf one >input");
    char *names[] = {"a", "b", "c", "d", "e", "f", "g", "h"}, *input = "input";
    strcpy(output, "output");
    rill_batch batch = *BATCH(TO_FILE, .state = "state", .settings = "k=1", .inputs = &input,
                              .n_inputs = 1, .names = names, .count = 7, .incremental = 1);
    batch.read = read_index, batch.release = NULL;
    FAILS(run_job(&batch), RILL_ERR_INVALID, "another number of items");
    SHELL("cmp state state-1");
    batch.count = 8;
    for (int i = 0; i < 2; i++) {
        OK(run_job(&batch));
        EXPECT_EQ(job.computes, 4);
        expect_output(true);
    }

    rill_batch others = batch;
    others.names = (char *[]){"z"};
    for (others.count = 0; others.count < 2; others.count++) {
        SHELL("cp state migrated");
        FAILS(run_job(&others), RILL_ERR_INVALID, "their 8 results are kept");
        expect_output(true);
        SHELL("mv migrated state");
    }

    /* It does not say where the results of its four items end, so a change redoes those. */
    job = (struct job){.length = batch.count = 7};
    OK(run_job(&batch));
    EXPECT(job.computes == 4 && !job.writes[2] && !job.writes[5] && !job.writes[6]);
    expect_output(true);
    leave_scratch();
}

/* In the sample, a run has done a, c and e, and b has failed. The next has done a changed c, and
 * was cancelled. Every later release must go on from it. */
TEST(an_incremental_state_of_version_2_goes_on)
{
    enter_scratch();
    SHELL("mv state-2-incremental state && mv state-2-incremental.output output && echo ? >in/b && "
          "echo . >in/c && echo a >out/a && echo . >out/c && echo e >out/e && rm in/e && "
          "rill failures state");
    EXPECT(!strcmp(out, "in/b\tread\tno good\n"));
    FAILS(RERUN(OUTPUT, .names = (char *[]){"in/a", "in/b", "in/c"}, .count = 3,
                .targets = (char *[]){"out/a", "out/b", "out/c"}),
          RILL_ERR_FORMAT, "1 of 3");
    EXPECT_READS("b");
    expect_file("output", "a\n-\n.\n");
    expect_results("a:a c:. ");
    leave_scratch();
}
