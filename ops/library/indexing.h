#ifndef OPS_LIBRARY_INDEXING_H
#define OPS_LIBRARY_INDEXING_H

#include "ops/scope.h"

/* For each row of `x`, the element at that row's index, which is a class and so is never negative.
 * `indices` has the shape of the other axes. */
rill_tensor *picked(rill_scope *s, rill_tensor *x, rill_tensor *indices);

/* Where a scatter's updates go. */
struct scattering {
    size_t axis;
    rill_dtype dtype;
    bool wraps;
    rill_tensor *indices; /* int64 */
    rill_dims dims;       /* that they and the updates are broadcast to */
};

rill_status check_scattering(rill_scope *s, rill_tensor *x, rill_tensor *indices,
                             rill_tensor *updates, int64_t axis, struct scattering *to);

#endif
