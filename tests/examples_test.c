/* The examples and the rill command, as a user runs them. */
#include "tests/sets.h"
#include "tests/shell.h"

TEST_EACH(nearest_agrees_with_a_plain_search, 2, ON_EACH_DEVICE)
{
    static char indices[8 * QUERIES];
    char last_line[64];
    size_t limit = variant ? 7 : QUERIES;
    snprintf(last_line, sizeof last_line, "correct: %zu of %zu\n", write_sets(limit, indices),
             limit);
    EXPECT_THAT(run("RILL_STRICT=1 nearest --device %s --limit %d --output found " SETS,
                    test_device, variant ? 7 : 99999) == 0,
                "%s", errors);
    char *found = read_file(scratch("found"));
    EXPECT(!strcmp(out, last_line) && !*errors && !strcmp(found, indices));
    free(found);
}

TEST(nearest_stays_exact_for_large_images)
{
    static uint8_t images[2][64 * 64] = {{1}};
    write_idx("train.gz", (uint32_t[]){2, 64, 64}, 3, images, sizeof images);
    write_idx("train-labels", (uint32_t[]){2}, 1, "\0\1", 2);
    write_idx("test", (uint32_t[]){1, 64, 64}, 3, images[1], sizeof images[1]);
    write_idx("test-labels.gz", (uint32_t[]){1}, 1, "\1", 1);
    EXPECT_EQ(run("nearest " SETS), 0);
    EXPECT_TEXT(out, "correct: 1 of 1");
}

TEST_IF(nearest_scores_8497_on_fashion_mnist, NEEDS_DATASET | NOT_SANITIZED | ON_EACH_DEVICE)
{
    EXPECT_THAT(run("RILL_STRICT=1 nearest --device %s", test_device) == 0, "%s", errors);
    EXPECT_TEXT(out, "correct: 8497 of 10000\n");
}

TEST_IF(train_passes_87_percent_on_fashion_mnist, NEEDS_DATASET | NOT_SANITIZED)
{
    EXPECT_THAT(run("train") == 0, "%s", errors);
    const char *last = strstr(out, "test accuracy: ");
    EXPECT(last && strlen(last) == strlen("test accuracy: 0.NNNN\n"));
    EXPECT(strtod(last + strlen("test accuracy: "), NULL) >= 0.87);
}

TEST_IF(train_lowers_its_loss, ON_EACH_DEVICE)
{
    write_sets(0, NULL);
    EXPECT_THAT(run("train --epochs 30 --device %s " SETS, test_device) == 0, "%s", errors);
    double first = strtod(strstr(out, "epoch 1 of 30: loss") + strlen("epoch 1 of 30: loss"), NULL);
    EXPECT(strtod(strstr(out, "30 of 30: loss") + strlen("30 of 30: loss"), NULL) < first - 0.02);
}

/* One size has a single tile, and the other uneven ones. */
TEST_EACH(stencil_agrees_with_a_plain_loop, 2, ON_EACH_DEVICE)
{
    size_t n = variant ? 300 : 5;
    float *u = calloc(2 * n * n, sizeof *u), *v = u + n * n;
    EXPECT(u);
    for (size_t i = 0; i < n * n; i++)
        u[i] = v[i] = (float)(i * i % 251);
    for (size_t step = 0; step < 3; step++) {
        const float *from = step % 2 ? v : u;
        for (size_t i = n; i < n * n - n; i++)
            if (i % n > 0 && i % n < n - 1)
                (step % 2 ? u : v)[i] = (from[i - n] + from[i - 1] + from[i + 1] + from[i + n]) / 4;
    }
    double squares = 0;
    for (size_t i = 0; i < n * n; i++)
        squares += (double)v[i] * v[i];
    free(u);
    EXPECT_THAT(run("RILL_STRICT=1 RILL_DEVICE=%s stencil --size %zu --steps 3", test_device, n) ==
                    0,
                "%s", errors);
    EXPECT_TEXT(out, "sum of squares: ");
    EXPECT_EQ(strtod(out + strlen("sum of squares: "), NULL), squares);
}

static const struct {
    const char *command, *message;
} mistakes[] = {
    {"rm test; nearest -o found " SETS, "unknown option -o"},
    {"rm test; NEAREST", "cannot open test: No such file"},
    {": >test; NEAREST", "test is truncated: it ends within its header"},
    {"truncate -s -7 test; NEAREST", "test is truncated: it has 1098 of the 1100 items"},
    {"truncate -s -7 test; NEAREST --limit 1", "test is truncated"},
    {"truncate -s -4 train.gz; NEAREST", "train.gz is truncated"},
    {"printf garbage | dd of=train.gz bs=1 seek=200 conv=notrunc status=none; NEAREST",
     "train.gz "},
    {"echo >>test; NEAREST", "test has more data than the 1100 items"},
    {"echo 'label,pixel1' >test; NEAREST", "test is not an IDX file"},
    {"printf '\\0\\0\\15\\3' >test; NEAREST", "only unsigned bytes"},
    {"printf '\\0\\0\\10\\3\\0\\0\\0\\1\\377\\377\\377\\377' >test; NEAREST", "an image must have"},
    {"printf '\\0\\0\\10\\1\\377\\377\\377\\377' >train-labels; NEAREST", "has 4294967295 labels"},
    {"printf '\\0\\0\\10\\2\\0\\0\\4\\114\\0\\0\\0\\6' >test; NEAREST",
     "are 2x3, but those of test are 6"},
    {"cp train-labels test; NEAREST", "test holds labels, not images"},
    {"cp test train-labels; NEAREST", "train-labels holds images, not labels"},
    {"rm test; mkdir test; NEAREST", "test: Is a directory"},
    {"nearest train.gz", "four IDX files or none"},
    {"NEAREST --frobnicate", "unknown option --frobnicate"},
    {"NEAREST --limit", "--limit needs a value"},
    {"NEAREST --limit -3", "whole number from 1, not \"-3\""},
    {"NEAREST --limit 1e3", "whole number"},
    {"NEAREST --device tpu", "device \"tpu\": unknown kind of device"},
    {"NEAREST --output no/folder", "cannot write no/folder: No such file"},
    {"NEAREST --output .", "Is a directory"},
    {"NEAREST --output /dev/full", "/dev/full: cannot write it: No space left"},
    {"export RILL_MEMORY=100K; NEAREST", "memory budget"},
    {"truncate -s -7 test; train " SETS, "test is truncated"},
    {"train --epochs 0", "whole number from 1"},
    {"cholesky --size 100 --tile 33", "do not suit"},
    {"stencil --size 2", "too few for a halo and a frame"},
    {"stencil --size 99999999999", "no memory for two grids"},
    {"RILL_DEVICE=tpu stencil --size 9", "unknown kind of device"},
    {"rill", "no command"},
    {"rill device", "unknown command \"device\""},
    {"RILL_ISA=z80 rill devices", "\"z80\""},
};

TEST_EACH(bad_input_gives_one_message_and_no_output, COUNT_OF(mistakes), ANYWHERE)
{
    write_sets(0, NULL);
    int status =
        run("NEAREST() { nearest --output found " SETS " \"$@\"; }; %s", mistakes[variant].command);
    EXPECT(status == 1 || status == 2);
    EXPECT_TEXT(errors, mistakes[variant].message);
    EXPECT(!*out && strchr(errors, '\n') == errors + strlen(errors) - 1);
    EXPECT_EQ(run("! ls | grep found"), 0);
}

TEST(a_failed_run_leaves_an_older_output_whole)
{
    write_sets(0, NULL);
    EXPECT_EQ(
        run("echo old >found; truncate -s -1 test; nearest --output found " SETS "; cat found"), 0);
    EXPECT(!strcmp(out, "old\n"));
}

TEST(programs_have_help)
{
    EXPECT_EQ(run("nearest --help && train --help && cholesky --help && rill --help"), 0);
    EXPECT(strstr(out, "--limit N") && strstr(out, "--tile N") && strstr(out, "devices") &&
           !*errors);
    EXPECT(run("rill report --help") == 0 && strstr(out, "--html"));
    EXPECT(run("rill show --help") == 0 && strstr(out, "--max-bytes"));
    EXPECT(run("rill check --help") == 0 && strstr(out, "--small"));
}

TEST(the_library_and_the_command_have_the_headers_version)
{
    char expected[64];
    snprintf(expected, sizeof expected, "rill %d.%d.%d\n", RILL_VERSION_MAJOR, RILL_VERSION_MINOR,
             RILL_VERSION_PATCH);
    EXPECT(run("rill --version") == 0 && !strcmp(out, expected));
}

TEST_IF(rill_devices_lists_what_there_is, ON_EACH_DEVICE)
{
    EXPECT_EQ(run("RILL_ISA=baseline rill devices"), 0);
    EXPECT(strstr(out, "NUMA nodes") && strstr(out, "instruction set baseline, OpenBLAS"));
    EXPECT_TEXT(out, test_device);
}

TEST(rill_devices_lists_a_plugins)
{
    EXPECT_EQ(run("RILL_PLUGIN_PATH=$OLDPWD/tests/.libs rill devices test abacus"), 0);
    EXPECT_TEXT(out, "test:1    memory without kernels");
    EXPECT_TEXT(out, "rill-backend-abacus.so");
}

TEST(cholesky_has_a_small_residual)
{
    EXPECT_THAT(run("RILL_CHECK=1 RILL_WORKERS=3 cholesky --size 300 --tile 30") == 0, "%s",
                errors);
    double residual = strtod(strstr(out, "residual:") + strlen("residual:"), NULL);
    EXPECT(residual > 0 && residual < 1e-15);
}

TEST(rill_shows_and_converts_files)
{
    start(NULL);
    rill_tensor *grid = rill_reshape(s, rill_arange(s, RILL_INT32, 0, 2000, 1), RILL_SHAPE(40, 50));
    const rill_named_tensor named[] = {
        {"grid", grid}, {"\x1b[2J\xc3\xa9", rill_ones(s, RILL_BFLOAT16, RILL_SHAPE(2))}};
    OK(rill_save_all(scratch("m.safetensors"), named, 2,
                     RILL_SAVE_OPTIONS(.metadata = &(rill_metadata){"k", "\a"}, .n_metadata = 1)));
    EXPECT_EQ(run("rill show m.safetensors"), 0);
    EXPECT_TEXT(out, "metadata k: \\x07\n"
                     "grid      int32     [40, 50]  [0, 1, 2, 3, 4, 5, ...]\n"
                     "\\x1b[2J\xc3\xa9  bfloat16  [2]       [1.0, 1.0]\n");
    EXPECT_EQ(run("rill show m.safetensors grid"), 0);
    EXPECT_TEXT(out, " [1950, 1951, 1952, ..., 1997, 1998, 1999]]\nmin 0, max 1999, mean 999.5\n");

    EXPECT_EQ(run("rill convert m.safetensors m.npz"), 1);
    EXPECT_TEXT(errors, "npz cannot hold bfloat16");
    EXPECT_EQ(run("rill convert m.safetensors g.npy"), 1);
    EXPECT_TEXT(errors, "holds one tensor, not 2");
    EXPECT_EQ(
        run("rill convert m.safetensors g.NPZ grid --compress && rill convert g.NPZ g.json && "
            "rill convert --dtype int32 g.json g.pb && rill convert g.pb g.npy && "
            "rill convert m.safetensors m.safetensors && rill show m.safetensors"),
        0);
    EXPECT_TEXT(errors, "metadata, so that was left out");
    EXPECT_TEXT(out, "metadata k");
    double equal;
    OK(rill_item(rill_array_equal(s, rill_load(s, scratch("g.npy"), NULL), grid), &equal));
    EXPECT(equal);

    EXPECT_EQ(run("rill show g.npy --max-bytes 7K"), 1);
    EXPECT_TEXT(errors, "g.npy: its size in bytes, 8000, is over the limit max_bytes, 7168");
    EXPECT(run("rill show") == 2 && run("rill show g.npy --max-bytes x") == 2 &&
           run("rill convert g.npy") == 2 && run("rill show a b c") == 2);
}

TEST(one_truncated_file_of_forty_is_one_failure)
{
    start(NULL);
    for (int i = 10; i < 50; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d.npy", i);
        OK(rill_save(scratch(name), rill_full(s, RILL_FLOAT32, RILL_SHAPE(100), i)));
    }
    EXPECT_EQ(run("truncate -s 300 17.npy; means *.npy"), 1);
    EXPECT_TEXT(
        errors,
        "1 of 40 items failed; the first: item 7 (17.npy) failed in read: 17.npy: it is truncated");
    EXPECT_TEXT(out, "16.npy 16\n18.npy 18\n");
    EXPECT_EQ(strlen(out), 39 * strlen("16.npy 16\n"));
    EXPECT_EQ(run("grep -c '\"name\":\"compute\"' profile.json"), 0);
    EXPECT_TEXT(out, "39");
}
