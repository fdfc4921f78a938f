/* Quantized arithmetic, with ONNX's meaning. These are ops; see ops.h.
 *
 * A quantized value q stands for (q - zero_point) * scale. It is an integer of up to 32 bits, an
 * int4, a uint4 or a float8. Its zero point has the same dtype, or is a rill_scalar, or is NULL for
 * 0. Floats of 16 bits are computed in float32, and rounded once.
 */
#ifndef RILL_QUANTIZED_H
#define RILL_QUANTIZED_H

#include <rill/nn.h>

RILL_BEGIN_DECLS

/**
 * Which scale and zero point each element has. A tensor of one element serves them all. Otherwise,
 * with no `block`, a vector has one for each position along `axis`. With a `block`, they have the
 * shape of the values, but one for each `block` positions along `axis`; the last may be shorter.
 */
typedef struct rill_quantization {
    size_t size;
    int64_t axis RILL_ZERO;      /**< 0 */
    int64_t block RILL_ZERO;     /**< none */
    int64_t overflows RILL_ZERO; /**< if not 0, a float8 out of range is NaN or infinite */
} rill_quantization;

#define RILL_QUANTIZATION(...) RILL_SIZED(rill_quantization, __VA_ARGS__)

/**
 * x / scale, rounded with ties to even, plus the zero point, and saturated to the range of `dtype`.
 * NaN gives an integer's zero point. `how` may be NULL. This is ONNX's QuantizeLinear.
 */
RILL_API rill_tensor *rill_quantize(rill_scope *s, rill_tensor *x, rill_tensor *scale,
                                    rill_tensor *zero_point, rill_dtype dtype,
                                    const rill_quantization *how);

/** (q - zero_point) * scale, in the dtype of `scale`. `how` may be NULL. DequantizeLinear. */
RILL_API rill_tensor *rill_dequantize(rill_scope *s, rill_tensor *q, rill_tensor *scale,
                                      rill_tensor *zero_point, const rill_quantization *how);

/**
 * `x` as uint8, with the scale and the zero point, both of rank 0, that spread 0 and all its values
 * over 0 to 255. The scale is float32, or float64 if `x` is; it is 1 if `x` has only zeros.
 * DynamicQuantizeLinear.
 */
RILL_API rill_tensor *rill_quantize_dynamic(rill_scope *s, rill_tensor *x, rill_tensor **scale,
                                            rill_tensor **zero_point);

/**
 * rill_matmul() of a - a_zero and b - b_zero, for integers of up to 8 bits. Its int32 sums are
 * exact, and wrap if they must. `a_zero` broadcasts to one for each row of `a`, [..., M, 1], and
 * `b_zero` to one for each column of `b`, [..., 1, N]. MatMulInteger.
 */
RILL_API rill_tensor *rill_integer_matmul(rill_scope *s, rill_tensor *a, rill_tensor *a_zero,
                                          rill_tensor *b, rill_tensor *b_zero);

/**
 * The same for rill_conv(). Padding counts as `x_zero`, which has one element. `weights_zero` has
 * one, or one for each output channel. ConvInteger.
 */
RILL_API rill_tensor *rill_integer_conv(rill_scope *s, rill_tensor *x, rill_tensor *x_zero,
                                        rill_tensor *weights, rill_tensor *weights_zero,
                                        const rill_conv_options *options);

/**
 * Floats [..., K] times the transpose of weights [N, K] give [..., N], in the dtype of `x`. Each
 * row of weights is quantized in B blocks, to unsigned integers of 2, 4 or 8 `bits`. ONNX Runtime's
 * MatMulNBits.
 *
 * `packed` is uint8 [N, B, bytes of a block], with the first value of each byte in its low bits.
 * The last block may go beyond K. `scales` is floats [N, B]. `zero_points` is NULL for
 * 2^(bits - 1), or floats [N, B], or uint8 with each row's B values packed as the weights are.
 * Only `x` has a gradient.
 */
RILL_API rill_tensor *rill_block_matmul(rill_scope *s, rill_tensor *x, rill_tensor *packed,
                                        rill_tensor *scales, rill_tensor *zero_points, int bits);

RILL_END_DECLS
#endif
