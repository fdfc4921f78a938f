/* The steps that ops are built from. They take checked operands, or errors, which they pass on, so
 * that they nest like public ops do. */
#ifndef OPS_BUILD_H
#define OPS_BUILD_H

#include "ops/scope.h"

extern const struct op constant_op, cast_op;

/* NULL if the op may go on, or else the error tensor that is its result. */
rill_tensor *op_refusal(rill_scope *s, const char *op, size_t n, rill_tensor *const operands[]);

/* The same for an op that computes, which under RILL_STRICT needs its operands on the device. */
rill_tensor *op_refusal_to_compute(rill_scope *s, const char *op, size_t n,
                                   rill_tensor *const operands[]);

/* These fail with a message that starts with `op`. */
rill_status op_check_dtype(const char *op, rill_dtype dtype, unsigned kinds);
rill_status op_promote(const char *op, size_t n, rill_tensor *const operands[], rill_dtype *dtype);

static inline bool is_error(const rill_tensor *t)
{
    return t->dtype == 0;
}

/* A tensor on the scope's device whose op is held back. */
rill_tensor *build_held(rill_scope *s, rill_dtype dtype, rill_shape shape, struct held held);

rill_tensor *build_constant(rill_scope *s, rill_dtype dtype, rill_shape shape, double value);

/* `x` itself if it has that dtype already. */
rill_tensor *build_cast(rill_scope *s, rill_tensor *x, rill_dtype dtype);

/* A row-major tensor of the same value, computed on x's own device if it is not one already. */
rill_tensor *build_dense(rill_scope *s, rill_tensor *x);

/* Another view of x's storage. `strides` are relative to x's present layout. */
rill_tensor *build_view(rill_scope *s, rill_tensor *x, rill_shape shape, const int64_t strides[]);

/* Axis i of the result is axis order[i] of `x`. */
rill_tensor *build_permuted(rill_scope *s, rill_tensor *x, const size_t order[]);

/* The same elements in row-major order. The counts agree. */
rill_tensor *build_reshaped(rill_scope *s, rill_tensor *x, rill_shape shape);

#endif
