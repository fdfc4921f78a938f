/* Element-wise ops. Their operands broadcast and promote; see ops.h. Integers wrap. */
#ifndef RILL_ELEMENTWISE_H
#define RILL_ELEMENTWISE_H

#include <rill/tensor.h>

RILL_BEGIN_DECLS

/** Arithmetic on one operand. An integer's reciprocal truncates, and that of 0 is an error. */
RILL_API rill_tensor *rill_positive(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_negative(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_abs(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_sign(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_square(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_reciprocal(rill_scope *s, rill_tensor *x);

/** Rounding to a whole number, in the same dtype. rill_round() takes ties to even. */
RILL_API rill_tensor *rill_floor(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_ceil(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_trunc(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_round(rill_scope *s, rill_tensor *x);

/** Arithmetic on two. As in NumPy, an integer to a negative power is an error, and over 0 is 0. */
RILL_API rill_tensor *rill_add(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_subtract(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_multiply(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_divide(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_floor_divide(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_remainder(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_pow(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_maximum(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_minimum(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_copysign(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_nextafter(rill_scope *s, rill_tensor *a, rill_tensor *b);

/** `x` kept within the bounds, in its own dtype. Either may be NULL. A NaN in any is passed on. */
RILL_API rill_tensor *rill_clip(rill_scope *s, rill_tensor *x, rill_tensor *min, rill_tensor *max);

/** Functions of floats. */
RILL_API rill_tensor *rill_sqrt(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_exp(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_expm1(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_log(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_log1p(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_log2(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_log10(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_sin(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_cos(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_tan(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_asin(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_acos(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_atan(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_sinh(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_cosh(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_tanh(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_asinh(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_acosh(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_atanh(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_erf(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_atan2(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_hypot(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_logaddexp(rill_scope *s, rill_tensor *a, rill_tensor *b);

/** Activations. gelu is the exact form. At -infinity, gelu and silu give -0. */
RILL_API rill_tensor *rill_sigmoid(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_relu(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_gelu(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_silu(rill_scope *s, rill_tensor *x);

/** Complex numbers. rill_complex() makes a + bi. */
RILL_API rill_tensor *rill_real(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_imag(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_conj(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_complex(rill_scope *s, rill_tensor *a, rill_tensor *b);

/** Tests, comparisons and logic, which give bool. */
RILL_API rill_tensor *rill_isnan(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_isinf(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_isfinite(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_signbit(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_logical_not(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_equal(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_not_equal(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_less(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_less_equal(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_greater(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_greater_equal(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_logical_and(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_logical_or(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_logical_xor(rill_scope *s, rill_tensor *a, rill_tensor *b);

/** Bits. A shift by the width or more, or by a negative amount, shifts every bit out. */
RILL_API rill_tensor *rill_bitwise_invert(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_bitwise_and(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_bitwise_or(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_bitwise_xor(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_bitwise_left_shift(rill_scope *s, rill_tensor *a, rill_tensor *b);
RILL_API rill_tensor *rill_bitwise_right_shift(rill_scope *s, rill_tensor *a, rill_tensor *b);

/** `a` where the bool `condition` holds, and `b` elsewhere. */
RILL_API rill_tensor *rill_where(rill_scope *s, rill_tensor *condition, rill_tensor *a,
                                 rill_tensor *b);

/**
 * Floats become integers by truncating and saturating, with NaN as 0. Integers keep their low bits.
 * A complex number becomes only another or bool: take its parts with rill_real() and rill_imag().
 */
RILL_API rill_tensor *rill_astype(rill_scope *s, rill_tensor *x, rill_dtype dtype);

RILL_END_DECLS
#endif
