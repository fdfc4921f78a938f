#ifndef OPS_LIBRARY_INDEXING_H
#define OPS_LIBRARY_INDEXING_H

#include "ops/scope.h"

/* For each row of `x`, the element at that row's index, which is a class and so is never negative.
 * `indices` has the shape of the other axes. */
rill_tensor *picked(rill_scope *s, rill_tensor *x, rill_tensor *indices);

#endif
