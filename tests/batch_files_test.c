/* Batches of named files: inputs that change between runs, and results that must not be lost. An
 * item's result is the line that its file starts with. The tests run in the scratch folder. */
#include "tests/array.h"
#include "tests/batch_job.h"
#include "tests/shell.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { N_FILES = 6, LINE = 16 };
static char *names[N_FILES] = {"a", "b", "c", "d", "e", "f"};
static uint64_t stop_after; /* writes */
static bool removes_files;

static rill_status read_line(rill_batch_item *item)
{
    if (item->index == N_FILES)
        return RILL_END;
    job.reads++;
    item->name = names[item->index];
    FILE *file = fopen(item->name, "r");
    bool is_good = file && fgets(item->data, LINE, file) && *(char *)item->data != '?';
    if (file)
        fclose(file);
    return is_good ? RILL_OK : rill_fail(RILL_ERR_FORMAT, "no good");
}

static rill_status pass(rill_batch_item *item UNUSED)
{
    return RILL_OK;
}

static rill_status write_line(rill_batch_item *item)
{
    if (item->out)
        fputs(item->data, item->out);
    if (removes_files)
        remove(item->name);
    if (item->index + 1 == stop_after)
        rill_group_cancel(group);
    return RILL_OK;
}

static void write_dash(rill_batch_item *item, const rill_batch_failure *failure UNUSED)
{
    if (item->out)
        fputs("-\n", item->out);
}

static rill_status run_files(uint64_t stop, rill_batch batch)
{
    job.reads = 0;
    stop_after = stop;
    batch.size = sizeof batch, batch.item_size = LINE, batch.max_items = 1;
    batch.random_access = !removes_files;
    batch.read = read_line, batch.write = write_line, batch.failed = write_dash;
    return rill_batch_run(group, &batch);
}
#define RUN_TO(stop, ...) run_files(stop, (rill_batch){__VA_ARGS__})
#define RUN_ALL(...) RUN_TO(0, __VA_ARGS__)
#define NAMED .names = names, .count = N_FILES
#define RESUMABLE .output = "output", .state = "state"
#define ALL "a\nb\nc\nd\ne\nf\n"

static void put(const char *name, const char *text)
{
    write_file(name, text, strlen(text));
}

static void enter_scratch(void)
{
    start(NULL);
    go_to_scratch();
    for (size_t i = 0; i < N_FILES; i++)
        put(names[i], (char[]){*names[i], '\n', 0});
}

/* Change a file's first byte, and keep its size and time. */
static void tamper(const char *name, char first)
{
    struct stat facts;
    int file = open(name, O_WRONLY | O_CLOEXEC);
    EXPECT(!fstat(file, &facts) && write(file, &first, 1) == 1 &&
           !futimens(file, (struct timespec[]){facts.st_atim, facts.st_mtim}) && !close(file));
}

static void touch(const char *name)
{
    EXPECT(!utimensat(AT_FDCWD, name, (struct timespec[]){{1}, {1}}, 0));
}

/* ---- Inputs ---- */

/* The names are the batch's or the reader's, with or without `compute`, an output, or order. */
TEST_EACH(a_resume_after_a_named_file_has_changed_is_refused, 5, ANYWHERE)
{
    enter_scratch();
    rill_batch batch = {.state = "state", .unordered = variant == 4};
    batch.output = variant == 3 ? NULL : "output";
    batch.compute = variant & 1 ? pass : NULL;
    if (variant != 2)
        batch.names = names, batch.count = N_FILES;
    FAILS(run_files(3, batch), RILL_ERR_CANCELLED, "after 3 items");
    tamper("b", 'B');
    FAILS(run_files(0, batch), RILL_ERR_INVALID, "input file b has changed since item 1 was done");
    EXPECT(!remove("b"));
    FAILS(run_files(0, batch), RILL_ERR_INVALID, "input file b has gone");
    EXPECT_EQ(job.reads, 0);

    put("b", "b\n"), touch("a"), put("e", "E\n");
    OK(run_files(0, batch));
    EXPECT_EQ(job.reads, batch.names ? 3 : 4);
    if (batch.output)
        expect_file("output", "a\nb\nc\nd\nE\nf\n");
    leave_scratch();
}

TEST_EACH(a_file_that_failed_may_be_mended, 2, ANYWHERE)
{
    enter_scratch();
    rill_batch batch = {NAMED, RESUMABLE, .inputs = names, .n_inputs = variant ? N_FILES : 0};
    put("b", "?\n"), remove("e");
    FAILS(run_files(0, batch), RILL_ERR_FORMAT, "2 of 6");
    expect_file("output", "a\n-\nc\nd\n-\nf\n");
    put("b", "mended\n"), put("e", "e\n");
    OK(run_files(0, batch));
    EXPECT_EQ(job.reads, 2);
    expect_file("output", "a\nmended\nc\nd\ne\nf\n");
    tamper("b", 'M');
    FAILS(run_files(0, batch), RILL_ERR_INVALID, "b has changed");
    leave_scratch();
}

TEST(a_very_large_file_is_compared_by_size_and_time)
{
    enter_scratch();
    EXPECT(!truncate("a", (off_t)(256 * MIB + 1)));
    FAILS(RUN_TO(1, NAMED, RESUMABLE), RILL_ERR_CANCELLED, "");
    EXPECT(!chmod("a", 0600));
    FAILS(RUN_TO(2, NAMED, RESUMABLE), RILL_ERR_CANCELLED, "after 2");
    touch("a");
    FAILS(RUN_ALL(NAMED, RESUMABLE), RILL_ERR_INVALID, "a has changed");
    leave_scratch();
}

TEST(names_need_not_be_files)
{
    enter_scratch();
    static char long_name[10000];
    memset(long_name, 'x', sizeof long_name - 1);
    EXPECT(!mkfifo("pipe", 0600));
    char *labels[] = {"label", "", NULL, "/", "pipe", long_name};
    const rill_batch *batch = RILL_BATCH(.names = labels, .count = COUNT_OF(labels), RESUMABLE);
    for (int i = 0; i < 2; i++)
        OK(rill_batch_run(group, batch));
    put("label", "now it is a file");
    FAILS(rill_batch_run(group, batch), RILL_ERR_INVALID, "label has appeared");
    leave_scratch();
}

TEST_EACH(a_batch_may_consume_its_files, 2, ANYWHERE)
{
    enter_scratch();
    removes_files = true;
    rill_batch batch = {NAMED, .state = "state", .output = variant ? "output" : NULL};
    FAILS(run_files(3, batch), RILL_ERR_CANCELLED, "");
    OK(run_files(0, batch));
    EXPECT_EQ(job.reads, 3);
    if (batch.output)
        expect_file("output", ALL);
    put("a", "A\n");
    FAILS(run_files(0, batch), RILL_ERR_INVALID, "a has appeared");
    leave_scratch();
}

static rill_status make_named_file(rill_batch_item *item)
{
    put(item->name, "result");
    return RILL_OK;
}

TEST(a_batch_with_an_output_may_create_the_files_that_it_names)
{
    enter_scratch();
    char *results[] = {"first", "second"};
    const rill_batch *batch =
        RILL_BATCH(.write = make_named_file, .names = results, .count = 2, RESUMABLE);
    for (int i = 0; i < 2; i++)
        OK(rill_batch_run(group, batch));
    leave_scratch();
}

TEST(a_file_that_was_removed_after_its_item_stops_no_retry)
{
    enter_scratch();
    removes_files = true;
    put("a", "?\n"), put("e", "?\n");
    FAILS(RUN_ALL(NAMED, RESUMABLE), RILL_ERR_FORMAT, "2 of 6");
    put("a", "a\n"), put("e", "e\n");
    OK(RUN_ALL(NAMED, RESUMABLE));
    expect_file("output", ALL);
    leave_scratch();
}

TEST(a_reader_s_own_list_of_files_may_not_shift)
{
    enter_scratch();
    FAILS(RUN_TO(3, RESUMABLE), RILL_ERR_CANCELLED, "after 3");
    memmove(names + 1, names, (N_FILES - 1) * sizeof *names);
    put(names[0] = "added", "new\n");
    FAILS(RUN_ALL(RESUMABLE), RILL_ERR_INVALID, "item 2: it now names another file");
    expect_file("output", "a\nb\nc\n");
    leave_scratch();
}

/* ---- Folders ---- */

static rill_status name_the_folder(rill_batch_item *item)
{
    item->name = item->context;
    return RILL_OK;
}

/* It is named in `names`, by `read`, in `inputs`, or in both lists. */
TEST_EACH(a_resume_after_any_change_in_a_folder_is_refused, 4, ANYWHERE)
{
    static const char *const changes[] = {
        "printf X | dd of=folder/deep/x conv=notrunc && touch -r kept/deep/x folder/deep/x",
        "touch folder/deep/new",
        "rm folder/y",
        "mv folder/y folder/z",
        "mv folder/y folder/deep",
        "mkdir folder/empty",
        "echo other >linked/file"};
    start(NULL);
    JOB(0);
    char *folders[] = {strdup(scratch("folder"))};
    const rill_batch *batch =
        RILL_BATCH(.read = variant == 1 ? name_the_folder : NULL, .count = 1, .output = output,
                   .state = state, .context = *folders, .names = variant % 3 ? NULL : folders,
                   .inputs = folders, .n_inputs = variant > 1);
    EXPECT_EQ(run("mkdir -p kept/deep linked && echo x >kept/deep/x && echo y >kept/y && "
                  "echo file >linked/file && ln -s ../linked nowhere kept && "
                  "ln -s .. kept/deep/loop && ln -s / kept/root && mkfifo kept/pipe && "
                  "cp -a kept folder"),
              0);
    OK(rill_batch_run(group, batch));
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        EXPECT_EQ(run("%s", changes[i]), 0);
        FAILS(rill_batch_run(group, batch), RILL_ERR_INVALID,
              variant == 2 ? "other input files" : "folder has changed since item 0");
        EXPECT_EQ(run("rm -r folder && cp -R kept folder && echo file >linked/file"), 0);
        OK(rill_batch_run(group, batch));
    }
    free(*folders);
}

TEST(a_very_large_folder_is_compared_by_names_sizes_and_times)
{
    enter_scratch();
    char *folders[] = {"folder"};
    EXPECT(!mkdir("folder", 0700) && !rename("a", "folder/a") &&
           !truncate("folder/a", (off_t)(256 * MIB + 1)));
    const rill_batch *batch = RILL_BATCH(.names = folders, .count = 1, RESUMABLE);
    OK(rill_batch_run(group, batch));
    EXPECT(!chmod("folder/a", 0600));
    OK(rill_batch_run(group, batch));
    touch("folder/a");
    FAILS(rill_batch_run(group, batch), RILL_ERR_INVALID, "folder has changed");
    leave_scratch();
}

static rill_status write_into_the_folder(rill_batch_item *item)
{
    put("result", "");
    fputs("line\n", item->out);
    return RILL_OK;
}

TEST(what_a_batch_itself_writes_in_a_folder_is_no_change)
{
    enter_scratch();
    put("output", "old\n");
    char *folders[] = {"."};
    const rill_batch *batch =
        RILL_BATCH(.write = write_into_the_folder, .names = folders, .count = 1, RESUMABLE);
    for (int i = 0; i < 2; i++)
        OK(rill_batch_run(group, batch));
    expect_file("output", "line\n");
    leave_scratch();
}

/* A walk for each item, or down each chain of links, would time out. */
TEST(a_folder_is_walked_once_however_many_items_or_links_lead_to_it)
{
    enum { DEPTH = 30, FILES = 2000, ITEMS = 20000 };
    enter_scratch();
    char path[32], next[32];
    for (int i = 0; i < DEPTH; i++) {
        snprintf(path, sizeof path, "%d", i), snprintf(next, sizeof next, "../%d", i + 1);
        int folder = mkdir(path, 0700) ? -1 : open(path, O_RDONLY | O_CLOEXEC);
        EXPECT(!symlinkat(next, folder, "left") && !symlinkat(next, folder, "right") &&
               !close(folder));
    }
    for (int i = 0; i < FILES; i++) {
        snprintf(path, sizeof path, "1/%d", i);
        EXPECT(!link("a", path));
    }
    static char *folders[ITEMS];
    for (size_t i = 0; i < ITEMS; i++)
        folders[i] = i % 2 ? "1" : "0";
    for (int i = 0; i < 2; i++)
        OK(rill_batch_run(group, RILL_BATCH(.names = folders, .count = ITEMS, RESUMABLE)));
    leave_scratch();
}

/* ---- Shared tensors ---- */

static uint64_t fingerprint_of(rill_tensor *t)
{
    uint64_t fingerprint;
    OK(rill_batch_fingerprint(&t, 1, &fingerprint));
    return fingerprint;
}

static rill_tensor *string_pair(const char *a, const char *b)
{
    rill_string pair[] = {{a, strlen(a)}, {b, strlen(b)}};
    return rill_from(s, RILL_STRING, RILL_SHAPE(2), pair, sizeof pair);
}

static rill_tensor *square_of(rill_tensor *four)
{
    return rill_reshape(s, four, RILL_SHAPE(2, 2));
}

static rill_tensor *resource(uint64_t hash)
{
    const rill_resource *element = &(rill_resource){.hash = hash};
    return rill_from(s, RILL_RESOURCE, RILL_SHAPE(1), &element, sizeof(void *));
}

static void *keep_value(const void *value)
{
    return (void *)value;
}

static void leave_value(void *value UNUSED) {}

static rill_tensor *fail_to_encode(rill_scope *scope, const void *value UNUSED, size_t part UNUSED)
{
    return rill_error(scope, RILL_ERR_IO, "the vocabulary has gone");
}

TEST(a_shared_variant_that_fails_to_encode_is_not_taken_as_unchanged)
{
    static const rill_variant_type type = {sizeof type, "words", keep_value, leave_value,
                                           .encode = fail_to_encode};
    start(NULL);
    rill_tensor *t = TENSOR(RILL_VARIANT, rill_variant, RILL_SHAPE(1), {&type, &type});
    FAILS(rill_batch_fingerprint(&t, 1, &(uint64_t){0}), RILL_ERR_IO, "the vocabulary has gone");
}

TEST(a_resume_with_other_shared_values_is_refused)
{
    enter_scratch();
    rill_tensor *weights = square_of(VECTOR(1, 2, 3, 4));
    rill_batch batch = {NAMED, RESUMABLE, .shared = &weights, .n_shared = 1};
    FAILS(run_files(3, batch), RILL_ERR_CANCELLED, "");
    weights = rill_matrix_transpose(s, weights);
    FAILS(run_files(0, batch), RILL_ERR_INVALID, "other shared tensors");
    weights = rill_matrix_transpose(s, square_of(VECTOR(1, 3, 2, 4)));
    OK(run_files(0, batch));
    EXPECT_EQ(job.reads, 3);
    leave_scratch();

    rill_tensor *all[] = {weights,
                          VECTOR(1, 2, 3, 4),
                          rill_full(s, RILL_INT32, RILL_SHAPE(4), 0),
                          rill_full(s, RILL_FLOAT32, RILL_SHAPE(4), 0),
                          rill_full(s, RILL_FLOAT32, RILL_SHAPE(0), 0),
                          rill_scalar(s, 0.1),
                          rill_scalar(s, 0.1 + 1e-12),
                          string_pair("ab", "c"),
                          string_pair("a", "bc"),
                          resource(1),
                          resource(2)};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        for (size_t j = 0; j < i; j++)
            EXPECT_THAT(fingerprint_of(all[i]) != fingerprint_of(all[j]), "%zu and %zu", i, j);
    EXPECT(fingerprint_of(string_pair("a", "bc")) == fingerprint_of(all[8]));
    FAILS(rill_batch_fingerprint(NULL, 1, &(uint64_t){0}), RILL_ERR_INVALID, "NULL");
}

static int by_value(const void *a, const void *b)
{
    return ORDER_OF(*(const uint64_t *)a, *(const uint64_t *)b);
}

TEST(any_two_signs_change_a_fingerprint)
{
    start(NULL);
    enum { N = 67 };
    static uint64_t seen[N * N];
    size_t n = 0;
    for (size_t i = 0; i < N; i++)
        for (size_t j = 0; j <= i; j++, rill_scope_clear(s)) {
            float values[N] = {0};
            values[i] = values[j] = -0.0F;
            seen[n++] =
                fingerprint_of(rill_from(s, RILL_FLOAT32, RILL_SHAPE(N), values, sizeof values));
        }
    qsort(seen, n, sizeof *seen, by_value);
    for (size_t i = 1; i < n; i++)
        EXPECT(seen[i] != seen[i - 1]);
}

/* ---- The output ---- */

TEST_EACH(old_results_stay_until_new_ones_replace_them, 2, ANYWHERE)
{
    enter_scratch();
    rill_batch batch = {NAMED, .output = "link", .state = variant ? "state" : NULL, .restart = 1};
    put("output", "yesterday\n");
    EXPECT(!chmod("output", 0640) && !symlink("output", "link") && !rename("a", "away"));
    batch.count = 1;
    FAILS(run_files(0, batch), RILL_ERR_FORMAT, "no good; link is left as it was");
    batch.count = N_FILES, batch.max_failures = 1;
    FAILS(run_files(0, batch), RILL_ERR_FORMAT, "stopped after 1");
    FAILS(RUN_ALL(.names = names, .output = "output", .inputs = names, .n_inputs = 1), RILL_ERR_IO,
          "a: cannot read it");
    EXPECT(!rename("away", "a"));
    FAILS(run_files(2, batch), RILL_ERR_CANCELLED, "left as it was");
    batch.restart = 0;
    FAILS(run_files(4, batch), RILL_ERR_CANCELLED, "after 4");
    expect_file("output", "yesterday\n");

    OK(run_files(0, batch));
    EXPECT_EQ(job.reads, variant ? 2 : N_FILES);
    expect_file("output", ALL);
    struct stat facts;
    EXPECT(!stat("output", &facts) && (facts.st_mode & 0777) == 0640);
    leave_scratch();
    EXPECT_EQ(run("test -L link && ! ls -A | grep rill-"), 0);
}

TEST(a_resume_cuts_no_output_that_is_not_its_own)
{
    enter_scratch();
    put("output", ALL);
    FAILS(RUN_TO(2, NAMED, RESUMABLE), RILL_ERR_CANCELLED, "");
    EXPECT(!remove("output.rill-part"));
    FAILS(RUN_TO(3, NAMED, RESUMABLE), RILL_ERR_CANCELLED, "after 3");
    expect_file("output", ALL);
    OK(RUN_ALL(NAMED, RESUMABLE));

    put("output", "a\nanother job's\n");
    FAILS(RUN_TO(3, NAMED, RESUMABLE), RILL_ERR_CANCELLED, "after 3");
    expect_file("output", "a\nanother job's\n");
    OK(RUN_ALL(NAMED, RESUMABLE));
    expect_file("output", ALL);
    leave_scratch();
}

TEST(an_output_that_is_also_an_input_is_not_destroyed)
{
    enter_scratch();
    EXPECT(!link("c", "same"));
    FAILS(RUN_ALL(NAMED, .output = "same"), RILL_ERR_INVALID, "also an input");
    expect_file("c", "c\n");
    OK(RUN_ALL(.output = "c")); /* only the reader knows its files */
    expect_file("c", ALL);
    leave_scratch();
}

/* ---- Version 2 ---- */

#define SAMPLE \
    NAMED, RESUMABLE, .header = "#\n", .header_size = 2, .shared = &weights, .n_shared = 1

static rill_tensor *make_sample_inputs(void)
{
    static char long_file[40000] = "a\n";
    write_file("a", long_file, sizeof long_file);
    return VECTOR(1, 2, 3);
}

/* In the sample, items 1 and 3 have failed, and item 5 is yet to be read. A second run has redone
 * item 1, and was killed before it put that in its place. Every later release must resume it. */
TEST(a_state_of_version_2_resumes_at_the_right_item)
{
    copy_samples("state-2*");
    EXPECT_EQ(run("grep -q 'no good' state-2 && mv state-2 state && mv state-2.output output"), 0);
    enter_scratch();
    rill_tensor *weights = make_sample_inputs();
    expect_file("output", "#\na\n-\nc\n-\ne\n");
    FAILS(RUN_ALL(SAMPLE), RILL_ERR_INVALID, "b has changed");
    put("b", "mended\n");
    OK(RUN_ALL(SAMPLE));
    EXPECT_EQ(job.reads, 2);
    expect_file("output", "#\na\nmended\nc\nd\ne\nf\n");
    leave_scratch();
}
