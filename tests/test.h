/* Defining tests, and what they all use. Each test runs in a process of its own, under Check.
 *
 * A file is a suite, so CK_RUN_SUITE=tasks picks tasks_test.c and CK_RUN_CASE picks one test.
 */
#ifndef TESTS_TEST_H
#define TESTS_TEST_H

#include "base/util.h"

#include <check.h>
#include <rill/rill.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum needs {
    ANYWHERE = 0,
    NEEDS_OPENCL = 1,
    NEEDS_DATASET = 2,
    FULL_ONLY = 4,     /* too large for the quick suite */
    NOT_SANITIZED = 8, /* it measures the process, or forks, which a sanitizer upsets */
    SOAK_ONLY = 16,
    NEEDS_TOPOLOGIES = 32,
    NEEDS_FILES = 128,
    NEEDS_MPI = 256,
    NEEDS_ROOT = 1024,
    NEEDS_ACLS = 2048,
    NEEDS_MOUNTS = 4096,
    NEEDS_GRAPHVIZ = 8192,
    NEEDS_POCL = 16384,
    NEEDS_MEMORY_POLICY = 32768,
    NEEDS_SNDFILE = 65536,
    BY_NAME = 512,      /* in tests/mpi/: it needs a launch of its own */
    ON_EACH_DEVICE = 64 /* runs once with `test_device` "cpu" and once with "opencl:0" */
};

/* These two are the runner's. */
void test_enrol(const TTest *test, int variants, unsigned needs);
void test_give_up(const char *file, int line, const char *text);

/* A test that runs for each `variant` below `variants`. */
#define TEST_EACH(name, variants, needs)                             \
    static void name(int variant);                                   \
    __attribute__((constructor)) static void enrol_##name(void)      \
    {                                                                \
        static const TTest test = {#name, name, __FILE__, __LINE__}; \
        test_enrol(&test, variants, needs);                          \
    }                                                                \
    static void name(int variant __attribute__((unused)))
#define TEST_IF(name, needs) TEST_EACH(name, 1, needs)
#define TEST(name) TEST_IF(name, ANYWHERE)

/* A test that runs in `rt` and `group` with 1, 2, 3 and 16 workers, and with 8 on two CPUs. */
#define TEST_WITH_WORKERS(name)                                     \
    static void name##_body(void);                                  \
    TEST_EACH(name, 5, ANYWHERE)                                    \
    {                                                               \
        if (variant < 4)                                            \
            start(RILL_OPTIONS(.workers = worker_counts[variant])); \
        else                                                        \
            start_on_cpus(RILL_OPTIONS(.workers = 8), 2);           \
        name##_body();                                              \
    }                                                               \
    static void name##_body(void)

extern const size_t worker_counts[4];
extern const char *test_device;
extern bool test_full; /* run all of the large suites, not a sample */

/* Unlike ck_assert, these cost nothing when they pass, and so suit hot loops and tasks. */
#define EXPECT_THAT(condition, ...) \
    ((condition) ? (void)0 : test_fail(__FILE__, __LINE__, __VA_ARGS__))
#define EXPECT(condition) EXPECT_THAT(condition, "%s", #condition)
#define EXPECT_EQ(actual, expected) \
    expect_equal((long double)(actual), (long double)(expected), #actual, __FILE__, __LINE__)
#define OK(call) expect_status(call, RILL_OK, "", __FILE__, __LINE__)
#define FAILS(call, status, text) expect_status(call, status, text, __FILE__, __LINE__)
#define EXPECT_TEXT(text, part) \
    EXPECT_THAT(strstr(text, part), "\"%s\" is not in \"%s\"", part, text)
#define REFUSED(call, text) (EXPECT(!(call)), EXPECT_TEXT(rill_last_error(), text))

_Noreturn void test_fail(const char *file, int line, const char *format, ...) RILL_PRINTF(3, 4);
void expect_equal(long double actual, long double expected, const char *what, const char *file,
                  int line);
void expect_status(rill_status actual, rill_status expected, const char *text, const char *file,
                   int line);

/* start() makes these. They are freed after the test, with the data from wrap() and fresh(), and
 * nothing may have failed unseen. More than two workers get a described machine with as many CPUs,
 * or most of them would stay asleep. */
extern rill_runtime *rt;
extern rill_group *group;
extern rill_scope *s;
void start(const rill_options *options);
void start_on_cpus(const rill_options *options, size_t cpus);
void start_on_this_machine(const rill_options *options);
void stop(void);
rill_data *wrap(void *host, size_t bytes);
rill_data *fresh(size_t bytes);
#define WRAP(variable) wrap(&(variable), sizeof(variable))

/* SUBMIT(group, function, arg, {datum, mode}, ...), named after the function. */
#define ACCESSES(...)                       \
    .access = (rill_access[]){__VA_ARGS__}, \
    .n_access = sizeof((rill_access[]){__VA_ARGS__}) / sizeof(rill_access)
#define SUBMIT(to, function, argument, ...)                                            \
    rill_submit(to, RILL_TASK(.name = #function, .cpu = (function), .arg = (argument), \
                              ACCESSES(__VA_ARGS__)))
#define SPAWN(to, function, argument) \
    rill_submit(to, RILL_TASK(.name = #function, .cpu = (function), .arg = (argument)))

#define UNUSED __attribute__((unused))
#define TASK(name) \
    static rill_status name(rill_call *call UNUSED, void *const buffers[] UNUSED, void *arg UNUSED)
#define CELL(i) (*(int64_t *)buffers[i])

/* Tasks that many tests use. Their data are single int64_t cells. */
rill_task_fn increment; /* cell 0 */
rill_task_fn set_to_seven;
rill_task_fn copy_cell;  /* cell 0 = cell 1 */
rill_task_fn count_call; /* in the atomic_int at `arg` */
rill_task_fn go_wrong;   /* RILL_ERR_IO, "the disk is on fire" */
rill_task_fn pass_gate;  /* once the `struct gate` at `arg` is open */

struct gate {
    atomic_int arrived;
    atomic_bool open;
};
void await_count(atomic_int *count, int wanted);
void sleep_ms(double milliseconds);
int64_t read_cell(rill_data *data);

/* Seeded, and the same on every run. */
uint64_t random_next(uint64_t *state);
static inline size_t random_below(uint64_t *state, size_t limit)
{
    return (size_t)(random_next(state) % limit);
}

/* A path in a folder that is removed after the test. The last few stay valid. */
const char *scratch(const char *name);
void write_file(const char *path, const void *bytes, size_t size);
char *read_file(const char *path); /* to be freed; NULL if there is none */

double peak_memory_mib(void);

/* Show `source` at `target`, to this process alone. It must have no other thread. */
bool mount_privately(const char *source, const char *target);

/* Load tests/NAME_shim.c before the OpenCL plugin is loaded, and gives its NAME_shim. */
void *load_shim(const char *name);

void test_set_up(void);
void test_tear_down(void);

#endif
