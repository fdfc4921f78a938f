/* Moving between devices, budgets, and OpenCL's life cycle. */
#include "tests/array.h"

#include <pthread.h>

static rill_tensor *four(void)
{
    return rill_from(s, RILL_FLOAT32, RILL_SHAPE(2, 2), (float[]){1, 2, 3, 4}, 16);
}

TEST(strict_forbids_silent_moves_and_fall_backs)
{
    setenv("RILL_STRICT", "1", 1);
    start(NULL);
    rill_device *device = rill_device_find(rt, "test:0"), *cpu = rill_device_find(rt, "cpu");
    rill_tensor *there = rill_to(s, four(), device);
    FAILS(rill_eval(rill_negative(s, there)), RILL_ERR_INVALID,
          "negative: operand 1 is on test:0 and the scope is on cpu");
    EXPECT_EQ(array_download(rill_negative(s, rill_to(s, there, cpu))).values[3], -4);
    OK(rill_scope_set_device(s, device));
    FAILS(rill_eval(rill_negative(s, there)), RILL_ERR_UNSUPPORTED,
          "RILL_STRICT forbids falling back");
}

static atomic_int corners;

static void read_the_result(void *result, rill_status status)
{
    float values[4];
    OK(status);
    OK(rill_read(*(rill_tensor **)result, values, sizeof values));
    rill_release(*(rill_tensor **)result);
    corners += (int)values[3];
}

TASK(start_on_the_device)
{
    rill_scope *scope = rill_call_scope(call);
    rill_tensor *x = rill_from(scope, RILL_FLOAT32, RILL_SHAPE(4), (float[]){1, 2, 3, 4}, 16);
    return rill_start(*(rill_tensor **)arg = rill_retain(rill_negative(scope, x)));
}

TEST_IF(a_done_callback_may_read_from_the_device, NEEDS_OPENCL)
{
    start_variant(0);
    for (int i = 0; i < 20; i++)
        OK(rill_submit(group,
                       RILL_TASK(.cpu = start_on_the_device, .arg = &(rill_tensor *){0},
                                 .arg_size = sizeof(rill_tensor *), .done = read_the_result)));
    OK(rill_wait(group));
    EXPECT_EQ(corners, -80);
}

TEST_IF(uploads_do_not_run_ahead_of_their_kernels, NEEDS_OPENCL)
{
    static float values[1 << 18];
    start(RILL_OPTIONS(.device = test_device, .device_memory = 8 * MIB));
    rill_tensor *sums[60];
    for (int i = 0; i < 60; i++) {
        values[0] = (float)i;
        rill_tensor *x =
            rill_from(s, RILL_FLOAT32, RILL_SHAPE(COUNT_OF(values)), values, sizeof values);
        sums[i] = rill_retain(rill_sum(s, x, RILL_ALL_AXES, false));
        rill_scope_clear(s);
    }
    for (int i = 0; i < 60; i++) {
        EXPECT_EQ(array_download(sums[i]).values[0], i);
        rill_release(sums[i]);
    }
}

TEST(devices_can_be_counted_and_described)
{
    size_t count;
    start(NULL);
    OK(rill_device_count(rt, "test", &count));
    EXPECT_EQ(count, 2);
    EXPECT_TEXT(rill_device_name(rill_device_find(rt, "test")), "test:0");
    EXPECT_TEXT(rill_device_description(rill_device_find(rt, "cpu")), "OpenBLAS");
    FAILS(rill_device_count(rt, "../x", &count), RILL_ERR_INVALID, "not a kind of device");
}

TEST_EACH(with_no_platform_the_cpu_works_and_a_device_says_what_to_install, 2, NEEDS_OPENCL)
{
    setenv("OCL_ICD_VENDORS", scratch("."), 1);
    unsetenv("OCL_ICD_FILENAMES");
    start(NULL);
    REFUSED(rill_device_find(rt, variant ? "gpu:0" : "opencl:0"), "pocl-opencl-icd");
    EXPECT_EQ(array_download(rill_matmul(s, four(), four())).values[0], 7);
}

TEST_IF(host_and_device_take_turns_on_one_value, NEEDS_OPENCL)
{
    start(RILL_OPTIONS(.workers = 2));
    rill_device *devices[] = {rill_device_find(rt, "opencl:0"), rill_device_find(rt, "cpu"),
                              rill_device_find(rt, "test:0")};
    rill_tensor *x = rill_full(s, RILL_INT32, RILL_SHAPE(3000), 0);
    for (int i = 0; i < 1000; i++) {
        OK(rill_scope_set_device(s, devices[i < 400 ? 0 : i % 3]));
        OK(rill_start(x = rill_add(s, x, rill_scalar(s, 1))));
    }
    EXPECT_EQ(array_download(x).values[2999], 1000);
}

TEST_IF(a_reused_buffer_waits_for_the_kernels_that_read_it, NEEDS_OPENCL)
{
    static int32_t values[1 << 18];
    start_variant(0);
    rill_tensor *sums[30];
    for (int i = 0; i < 30; i++) {
        values[COUNT_OF(values) - 1] = i;
        rill_tensor *x =
            rill_from(s, RILL_INT32, RILL_SHAPE(COUNT_OF(values)), values, sizeof values);
        sums[i] = rill_retain(rill_sum(s, x, RILL_ALL_AXES, false));
        rill_scope_clear(s);
    }
    for (int i = 0; i < 30; i++) {
        EXPECT_EQ(array_download(sums[i]).values[0], i);
        rill_release(sums[i]);
    }
}

TEST_IF(a_buffer_too_large_fails_and_the_device_goes_on, NEEDS_OPENCL)
{
    start_variant(0);
    FAILS(rill_eval(rill_full(s, RILL_FLOAT32, RILL_SHAPE(INT64_C(1) << 44), 0)), RILL_ERR_MEMORY,
          "needs 70368744177664 bytes");
    rill_tensor *halves = rill_astype(s, four(), RILL_FLOAT16);
    EXPECT_EQ(array_download(rill_add(s, halves, halves)).values[3], 8);
}

static void *multiply_on(void *device)
{
    float product[4];
    rill_runtime *own = rill_runtime_new(RILL_OPTIONS(.device = device, .workers = 1, .strict = 1));
    rill_scope *scope = rill_scope_new(own);
    rill_tensor *x = rill_from(scope, RILL_FLOAT32, RILL_SHAPE(2, 2), (float[]){1, 2, 3, 4}, 16);
    OK(rill_read(rill_matmul(scope, x, x), product, sizeof product));
    EXPECT(product[0] == 7 && product[3] == 22);
    OK(rill_runtime_free(own));
    rill_scope_free(scope); /* its tensors still had buffers on the device */
    return NULL;
}

TEST_IF(devices_open_at_once_and_open_again, NEEDS_OPENCL)
{
    setenv("POCL_DEVICES", "pthread pthread", 1);
    size_t count;
    start(NULL);
    OK(rill_device_count(rt, "opencl", &count));
    pthread_t thread;
    pthread_create(&thread, NULL, multiply_on, count > 1 ? "opencl:1" : "opencl:0");
    multiply_on("opencl:0");
    pthread_join(thread, NULL);
    multiply_on("opencl:0");
}
