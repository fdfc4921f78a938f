/* Drivers that differ from PoCL, as tests/driver_shim.c plays them. */
#include "tests/array.h"
#include "tests/driver_shim.h"

#include <jansson.h>

static struct driver_shim *driver;

static void load_driver(void)
{
    driver = load_shim("driver");
    setenv("RILL_OPENCL_LAYOUT", "gpu", 1);
    setenv("RILL_SEPARATE_BUFFERS", "1", 1);
}

static rill_tensor *ones(int64_t rows, int64_t columns)
{
    return rill_ones(s, RILL_FLOAT32, RILL_SHAPE(rows, columns));
}

static rill_tensor *total_of(rill_tensor *t)
{
    return rill_sum(s, t, RILL_ALL_AXES, false);
}

static rill_status run_kernel(const char *source, size_t items, int32_t *cell)
{
    rill_data *data = rill_data_wrap(rt, cell, sizeof *cell);
    const rill_task_variant *kernel =
        RILL_TASK_VARIANT(.backend = "opencl", .source = source, .kernel = "run", .items = {items});
    OK(rill_submit(group, RILL_TASK(.variant = kernel, ACCESSES({data, RILL_READ_WRITE}))));
    rill_data_release(data);
    return rill_wait(group);
}

TEST_IF(devices_before_opencl_1_2_are_left_out, NEEDS_OPENCL)
{
    load_driver();
    driver->version = "OpenCL 1.1 Mesa 22.3.6";
    start(NULL);
    REFUSED(rill_device_find(rt, test_device), "no OpenCL device of version 1.2 or later");
}

TEST_EACH(groups_keep_to_the_limits_of_kernels_and_axes, 2, NEEDS_OPENCL)
{
    load_driver();
    *(variant ? &driver->first_side : &driver->kernel_group) = 16;
    start_variant(0);
    EXPECT_VALUES(total_of(rill_matmul(s, ones(70, 50), ones(50, 60))), 70 * 50 * 60);
    EXPECT_VALUES(rill_matmul(s, ones(1, 5000), ones(5000, 2)), 5000, 5000);
}

/* A work-item has one result. The driver's limit is below ROCm's, to keep the test small. */
TEST_IF(a_kernel_has_more_items_than_a_launch_may, NEEDS_OPENCL | FULL_ONLY)
{
    load_driver();
    driver->launch_items = 1 << 30;
    start_variant(0);
    rill_tensor *pairs =
        TENSOR(RILL_UINT8, uint8_t, RILL_SHAPE(5, 1, 2), 1, 0, 0, 2, 3, 0, 0, 4, 5, 0);
    pairs = rill_broadcast_to(s, pairs, RILL_SHAPE(5, 220000000, 2));
    rill_tensor *larger = rill_max(s, pairs, RILL_AXES(2), false);
    EXPECT_VALUES(rill_select(s, larger, 1, 0), 1, 2, 3, 4, 5);
    EXPECT_VALUES(rill_select(s, larger, 1, -1), 1, 2, 3, 4, 5);
}

TEST_IF(a_kernel_gets_the_group_that_it_requires, NEEDS_OPENCL)
{
    static const char source[] = "kernel __attribute__((reqd_work_group_size(4, 1, 1))) void\n"
                                 "run(global int *n) { atomic_add(n, get_local_size(0)); }";
    load_driver();
    start_variant(0);
    int32_t n = 0;
    OK(run_kernel(source, 8, &n));
    EXPECT_EQ(n, 8 * 4);
}

TEST_IF(a_changed_header_is_compiled_again, NEEDS_OPENCL)
{
    char *folder = realpath(scratch("."), NULL), source[4096];
    snprintf(source, sizeof source,
             "#  include \"%s/value.h\"\n"
             "kernel void run(global int *n) { *n = VALUE; }",
             folder);
    free(folder);
    for (int32_t value = 1, n = 0; value <= 2; value++) {
        write_file(scratch("value.h"), value == 1 ? "#define VALUE 1" : "#define VALUE 2", 15);
        start(RILL_OPTIONS(.device = test_device, .cache = scratch("cache")));
        OK(run_kernel(source, 1, &n));
        EXPECT_EQ(n, value);
        stop();
    }
}

TEST_IF(copies_need_no_pinned_memory, NEEDS_OPENCL)
{
    static float values[1 << 15];
    load_driver();
    driver->pins_nothing = true;
    start_variant(0);
    EXPECT_VALUES(rill_negative(s, VECTOR(1, 2)), -1, -2);
    values[COUNT_OF(values) - 1] = 7;
    rill_tensor *x =
        rill_from(s, RILL_FLOAT32, RILL_SHAPE(COUNT_OF(values)), values, sizeof values);
    OK(rill_read(rill_negative(s, x), values, sizeof values));
    EXPECT_EQ(values[COUNT_OF(values) - 1], -7);
}

TEST_IF(a_queued_task_is_not_queued_again, NEEDS_OPENCL)
{
    load_driver();
    start_variant(0);
    int32_t n = 0;
    driver->fails_to_flush = true;
    FAILS(run_kernel("kernel void run(global int *n) { ++*n; }", 1, &n), RILL_ERR_DEVICE,
          "CL_OUT_OF_HOST_MEMORY");
    EXPECT_EQ(driver->launches, 1);
}

TEST_IF(a_wait_covers_kernels_that_have_been_flushed, NEEDS_OPENCL)
{
    static const char source[] = "kernel void run(volatile global int *n)\n"
                                 "{ while (*n < 1 << 24) ++*n; }";
    load_driver();
    driver->name = "rusticl";
    driver->forgets_flushed = true;
    start_variant(0);
    rill_data *data = rill_data_new(rt, sizeof(int32_t));
    int32_t n = 0;
    OK(rill_data_write(data, &n, sizeof n));
    const rill_task_variant *kernel =
        RILL_TASK_VARIANT(.backend = "opencl", .source = source, .kernel = "run", .items = {1});
    OK(rill_submit(group, RILL_TASK(.variant = kernel, ACCESSES({data, RILL_READ_WRITE}))));
    OK(rill_wait(group));
    OK(rill_data_read(data, &n, sizeof n));
    EXPECT_EQ(n, 1 << 24);
    rill_data_release(data);
}

/* Division may be 2.5 last places off, unless the device says that it can round it correctly. */
TEST_IF(floor_divide_is_exact_where_division_is_not, NEEDS_OPENCL)
{
    load_driver();
    driver->divides_roughly = true;
    start(RILL_OPTIONS(.device = test_device, .strict = 1, .cache = "off"));
    rill_tensor *a = VECTOR(41, 82, -41, 40, -1e-10F, 7, -7, 1, 1, INFINITY);
    rill_tensor *b = VECTOR(41, 41, -41, 41, 1, 2, 2, 0.1F, 0, 2);
    EXPECT(array_download(rill_divide(s, a, b)).values[0] < 1);
    EXPECT_VALUES(rill_floor_divide(s, a, b), 1, 2, 1, 0, -1, 3, -4, 9, INFINITY, INFINITY);
}

/* Only the last sum has float64, and so needs the fall-back that a strict runtime forbids. */
TEST_EACH(scalars_need_no_float64_until_they_meet_it, 2, NEEDS_OPENCL)
{
    load_driver();
    driver->lacks_float64 = true;
    start(RILL_OPTIONS(.device = test_device, .strict = variant));
    rill_tensor *x = VECTOR(1, 2), *root = rill_sqrt(s, rill_scalar(s, 2));
    rill_tensor *mask = rill_where(s, rill_less(s, x, root), root, rill_scalar(s, 0));
    mask = rill_multiply(s, mask, rill_scalar(s, 2));
    EXPECT_VALUES(rill_multiply(s, x, mask), 2 * sqrtf(2), 0);
    rill_tensor *wide = rill_add(s, mask, rill_zeros(s, RILL_FLOAT64, RILL_SHAPE(2)));
    if (variant)
        FAILS(rill_eval(wide), RILL_ERR_UNSUPPORTED, "float64");
    else
        EXPECT_VALUES(wide, 2 * sqrt(2), 0);
}

TEST_IF(scalars_that_float32_would_spoil_fall_back_without_float64, NEEDS_OPENCL)
{
    load_driver();
    driver->lacks_float64 = true;
    start(RILL_OPTIONS(.device = test_device));
    rill_tensor *x = VECTOR(0x1p-100F, 0), *zero = rill_scalar(s, 0);
    rill_tensor *huge = rill_where(s, rill_greater(s, x, zero), rill_scalar(s, 0x1p160), zero);
    EXPECT_VALUES(rill_multiply(s, x, huge), 0x1p60, 0);
    EXPECT_VALUES(rill_multiply(s, x, rill_sqrt(s, huge)), 0x1p-20, 0);
}

/* Spans count from the start of the recording. */
TEST_EACH(spans_stay_within_the_run_when_markers_lack_times, 2, NEEDS_OPENCL)
{
    enum { COMMAND_QUEUED = 0x1280, COMMAND_END = 0x1283 };
    load_driver();
    driver->untimed = variant ? COMMAND_QUEUED : COMMAND_END;
    int64_t before = clock_now();
    start(RILL_OPTIONS(.device = test_device, .trace = scratch("trace.json")));
    for (int i = 0; i < 2; i++)
        EXPECT_VALUES(rill_negative(s, VECTOR(1, 2)), -1, -2);
    stop();
    double microseconds = (double)(clock_now() - before) / 1000, uploaded = 0;
    json_t *trace = json_load_file(scratch("trace.json"), 0, NULL);
    const json_t *events = json_object_get(trace, "traceEvents");
    size_t n_ops = 0;
    for (size_t i = 0; i < json_array_size(events); i++) {
        const char *category = "";
        double start = 0, length = 0;
        json_unpack(json_array_get(events, i), "{s?s s?F s?F}", "cat", &category, "ts", &start,
                    "dur", &length);
        if (!strcmp(category, "copy"))
            uploaded = start;
        if (!strcmp(category, "op") && ++n_ops)
            EXPECT_THAT(start >= uploaded && start + length <= microseconds, "a span is at %g",
                        start);
    }
    EXPECT_EQ(n_ops, 2);
    json_decref(trace);
}

static rill_tensor *convolved(void)
{
    rill_tensor *x = rill_ones(s, RILL_FLOAT32, RILL_SHAPE(1, 8, 12, 12));
    return rill_conv(s, x, rill_ones(s, RILL_FLOAT32, RILL_SHAPE(16, 8, 3, 3)), NULL, NULL);
}

static rill_tensor *attended(void)
{
    rill_tensor *x = ones(24, 8);
    return rill_attention(s, x, x, rill_full(s, RILL_FLOAT32, RILL_SHAPE(24, 8), 72), NULL, false,
                          1);
}

/* Only the tiling that is in use was built while the compiler was sound. */
TEST_EACH(tuning_checks_each_answer, 4, NEEDS_OPENCL)
{
    rill_tensor *(*compute)(void) = variant % 2 ? attended : convolved;
    load_driver();
    start(RILL_OPTIONS(.device = test_device, .strict = 1, .cache = scratch("cache")));
    OK(rill_eval(compute()));
    driver->miscompiles = variant / 2;
    char report[1024];
    long tried = 0;
    for (int tenths = 1; !tried; tenths *= 2) {
        OK(rill_device_tune(rill_scope_device(s), tenths / 10.0, report, sizeof report));
        tried = strtol(strstr(report, "tried") + strlen("tried"), NULL, 10);
    }
    EXPECT_THAT(
        strstr(report, variant % 2 ? "attention 1 x [24, 24, 8]" : "conv 1 x [100, 16, 72]"), "%s",
        report);
    EXPECT_EQ(strtol(strstr(report, "which") + strlen("which"), NULL, 10), variant / 2 ? tried : 0);
    driver->miscompiles = false;
    struct array result = array_download(compute());
    for (size_t i = 0; i < result.count; i++)
        EXPECT(fabsl(result.values[i] - 72) < 1e-4);
}
