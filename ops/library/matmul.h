#ifndef OPS_LIBRARY_MATMUL_H
#define OPS_LIBRARY_MATMUL_H

#include "ops/op.h"

/* `x` in `dtype`, stored in a layout that a product can read. */
rill_tensor *as_factor(rill_scope *s, rill_tensor *x, rill_dtype dtype);

#endif
