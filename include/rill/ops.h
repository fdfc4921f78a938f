/* Ops, with the names and meaning of the Python array API standard.
 *
 * An op borrows its operands and does not wait for its result, whose dtype and shape are known at
 * once. Operands broadcast, and their dtypes promote within a kind: mixing integers with floats, or
 * bool with either, is an error. Integers wrap. See tensor.h for ownership and failure.
 */
#ifndef RILL_OPS_H
#define RILL_OPS_H

#include <rill/tensor.h>

RILL_BEGIN_DECLS

/* Numbers. */
RILL_API rill_tensor *rill_negative(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_abs(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_square(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_add(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_subtract(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_multiply(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_maximum(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_minimum(rill_scope *s, rill_tensor *a, rill_tensor *b);

/* Floats. */
RILL_API rill_tensor *rill_divide(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_sqrt(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_exp(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_log(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_tanh(rill_scope *s, rill_tensor *x);

/* Comparisons and logic, which give bool. */
RILL_API rill_tensor *rill_equal(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_not_equal(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_less(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_less_equal(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_greater(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_greater_equal(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_logical_and(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_logical_or(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_logical_not(rill_scope *s, rill_tensor *x);

/** `a` where the bool `condition` holds, and `b` elsewhere. */
RILL_API rill_tensor *rill_where(rill_scope *s, rill_tensor *condition, rill_tensor *a,
                                 rill_tensor *b);

/** Floats become integers by truncating and saturating, with NaN as 0. Integers keep low bits. */
RILL_API rill_tensor *rill_astype(rill_scope *s, rill_tensor *x, rill_dtype dtype);

/* Views, which share storage where strides allow. One size given to reshape may be -1. */
RILL_API rill_tensor *rill_reshape(rill_scope *s, rill_tensor *x, rill_shape shape);
RILL_API rill_tensor *rill_broadcast_to(rill_scope *s, rill_tensor *x, rill_shape shape);
RILL_API rill_tensor *rill_permute_dims(rill_scope *s, rill_tensor *x, rill_axes order);
RILL_API rill_tensor *rill_matrix_transpose(rill_scope *s, rill_tensor *x);

/* Reductions. Sums and products of bool and signed integers are int64; of unsigned ones, uint64.
 * max and min pass NaN on, and have no value over nothing. */
RILL_API rill_tensor *rill_sum(rill_scope *s, rill_tensor *x, rill_axes axes, bool keepdims);
RILL_API rill_tensor *rill_prod(rill_scope *s, rill_tensor *x, rill_axes axes, bool keepdims);
RILL_API rill_tensor *rill_mean(rill_scope *s, rill_tensor *x, rill_axes axes, bool keepdims);
RILL_API rill_tensor *rill_max(rill_scope *s, rill_tensor *x, rill_axes axes, bool keepdims);
RILL_API rill_tensor *rill_min(rill_scope *s, rill_tensor *x, rill_axes axes, bool keepdims);

/* The int64 index of the first NaN, or else of the first extreme. */
RILL_API rill_tensor *rill_argmax(rill_scope *s, rill_tensor *x, int64_t axis, bool keepdims);
RILL_API rill_tensor *rill_argmin(rill_scope *s, rill_tensor *x, int64_t axis, bool keepdims);

/** The product over the last two axes; the others broadcast. A vector acts as a row or column. */
RILL_API rill_tensor *rill_matmul(rill_scope *s, rill_tensor *a, rill_tensor *b);

RILL_API rill_tensor *rill_softmax(rill_scope *s, rill_tensor *x, int64_t axis);

/** (x - mean) / sqrt(variance + eps) * gain + bias along the last axis. Either may be NULL. */
RILL_API rill_tensor *rill_layer_norm(rill_scope *s, rill_tensor *x, rill_tensor *gain,
                                      rill_tensor *bias, double eps);

RILL_END_DECLS
#endif
