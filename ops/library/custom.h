#ifndef OPS_LIBRARY_CUSTOM_H
#define OPS_LIBRARY_CUSTOM_H

#include "ops/scope.h"

/* A true bool of rank 0, which fails with this lasting message unless `condition`, the same, holds.
 */
rill_tensor *insisted(rill_scope *s, rill_tensor *condition, const char *message);

#endif
