/* Views for other ops to use. They are recorded, check nothing, and pass an error on. */
#ifndef OPS_LIBRARY_VIEWS_H
#define OPS_LIBRARY_VIEWS_H

#include "ops/op.h"

/* Axis i of the result is axis order[i] of `x`. */
rill_tensor *permuted(rill_scope *s, rill_tensor *x, const size_t order[]);

/* Swapping an axis with the last undoes itself. */
rill_tensor *swapped_with_last(rill_scope *s, rill_tensor *x, size_t axis);

/* For a list that check_axes() has passed. */
static inline size_t axis_at(rill_axes axes, size_t i, size_t rank)
{
    return axes.count == SIZE_MAX
               ? i
               : (size_t)(axes.axes[i] < 0 ? axes.axes[i] + (int64_t)rank : axes.axes[i]);
}

static inline size_t axes_count(rill_axes axes, size_t rank)
{
    return axes.count == SIZE_MAX ? rank : axes.count;
}

/* The product of the sizes of axes `first` up to `end`. */
static inline int64_t span(rill_shape shape, size_t first, size_t end)
{
    return first < end ? shape_count((rill_shape){end - first, shape.dims + first}) : 1;
}

/* `x` as [outer, extent, inner], around one axis. */
rill_tensor *around_axis(rill_scope *s, rill_tensor *x, size_t axis);

/* `shape` with another size for one axis. The result is a view of `room`. */
rill_shape resized(rill_dims *room, rill_shape shape, size_t axis, int64_t size);

/* A vector as a view of `rank` axes, all of size 1 but `axis`. */
rill_tensor *along_axis(rill_scope *s, rill_tensor *vector, size_t axis, size_t rank);

#endif
