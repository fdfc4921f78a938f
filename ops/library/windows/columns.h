/* A convolution and the gradient of its weights, in simpler ops. They check nothing and are not
 * recorded.
 *
 * The images `x` are [N, C, inputs...], the weights [O, C / groups, taps...] and the results `y`
 * [N, O, windows...]. All have one dtype, and none is empty. A bias may be NULL.
 */
#ifndef OPS_LIBRARY_WINDOWS_COLUMNS_H
#define OPS_LIBRARY_WINDOWS_COLUMNS_H

#include "ops/library/windows/axes.h"

rill_tensor *convolve(rill_scope *s, rill_tensor *x, rill_tensor *weights, rill_tensor *bias,
                      const rill_windows *c);

/* The gradient of the weights, given that of the results. */
rill_tensor *convolve_for_weights(rill_scope *s, rill_tensor *x, rill_tensor *y,
                                  const rill_windows *c);

#endif
