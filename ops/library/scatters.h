/* Scatters whose indices and updates broadcast together, to a shape that may be far larger than
 * either. The elements of that shape are the terms. */
#ifndef OPS_LIBRARY_SCATTERS_H
#define OPS_LIBRARY_SCATTERS_H

#include "ops/op.h"

struct scatter {
    rill_tensor *x;
    rill_tensor *indices; /* int64, with the rank of `x` */
    rill_tensor *updates;
    size_t axis;
    bool wraps;
    bool assigns; /* the last term for a place replaces it, and they are not added */
};

/* It is recorded, checks nothing, and passes an error on. A sum is in x's computed dtype. */
rill_tensor *broadcast_scatter(rill_scope *s, struct scatter of);

#endif
