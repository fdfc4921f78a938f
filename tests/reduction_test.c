/* Ready-made reductions, and reducers on devices. */
#include "tests/copies.h"

#include <float.h>
#include <math.h>

#define DEVICE(name) rill_device_find(rt, name)

/* ---- Each reduction. A reducer on the test device takes a partial result, into which it copies
 * its operand, so the result is that of Rill's own combining. ---- */

struct operand {
    size_t bytes;
    unsigned char value[32], *identity;
};

static rill_status replace_identity(void *queue UNUSED, void *const buffers[], void *arg)
{
    const struct operand *operand = arg;
    memcpy(operand->identity, buffers[0], operand->bytes);
    memcpy(buffers[0], operand->value, operand->bytes);
    return RILL_OK;
}

/* The datum is at an odd address. */
static const void *combined(rill_reduction reduction, rill_dtype dtype, const void *a,
                            const void *b, size_t bytes, void *identity)
{
    static _Alignas(16) unsigned char memory[64], result[32];
    struct operand operand = {bytes, .identity = identity};
    memcpy(operand.value, b, bytes);
    rill_data *data = rill_data_wrap(rt, memcpy(memory + 1, a, bytes), bytes);
    OK(rill_data_reduce_by(data, reduction, dtype));
    OK(rill_submit(
        group,
        RILL_TASK(.arg = &operand, ACCESSES({data, RILL_REDUCE}), .device = DEVICE("test:0"),
                  .variant = RILL_TASK_VARIANT(.backend = "test", .function = replace_identity))));
    rill_data_release(data);
    OK(rill_wait(group));
    return memcpy(result, memory + 1, bytes);
}

/* In both orders, and bit for bit. */
static void expect_combined(rill_reduction reduction, rill_dtype dtype, const void *a,
                            const void *b, const void *expected, const void *identity, int line)
{
    size_t size = rill_dtype_size(dtype);
    unsigned char seen[32];
    for (int i = 0; i < 2; i++) {
        const void *result = combined(reduction, dtype, i ? b : a, i ? a : b, size, seen);
        EXPECT_THAT(!memcmp(result, expected, size) && !memcmp(seen, identity, size),
                    "line %d: reduction %d of %s", line, (int)reduction, rill_dtype_name(dtype));
    }
}

#define COMBINES(reduction, dtype, type, a, b, expected, identity)                  \
    expect_combined(reduction, dtype, (type[]){a}, (type[]){b}, (type[]){expected}, \
                    (type[]){identity}, __LINE__)

#define INTEGERS(dtype, type, least, most)                             \
    COMBINES(RILL_SUM, dtype, type, most, 3, (least) + 2, 0),          \
        COMBINES(RILL_MIN, dtype, type, least, (most)-1, least, most), \
        COMBINES(RILL_MAX, dtype, type, (least) + 1, most, most, least)

TEST(integers_wrap_and_keep_their_sign)
{
    start(NULL);
    INTEGERS(RILL_INT8, int8_t, INT8_MIN, INT8_MAX);
    INTEGERS(RILL_INT16, int16_t, INT16_MIN, INT16_MAX);
    INTEGERS(RILL_INT32, int32_t, INT32_MIN, INT32_MAX);
    INTEGERS(RILL_INT64, int64_t, INT64_MIN, INT64_MAX);
    INTEGERS(RILL_UINT8, uint8_t, 0, UINT8_MAX);
    INTEGERS(RILL_UINT16, uint16_t, 0, UINT16_MAX);
    INTEGERS(RILL_UINT32, uint32_t, 0, UINT32_MAX);
    INTEGERS(RILL_UINT64, uint64_t, 0, UINT64_MAX);
    COMBINES(RILL_MIN, RILL_BOOL, uint8_t, 2, 4, 1, 1);
    COMBINES(RILL_MIN, RILL_BOOL, uint8_t, 2, 0, 0, 1);
    COMBINES(RILL_MAX, RILL_BOOL, uint8_t, 0, 4, 1, 0);
}

#define FLOATS(dtype, type, one, two, minus_two, minus_zero, most, inf, minus_inf, nan) \
    COMBINES(RILL_SUM, dtype, type, one, one, two, 0),                                  \
        COMBINES(RILL_SUM, dtype, type, most, most, inf, 0),                            \
        COMBINES(RILL_SUM, dtype, type, minus_inf, most, minus_inf, 0),                 \
        COMBINES(RILL_SUM, dtype, type, nan, one, nan, 0),                              \
        COMBINES(RILL_MIN, dtype, type, one, minus_two, minus_two, inf),                \
        COMBINES(RILL_MIN, dtype, type, inf, inf, inf, inf),                            \
        COMBINES(RILL_MIN, dtype, type, 0, minus_zero, minus_zero, inf),                \
        COMBINES(RILL_MIN, dtype, type, nan, minus_inf, nan, inf),                      \
        COMBINES(RILL_MAX, dtype, type, minus_two, minus_inf, minus_two, minus_inf),    \
        COMBINES(RILL_MAX, dtype, type, 0, minus_zero, 0, minus_inf),                   \
        COMBINES(RILL_MAX, dtype, type, nan, inf, nan, minus_inf)

TEST(floats_keep_nans_infinities_and_signed_zeros)
{
    start(NULL);
    FLOATS(RILL_FLOAT32, float, 1, 2, -2, -0.0F, FLT_MAX, INFINITY, -INFINITY, NAN);
    FLOATS(RILL_FLOAT64, double, 1, 2, -2, -0.0, DBL_MAX, INFINITY, -INFINITY, NAN);
    FLOATS(RILL_FLOAT16, uint16_t, 0x3c00, 0x4000, 0xc000, 0x8000, 0x7bff, 0x7c00, 0xfc00, 0x7e00);
    FLOATS(RILL_BFLOAT16, uint16_t, 0x3f80, 0x4000, 0xc000, 0x8000, 0x7f7f, 0x7f80, 0xff80, 0x7fc0);
    COMBINES(RILL_SUM, RILL_FLOAT16, uint16_t, 0x6800, 0x3c00, 0x6800, 0); /* 2048 + 1: to even */
    COMBINES(RILL_SUM, RILL_FLOAT16, uint16_t, 0x6801, 0x3c00, 0x6802, 0);
    COMBINES(RILL_SUM, RILL_FLOAT16, uint16_t, 1, 2, 3, 0);                 /* subnormals */
    COMBINES(RILL_SUM, RILL_BFLOAT16, uint16_t, 0x4381, 0x3f80, 0x4382, 0); /* 258 + 1 */
    expect_combined(RILL_SUM, RILL_COMPLEX64, (float[]){1, 2}, (float[]){10, 20}, (float[]){11, 22},
                    (float[]){0, 0}, __LINE__);
    expect_combined(RILL_SUM, RILL_COMPLEX128, (double[]){1, 2}, (double[]){10, 20},
                    (double[]){11, 22}, (double[]){0, 0}, __LINE__);
    const float *sums = combined(RILL_SUM, RILL_FLOAT32, (float[]){INFINITY, 1, 2},
                                 (float[]){-INFINITY, 10, 20}, 12, (float[3]){0});
    EXPECT(isnan(sums[0]) && sums[1] == 11 && sums[2] == 22);
}

TEST(what_has_no_reduction_is_refused)
{
    start(NULL);
    rill_data *data = fresh(16);
    FAILS(rill_data_reduce_by(data, RILL_SUM, RILL_BOOL), RILL_ERR_UNSUPPORTED, "bool has no sum");
    FAILS(rill_data_reduce_by(data, RILL_MIN, RILL_COMPLEX64), RILL_ERR_UNSUPPORTED,
          "complex64 has no minimum");
    static const rill_dtype stored[] = {RILL_FLOAT8_E5M2, RILL_INT4, RILL_QINT8, RILL_STRING};
    for (size_t i = 0; i < COUNT_OF(stored); i++)
        FAILS(rill_data_reduce_by(data, RILL_MAX, stored[i]), RILL_ERR_UNSUPPORTED,
              "has no maximum");
    FAILS(rill_data_reduce_by(data, RILL_SUM, (rill_dtype)99), RILL_ERR_INVALID,
          "dtype 99 is unknown");
    FAILS(rill_data_reduce_by(data, (rill_reduction)0, RILL_INT8), RILL_ERR_INVALID,
          "reduction 0 is unknown");
    FAILS(rill_data_reduce_by(fresh(6), RILL_SUM, RILL_INT32), RILL_ERR_INVALID,
          "6 bytes are no whole number of int32");
    FAILS(rill_data_reduce_by(NULL, RILL_SUM, RILL_INT32), RILL_ERR_INVALID, "rill_data_reduce_by");
    FAILS(SUBMIT(group, increment, NULL, {data, RILL_REDUCE}), RILL_ERR_INVALID, "no reduction");
    FAILS(rill_wait(group), RILL_ERR_INVALID, "refused");
}

/* ---- Reducers on devices ---- */

static rill_status increment_there(void *queue UNUSED, void *const buffers[], void *arg)
{
    return increment(NULL, buffers, arg);
}

static rill_status seven_there(void *queue UNUSED, void *const buffers[], void *arg)
{
    return set_to_seven(NULL, buffers, arg);
}

static rill_status fault_there(void *queue UNUSED, void *const buffers[] UNUSED, void *arg UNUSED)
{
    return RILL_ERR_TASK;
}

#define ON_TEST(what) .variant = RILL_TASK_VARIANT(.backend = "test", .function = (what))

static rill_status add_one(rill_group *to, rill_data *data, uint32_t mode, const char *device)
{
    return rill_submit(to, RILL_TASK(.name = "add one", .cpu = increment, ACCESSES({data, mode}),
                                     .device = DEVICE(device), ON_TEST(increment_there)));
}

static rill_data *sum_of(rill_data *data)
{
    OK(rill_data_reduce_by(data, RILL_SUM, RILL_INT64));
    return data;
}

static const char *const everywhere[] = {"test:0", "test:1", "cpu", "auto"};

TEST_EACH(each_device_copies_its_partial_result_once, 2, ANYWHERE)
{
    RECORD(.workers = 2);
    int64_t total = 1000;
    rill_data *sum = sum_of(variant ? WRAP(total) : fresh(8));
    for (size_t i = 0; i < 300; i++) {
        OK(add_one(group, sum, RILL_REDUCE, everywhere[i % 4]));
        if (!variant && i % 50 == 0)
            OK(rill_wait(group));
    }
    OK(rill_wait(group));
    EXPECT_EQ(variant ? total - 1000 : read_cell(sum), 300);
    struct traffic traffic = recorded_traffic(NULL);
    EXPECT(traffic.uploads == 2 && traffic.downloads == 2 && traffic.up == 16 &&
           traffic.down == 16);
}

TEST(a_value_that_only_one_device_has_is_reduced_there)
{
    RECORD(.device = "test:0");
    rill_data *sum = sum_of(fresh(8));
    OK(rill_submit(group, RILL_TASK(ACCESSES({sum, RILL_WRITE}), ON_TEST(seven_there))));
    for (size_t i = 0; i < 100; i++)
        OK(add_one(group, sum, i % 10 ? RILL_REDUCE : RILL_READ_WRITE, "test:0"));
    EXPECT_EQ(read_cell(sum), 107);
    struct traffic traffic = recorded_traffic(NULL);
    EXPECT(traffic.uploads == 0 && traffic.downloads == 1);
}

struct family {
    rill_data *sum;
    uint64_t seed;
    int64_t *seen; /* by a parent that has the datum to itself, after its wait */
};

enum { CHILDREN = 5 };

TASK(add_by_children)
{
    struct family *family = arg;
    for (size_t i = 0; i < CHILDREN; i++)
        OK(add_one(rill_call_group(call), family->sum, RILL_REDUCE,
                   everywhere[random_below(&family->seed, 4)]));
    if (family->seen) {
        OK(rill_wait(rill_call_group(call)));
        *family->seen = CELL(0);
    }
    return RILL_OK;
}

TASK(note_cell)
{
    *(int64_t *)arg = CELL(0);
    return RILL_OK;
}

static rill_status note_there(void *queue UNUSED, void *const buffers[], void *arg)
{
    return note_cell(NULL, buffers, arg);
}

/* One random use of a sum that is at `*value`. Returns whether it notes that in `*seen`. */
static bool use_sum(rill_data *sum, uint64_t *seed, int64_t *value, int64_t *seen)
{
    const char *device = everywhere[random_below(seed, 4)];
    size_t choice = random_below(seed, 16);
    struct family family = {sum, random_next(seed), choice == 0 ? seen : NULL};
    if (choice < 2) {
        OK(rill_submit(group,
                       RILL_TASK(.cpu = add_by_children, .arg = &family, .arg_size = sizeof family,
                                 ACCESSES({sum, choice ? RILL_REDUCE : RILL_READ_WRITE}))));
        *value += CHILDREN;
    } else if (choice < 4) {
        OK(rill_submit(group, RILL_TASK(.cpu = note_cell, .arg = seen, ACCESSES({sum, RILL_READ}),
                                        .device = DEVICE(device), ON_TEST(note_there))));
    } else if (choice == 4) {
        OK(rill_submit(group, RILL_TASK(.cpu = set_to_seven, ACCESSES({sum, RILL_WRITE}),
                                        .device = DEVICE(device), ON_TEST(seven_there))));
        *value = 7;
    } else if (choice == 5) {
        OK(rill_evict(group, sum, DEVICE("test:0")));
    } else {
        OK(add_one(group, sum, choice == 6 ? RILL_COMMUTE : RILL_REDUCE, device));
        ++*value;
    }
    return choice == 0 || choice == 2 || choice == 3;
}

/* Plainly, with checks, with room for two of the sums, and with memory that the devices share. */
TEST_EACH(reducers_anywhere_match_a_serial_run, 4, ANYWHERE)
{
    enum { SUMS = 4, USES = 400, LARGE = 8192 };
    static _Alignas(64) int64_t cells[SUMS][LARGE];
    size_t bytes = variant == 3 ? sizeof *cells : 8;
    setenv("TEST_PLUGIN", variant == 3 ? "shares=1" : "", 1);
    start(
        RILL_OPTIONS(.workers = 3, .check = variant == 1, .device_memory = variant == 2 ? 16 : 0));
    rill_data *sums[SUMS];
    int64_t values[SUMS] = {0};
    for (size_t i = 0; i < SUMS; i++) {
        sums[i] = sum_of(i % 2 ? wrap(cells[i], bytes) : fresh(bytes));
        OK(add_one(group, sums[i], RILL_REDUCE, everywhere[i]));
        values[i]++;
    }
    uint64_t seed = 5 + (uint64_t)variant;
    for (size_t round = 0; round < 4; round++) {
        int64_t seen[USES] = {0}, expected[USES];
        for (size_t n = 0; n < USES; n++) {
            size_t i = random_below(&seed, SUMS);
            expected[n] = use_sum(sums[i], &seed, &values[i], &seen[n]) ? values[i] : 0;
        }
        OK(rill_wait(group));
        EXPECT(!memcmp(seen, expected, sizeof seen));
        EXPECT(cells[1][0] == values[1] && cells[3][0] == values[3]);
    }
    for (size_t i = 0; i < SUMS; i += 2) {
        OK(rill_data_read(sums[i], cells[i], bytes));
        EXPECT_EQ(cells[i][0], values[i]);
    }
}

TEST(a_partial_result_is_folded_in_for_a_split_a_replay_and_a_tensor)
{
    start(NULL);
    rill_data *sum = sum_of(fresh(8)), *block;
    rill_graph *graph = rill_graph_new(rt);
    OK(rill_graph_add(graph, RILL_TASK(ACCESSES({sum, RILL_REDUCE}), .device = DEVICE("test:0"),
                                       ON_TEST(increment_there))));
    OK(rill_graph_replay(graph, group));
    OK(rill_wait(group));
    bool is_there;
    for (size_t i = 0; i < 3; i++)
        OK(rill_data_is_on(sum, DEVICE(everywhere[i]), &is_there)), EXPECT(!is_there);
    FAILS(rill_data_reduce_by(sum, RILL_MAX, RILL_INT64), RILL_ERR_INVALID,
          "a device has a partial result");
    OK(rill_data_split(sum, 1, NULL, &block));
    OK(add_one(group, sum_of(block), RILL_REDUCE, "test:1"));
    OK(rill_data_join(sum));
    rill_data_release(block);
    OK(rill_graph_replay(graph, group));
    rill_graph_free(graph);
    double total;
    OK(rill_item(rill_from_data(s, sum, RILL_INT64, RILL_SHAPE(1)), &total));
    EXPECT_EQ(total, 3);
}

TEST(a_fault_in_a_partial_result_fails_the_datum)
{
    start(RILL_OPTIONS(.device = "test:0"));
    rill_data *sum = sum_of(fresh(8));
    OK(rill_submit(
        group, RILL_TASK(.name = "doubtful", ACCESSES({sum, RILL_REDUCE}), ON_TEST(fault_there))));
    OK(add_one(group, sum, RILL_REDUCE, "cpu"));
    FAILS(rill_data_read(sum, &(int64_t){0}, 8), RILL_ERR_TASK, "it found a fault");
    FAILS(rill_wait(group), RILL_ERR_TASK, "it found a fault");
    OK(rill_data_write(sum, &(int64_t){5}, 8));
    OK(add_one(group, sum, RILL_REDUCE, "test:0"));
    EXPECT_EQ(read_cell(sum), 6);
}

TEST(a_lost_device_fails_what_it_had_a_partial_result_of)
{
    setenv("TEST_PLUGIN", "loss=2", 1);
    start(NULL);
    rill_data *sum = sum_of(fresh(8));
    OK(add_one(group, sum, RILL_REDUCE, "test:0"));
    OK(rill_wait(group));
    OK(add_one(group, sum_of(fresh(8)), RILL_REDUCE, "test:0"));
    FAILS(rill_wait(group), RILL_ERR_DEVICE, "fell off the bus");
    FAILS(rill_data_read(sum, &(int64_t){0}, 8), RILL_ERR_DEVICE, "fell off the bus");
    OK(rill_data_write(sum, &(int64_t){5}, 8));
    EXPECT_EQ(read_cell(sum), 5);
}

TEST(freeing_the_runtime_gives_wrapped_memory_its_partial_results)
{
    int64_t total = 5;
    rt = rill_runtime_new(NULL);
    group = rill_group_new(rt);
    rill_data *sum = sum_of(rill_data_wrap(rt, &total, 8));
    OK(add_one(group, sum, RILL_REDUCE, "test:0"));
    OK(rill_runtime_free(rt));
    EXPECT_EQ(total, 6);
    rill_data_release(sum);
    rt = NULL;
}

/* ---- On OpenCL, with values and local memory ---- */

static const char source[] =
    "kernel void count(global const uchar *x, global uint *bins, uint first, uchar shift,\n"
    "                  local uint *mine) {\n"
    "    mine[get_local_id(0)] = 0;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    atomic_inc(&mine[x[first + get_global_id(0)] >> shift]);\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    atomic_add(&bins[get_local_id(0)], mine[get_local_id(0)]);\n"
    "}\n";

TEST_IF(a_histogram_stays_on_its_device_until_it_is_read, NEEDS_OPENCL)
{
    enum { BINS = 16, PART = 256, PARTS = 40 };
    RECORD(.device = test_device, .separate_buffers = 1);
    static uint8_t x[PARTS * PART];
    uint32_t expected[BINS] = {0}, actual[BINS];
    uint64_t seed = 3;
    for (size_t i = 0; i < sizeof x; i++)
        expected[(x[i] = (uint8_t)random_next(&seed)) >> 4]++;
    rill_data *in = WRAP(x), *bins = fresh(sizeof actual);
    OK(rill_data_reduce_by(bins, RILL_SUM, RILL_UINT32));
    uint8_t shift = 4;
    for (uint32_t first = 0; first < sizeof x; first += PART) {
        rill_value values[] = {RILL_VALUE(first), RILL_VALUE(shift), RILL_LOCAL(sizeof actual)};
        OK(rill_submit(group,
                       RILL_TASK(ACCESSES({in, RILL_READ}, {bins, RILL_REDUCE}), .arg = x,
                                 .arg_size = 3,
                                 .variant = RILL_TASK_VARIANT(.backend = "opencl", .source = source,
                                                              .kernel = "count", .items = {PART},
                                                              .group = {BINS}, .values = values,
                                                              .n_values = 3))));
    }
    OK(rill_data_read(bins, actual, sizeof actual));
    EXPECT(!memcmp(actual, expected, sizeof actual));
    struct traffic traffic = recorded_traffic(NULL);
    EXPECT(traffic.up == sizeof x + sizeof actual && traffic.down == sizeof actual);
}
