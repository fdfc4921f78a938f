/* The user's own tasks on devices: variants, moving data, eviction, and auto. */
#include "tests/array.h"

#include <dlfcn.h>

#define OPENCL(...) .variant = RILL_TASK_VARIANT(.backend = "opencl", __VA_ARGS__)
#define ON_TEST(what) .variant = RILL_TASK_VARIANT(.backend = "test", .function = (what))
#define DEVICE_TASK(name) \
    static rill_status name(void *queue UNUSED, void *const buffers[] UNUSED, void *arg UNUSED)

static const char source[] =
    "kernel void add(global long *to, global const long *from, long more)\n"
    "{ to[get_global_id(0)] += from[get_global_id(0)] + more; }\n";

static rill_status add(rill_data *to, rill_data *from, int64_t more, size_t n)
{
    return rill_submit(group, RILL_TASK(.name = "add", .arg = &more, .arg_size = sizeof more,
                                        ACCESSES({to, RILL_READ_WRITE}, {from, RILL_READ}),
                                        OPENCL(.source = source, .kernel = "add", .items = {n})));
}

static bool is_on(rill_data *data, const char *device)
{
    bool valid;
    OK(rill_data_is_on(data, rill_device_find(rt, device), &valid));
    return valid;
}

enum { N = 1 << 15 };
static _Alignas(4096) int64_t cells[N], others[N];

/* With shared memory, and with separate buffers. */
#define TEST_BOTH_WAYS(name)                                                                      \
    static void name##_body(bool separate);                                                       \
    TEST_EACH(name, 2, NEEDS_OPENCL)                                                              \
    {                                                                                             \
        start(RILL_OPTIONS(.workers = 2, .device = test_device,                                   \
                           .separate_buffers = (size_t)variant, .trace = scratch("trace.json"))); \
        name##_body(variant);                                                                     \
    }                                                                                             \
    static void name##_body(bool separate UNUSED)

TEST_BOTH_WAYS(wrapped_memory_has_the_new_values_after_a_wait)
{
    rill_data *a = WRAP(cells), *b = WRAP(others);
    for (int64_t round = 1; round <= 3; round++) {
        others[N - 1] = 10 * round;
        cells[N - 1] = round;
        OK(add(a, b, 1, N));
        OK(add(a, b, 2, N));
        OK(rill_wait(group));
        EXPECT(cells[N - 1] == 21 * round + 3 && cells[0] == 3 * round && !is_on(a, test_device) &&
               !is_on(b, test_device));
    }
    bool shares =
        strstr(rill_device_description(rill_device_find(rt, test_device)), "(CPU)") && !separate;
    stop();
    char *trace = read_file(scratch("trace.json"));
    EXPECT(strstr(trace, "\"name\":\"add\",\"cat\":\"task\"") &&
           (separate ? !!strstr(trace, "\"copy\"") : !shares || !strstr(trace, "\"copy\"")));
    free(trace);
}

TEST_BOTH_WAYS(host_and_device_update_one_datum_in_turn)
{
    rill_data *a = fresh(sizeof cells), *b = fresh(sizeof others);
    OK(rill_data_write(a, cells, sizeof cells));
    OK(rill_data_write(b, others, sizeof others));
    for (int i = 0; i < 100; i++) {
        OK(add(a, b, 10, N));
        OK(SUBMIT(group, increment, NULL, {a, RILL_READ_WRITE}));
        if (i % 10 == 0) {
            OK(rill_data_read(a, cells, sizeof cells));
            EXPECT(cells[0] == 11 * (i + 1) && cells[1] == 10 * (i + 1));
        }
    }
}

TEST_BOTH_WAYS(the_device_sees_a_value_as_of_submission)
{
    rill_data *total = fresh(sizeof cells), *term = fresh(sizeof others);
    OK(rill_data_write(total, cells, sizeof cells));
    for (int64_t i = 1; i <= 100; i++) {
        others[0] = others[N - 1] = i;
        OK(rill_data_write(term, others, sizeof others));
        OK(add(total, term, 0, N));
    }
    OK(rill_data_read(total, cells, sizeof cells));
    EXPECT(cells[0] == 5050 && cells[N - 1] == 5050);
}

TEST_BOTH_WAYS(large_tensors_go_there_and_back_in_pieces)
{
    enum { COUNT = 5 * 1000 * 1000 + 3 };
    rill_device *cpu = rill_device_find(rt, "cpu"), *device = rill_device_find(rt, test_device);
    for (int round = 0; round < 3; round++) {
        OK(rill_scope_set_device(s, cpu));
        rill_tensor *x = rill_arange(s, RILL_INT32, round, COUNT + round, 1),
                    *there = rill_to(s, x, device);
        OK(rill_scope_set_device(s, device));
        there = rill_negative(s, there);
        OK(rill_scope_set_device(s, cpu));
        EXPECT_VALUES(rill_any(s, rill_add(s, x, there), RILL_ALL_AXES, false), 0);
        rill_scope_clear(s);
    }
}

DEVICE_TASK(fill_through_the_queue)
{
    typedef int32_t fill_fn(void *, void *, const void *, size_t, size_t, size_t, uint32_t,
                            const void *, void *);
    fill_fn *fill;
    void *symbol = dlsym(dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_NOLOAD), "clEnqueueFillBuffer");
    memcpy(&fill, &symbol, sizeof fill);
    return fill(queue, buffers[0], arg, 8, 0, 8, 0, NULL, NULL) ? RILL_ERR_DEVICE : RILL_OK;
}

TEST_BOTH_WAYS(a_function_may_use_the_queue_and_events_follow_it)
{
    rill_data *cell = fresh(8);
    rill_event *event;
    OK(rill_submit(group,
                   RILL_TASK(.arg = &(int64_t){42}, .arg_size = 8, ACCESSES({cell, RILL_WRITE}),
                             .event = &event, OPENCL(.function = fill_through_the_queue))));
    OK(rill_submit(
        group,
        RILL_TASK(.arg = &(int64_t){1}, .arg_size = 8,
                  ACCESSES({cell, RILL_COMMUTE}, {cell, RILL_READ}), .after = &event, .n_after = 1,
                  OPENCL(.source = source, .kernel = "add", .items = {1}, .group = {1}))));
    OK(rill_event_wait(event));
    rill_event_release(event);
    EXPECT_EQ(read_cell(cell), 85);
}

TEST_IF(mistakes_in_a_kernel_are_named, NEEDS_OPENCL)
{
    start(RILL_OPTIONS(.device = test_device));
    rill_data *a = WRAP(cells), *b = WRAP(others), *huge = fresh((size_t)1 << 46);
    const struct {
        const rill_task_variant *variant;
        size_t n_access, arg_size;
        const char *message;
    } cases[] = {
#define CASE(...) RILL_TASK_VARIANT(.backend = "opencl", .items = {N}, __VA_ARGS__)
        {CASE(.source = "kernel void add() { misspelt = 1; }", .kernel = "add"), 2, 8, "misspelt"},
        {CASE(.source = source, .kernel = "ad"), 2, 8, "no kernel called \"ad\""},
        {CASE(.source = source, .kernel = "add"), 1, 8,
         "takes 3 arguments, and the task has 1 accesses"},
        {CASE(.source = source, .kernel = "add"), 2, 4, "argument 3 of kernel \"add\""},
        {CASE(.source = source, .kernel = "add", .group = {7}), 2, 8, "work-groups of 7"},
        {CASE(.source = source), 2, 8, "its kernel's name"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rill_submit(group, RILL_TASK(.name = "mine", .arg = cells, .arg_size = cases[i].arg_size,
                                     .variant = cases[i].variant,
                                     .access = (rill_access[]){{a, RILL_WRITE}, {b, RILL_READ}},
                                     .n_access = cases[i].n_access));
        FAILS(rill_wait(group), RILL_ERR_INVALID, cases[i].message);
    }
    OK(rill_submit(group, RILL_TASK(ACCESSES({huge, RILL_WRITE}),
                                    OPENCL(.function = fill_through_the_queue))));
    FAILS(rill_wait(group), RILL_ERR_MEMORY, "needs 70368744177664 bytes in one buffer, and has ");
    OK(rill_data_write(a, others, sizeof others));
    OK(add(a, b, 5, N));
    OK(rill_wait(group));
    EXPECT_EQ(cells[N - 1], 5);
}

static const char with_values[] =
    "kernel void set(global long *to, long a, char b, local long *room)\n"
    "{ room[1] = a * b; to[get_global_id(0)] = room[1]; }\n";

#define SET(...)                                                 \
    OPENCL(.source = with_values, .kernel = "set", .items = {1}, \
           .values = (rill_value[]){__VA_ARGS__},                \
           .n_values = sizeof((rill_value[]){__VA_ARGS__}) / sizeof(rill_value))

TEST_IF(a_graph_keeps_its_kernels_values, NEEDS_OPENCL)
{
    start(RILL_OPTIONS(.device = test_device));
    rill_data *cell = fresh(8);
    rill_graph *graph = rill_graph_new(rt);
    int64_t a = 1000;
    int8_t b = -3;
    OK(rill_graph_add(graph, RILL_TASK(ACCESSES({cell, RILL_WRITE}),
                                       SET(RILL_VALUE(a), RILL_VALUE(b), RILL_LOCAL(16)))));
    memset(&a, 0, sizeof a);
    OK(rill_graph_replay(graph, group));
    rill_graph_free(graph);
    EXPECT_EQ(read_cell(cell), -3000);
}

TEST_IF(mistakes_in_a_kernels_values_are_named, NEEDS_OPENCL)
{
    start(RILL_OPTIONS(.device = test_device));
    int64_t a = 2;
    int8_t b = 3;
    rill_value big = RILL_VALUE(a), small = RILL_VALUE(b), room = RILL_LOCAL(16);
    const struct {
        const rill_task *task;
        rill_status status;
        const char *message;
    } cases[] = {
#define ONE(...) RILL_TASK(ACCESSES({fresh(8), RILL_WRITE}), __VA_ARGS__)
        {ONE(SET(big, small)), RILL_ERR_INVALID,
         "takes 4 arguments, and the task has 1 accesses and 2 values"},
        {ONE(SET(small, small, room)), RILL_ERR_INVALID,
         "argument 2 of kernel \"set\" is not a value of 1 bytes"},
        {ONE(SET(big, small, big)), RILL_ERR_INVALID,
         "argument 4 of kernel \"set\" is not a value"},
        {ONE(SET(big, RILL_LOCAL(1), room)), RILL_ERR_INVALID,
         "argument 3 of kernel \"set\" is not local memory"},
        {RILL_TASK(SET(big, big, small, room)), RILL_ERR_INVALID,
         "argument 1 of kernel \"set\" is not a value"},
        {RILL_TASK(ACCESSES({fresh(8), RILL_WRITE}, {fresh(8), RILL_WRITE}), SET(small, room)),
         RILL_ERR_INVALID, "argument 2 of kernel \"set\" is not a global pointer"},
        {ONE(SET(big, small, RILL_LOCAL(1 << 30))), RILL_ERR_LIMIT,
         "needs 10737418" /* a driver may add a few bytes of its own */},
        {ONE(SET(big, small, RILL_LOCAL(0))), RILL_ERR_INVALID,
         "value 2 of its variant has no size"},
        {ONE(SET({&a, SIZE_MAX})), RILL_ERR_LIMIT, "value 0 of its variant has"},
        {ONE(OPENCL(.source = with_values, .kernel = "set", .n_values = 3)), RILL_ERR_INVALID,
         "their list is NULL"},
        {ONE(OPENCL(.source = with_values, .kernel = "set", .values = &big, .n_values = SIZE_MAX)),
         RILL_ERR_LIMIT, "the limit is 1024"},
        {ONE(OPENCL(.function = fill_through_the_queue, .values = &big, .n_values = 1)),
         RILL_ERR_INVALID, "only a source takes them"},
        {ONE(.device = rill_device_find(rt, "test:0"),
             .variant = RILL_TASK_VARIANT(.backend = "test", .source = "", .kernel = "",
                                          .values = &big, .n_values = 1)),
         RILL_ERR_UNSUPPORTED, "the backend of test:0 cannot take a variant's values"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rill_submit(group, cases[i].task);
        FAILS(rill_wait(group), cases[i].status, cases[i].message);
    }
}

static rill_status use_local_memory(size_t own, size_t given)
{
    static const char text[] = "kernel void both(global long *out, local volatile char *given) {\n"
                               "    local volatile char own[OWN];\n"
                               "    size_t i = get_local_id(0);\n"
                               "    own[i] = 2, own[OWN - 1] = 1, given[i] = 3;\n"
                               "    *out = own[i] * given[i]; }\n";
    char options[32];
    snprintf(options, sizeof options, "-DOWN=%zu", own);
    rill_data *cell = fresh(8);
    OK(rill_submit(
        group, RILL_TASK(ACCESSES({cell, RILL_WRITE}),
                         OPENCL(.source = text, .kernel = "both", .options = options, .items = {1},
                                .values = &(rill_value)RILL_LOCAL(given), .n_values = 1))));
    rill_status status = rill_wait(group);
    if (!status)
        EXPECT_EQ(read_cell(cell), 6);
    return status;
}

TEST_IF(a_kernels_own_local_memory_counts_too, NEEDS_OPENCL | NEEDS_POCL)
{
    start(RILL_OPTIONS(.device = test_device));
    FAILS(use_local_memory(16, 1 << 30), RILL_ERR_LIMIT, "the device has ");
    size_t limit = strtoul(strrchr(rill_last_error(), ' '), NULL, 10), most = limit / 4 * 3;
    OK(use_local_memory(16, most));
    OK(use_local_memory(most, 16));
    FAILS(use_local_memory(most, most), RILL_ERR_LIMIT, "bytes of local memory");
    rill_submit(group, RILL_TASK(ACCESSES({fresh(8), RILL_WRITE}),
                                 OPENCL(.source = "kernel void big(global long *out) {\n"
                                                  "    local volatile char own[1 << 26];\n"
                                                  "    *out = own[get_local_id(0)] = 1; }\n",
                                        .kernel = "big", .items = {1})));
    FAILS(rill_wait(group), RILL_ERR_LIMIT, "needs 671088");
}

TEST_IF(a_variant_of_release_1_0_has_no_values, NEEDS_OPENCL)
{
    start(RILL_OPTIONS(.device = test_device));
    rill_data *cell = WRAP(cells[0]);
    rill_task_variant old = *RILL_TASK_VARIANT(.backend = "opencl", .source = source,
                                               .kernel = "add", .items = {1}, .n_values = 9);
    old.size = offsetof(rill_task_variant, values);
    OK(rill_submit(group, RILL_TASK(.arg = &(int64_t){5}, .arg_size = 8, .variant = &old,
                                    ACCESSES({cell, RILL_READ_WRITE}, {cell, RILL_READ}))));
    EXPECT_EQ(read_cell(cell), 5);
}

TEST_IF(tensors_of_four_times_the_budget_give_right_results, NEEDS_OPENCL)
{
    start(RILL_OPTIONS(.device = test_device, .device_memory = 8 * MIB, .strict = 1));
    rill_tensor *xs[32];
    for (int i = 0; i < 32; i++)
        OK(rill_start(
            xs[i] = rill_add(s, rill_arange(s, RILL_INT32, 0, MIB / 4, 1), rill_scalar(s, i))));
    for (int i = 0; i < 64; i++)
        OK(rill_start(xs[i % 32] = rill_subtract(s, xs[i % 32], rill_scalar(s, 1))));
    for (int i = 0; i < 32; i++)
        EXPECT_VALUES(rill_select(s, xs[i], 0, 1000), 998 + i);
    FAILS(rill_eval(rill_ones(s, RILL_INT32, RILL_SHAPE(3 * MIB))), RILL_ERR_MEMORY,
          "needs 12582912 bytes in one buffer, and has 8388608 available");
}

/* ---- On the test plugin ---- */

TEST(a_plugin_is_told_which_function_it_lacks)
{
    setenv("TEST_PLUGIN_UNFINISHED", "1", 1);
    start(NULL);
    REFUSED(rill_device_find(rt, "test:0"), "rill-backend-test.so has no `allocate` function");
}

DEVICE_TASK(add_ten)
{
    CELL(0) += 10;
    return RILL_OK;
}

DEVICE_TASK(copy_on_device)
{
    return copy_cell(NULL, buffers, arg);
}

static rill_data *zeroed(size_t bytes)
{
    rill_data *data = fresh(bytes);
    OK(rill_data_write(data, others, bytes));
    return data;
}

TEST(a_task_runs_where_it_says_or_else_where_it_can)
{
    start(RILL_OPTIONS(.device = "test:1"));
    rill_data *cell = zeroed(8);
    rill_device *cpu = rill_device_find(rt, "cpu"), *device = rill_device_find(rt, "test:0");
#define TRY(...) \
    rill_submit(group, RILL_TASK(.name = "try", ACCESSES({cell, RILL_READ_WRITE}), __VA_ARGS__))
    OK(TRY(.cpu = increment, ON_TEST(add_ten)));
    EXPECT(is_on(cell, "test:1") && !is_on(cell, "cpu"));
    OK(TRY(.cpu = increment, .device = device,
           OPENCL(.function = add_ten,
                  .next = RILL_TASK_VARIANT(.backend = "test", .function = add_ten))));
    OK(TRY(.cpu = increment, .device = cpu, ON_TEST(add_ten)));
    OK(TRY(.cpu = increment, OPENCL(.function = add_ten)));
    EXPECT_EQ(read_cell(cell), 22);
    FAILS(TRY(.cpu = increment, .device = device), RILL_ERR_INVALID,
          "\"try\" was refused: it has no variant for test:0");
    FAILS(TRY(.device = cpu, ON_TEST(add_ten)), RILL_ERR_INVALID, "it has no function for cpu");
    FAILS(TRY(OPENCL(.function = add_ten)), RILL_ERR_INVALID,
          "no variant for test:1; name a device");
    FAILS(rill_wait(group), RILL_ERR_INVALID, "refused");
}

TEST(a_backend_is_named_in_any_case_and_an_unknown_one_is_refused)
{
    start(RILL_OPTIONS(.device = "test:0"));
    rill_data *cell = zeroed(8);
#define ON(name) \
    .cpu = increment, .variant = RILL_TASK_VARIANT(.backend = (name), .function = add_ten)
    OK(TRY(ON("Test")));
    EXPECT_EQ(read_cell(cell), 10);
    static const char *const unknown[] = {"tset", "test:0", "gpu", "", "../test"};
    rill_device *devices[] = {NULL, rill_device_find(rt, "test:1"), rill_device_find(rt, "auto")};
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        for (size_t d = 0; d < COUNT_OF(devices); d++)
            FAILS(TRY(ON(unknown[i]), .device = devices[d]), RILL_ERR_INVALID, "is unknown; use");
    FAILS(rill_wait(group), RILL_ERR_INVALID, "backend \"tset\"");
}

TEST(strict_forbids_a_task_to_fall_back)
{
    start(RILL_OPTIONS(.device = "test:0", .strict = 1));
    rill_data *cell = zeroed(8);
    OK(TRY(.cpu = increment));
    FAILS(TRY(ON("opencl")), RILL_ERR_UNSUPPORTED, "no variant for test:0, and RILL_STRICT");
    FAILS(rill_wait(group), RILL_ERR_UNSUPPORTED, "refused");
}

static void start_at_zero(void *value, size_t bytes, void *context UNUSED)
{
    memset(value, 0, bytes);
}

static void add_cells(void *into, const void *from, size_t bytes UNUSED, void *context UNUSED)
{
    *(int64_t *)into += *(const int64_t *)from;
}

TEST(a_reduction_of_the_users_own_works_on_a_device)
{
    start(RILL_OPTIONS(.device = "test:0"));
    rill_data *cell = zeroed(8);
    OK(rill_data_set_reduction(cell, start_at_zero, add_cells, NULL));
#define REDUCE(...) rill_submit(group, RILL_TASK(ACCESSES({cell, RILL_REDUCE}), __VA_ARGS__))
    OK(REDUCE(.cpu = increment));
    OK(REDUCE(ON("test"), .device = rill_device_find(rt, "cpu")));
    OK(REDUCE(ON("test"), .device = rill_device_find(rt, "auto")));
    OK(REDUCE(ON("test")));
    EXPECT_EQ(read_cell(cell), 13);
}

TEST(a_graph_keeps_its_variants)
{
    start(RILL_OPTIONS(.device = "test:0"));
    char backend[] = "test";
    rill_data *cell = zeroed(8);
    rill_graph *graph = rill_graph_new(rt);
    OK(rill_graph_add(
        graph, RILL_TASK(ACCESSES({cell, RILL_READ_WRITE}),
                         .variant = RILL_TASK_VARIANT(.backend = backend, .function = add_ten))));
    backend[0] = 'x';
    for (int i = 0; i < 3; i++)
        OK(rill_graph_replay(graph, group));
    rill_graph_free(graph);
    EXPECT_EQ(read_cell(cell), 30);
}

TEST(the_least_recently_used_datum_makes_way)
{
    start(RILL_OPTIONS(.device = "test:0", .device_memory = 3000));
    rill_device *device = rill_device_find(rt, "test:0");
    rill_data *data[] = {zeroed(1000), zeroed(1000), zeroed(1000), zeroed(1000)};
    static const size_t order[] = {0, 1, 2, 0, 3};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        OK(rill_submit(group,
                       RILL_TASK(ACCESSES({data[order[i]], RILL_READ_WRITE}), ON_TEST(add_ten))));
        OK(rill_wait(group));
    }
    for (size_t i = 0; i < 4; i++)
        EXPECT(is_on(data[i], "test:0") == (i != 1) && is_on(data[i], "cpu") == (i == 1));
    OK(rill_evict(group, data[0], device));
    OK(rill_prefetch(group, data[1], device));
    EXPECT(!is_on(data[0], "test:0") && is_on(data[0], "cpu") && is_on(data[1], "test:0") &&
           is_on(data[2], "test:0"));
    FAILS(rill_evict(group, data[0], rill_device_find(rt, "cpu")), RILL_ERR_INVALID,
          "nothing can be evicted from cpu");
    rill_submit(group, RILL_TASK(.name = "big",
                                 ACCESSES({fresh(2000), RILL_WRITE}, {fresh(2000), RILL_WRITE}),
                                 ON_TEST(add_ten)));
    FAILS(rill_wait(group), RILL_ERR_MEMORY,
          "test:0 needs 4000 bytes at once, and has 3000 available");
}

TEST(an_allocation_that_fails_at_its_first_launch_is_tried_again)
{
    setenv("TEST_PLUGIN", "late=2", 1);
    start(RILL_OPTIONS(.device = "test:0"));
    rill_data *from = zeroed(8), *to[6];
    OK(SUBMIT(group, set_to_seven, NULL, {from, RILL_WRITE}));
    for (size_t i = 0; i < COUNT_OF(to); i++)
        OK(rill_submit(group, RILL_TASK(ACCESSES({to[i] = fresh(8), RILL_WRITE}, {from, RILL_READ}),
                                        ON_TEST(copy_on_device))));
    OK(rill_wait(group));
    for (size_t i = 0; i < COUNT_OF(to); i++)
        EXPECT_EQ(read_cell(to[i]), 7);
}

TEST_EACH(an_op_too_large_for_one_buffer_falls_back, 2, ANYWHERE)
{
    setenv("TEST_PLUGIN", "largest=100", 1);
    start(RILL_OPTIONS(.device = "test:0", .strict = (size_t)variant));
    rill_tensor *x = rill_from(s, RILL_INT64, RILL_SHAPE(20), others, 160),
                *y = rill_sum(s, x, RILL_ALL_AXES, false);
    if (variant)
        FAILS(rill_eval(y), RILL_ERR_MEMORY,
              "needs 160 bytes in one buffer, and has 100 available");
    else
        EXPECT_VALUES(y, 0);
}

TEST(freeing_the_runtime_brings_wrapped_memory_home)
{
    rill_runtime *own = rill_runtime_new(RILL_OPTIONS(.device = "test:0"));
    rill_group *tasks = rill_group_new(own);
    int64_t cell = 1;
    rill_data *data = rill_data_wrap(own, &cell, sizeof cell);
    OK(rill_submit(tasks, RILL_TASK(ACCESSES({data, RILL_READ_WRITE}), ON_TEST(add_ten))));
    OK(rill_runtime_free(own));
    EXPECT_EQ(cell, 11);
    rill_data_release(data);
    OK(rill_group_free(tasks));
}

TEST_EACH(a_wait_covers_a_split_a_join_or_a_copy_of_wrapped_memory, 2, ANYWHERE)
{
    start(RILL_OPTIONS(.device = "test:0", .workers = (size_t)variant + 1));
    int64_t pair[2] = {1, 2};
    rill_data *whole = WRAP(pair), *blocks[2];
    OK(rill_data_split(whole, 2, NULL, blocks));
    OK(rill_submit(group, RILL_TASK(ACCESSES({blocks[1], RILL_READ_WRITE}), ON_TEST(add_ten))));
    EXPECT(is_on(blocks[1], "test:0"));
    OK(rill_data_join(whole));
    OK(rill_wait(group));
    EXPECT_EQ(pair[1], 12);
    rill_data_release(blocks[0]), rill_data_release(blocks[1]);

    OK(rill_submit(group, RILL_TASK(ACCESSES({whole, RILL_READ_WRITE}), ON_TEST(add_ten))));
    EXPECT(is_on(whole, "test:0"));
    rill_tensor *copy = rill_from_data(s, whole, RILL_INT64, RILL_SHAPE(2));
    OK(rill_wait(group));
    pair[0] = 0;
    EXPECT_VALUES(copy, 11, 12);
}

TEST(a_wait_needs_no_turn_at_wrapped_memory)
{
    start(RILL_OPTIONS(.device = "test:0"));
    int64_t from = 5, to = 0;
    rill_data *source_cell = WRAP(from);
    void *host;
    OK(rill_submit(group, RILL_TASK(ACCESSES({WRAP(to), RILL_WRITE}, {source_cell, RILL_READ}),
                                    ON_TEST(copy_on_device))));
    OK(rill_data_acquire(source_cell, RILL_READ, &host));
    OK(rill_wait(group));
    OK(rill_data_relinquish(source_cell));
    EXPECT_EQ(to, 5);
}

TASK(ask_where_it_is)
{
    EXPECT(is_on(arg, "cpu"));
    return rill_evict(rill_call_group(call), arg, rill_device_find(rt, "test:0"));
}

TEST(a_task_may_ask_about_a_tensor_that_it_reads)
{
    start(NULL);
    rill_data *data = rill_data_of(VECTOR(1));
    OK(SUBMIT(group, ask_where_it_is, data, {data, RILL_READ}));
    OK(rill_wait(group));
    rill_data_release(data);
}

TEST(a_small_view_travels_without_the_rest)
{
    start(RILL_OPTIONS(.device_memory = 1000));
    rill_device *device = rill_device_find(rt, "example:0");
    rill_tensor *part = rill_narrow(s, rill_arange(s, RILL_FLOAT32, 0, 10000, 1), 0, 500, 502);
    OK(rill_scope_set_device(s, device));
    EXPECT_VALUES(rill_add(s, rill_to(s, part, device), part), 1000, 1002);
}

static atomic_int ran_on_cpu, ran_on_device;

TASK(slowly_on_the_cpu)
{
    sleep_ms(*(double *)arg);
    ran_on_cpu++;
    return RILL_OK;
}

DEVICE_TASK(slowly_on_a_device)
{
    sleep_ms(20 - *(double *)arg);
    ran_on_device++;
    return RILL_OK;
}

/* One takes 20 ms, and the other nothing. */
TEST_EACH(auto_learns_which_is_quicker, 2, ANYWHERE)
{
    start(RILL_OPTIONS(.device = "auto", .workers = 2));
    EXPECT(rill_device_find(rt, "test:0"));
    rill_data *cell = zeroed(8);
    double cpu_ms = variant ? 20 : 0;
    for (int i = 0; i < 40; i++)
        OK(rill_submit(group,
                       RILL_TASK(.cpu = slowly_on_the_cpu, .arg = &cpu_ms,
                                 ACCESSES({cell, RILL_READ_WRITE}), ON_TEST(slowly_on_a_device))));
    OK(rill_wait(group));
    EXPECT(ran_on_cpu + ran_on_device == 40 && (variant ? ran_on_device : ran_on_cpu) >= 30);
}

TEST(auto_runs_ops_on_any_open_device)
{
    start(RILL_OPTIONS(.device = "auto", .strict = 1));
    rill_device *example = rill_device_find(rt, "example:0");
    rill_tensor *x = rill_to(s, rill_arange(s, RILL_FLOAT32, 0, 100000, 1), example);
    for (int i = 0; i < 20; i++)
        OK(rill_eval(x = rill_add(s, x, rill_scalar(s, 1))));
    EXPECT_VALUES(rill_max(s, x, RILL_ALL_AXES, false), 100019);
}

TEST_IF(one_graph_spans_backends_and_platforms, NEEDS_OPENCL)
{
    setenv("POCL_DEVICES", "pthread pthread", 1);
    start(RILL_OPTIONS(.workers = 2));
    size_t count;
    OK(rill_device_count(rt, "opencl", &count));
    const char *names[] = {test_device, "example:0", count > 1 ? "opencl:1" : "cpu", "auto"};
    rill_tensor *x = rill_zeros(s, RILL_FLOAT32, RILL_SHAPE(50000)), *before = x;
    for (int i = 0; i < 24; i++) {
        OK(rill_scope_set_device(s, rill_device_find(rt, names[i % 4])));
        rill_tensor *next = rill_add(s, rill_add(s, x, before), rill_scalar(s, 1));
        before = x;
        OK(rill_start(x = next));
    }
    EXPECT_VALUES(rill_select(s, x, 0, -1), 121392); /* a Fibonacci number, less 1 */
}
