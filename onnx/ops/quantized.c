/* Quantizing, and arithmetic on what is quantized. A tensor's scale and zero point follow it. */
#include "onnx/ops/shared.h"

static const rill_quantization *layout(struct onnx_call *c, rill_quantization *how)
{
    bool is_one = COUNT(IN(1)) == 1 && (!INT("block_size") || RANK(IN(1)) != RANK(X));
    *how = (rill_quantization){sizeof *how, is_one ? 0 : AXIS(RANK(X), INT("axis")),
                               is_one ? 0 : INT("block_size"), HAS("saturate") && !INT("saturate")};
    return how;
}

static rill_tensor *quantize(struct onnx_call *c)
{
    rill_dtype precision = DTYPE_OR("precision", DTYPE(IN(1)));
    rill_tensor *x = dtype_is(DTYPE(X), KIND_FLOAT) && !INT("precision") ? X : AS(X, precision);
    return F(quantize, x, AS(IN(1), precision), IN(2),
             IN(2) ? DTYPE(IN(2)) : DTYPE_OR("output_dtype", RILL_UINT8),
             layout(c, &(rill_quantization){0}));
}

static rill_tensor *dequantize(struct onnx_call *c)
{
    rill_dtype to = DTYPE_OR("output_dtype", DTYPE(IN(1)));
    rill_tensor *scale = to == DTYPE(IN(1)) ? IN(1) : onnx_wide(c->s, IN(1));
    return AS(F(dequantize, X, scale, IN(2), layout(c, &(rill_quantization){0})), to);
}

static rill_tensor *quantize_dynamic(struct onnx_call *c)
{
    return F(quantize_dynamic, X, &c->out[1], &c->out[2]);
}

/* ---- Products ---- */

/* A vector has one number for each row of the left operand. */
static rill_tensor *per_row(struct onnx_call *c, rill_tensor *t)
{
    return !t || RANK(t) != 1 ? t
           : COUNT(t) == 1    ? F(reshape, t, RILL_SHAPE_SCALAR)
                              : F(expand_dims, t, 1);
}

static rill_tensor *integer_matmul(struct onnx_call *c)
{
    return F(integer_matmul, X, per_row(c, IN(2)), IN(1), IN(3));
}

static rill_tensor *rescaled(struct onnx_call *c, rill_tensor *sums, rill_tensor *a_scale,
                             rill_tensor *b_scale)
{
    return MUL(AS(sums, RILL_FLOAT32), MUL(onnx_wide(c->s, a_scale), b_scale));
}

/* Sums whose step is `scale`, to the quantization at these two inputs. */
static rill_tensor *requantized(struct onnx_call *c, rill_tensor *sums, rill_tensor *scale,
                                size_t at)
{
    rill_tensor *steps = MUL(AS(sums, RILL_FLOAT32), DIV(scale, IN(at)));
    return F(quantize, steps, F(ones, DTYPE(steps), RILL_SHAPE_SCALAR), IN(at + 1),
             DTYPE(IN(at + 1)), NULL);
}

static rill_tensor *linear_matmul(struct onnx_call *c)
{
    rill_tensor *sums = F(integer_matmul, X, per_row(c, IN(2)), IN(3), IN(5));
    return requantized(c, sums, MUL(per_row(c, IN(1)), IN(4)), 6);
}

static rill_tensor *linear_gemm(struct onnx_call *c)
{
    rill_tensor *a = INT("transA") ? F(matrix_transpose, X) : X;
    rill_tensor *b = INT("transB") ? F(matrix_transpose, IN(3)) : IN(3);
    rill_tensor *sums = onnx_plus(c, F(integer_matmul, a, per_row(c, IN(2)), b, IN(5)), IN(6));
    rill_tensor *scale = MUL(onnx_scaled(c, IN(1), REAL("alpha")), IN(4));
    if (!IN(7) != !IN(8))
        return REFUSE("it needs both a scale and a zero point for its output, or neither");
    return IN(7) ? requantized(c, sums, scale, 7) : MUL(AS(sums, RILL_FLOAT32), scale);
}

static rill_tensor *matmul_to_float(struct onnx_call *c)
{
    rill_tensor *sums = F(integer_matmul, X, per_row(c, IN(4)), IN(1), IN(5));
    return AS(onnx_plus(c, rescaled(c, sums, per_row(c, IN(2)), IN(3)), IN(6)), DTYPE(IN(2)));
}

rill_tensor *onnx_dynamic_matmul(struct onnx_call *c, rill_tensor *x, rill_tensor *w,
                                 rill_tensor *scale, rill_tensor *zero)
{
    rill_tensor *x_scale, *x_zero, *q = F(quantize_dynamic, x, &x_scale, &x_zero);
    return rescaled(c, F(integer_matmul, q, x_zero, w, zero), x_scale, scale);
}

static rill_tensor *dynamic_matmul(struct onnx_call *c)
{
    return onnx_plus(c, onnx_dynamic_matmul(c, X, IN(1), IN(2), IN(3)), IN(4));
}

/* Older tools store the scales and the zero points as vectors. */
static rill_tensor *matmul_n_bits(struct onnx_call *c)
{
    int64_t n = INT("N"), block = INT("block_size"), bits = INT("bits");
    if (n < 1 || block < 1 || DIM(X, -1) != INT("K"))
        return REFUSE("its N, K or block_size does not suit shape %s", SHAPE_TEXT(SHAPE(X)));
    int64_t blocks = CEIL_DIV(INT("K"), block);
    rill_tensor *zeros = IN(3) ? VIEW(IN(3), n, COUNT(IN(3)) / n) : NULL;
    rill_tensor *y = F(block_matmul, X, VIEW(IN(1), n, blocks, block * bits / 8),
                       VIEW(IN(2), n, blocks), zeros, (int)bits);
    return onnx_plus(c, y, IN(5));
}

static const char *lacks_bits(const struct onnx_node *node)
{
    int64_t bits = onnx_integer_attribute(node, "bits");
    return bits == 2 || bits == 4 || bits == 8 ? NULL : "bits other than 2, 4 or 8";
}

/* Bytes that each hold several values, the first in the low bits, as `count` along the last axis.
 */
static rill_tensor *unpacked(struct onnx_call *c, rill_tensor *t, int64_t count)
{
    int64_t bits = DTYPE(t) == RILL_UINT8 ? INT("bits") : 8;
    if (bits == 8)
        return t;
    rill_tensor *shifts = F(arange_int64, RILL_UINT8, 0, 8, bits);
    rill_tensor *y =
        F(bitwise_and, F(bitwise_right_shift, F(expand_dims, t, -1), shifts), N((1 << bits) - 1));
    y = RESHAPED(y, onnx_sizes(t, 0, RANK(t) - 1), RILL_SHAPE(DIM(t, -1) * 8 / bits));
    return F(slice, y, -1, 0, count, 1);
}

/* An index that is out of range gives zeros. */
static rill_tensor *gather_blocks(struct onnx_call *c)
{
    int64_t rank = RANK(X), axis = AXIS(rank, INT("gather_axis")),
            along = AXIS(rank, INT("quantize_axis"));
    if (axis == along)
        return REFUSE("it cannot gather along the axis of its blocks");
    rill_tensor *at = VIEW(AS(IN(1), RILL_INT64), COUNT(IN(1))), *size = N(DIM(X, axis));
    rill_tensor *is_inside = AND(F(less, at, size), F(greater_equal, at, F(negative, size)));
    at = IF(is_inside, at, N(0));
    rill_tensor *zeros = IN(3) ? unpacked(c, F(take, IN(3), at, axis), DIM(IN(2), -1))
                         : DTYPE(X) == RILL_UINT8 ? N(1 << (INT("bits") - 1))
                                                  : NULL;
    rill_tensor *y =
        F(dequantize, unpacked(c, F(take, X, at, axis), INT64_MAX), F(take, IN(2), at, axis), zeros,
          RILL_QUANTIZATION(.axis = along, .block = INT("block_size")));
    y = IF(onnx_along(c, is_inside, axis, rank), y, N(0));
    return RESHAPED(y, onnx_sizes(y, 0, axis), SHAPE(IN(1)), onnx_sizes(y, axis + 1, rank));
}

/* ---- Convolution ---- */

static rill_tensor *integer_conv(struct onnx_call *c)
{
    rill_conv_options how;
    return onnx_convolution(c, X, IN(1), &how) ? F(integer_conv, X, IN(2), IN(1), IN(3), &how)
                                               : c->error;
}

static rill_tensor *linear_conv(struct onnx_call *c)
{
    rill_conv_options how;
    if (!onnx_convolution(c, X, IN(3), &how))
        return c->error;
    rill_tensor *sums = F(integer_conv, X, IN(2), IN(3), IN(5), &how);
    sums = IN(8) ? ADD(sums, onnx_along(c, IN(8), 1, RANK(X))) : sums;
    return requantized(c, sums, MUL(IN(1), onnx_along(c, IN(4), 1, RANK(X))), 6);
}

/* ---- Ops on floats, between a dequantization and a quantization ---- */

static rill_tensor *real(struct onnx_call *c, size_t at)
{
    return F(dequantize, IN(at), IN(at + 1), IN(at + 2), NULL);
}

static rill_tensor *rounded(struct onnx_call *c, rill_tensor *y, size_t at)
{
    return F(quantize, y, IN(at), IN(at + 1), DTYPE(IN(at + 1) ? IN(at + 1) : X), NULL);
}

static rill_tensor *linear_binary(struct onnx_call *c)
{
    return rounded(c, c->node->op->binary(c->s, real(c, 0), real(c, 3)), 6);
}

static rill_tensor *linear_sigmoid(struct onnx_call *c)
{
    return rounded(c, F(sigmoid, real(c, 0)), 3);
}

static rill_tensor *linear_leaky_relu(struct onnx_call *c)
{
    return rounded(c, onnx_activation("LeakyRelu")->activate(c, real(c, 0), REAL("alpha"), 0), 3);
}

static rill_tensor *linear_global_average(struct onnx_call *c)
{
    rill_tensor *y = real(c, 0);
    for (int64_t axis = 2; axis < RANK(X); axis++)
        y = F(mean, y, RILL_AXES(axis), true);
    return rounded(c, y, 3);
}

static rill_tensor *linear_concat(struct onnx_call *c)
{
    size_t n = c->n_in / 3;
    rill_tensor **parts = onnx_scratch(c, (int64_t)n, sizeof(void *));
    if (!parts || c->n_in % 3 != 2)
        return REFUSE("each tensor needs a scale and a zero point");
    for (size_t i = 0; i < n; i++)
        parts[i] = real(c, 2 + 3 * i);
    return rounded(c, F(concat, parts, n, AXIS(RANK(*parts), INT("axis"))), 0);
}

#define LAYOUT AN_INT("axis", 1), AN_INT("block_size", 0), A_DTYPE("output_dtype", 0)
#define QUANTIZING RULES(LAYOUT, A_FLAG("saturate", 1), A_DTYPE("precision", 0))

/* clang-format off */
const struct onnx_op onnx_quantized_ops[] = {
    {"ConvInteger", 10, "TTtt", 1, integer_conv, BATCHED, RULES(CONV_RULES)},
    {"DequantizeLinear", 10, "TTt", 1, dequantize, ROWWISE, RULES(LAYOUT)},
    {"DynamicQuantizeLinear", 11, "T", 3, quantize_dynamic},
    {"MatMulInteger", 10, "TTtt", 1, integer_matmul, ROWWISE},
    {"QLinearConv", 10, "TTTTTTTTt", 1, linear_conv, BATCHED, RULES(CONV_RULES)},
    {"QLinearMatMul", 10, "TTTTTTTT", 1, linear_matmul, ROWWISE | WIDENS},
    {"QuantizeLinear", 10, "TTt", 1, quantize, ROWWISE, QUANTIZING},
    {MS "DequantizeLinear", 1, "TTt", 1, dequantize, ROWWISE, RULES(LAYOUT)},
    {MS "DynamicQuantizeMatMul", 1, "TTTtt", 1, dynamic_matmul},
    {MS "GatherBlockQuantized", 1, "TTTt", 1, gather_blocks, ROWWISE,
     RULES(AN_INT("gather_axis", 0), AN_INT("quantize_axis", 1), AN_INT("block_size", 128), AN_INT("bits", 4)),
     lacks_bits},
    {MS "MatMulIntegerToFloat", 1, "TTTTttt", 1, matmul_to_float, ROWWISE},
    {MS "MatMulNBits", 1, "TTTt-t", 1, matmul_n_bits, ROWWISE,
     RULES(REQUIRED("K", ONNX_INT), REQUIRED("N", ONNX_INT), REQUIRED("block_size", ONNX_INT),
           AN_INT("bits", 4), AN_INT("accuracy_level", 0), ONLY("weight_prepacked", 0)),
     lacks_bits},
    {MS "QGemm", 1, "TTTTTTttt", 1, linear_gemm, ROWWISE,
     RULES(AN_INT("transA", 0), AN_INT("transB", 0), A_FLOAT("alpha", 1))},
    {MS "QLinearAdd", 1, "TTtTTtTt", 1, linear_binary, ROWWISE, .binary = rill_add},
    {MS "QLinearConcat", 1, "TTT*", 1, linear_concat, ROWWISE, RULES(REQUIRED("axis", ONNX_INT))},
    {MS "QLinearGlobalAveragePool", 1, "TTTTT", 1, linear_global_average, BATCHED, RULES(ONLY("channels_last", 0))},
    {MS "QLinearLeakyRelu", 1, "TTtTt", 1, linear_leaky_relu, ROWWISE, RULES(A_FLOAT("alpha", 0.01))},
    {MS "QLinearMul", 1, "TTtTTtTt", 1, linear_binary, ROWWISE, .binary = rill_multiply},
    {MS "QLinearSigmoid", 1, "TTtTt", 1, linear_sigmoid, ROWWISE},
    {MS "QuantizeLinear", 1, "TTt", 1, quantize, ROWWISE, QUANTIZING},
    {0},
};
/* clang-format on */
