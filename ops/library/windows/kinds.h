/* Offering an op on images to the scope's device as one kernel; see rill/backend.h. */
#ifndef OPS_LIBRARY_WINDOWS_KINDS_H
#define OPS_LIBRARY_WINDOWS_KINDS_H

#include "graph/lower/images.h"
#include "ops/decompose.h"

/* That kernel, or else its decomposition, with the first operand's dtype. `settings` is a
 * rill_windows or a rill_resizing. It is not recorded. */
rill_tensor *image_kernel(rill_scope *s, rill_kernel_kind kind, const void *settings, size_t size,
                          rill_shape shape, rill_tensor *const operands[], size_t n);

#endif
