/* What the quantized ops share. */
#ifndef OPS_LIBRARY_QUANTIZE_H
#define OPS_LIBRARY_QUANTIZE_H

#include "ops/op.h"

/* A zero point may be NULL. Otherwise it has `dtype`, or is a scalar that `dtype` holds. */
rill_status check_zero_point(rill_scope *s, const char *role, const rill_tensor *zero_point,
                             rill_dtype dtype);

/* q - zero_point as float32, which is exact for up to 16 bits. `zero_point` may be NULL. */
rill_tensor *centered(rill_scope *s, rill_tensor *q, rill_tensor *zero_point);

/* An operand of an integer product: it has at most 8 bits, and a zero point that suits it. */
rill_status check_factor(rill_scope *s, const char *role, const rill_tensor *q,
                         const rill_tensor *zero_point);

/* How many products of centered values a float32 is sure to add exactly, in any order. */
int64_t exact_depth(const rill_tensor *a, const rill_tensor *a_zero, const rill_tensor *b,
                    const rill_tensor *b_zero);

#endif
