#ifndef OPS_LIBRARY_MATMUL_H
#define OPS_LIBRARY_MATMUL_H

#include "ops/op.h"

/* `x` in `dtype`, stored in a layout that a product can read. */
rill_tensor *as_factor(rill_scope *s, rill_tensor *x, rill_dtype dtype);

/* Find the shape of rill_matmul()'s result. */
rill_status check_product_shape(rill_scope *s, const rill_tensor *a, const rill_tensor *b,
                                rill_dims *dims);

#endif
