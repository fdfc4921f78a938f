#ifndef OPS_LIBRARY_REDUCTIONS_H
#define OPS_LIBRARY_REDUCTIONS_H

#include "ops/op.h"

/* The dtype of a sum or a product. */
static inline rill_dtype total_dtype(rill_dtype dtype)
{
    return dtype_is(dtype, KIND_INEXACT)         ? dtype
           : dtype_is(dtype, RILL_KIND_UNSIGNED) ? RILL_UINT64
                                                 : RILL_INT64;
}

/* Find the shape that `a` and `b` broadcast to, and the axis of it along which both have vectors of
 * one length. */
rill_status check_vector_axis(rill_scope *s, rill_tensor *a, rill_tensor *b, int64_t axis,
                              rill_dims *dims, size_t *at);

/* The sum of a b along an axis of `shape`, to which both broadcast. They have one dtype, which
 * kernels compute in. A term need not fit it. */
rill_tensor *sum_of_products(rill_scope *s, rill_tensor *a, rill_tensor *b, rill_shape shape,
                             size_t axis);

/* The same over the axes from `first` up to `end` of floats that are not empty, and the place of
 * the first maximum among such axes, in row-major order. The axes of a view need not merge, as
 * those of overlapping windows do not. These are not recorded. */
rill_tensor *sum_of_products_over(rill_scope *s, rill_tensor *a, rill_tensor *b, size_t first,
                                  size_t end);
rill_tensor *argmax_over(rill_scope *s, rill_tensor *x, size_t first, size_t end);

/* `g`, summed over the axes along which `x` was broadcast to its shape. */
rill_tensor *summed_like(rill_scope *s, rill_tensor *g, rill_tensor *x);

/* What to take from `x` so that no exponential overflows: its maximum, which is not recorded. */
rill_tensor *shift_for(rill_scope *s, rill_tensor *x, rill_axes axes);

#endif
