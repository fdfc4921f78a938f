/* What GPUs' drivers do and PoCL does not, as tests/driver_shim.c plays it. A dry driver runs no
 * kernel, so the work given to one can be as large as a real GPU's. */
#include "tests/array.h"
#include "tests/blas_shim.h"
#include "tests/driver_shim.h"
#include "tests/shell.h"

#include <sched.h>
#include <sys/mman.h>

static struct driver_shim *driver;

static void play(struct played_gpu gpu, bool is_dry)
{
    driver = load_shim("driver");
    driver->gpu = gpu;
    driver->is_dry = is_dry;
    start(RILL_OPTIONS(.device = test_device, .strict = 1, .cache = is_dry ? "off" : NULL));
}

static rill_tensor *filled(rill_shape shape, double value)
{
    rill_tensor *x = rill_square(s, rill_full(s, RILL_FLOAT32, shape, sqrt(value)));
    OK(rill_eval(x));
    return x;
}

static rill_status negate_often(rill_scope *scope, rill_tensor *const in[], rill_tensor *y[],
                                void *times)
{
    *y = *in;
    for (int i = 0; i < *(const int *)times; i++)
        *y = rill_softmax(scope, rill_negative(scope, *y), -1);
    return RILL_OK;
}

/* ---- The queue ---- */

/* ROCm drains the device at each flush. Whether the device's thread runs out of work depends on
 * timing, so it is held up by its first kernel's compile. */
TEST_IF(a_long_run_has_few_flushes_and_one_wait, NEEDS_OPENCL)
{
    int times = 600;
    play(MI210, true);
    rill_tensor *x = filled(RILL_SHAPE(64, 1024), 1), *y;
    rill_program *program = rill_program_new(rt, negate_often, 1, 1, &times);
    for (int round = 0; round < 2; round++) {
        driver->launches = driver->flushes = driver->waits = driver->buffers = driver->programs = 0;
        OK(rill_program_run(s, program, &x, &y));
        OK(rill_eval(y));
        EXPECT_EQ(driver->launches, times);
        EXPECT_THAT(round || driver->flushes < 60, "%zu flushes", (size_t)driver->flushes);
    }
    EXPECT_EQ(driver->programs, 0);
    EXPECT_THAT(driver->buffers <= 1, "%zu buffers beside the result's",
                (size_t)driver->buffers - 1);
    rill_program_free(program);
}

/* No kernel of the first batch has been waited for when the second's are launched. */
TEST_IF(the_next_batch_is_uploaded_while_kernels_are_queued, NEEDS_OPENCL)
{
    enum { BATCHES = 2 };
    static const float pixels[256][1024];
    int times = 10;
    play(H100, true);
    rill_program *program = rill_program_new(rt, negate_often, 1, 1, &times);
    for (int round = 0; round < 2; round++) {
        rill_tensor *y[BATCHES];
        driver->most_in_flight = 0;
        for (int i = 0; i < BATCHES; i++) {
            rill_tensor *x =
                rill_from(s, RILL_FLOAT32, RILL_SHAPE(256, 1024), pixels, sizeof pixels);
            OK(rill_program_run(s, program, &x, &y[i]));
        }
        for (int i = BATCHES; i-- > 0;)
            OK(rill_eval(y[i]));
        rill_scope_clear(s);
    }
    EXPECT_EQ(driver->most_in_flight, BATCHES * times);
    rill_program_free(program);
}

/* Some drivers start nothing until a flush. */
TEST_IF(work_is_flushed_with_no_wait, NEEDS_OPENCL)
{
    play(MI210, true);
    rill_tensor *x = filled(RILL_SHAPE(4), 1);
    driver->flushes = 0;
    OK(rill_start(rill_negative(s, x)));
    while (!driver->flushes)
        sched_yield();
}

/* Intel's watchdog counts the time in the queue. Each product is 0.14 TFLOP, a second's work for a
 * kernel that reaches a twelfth of this GPU's peak. */
TEST_IF(long_kernels_are_not_queued_far_ahead, NEEDS_OPENCL)
{
    play(XE_LP, true);
    rill_tensor *a = filled(RILL_SHAPE(1000, 65536), 1);
    for (int i = 0; i < 100; i++)
        OK(rill_start(rill_matmul(s, a, rill_matrix_transpose(s, a))));
    OK(rill_eval(rill_negative(s, filled(RILL_SHAPE(1), 1))));
    EXPECT(driver->launches >= 100);
    EXPECT_THAT(driver->most_in_flight <= 12, "%zu at once", (size_t)driver->most_in_flight);
}

/* By its clock, this GPU would take seconds. */
TEST_IF(a_long_kernel_is_launched_in_parts, NEEDS_OPENCL)
{
    enum { COUNT = 1 << 26 };
    play((struct played_gpu){0x8086, 1, 500, 64 << 10}, false);
    rill_tensor *x = rill_arange(s, RILL_INT32, 0, COUNT, 1);
    for (int i = 0; i < 8; i++)
        x = rill_bitwise_xor(s, rill_add(s, x, rill_scalar(s, 0)), rill_scalar(s, 1));
    OK(rill_eval(x = rill_astype(s, x, RILL_UINT8)));
    EXPECT(driver->launches > 1);
    EXPECT_VALUES(rill_sum(s, x, RILL_ALL_AXES, false), COUNT / 256.0 * (255 * 128));
}

TEST_IF(a_kernel_is_built_though_its_arguments_cannot_be_described, NEEDS_OPENCL)
{
    play(H100, true);
    driver->fails_with_arg_info = true;
    const rill_task_variant *kernel =
        RILL_TASK_VARIANT(.backend = "opencl", .source = "any", .kernel = "first", .items = {1});
    for (int i = 0; i < 2; i++)
        OK(rill_submit(group, RILL_TASK(.variant = kernel)));
    OK(rill_wait(group));
    EXPECT_EQ(driver->launches, 2);
}

/* How long a task takes is not known until one like it has run. */
TEST_IF(tasks_are_queued_far_ahead_only_once_they_have_been_timed, NEEDS_OPENCL)
{
    play(XE_LP, true);
    rill_data *data = rill_data_new(rt, 4);
    for (size_t i = 0; i < 50; i++) {
        const rill_task_variant *kernel = RILL_TASK_VARIANT(.backend = "opencl", .source = "any",
                                                            .kernel = "first", .items = {1 + i});
        OK(rill_submit(group, RILL_TASK(.variant = kernel)));
    }
    OK(rill_wait(group));
    EXPECT_EQ(driver->launches, 50);
    EXPECT(driver->most_in_flight <= 3);
    rill_data_release(data);
}

/* ---- Products ---- */

/* The driver's shim must come before the OpenCL library, which this one brings in. */
static struct blas_shim *watch_clblast(void)
{
    driver = load_shim("driver");
    return load_shim("blas");
}

/* With few cores, this small product is enough for the largest tiles. Its sums are exact. */
TEST_IF(nvidia_has_tiles_of_128_sums_in_place_of_clblast, NEEDS_OPENCL)
{
    struct played_gpu gpu = H100;
    gpu.units = 1;
    setenv("RILL_OPENCL_LAYOUT", "gpu", 1);
    setenv("RILL_CACHE", "off", 1);
    struct blas_shim *blas = watch_clblast();
    driver->sources = strdup(scratch(""));
    play(gpu, false);
    rill_scope *host = rill_scope_new(rt);
    OK(rill_scope_set_device(host, rill_device_find(rt, "cpu")));
    const rill_shape shapes[] = {RILL_SHAPE(1150, 1028), RILL_SHAPE(1028, 1148), RILL_SHAPE(1148)};
    rill_tensor *x[3], *there[3];
    for (size_t i = 0; i < 3; i++) {
        x[i] = rill_astype(
            host, rill_random_integers(host, &(rill_random){i}, RILL_INT8, shapes[i], -4, 5),
            RILL_FLOAT32);
        there[i] = rill_to(s, x[i], rill_scope_device(s));
    }
    rill_tensor *found = rill_add(s, rill_matmul(s, there[0], there[1]), there[2]);
    rill_tensor *expected = rill_add(host, rill_matmul(host, x[0], x[1]), x[2]);
    EXPECT_VALUES(rill_array_equal(host, rill_to(host, found, rill_scope_device(host)), expected),
                  true);
    EXPECT_EQ(blas->products, 0);
    EXPECT_EQ(run("grep -q 'define COLUMNS 16' *.cl"), 0);
    rill_scope_free(host);
    free((void *)driver->sources);
}

TEST_IF(nvidia_is_spared_the_search_for_clblasts_parameters, NEEDS_OPENCL)
{
    struct blas_shim *blas = watch_clblast();
    char report[256];
    play(H100, false);
    OK(rill_device_tune(rill_scope_device(s), 0.001, report, sizeof report));
    EXPECT_TEXT(report, "name a model");
    EXPECT_EQ(blas->products, 0);
}

/* ---- Memory ---- */

/* ROCm puts what does not fit in the host's memory, where kernels crawl. */
TEST_IF(a_gpu_is_given_no_more_than_it_has_free, NEEDS_OPENCL)
{
    struct played_gpu gpu = MI210;
    gpu.memory = 1024 * MIB;
    gpu.free_memory = 256 * MIB;
    play(gpu, true);
    for (int64_t i = 0; i < 12; i++)
        OK(rill_start(
            rill_square(s, rill_ones(s, RILL_UINT8, RILL_SHAPE((int64_t)MIB * (30 + 4 * i))))));
    OK(rill_eval(rill_negative(s, filled(RILL_SHAPE(1), 1))));
    EXPECT_THAT(driver->most_bytes > 128 * MIB && driver->most_bytes <= gpu.free_memory, "%zu MiB",
                (size_t)driver->most_bytes / MIB);
}

TEST_EACH(only_intels_lack_of_resources_is_a_lack_of_memory, 2, NEEDS_OPENCL)
{
    play(variant ? H100 : XE_LP, false);
    rill_tensor *x = filled(RILL_SHAPE(2), 4);
    driver->short_launches = 1;
    if (variant)
        FAILS(rill_eval(rill_negative(s, x)), RILL_ERR_DEVICE, "CL_OUT_OF_RESOURCES");
    else
        EXPECT_VALUES(rill_negative(s, x), -4, -4);
}

static void *pages(size_t bytes, int32_t first)
{
    int32_t *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(memory != MAP_FAILED);
    *memory = first;
    return memory;
}

static void submit_addition(rill_data *to, rill_data *from)
{
    static const char source[] =
        "kernel void run(global int *to, global const int *from) { *to += *from; }";
    const rill_task_variant *kernel =
        RILL_TASK_VARIANT(.backend = "opencl", .source = source, .kernel = "run", .items = {1});
    OK(rill_submit(
        group, RILL_TASK(.variant = kernel, ACCESSES({to, RILL_READ_WRITE}, {from, RILL_READ}))));
}

/* Intel's driver would keep a second copy of the odd one. */
TEST_EACH(intel_shares_only_whole_cache_lines, 2, NEEDS_OPENCL | NEEDS_POCL)
{
    play(XE_LP, false);
    size_t bytes = MIB + 4 * (size_t)variant;
    int32_t sum = 1, *term = pages(bytes, 2);
    rill_data *to = rill_data_wrap(rt, &sum, sizeof sum), *from = rill_data_wrap(rt, term, bytes);
    submit_addition(to, from);
    OK(rill_wait(group));
    EXPECT_EQ(sum, 3);
    EXPECT_EQ(driver->shared_buffers, !variant);
    rill_data_release(to), rill_data_release(from);
    munmap(term, bytes);
}

TEST_IF(read_only_memory_is_shared_as_such_until_it_is_written, NEEDS_OPENCL | NEEDS_POCL)
{
    play(XE_LP, false);
    driver->writes_back = true;
    int32_t *memory[] = {pages(MIB, 1), pages(MIB, 10), pages(MIB, 100)};
    EXPECT_EQ(mprotect(memory[2], MIB, PROT_READ), 0);
    rill_data *data[3];
    for (size_t i = 0; i < 3; i++)
        data[i] = rill_data_wrap(rt, memory[i], MIB);
    submit_addition(data[0], data[1]);
    submit_addition(data[1], data[2]);
    submit_addition(data[0], data[1]);
    OK(rill_wait(group));
    EXPECT(*memory[0] == 121 && *memory[1] == 110);
    EXPECT_EQ(driver->shared_buffers, 4);
    for (size_t i = 0; i < 3; i++) {
        rill_data_release(data[i]);
        munmap(memory[i], MIB);
    }
}

/* ROCm calls neither of these unified. */
TEST_EACH(amds_integrated_gpus_keep_results_in_the_hosts_memory, 2, NEEDS_OPENCL)
{
    ((struct driver_shim *)load_shim("driver"))->name = variant ? "gfx90c:xnack-" : "gfx90a:xnack-";
    play(MI210, true);
    filled(RILL_SHAPE(1 << 20), 1);
    EXPECT(driver->buffers > 0);
    EXPECT_EQ(driver->host_buffers, variant ? driver->buffers : 0);
}
