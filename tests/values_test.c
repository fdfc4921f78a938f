/* What a tensor can say of itself, the stored dtypes, and cases that other libraries got wrong. */
#include "tests/every_op.h"

TEST(all_30_dtypes_are_named_sized_and_moved)
{
    start(NULL);
    for (rill_dtype dtype = 1; dtype <= 30; dtype++) {
        EXPECT(rill_dtype_name(dtype) && rill_can_cast(dtype, dtype));
        size_t size = rill_dtype_size(dtype);
        unsigned char bytes[3][16] = {0}, *packed = *bytes, back[2 * 16];
        if (!rill_isdtype(dtype, RILL_KIND_OBJECT))
            packed[2 * size] = 1;
        rill_tensor *x = rill_from(s, dtype, RILL_SHAPE(3), packed, 3 * size);
        rill_tensor *y = rill_take(s, rill_concat(s, LIST(rill_flip(s, x, RILL_ALL_AXES), x), 0),
                                   INDICES(1, 0), 0);
        OK(rill_read_as(y, dtype, back, 2 * size));
        EXPECT(rill_isdtype(dtype, RILL_KIND_OBJECT) || !memcmp(back, packed + size, 2 * size));
        EXPECT_VALUES(rill_array_equal(s, y, rill_narrow(s, x, 0, 1, 3)), 1);
    }
    EXPECT(!rill_dtype_name(0) && !rill_dtype_name(31) && !rill_dtype_size(101) &&
           !rill_result_type(77, 77));
    EXPECT(rill_can_cast(RILL_FLOAT32, RILL_COMPLEX64) &&
           !rill_can_cast(RILL_FLOAT64, RILL_COMPLEX64));
    FAILS(rill_read_as(VECTOR(1), RILL_INT32, &(int32_t){0}, 4), RILL_ERR_INVALID,
          "is float32, not int32");
}

TEST(stored_dtypes_cast_and_do_not_compute)
{
    start(NULL);
    rill_tensor *x = VECTOR(-9.5F, -0.3F, 7.9F, 500, NAN);
#define THROUGH(dtype) rill_astype(s, rill_astype(s, x, dtype), RILL_FLOAT32)
    EXPECT_VALUES(THROUGH(RILL_INT4), -8, 0, 7, 7, 0);
    EXPECT_VALUES(THROUGH(RILL_UINT4), 0, 0, 7, 15, 0);
    EXPECT_VALUES(THROUGH(RILL_QUINT8), 0, 0, 7, 255, 0);
    EXPECT_VALUES(THROUGH(RILL_QINT32), -9, 0, 7, 500, 0);
    EXPECT_VALUES(THROUGH(RILL_FLOAT8_E5M2), -10, -0.3125, 8, 512, NAN);
    EXPECT_VALUES(THROUGH(RILL_FLOAT8_E4M3FN), -10, -0.3125, 8, NAN, NAN);
    rill_tensor *nibbles = TENSOR(RILL_INT4, uint8_t, RILL_SHAPE(2), 0xf7, 0x0f);
    EXPECT_VALUES(rill_astype(s, nibbles, RILL_INT64), 7, -1);
    EXPECT_VALUES(rill_equal(s, nibbles, rill_scalar(s, 7)), 1, 0);
    FAILS(rill_eval(rill_add(s, nibbles, nibbles)), RILL_ERR_INVALID,
          "add: needs a numeric dtype, not int4");

    rill_float_info real;
    rill_integer_info whole;
    OK(rill_finfo(RILL_COMPLEX64, &real));
    EXPECT(real.bits == 32 && real.dtype == RILL_FLOAT32 && real.eps == 0x1p-23 &&
           real.smallest_normal == 0x1p-126);
    OK(rill_iinfo(RILL_INT4, &whole));
    EXPECT(whole.bits == 4 && whole.min == -8 && whole.max == 7);
    FAILS(rill_iinfo(RILL_FLOAT32, &whole), RILL_ERR_INVALID, "float32");
    FAILS(rill_finfo(RILL_BOOL, &real), RILL_ERR_INVALID, "bool");
}

TEST(sizes_are_tensors_too)
{
    start(NULL);
    rill_tensor *x = rill_zeros(s, RILL_BOOL, RILL_SHAPE(70000, 0, 3)),
                *wide = rill_ones(s, RILL_INT8, RILL_SHAPE(70000, 70000));
    EXPECT_VALUES(rill_shape_tensor(s, x), 70000, 0, 3);
    EXPECT_VALUES(rill_stack(s, LIST(rill_rank_tensor(s, x), rill_count_tensor(s, x)), 0), 3, 0);
    EXPECT_EQ(rill_dtype_of(rill_rank_tensor(s, x)), RILL_INT32);
    FAILS(rill_eval(rill_count_tensor(s, wide)), RILL_ERR_LIMIT, "int32 cannot hold 4900000000");
}

TEST(one_element_of_any_rank_is_an_item)
{
    start(NULL);
    double value;
    OK(rill_item(rill_full(s, RILL_INT16, RILL_SHAPE(1, 1), -4), &value));
    EXPECT_EQ(value, -4);
    FAILS(rill_item(VECTOR(1, 2), &value), RILL_ERR_INVALID,
          "float32 of shape [2] is not one real number");
    FAILS(rill_item(VECTOR(1), NULL), RILL_ERR_INVALID, "NULL");
}

TEST(stacks_are_literals_and_equality_is_whole)
{
    start(NULL);
    rill_tensor *x = rill_stack(s, LIST(VECTOR(1, -0.0F), VECTOR(3, 4)), 0);
    EXPECT_VALUES(rill_array_equal(s, x, FLOATS(RILL_SHAPE(2, 2), 1, 0, 3, 4)), 1);
    EXPECT_VALUES(rill_array_equal(s, VECTOR(1, 1), VECTOR(1)), 0);
    EXPECT_VALUES(rill_array_equal(s, VECTOR(NAN), VECTOR(NAN)), 0);
    FAILS(rill_eval(rill_stack(s, LIST(VECTOR(1), VECTOR(1, 2)), 0)), RILL_ERR_INVALID,
          "stack: shapes [1] and [2] differ");
    FAILS(rill_eval(rill_stack(s, &x, 0, 0)), RILL_ERR_INVALID, "empty");
}

TEST_IF(reduced_precision_is_float32_stored_as_bfloat16, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *x = rill_watch(s, FLOATS(RILL_SHAPE(2, 2), 257, 259, 1, 2)),
                *reduced = rill_to_reduced_precision(s, x), *g;
    rill_tensor *view = rill_matrix_transpose(s, reduced), *full = rill_to_full_precision(s, view);
    EXPECT(rill_dtype_of(reduced) == RILL_FLOAT32 && rill_is_reduced_precision(view) &&
           !rill_is_reduced_precision(full));
    EXPECT_VALUES(reduced, 256, 260, 1, 2);
    EXPECT_VALUES(rill_add(s, view, rill_scalar(s, 1)), 257, 2, 261, 3);
    EXPECT_VALUES(rill_to(s, view, rill_device_find(rt, "cpu")), 256, 1, 260, 2);
    OK(rill_grad(s, rill_square(s, full), &x, 1, &g));
    EXPECT_VALUES(g, 512, 520, 2, 4);
    FAILS(rill_eval(rill_to_reduced_precision(s, view)), RILL_ERR_INVALID,
          "in reduced precision already");
    FAILS(rill_eval(rill_to_full_precision(s, full)), RILL_ERR_INVALID,
          "in full precision already");
    FAILS(rill_eval(rill_to_reduced_precision(s, INDICES(1))), RILL_ERR_INVALID,
          "needs float32, not int64");
}

TEST(every_op_takes_reduced_precision)
{
    start(NULL);
    for (const struct use *use = uses; use < uses + n_uses; use++) {
        rill_tensor *x = every_op_operand(), *y = use->call(x),
                    *from_reduced = use->call(rill_to_reduced_precision(s, x));
        double same;
        OK(rill_item(
            rill_all(s, rill_logical_or(s, rill_equal(s, y, from_reduced), rill_not_equal(s, y, y)),
                     RILL_ALL_AXES, false),
            &same));
        EXPECT_THAT(same == 1, "%s", use->name);
    }
}

static void count_drop(void *count)
{
    atomic_fetch_add((atomic_int *)count, 1);
}

TEST(adopted_memory_is_used_in_place_and_dropped_once)
{
    start(RILL_OPTIONS(.workers = 1));
    static const int32_t values[] = {1, 2, 3, 4};
    atomic_int drops = 0;
    rill_tensor *x =
        rill_adopt(s, RILL_INT32, RILL_SHAPE(4), values, sizeof values, count_drop, &drops);
    rill_tensor *tail = rill_retain(rill_narrow(s, x, 0, 2, 4));
    rill_data *data = rill_data_of(x);
    void *host;
    OK(rill_data_acquire(data, RILL_READ, &host));
    OK(rill_data_relinquish(data));
    EXPECT(host == values && rill_data_write(data, values, sizeof values) == RILL_ERR_INVALID);
    rill_data_release(data);
    rill_scope_clear(s);
    EXPECT_VALUES(tail, 3, 4);
    EXPECT_EQ(drops, 0);
    rill_release(tail);
    EXPECT_EQ(drops, 1);
    FAILS(rill_eval(rill_adopt(s, RILL_INT32, RILL_SHAPE(1), (const char *)values + 1, 4,
                               count_drop, &drops)),
          RILL_ERR_INVALID, "aligned to 4 bytes");
    EXPECT_EQ(drops, 2);
    x = rill_adopt(s, RILL_UINT8, RILL_SHAPE(4), (const char *)values + 1, 4, NULL, NULL);
    EXPECT_VALUES(rill_bitcast(s, x, RILL_INT32, RILL_SHAPE_SCALAR), 2 << 24);
}

TEST(device_names_may_be_tensorflows)
{
    start(NULL);
    rill_device *device = rill_device_find(rt, "test:0");
    EXPECT(rill_device_find(rt, "/job:localhost/replica:0/task:0/device:TEST:0") == device &&
           !rill_device_is_gpu(device));
    EXPECT(rill_device_find(rt, "/CPU:0") == rill_device_of(VECTOR(1)));
    REFUSED(rill_device_find(rt, "/job:a/device:TPU:0"),
            "\"/job:a/device:TPU:0\": unknown kind of device");
    REFUSED(rill_device_find(rt, "/job:a"), "unknown device");
}

TEST_EVERYWHERE(integer_division_raises_no_signal)
{
    for (const struct type *type = types; type < types + N_TYPES; type++) {
        if (type->kind != 'i' || (!on_cpu() && type->bytes < 4))
            continue;
        number least = -ldexpl(1, 8 * type->bytes - 1);
        rill_tensor *a = rill_astype(s, INDICES((int64_t)least, 7, -7), type->dtype);
        rill_tensor *b = rill_astype(s, INDICES(-1, 0, 2), type->dtype);
        EXPECT_VALUES(rill_concat(s, LIST(rill_floor_divide(s, a, b), rill_remainder(s, a, b)), 0),
                      least, 0, -4, 0, 0, 1);
    }
}

TEST_IF(an_integer_0_has_no_reciprocal, ON_EACH_DEVICE)
{
    start_variant(0);
    EXPECT_VALUES(rill_reciprocal(s, INDICES(1, -1, 2, INT64_MIN)), 1, -1, 0, 0);
    FAILS(rill_eval(rill_reciprocal(s, INDICES(1, 2, 0, 4))), RILL_ERR_INVALID,
          "reciprocal: an integer 0 has no reciprocal");
}

TEST_IF(a_matrix_plus_its_own_transpose, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_scope *inner = rill_scope_inner(s);
    rill_tensor *x = rill_reshape(inner, rill_arange(inner, RILL_INT32, 0, 4, 1), RILL_SHAPE(2, 2));
    EXPECT_VALUES(rill_scope_exit(inner, rill_add(inner, x, rill_matrix_transpose(inner, x))), 0, 3,
                  3, 6);
}

TEST_EVERYWHERE(a_random_stream_is_the_same_everywhere)
{
    /* Threefry's published answer for the digits of pi, reached from the number before it. */
    rill_random stream = {UINT64_C(0x0370734413198a2e), UINT64_C(0x85a308d3243f6a88) - 70000};
    EXPECT_VALUES(rill_select(s, rill_random_bits(s, &stream, RILL_SHAPE(70001)), 0, -1),
                  UINT64_C(0x483df7a0c4923a9c));
    stream.counter--;
    EXPECT_VALUES(rill_random_uniform(s, &stream, RILL_FLOAT32, RILL_SHAPE(1)), 0x483df7p-24);
}

TEST(every_op_passes_an_error_on)
{
    start(NULL);
    for (const struct use *use = uses; use < uses + n_uses; use++) {
        if (use->has_operand) {
            FAILS(rill_eval(use->call(rill_error(s, RILL_ERR_IO, "the cause"))), RILL_ERR_IO,
                  "the cause");
            FAILS(rill_eval(use->call(NULL)), RILL_ERR_INVALID, "is NULL");
        }
        rill_scope *kept = s;
        rill_tensor *x = every_op_operand();
        s = NULL;
        EXPECT_THAT(rill_eval(use->call(x)) == RILL_ERR_INVALID, "%s", use->name);
        s = kept;
        EXPECT_THAT(!rill_eval(use->call(x)), "%s: %s", use->name, rill_last_error());
        rill_scope_clear(s);
    }
}
