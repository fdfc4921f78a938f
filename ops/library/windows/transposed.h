/* A transposed convolution in other ops, which is also the gradient of a convolution's images. */
#ifndef OPS_LIBRARY_WINDOWS_TRANSPOSED_H
#define OPS_LIBRARY_WINDOWS_TRANSPOSED_H

#include "ops/library/windows/axes.h"

/* Nothing is empty, and `bias` may be NULL. It is not recorded. */
rill_tensor *convolve_transposed(rill_scope *s, rill_tensor *y, rill_tensor *weights,
                                 rill_tensor *bias, const rill_windows *c);

#endif
