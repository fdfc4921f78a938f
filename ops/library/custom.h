#ifndef OPS_LIBRARY_CUSTOM_H
#define OPS_LIBRARY_CUSTOM_H

#include "ops/scope.h"

/* `condition`, a bool of rank 0, if it is true; otherwise a tensor that fails once it is computed.
 * `message` lasts for ever. */
rill_tensor *asserted(rill_scope *s, rill_tensor *condition, const char *message);

#endif
