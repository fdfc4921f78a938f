/* The quantized ops on each device, their mistakes and their memory. numpy/ has more values. */
#include "tests/array.h"

#define BYTES(shape, ...) TENSOR(RILL_UINT8, uint8_t, shape, __VA_ARGS__)
#define SIGNED_BYTES(shape, ...) TENSOR(RILL_INT8, int8_t, shape, __VA_ARGS__)
#define NUMBER(value) rill_scalar(s, value)

static rill_tensor *filled(rill_dtype dtype, rill_shape shape, double value)
{
    rill_tensor *t =
        rill_add(s, rill_zeros(s, dtype, shape), rill_full(s, dtype, RILL_SHAPE(1), value));
    OK(rill_eval(t));
    return t;
}

TEST_IF(quantizing_rounds_ties_to_even_and_saturates, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *x = VECTOR(1, 3, 5, -3, 1000, -INFINITY, NAN, 1e10F);
    rill_tensor *q = rill_quantize(s, x, NUMBER(2), NUMBER(1), RILL_INT8, NULL);
    EXPECT_VALUES(q, 1, 3, 3, -1, 127, -128, 1, 127);
    EXPECT_VALUES(rill_dequantize(s, q, NUMBER(2), NUMBER(1), NULL), 0, 4, 4, -4, 252, -258, 0,
                  252);
    EXPECT_VALUES(rill_quantize(s, x, NUMBER(2), NUMBER(1 << 30), RILL_INT32, NULL), 0x1p30,
                  0x1p30 + 2, 0x1p30 + 2, 0x1p30 - 2, 0x1p30 + 500, INT32_MIN, 0x1p30, INT32_MAX);
}

TEST_IF(four_bits_and_float8_need_no_fall_back, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *x = VECTOR(-1000, -5, 0.003F, 11, 35, INFINITY), *two = NUMBER(2);
#define THROUGH(dtype, how) \
    rill_dequantize(s, rill_quantize(s, x, two, NULL, dtype, how), two, NULL, NULL)
    EXPECT_VALUES(THROUGH(RILL_INT4, NULL), -16, -4, 0, 12, 14, 14);
    EXPECT_VALUES(THROUGH(RILL_UINT4, NULL), 0, 0, 0, 12, 30, 30);
    EXPECT_VALUES(THROUGH(RILL_FLOAT8_E4M3FN, NULL), -896, -5, 0x1p-8, 11, 36, 896);
    EXPECT_VALUES(THROUGH(RILL_FLOAT8_E4M3FNUZ, RILL_QUANTIZATION(.overflows = 1)), NAN, -5, 0x1p-8,
                  11, 36, NAN);
}

TEST_IF(each_block_has_its_scale_and_the_last_may_be_short, ON_EACH_DEVICE)
{
    start_variant(0);
    const rill_quantization *how = RILL_QUANTIZATION(.axis = -1, .block = 2);
    rill_tensor *scales = FLOATS(RILL_SHAPE(2, 2), 1, 2, 4, 8);
    rill_tensor *q = rill_quantize(s, FLOATS(RILL_SHAPE(2, 3), 8, 16, 24, 32, 40, 48), scales, NULL,
                                   RILL_UINT8, how);
    EXPECT_VALUES(q, 8, 16, 12, 8, 10, 6);
    EXPECT_VALUES(rill_dequantize(s, q, scales, NULL, how), 8, 16, 24, 32, 40, 48);
}

TEST_IF(a_dynamic_scale_spans_zero_and_every_value, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *scale, *zero;
    EXPECT_VALUES(rill_quantize_dynamic(s, VECTOR(-10, 0, 3, 500), &scale, &zero), 0, 5, 7, 255);
    EXPECT_VALUES(scale, 2);
    EXPECT_VALUES(zero, 5);
    EXPECT_VALUES(rill_quantize_dynamic(s, VECTOR(0, 0, 0, 0), &scale, NULL), 0, 0, 0, 0);
    EXPECT_VALUES(scale, 1);
    EXPECT_VALUES(rill_quantize_dynamic(s, VECTOR(-3e38F, 0, 2e38F, 0), NULL, NULL), 0, 153, 255,
                  153);
}

TEST_IF(integer_sums_are_exact_beyond_a_floats_digits, ON_EACH_DEVICE)
{
    enum { DEPTH = 9001 };
    start_variant(0);
    rill_tensor *y = rill_integer_matmul(
        s, filled(RILL_UINT8, RILL_SHAPE(2, DEPTH), 255), BYTES(RILL_SHAPE(2, 1), 0, 2),
        filled(RILL_INT8, RILL_SHAPE(DEPTH, 2), 127), SIGNED_BYTES(RILL_SHAPE(2), -128, 0));
    EXPECT_EQ(rill_dtype_of(y), RILL_INT32);
    EXPECT_VALUES(y, DEPTH * 255 * 255, DEPTH * 255 * 127, DEPTH * 253 * 255, DEPTH * 253 * 127);
}

TEST_IF(a_convolutions_padding_is_its_zero_point, ON_EACH_DEVICE)
{
    enum { CHANNELS = 301 };
    start_variant(0);
    rill_tensor *y =
        rill_integer_conv(s, filled(RILL_UINT8, RILL_SHAPE(1, CHANNELS, 2), 255), NUMBER(2),
                          filled(RILL_INT8, RILL_SHAPE(2, CHANNELS, 2), 127),
                          SIGNED_BYTES(RILL_SHAPE(2), -128, 126), RILL_CONV(.pad_before = {2}));
    EXPECT_VALUES(y, 0, CHANNELS * 253 * 255, CHANNELS * 253 * 510, 0, CHANNELS * 253,
                  CHANNELS * 506);
}

TEST_IF(packed_weights_start_in_the_low_bits, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *x = VECTOR(1, 10, 100),
                *packed = BYTES(RILL_SHAPE(2, 2, 1), 0x21, 0xf3, 0x98, 0xfa);
    rill_tensor *scales = FLOATS(RILL_SHAPE(2, 2), 1, 2, 1, -1);
    EXPECT_VALUES(rill_block_matmul(s, x, packed, scales, BYTES(RILL_SHAPE(2, 1), 0x10, 0x88), 4),
                  421, -190);
    EXPECT_VALUES(rill_block_matmul(s, x, packed, scales, NULL, 4), -1067, -190);
}

TEST(mistakes_with_quantized_values_are_named)
{
    start(NULL);
    rill_tensor *x = filled(RILL_FLOAT32, RILL_SHAPE(2, 4), 1), *one = NUMBER(1), *g;
    rill_tensor *q = filled(RILL_UINT8, RILL_SHAPE(4, 4), 1);
    rill_tensor *packed = filled(RILL_UINT8, RILL_SHAPE(2, 4, 1), 1), *scales = rill_watch(s, x);
    rill_grad(s, rill_block_matmul(s, x, packed, scales, NULL, 8), &scales, 1, &g);
    FAILS(rill_eval(g), RILL_ERR_UNSUPPORTED, "block_matmul has no gradient for its scales");
    const struct {
        rill_tensor *result;
        const char *message;
    } cases[] = {
        {rill_quantize(s, x, one, NULL, RILL_INT64, NULL), "at most 32 bits, unlike int64"},
        {rill_quantize(s, x, one, NUMBER(-1), RILL_UINT8, NULL), "uint8 cannot hold the scalar -1"},
        {rill_quantize(s, x, VECTOR(1, 2, 3), NULL, RILL_INT8, NULL),
         "quantize: the scale has shape [3]; axis 0 of shape [2, 4] needs [2]"},
        {rill_dequantize(s, q, x, NULL, RILL_QUANTIZATION(.block = 3, .axis = 1)), "needs [4, 2]"},
        {rill_dequantize(s, q, one, INDICES(1), NULL), "zero point is int64, and must be uint8"},
        {rill_integer_matmul(s, q, NULL, x, NULL), "at most 8 bits, not float32"},
        {rill_integer_matmul(s, q, rill_select(s, q, 0, 0), q, NULL),
         "integer_matmul: a_zero of shape [4] does not broadcast to [4, 1]"},
        {rill_block_matmul(s, x, packed, x, NULL, 3), "2, 4 or 8 bits, not 3"},
        {rill_block_matmul(s, x, packed, x, NULL, 4), "[2, 4] does not suit 4 blocks of 2 weights"},
        {rill_block_matmul(s, x, packed, x, q, 8), "zero points have shape [4, 4]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        FAILS(rill_eval(cases[i].result), RILL_ERR_INVALID, cases[i].message);
}

/* As floats, each large operand would take 64 MiB. */
TEST(quantized_operands_become_floats_a_tile_at_a_time)
{
    start(RILL_OPTIONS(.memory = 48 * MIB));
    rill_tensor *tall = filled(RILL_UINT8, RILL_SHAPE(1 << 16, 256), 3), *y;
    y = rill_integer_matmul(s, tall, NUMBER(1), filled(RILL_INT8, RILL_SHAPE(256, 2), -1), NULL);
    EXPECT_VALUES(rill_unique_values(s, y), -512);
    rill_tensor *line = rill_reshape(s, tall, RILL_SHAPE(-1));
    EXPECT_VALUES(rill_integer_matmul(s, line, NULL, line, NULL), 9 << 24);
    rill_scope_clear(s);

    rill_tensor *x = rill_watch(s, filled(RILL_FLOAT32, RILL_SHAPE(4096), 1));
    y = rill_block_matmul(s, x, filled(RILL_UINT8, RILL_SHAPE(4096, 64, 32), 0x9a),
                          filled(RILL_FLOAT32, RILL_SHAPE(4096, 64), 2), NULL, 4);
    EXPECT_VALUES(rill_unique_values(s, y), 3 * 4096);
    OK(rill_grad(s, rill_square(s, y), &x, 1, &y));
    EXPECT_VALUES(rill_unique_values(s, y), 3 * 0x1p26, 3 * 0x1p27);
}

static rill_status with_constant_weights(rill_scope *own, rill_tensor *const in[],
                                         rill_tensor *out[], void *context)
{
    rill_tensor *const *weights = context;
    out[0] = rill_block_matmul(own, in[0], weights[0], weights[1], NULL, 4);
    out[1] = rill_integer_matmul(own, rill_astype(own, in[0], RILL_UINT8), NULL,
                                 rill_reshape(own, weights[0], RILL_SHAPE(4096, -1)), NULL);
    return RILL_OK;
}

/* Folded into floats, they would take 96 MiB. */
TEST(a_program_leaves_its_constant_weights_quantized)
{
    start(RILL_OPTIONS(.memory = 32 * MIB));
    rill_tensor *weights[] = {filled(RILL_UINT8, RILL_SHAPE(4096, 64, 32), 0x9a),
                              filled(RILL_FLOAT32, RILL_SHAPE(4096, 64), 2)};
    rill_tensor *x = filled(RILL_FLOAT32, RILL_SHAPE(4096), 1), *out[2];
    rill_program *program = rill_program_new(rt, with_constant_weights, 1, 2, weights);
    OK(rill_program_run(s, program, &x, out));
    rill_program_free(program);
    EXPECT_VALUES(rill_unique_values(s, out[0]), 3 * 4096);
    EXPECT_VALUES(rill_unique_values(s, out[1]), 0x9a * 4096);
}
