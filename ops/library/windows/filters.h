/* From a resizing's options to the positions of its results. */
#ifndef OPS_LIBRARY_WINDOWS_FILTERS_H
#define OPS_LIBRARY_WINDOWS_FILTERS_H

#include "base/filters.h"
#include "ops/library/windows/axes.h"

/* Check the options for the last axes of `x`, and resolve their conventions. */
rill_status filter_describe(rill_scope *s, const rill_tensor *x, rill_shape sizes,
                            const rill_resize_options *o, rill_resizing *r);

#endif
