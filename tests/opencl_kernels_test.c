/* What `rill check` cannot show of the generated OpenCL kernels, and that command itself. */
#include "tests/array.h"
#include "tests/driver_shim.h"

#include <float.h>
#include <glob.h>
#include <math.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

/* Variant 1 gives PoCL the kernels that a GPU gets. */
static void start_layout(int variant)
{
    setenv("RILL_OPENCL_LAYOUT", variant ? "gpu" : "", 1);
    start_variant(0);
}

TEST_EACH(a_bad_index_fails_only_what_depends_on_it, 2, NEEDS_OPENCL)
{
    start_layout(variant);
    rill_tensor *x = VECTOR(1, 2, 3), *results[150]; /* more than there are tickets */
    for (int64_t i = 0; i < 150; i++) {
        rill_tensor *indices = i % 7 ? INDICES(2, -3, 1) : INDICES(0, -4 - i, INT64_MAX);
        OK(rill_start(results[i] = rill_negative(s, rill_take(s, x, indices, 0))));
    }
    for (int i = 0; i < 150; i++) {
        char message[80];
        snprintf(message, sizeof message, "index %d is out of range for an axis of size 3", -4 - i);
        if (i % 7)
            EXPECT_VALUES(results[i], -3, -1, -2);
        else
            FAILS(rill_eval(results[i]), RILL_ERR_INVALID, message);
    }
}

TEST_EACH(a_scatter_reports_its_first_bad_index, 2, NEEDS_OPENCL)
{
    start_layout(variant);
    static int64_t places[1000];
    places[400] = INT64_C(1) << 40;
    places[700] = INT64_MIN;
    rill_tensor *indices = rill_from(s, RILL_INT64, RILL_SHAPE(1000), places, sizeof places);
    rill_tensor *ones = rill_broadcast_to(s, VECTOR(1), RILL_SHAPE(1000));
    FAILS(rill_eval(rill_scatter_add(s, VECTOR(1, 2), indices, ones, 0)), RILL_ERR_INVALID,
          "index 1099511627776 is out of range for an axis of size 2");
    indices = rill_narrow(s, indices, 0, 0, 400);
    EXPECT_VALUES(rill_scatter_add(s, VECTOR(1, 2), indices, rill_narrow(s, ones, 0, 0, 400), 0),
                  401, 2);
}

/* The second round has buffers that the device has used before, and so shares its launches. Each
 * element meets its neighbour, which another work-item has written. */
TEST_EACH(tiny_maps_in_a_row_give_what_they_would_alone, 2, NEEDS_OPENCL)
{
    enum { ROUNDS = 2, STEPS = 200 };
    struct driver_shim *driver = load_shim("driver");
    start_layout(variant);
    for (int round = 0; round < ROUNDS; round++) {
        rill_scope_clear(s);
        float expected[] = {1, -2, 3};
        rill_tensor *x = VECTOR(1, -2, 3), *half = rill_scalar(s, 0.5);
        driver->launches = 0;
        for (int i = 0; i < STEPS; i++) {
            rill_tensor *last = rill_select(s, x, 0, 2);
            x = i % 2 ? rill_divide(s, rill_subtract(s, x, rill_sqrt(s, rill_abs(s, last))),
                                    rill_maximum(s, rill_square(s, x), half))
                      : rill_minimum(s,
                                     rill_add(s, rill_multiply(s, rill_negative(s, x), half), last),
                                     rill_scalar(s, 4));
            OK(rill_start(x));
            for (size_t j = 0; j < COUNT_OF(expected); j++) {
                float v = expected[j];
                expected[j] = i % 2 ? (v - sqrtf(fabsf(expected[2]))) / fmaxf(v * v, 0.5F)
                                    : fminf(-v * 0.5F + expected[2], 4);
            }
        }
        EXPECT_VALUES(x, expected[0], expected[1], expected[2]);
    }
    EXPECT(driver->launches < STEPS / 4);
}

static void expect_near(rill_tensor *t, double expected)
{
    double actual = (double)array_download(t).values[0];
    EXPECT_THAT(fabs(actual / expected - 1) < 1e-5, "%.9g is not %.9g", actual, expected);
}

/* The lengths are on each side of what a GPU's work-items hold, and of what a group takes. */
TEST_EACH(rows_of_any_length_are_normalised, 2, NEEDS_OPENCL)
{
    enum { ROWS = 3 };
    static const int64_t lengths[] = {2, 9, 65, 384, 2048, 2049, 4096, 4097, 9000};
    start_layout(variant);
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        size_t n = (size_t)lengths[i];
        rill_tensor *x =
            rill_random_normal(s, &(rill_random){i}, RILL_FLOAT32, RILL_SHAPE(ROWS, lengths[i]));
        struct array given = array_download(x), shares = array_download(rill_softmax(s, x, -1)),
                     scores = array_download(rill_layer_norm(s, x, NULL, NULL, 0.5));
        for (size_t first = 0; first < ROWS * n; first += n) {
            long double powers = 0, mean = 0, variance = 0;
            for (size_t j = first; j < first + n; j++)
                powers += expl(given.values[j]), mean += given.values[j] / n;
            for (size_t j = first; j < first + n; j++)
                variance += powl(given.values[j] - mean, 2) / n;
            for (size_t j = first; j < first + n; j++) {
                long double score = (given.values[j] - mean) / sqrtl(variance + 0.5);
                EXPECT_THAT(fabsl(shares.values[j] * powers / expl(given.values[j]) - 1) < 2e-6 &&
                                fabsl(scores.values[j] - score) < 2e-6,
                            "element %zu is wrong, in rows of %zu", j, n);
            }
        }
    }
}

TEST_EACH(gelu_keeps_its_digits_down_its_tail, 2, NEEDS_OPENCL)
{
    start_layout(variant);
    rill_tensor *x = rill_arange(s, RILL_FLOAT32, -12.5, 7, 0.001);
    struct array given = array_download(x), found = array_download(rill_gelu(s, x));
    for (size_t i = 0; i < given.count; i++) {
        long double a = given.values[i], exact = a * erfcl(-a / sqrtl(2)) / 2;
        EXPECT_THAT(fabsl(found.values[i] - exact) <= 4 * FLT_EPSILON * fabsl(exact),
                    "gelu(%.9Lg) is %.9Lg, not %.9Lg", a, found.values[i], exact);
    }
}

/* One float32 chain would stop growing at 2^21. */
TEST_EACH(long_float32_totals_stay_accurate, 2, NEEDS_OPENCL | FULL_ONLY)
{
    enum { COUNT = 100000000 };
    start_layout(variant);
    rill_tensor *x = rill_broadcast_to(s, VECTOR(0.1F), RILL_SHAPE(COUNT));
    expect_near(rill_sum(s, x, RILL_ALL_AXES, false), 0.1 * COUNT);
    rill_tensor *totals = rill_cumulative_sum(s, x, 0, false);
    for (int64_t n = COUNT; n > 0; n /= 7)
        expect_near(rill_select(s, totals, 0, n - 1), 0.1 * (double)n);
}

TEST_EACH(indices_pass_32_bits, 2, NEEDS_OPENCL | FULL_ONLY)
{
    start_layout(variant);
    rill_tensor *x = rill_broadcast_to(s, INDICES(3), RILL_SHAPE(INT64_C(5) << 30));
    EXPECT_VALUES(rill_sum(s, x, RILL_ALL_AXES, false), INT64_C(15) << 30);
}

/* ---- The cache on disk ---- */

static void negate_with_cache(const char *folder)
{
    start(RILL_OPTIONS(.device = test_device, .strict = 1, .cache = folder));
    EXPECT_VALUES(rill_negative(s, VECTOR(1, 2)), -1, -2);
    stop();
}

/* The only file in the cache. A store renames a new file into place, so its inode changes. */
static const char *only_entry(struct stat *info)
{
    static char path[4096];
    glob_t found;
    EXPECT_EQ(glob(scratch("cache/*"), 0, NULL, &found), 0);
    EXPECT_EQ(found.gl_pathc, 1);
    snprintf(path, sizeof path, "%s", found.gl_pathv[0]);
    globfree(&found);
    EXPECT_EQ(stat(path, info), 0);
    return path;
}

static bool is_rebuilt(void)
{
    struct stat before, after;
    only_entry(&before);
    negate_with_cache(scratch("cache"));
    only_entry(&after);
    return before.st_ino != after.st_ino;
}

/* Leave a whole entry, with the right checksum, whose binary is none. */
static void replace_binary(const char *path)
{
    char *entry = read_file(path), *body = strchr(entry, '\n') + 1, *key = strchr(body, 0) + 1;
    char *binary = strchr(key, 0) + 1, checksum[9];
    memset(binary, 'x', 64);
    snprintf(checksum, sizeof checksum, "%08x",
             (unsigned)crc32(0, (const Bytef *)body, (uInt)(binary + 64 - body)));
    memcpy(body - 9, checksum, 8);
    write_file(path, entry, (size_t)(binary + 64 - entry));
    free(entry);
}

TEST_IF(a_stored_program_is_reused_and_a_damaged_one_rebuilt, NEEDS_OPENCL)
{
    struct stat info;
    negate_with_cache(scratch("cache"));
    EXPECT(!is_rebuilt());
    const char *path = only_entry(&info);
    EXPECT_EQ(truncate(path, info.st_size - 1), 0);
    EXPECT(is_rebuilt());
    write_file(path, "", 0);
    EXPECT(is_rebuilt());
    replace_binary(path);
    EXPECT(is_rebuilt());
    EXPECT(!is_rebuilt());
}

TEST_IF(a_cache_that_cannot_be_written_is_no_error, NEEDS_OPENCL)
{
    write_file(scratch("file"), "", 0);
    negate_with_cache(scratch("file/cache"));
}

/* Each entry is created under another name, and then moved into place. */
static int count_stores(int events)
{
    _Alignas(struct inotify_event) char bytes[4096];
    ssize_t size = read(events, bytes, sizeof bytes);
    int stores = 0;
    for (const char *next = bytes; next < bytes + MAX(size, 0);) {
        const struct inotify_event *event = (const struct inotify_event *)next;
        stores += !!(event->mask & IN_MOVED_TO);
        next += sizeof *event + event->len;
    }
    return stores;
}

/* On PoCL they take turns, so only the first builds the program. */
TEST_IF(processes_fill_one_cache_at_once, NEEDS_OPENCL | NOT_SANITIZED)
{
    const char *folder = scratch("cache");
    int events = inotify_init1(IN_NONBLOCK);
    EXPECT(!mkdir(folder, 0777) && inotify_add_watch(events, folder, IN_MOVE) >= 0);
    for (int i = 0; i < 3; i++) {
        if (fork() == 0) {
            negate_with_cache(folder);
            _exit(0);
        }
    }
    for (int i = 0, status; i < 3; i++)
        EXPECT(wait(&status) > 0 && status == 0);
    EXPECT(!is_rebuilt());
    start(RILL_OPTIONS(.device = test_device));
    bool is_pocl = strstr(rill_device_description(rill_device_find(rt, test_device)),
                          "(CPU), Portable Computing Language");
    EXPECT(count_stores(events) == 1 || !is_pocl);
}

/* PoCL 3.1 aborts if one is stored while its twin runs. The shim saves each with its options. */
TEST_IF(open_devices_have_programs_of_their_own_on_pocl, NEEDS_OPENCL | NEEDS_POCL)
{
    struct driver_shim *driver = load_shim("driver");
    driver->sources = strdup(scratch("sources"));
    EXPECT(!mkdir(driver->sources, 0777));
    rill_runtime *runtimes[3];
    for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
        if (i == 2)
            OK(rill_runtime_free(runtimes[0]));
        runtimes[i] = rill_runtime_new(RILL_OPTIONS(.device = test_device, .cache = "off"));
        rill_scope *scope = rill_scope_new(runtimes[i]);
        float x[] = {1, 2};
        OK(rill_eval(
            rill_negative(scope, rill_from(scope, RILL_FLOAT32, RILL_SHAPE(2), x, sizeof x))));
        rill_scope_free(scope);
    }
    OK(rill_runtime_free(runtimes[1]));
    OK(rill_runtime_free(runtimes[2]));
    EXPECT_EQ(driver->programs, 3);
    char *first = read_file(scratch("sources/1.cl")), *second = read_file(scratch("sources/2.cl"));
    char *third = read_file(scratch("sources/3.cl"));
    EXPECT(first && second && third && strcmp(first, second) != 0 && strcmp(first, third) == 0);
    free(first);
    free(second);
    free(third);
    free((char *)driver->sources);
}

/* ---- rill check ---- */

static void expect_check(const char *settings, const char *arguments, int status, const char *text)
{
    char command[8192];
    snprintf(command, sizeof command, "%s tools/rill check %s >%s 2>&1", settings, arguments,
             scratch("out"));
    int actual = system(command); /* NOLINT(cert-env33-c) */
    char *out = read_file(scratch("out"));
    EXPECT_THAT(WIFEXITED(actual) && WEXITSTATUS(actual) == status && strstr(out, text), "%s", out);
    free(out);
}

TEST_EACH(rill_check_passes, 2, NEEDS_OPENCL | FULL_ONLY)
{
    expect_check(variant ? "RILL_OPENCL_LAYOUT=gpu" : "", "opencl:0", 0, "0 differ (DIFF), 0 fail");
}

TEST_EACH(rill_check_passes_on_a_gpus_kernels, 5, NEEDS_OPENCL)
{
    static const char *const rows[] = {"--only sum", "--only 'scan sum'", "--only scatter",
                                       "--only softmax", "--only 'in place' --small"};
    expect_check("RILL_OPENCL_LAYOUT=gpu", rows[variant], 0, "0 differ (DIFF), 0 fail");
}

/* PoCL takes these flags from the environment, and they make it as wrong as a driver may be. */
TEST_IF(rill_check_fails_for_a_wrong_device, NEEDS_OPENCL | NEEDS_POCL)
{
    expect_check("RILL_CACHE=off POCL_EXTRA_BUILD_FLAGS=-cl-finite-math-only",
                 "--only max opencl:0", 1, "max, float32, part ");
}

TEST(rill_check_reports_fall_backs_and_mistakes)
{
    expect_check("", "--small --only sort test:0", 0, "0 ok, 2 fall back to the CPU");
    expect_check("", "test:7", 1, "test:7");
    expect_check("", "--only nothing", 2, "usage: rill check");
}
