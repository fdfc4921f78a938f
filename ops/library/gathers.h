/* The gather and the scatter over three axes, which are each other's gradient. */
#ifndef OPS_LIBRARY_GATHERS_H
#define OPS_LIBRARY_GATHERS_H

#include "ops/scope.h"

/* `x` is [outer, extent, inner], and `indices` is int64 [outer, count, inner]. */
rill_tensor *gathered(rill_scope *s, rill_tensor *x, rill_tensor *indices, bool wraps);

/* The same, and `updates` has the shape of `indices`. The result is in x's computed dtype. */
rill_tensor *scattered(rill_scope *s, rill_tensor *x, rill_tensor *updates, rill_tensor *indices,
                       bool wraps);

#endif
