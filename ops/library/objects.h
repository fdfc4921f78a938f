#ifndef OPS_LIBRARY_OBJECTS_H
#define OPS_LIBRARY_OBJECTS_H

#include "ops/scope.h"

/* rill_equal() for two tensors of one object dtype. */
rill_tensor *objects_equal(rill_scope *s, rill_tensor *a, rill_tensor *b);

#endif
