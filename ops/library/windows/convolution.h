#ifndef OPS_LIBRARY_WINDOWS_CONVOLUTION_H
#define OPS_LIBRARY_WINDOWS_CONVOLUTION_H

#include "ops/library/windows/columns.h"

/* rill_conv()'s checks of shapes and options, which may be NULL. `dims` gets its result's shape. */
rill_status check_convolution(rill_scope *s, const rill_tensor *x, const rill_tensor *weights,
                              const rill_conv_options *options, rill_windows *c, rill_dims *dims);

#endif
