/* Reading part of a tensor on the host, a small piece at a time. No kernel runs on a device for
 * this, so it works for every dtype there, and under RILL_STRICT. */
#ifndef OPS_GRID_H
#define OPS_GRID_H

#include "ops/tensor.h"

/* Axes of size 1 are left out, and no tensor has more than 2^58 elements. */
enum { GRID_RANK = 58 };

/* An edge that leaves out nothing, and can still be doubled. */
#define WHOLE_AXES (INT64_MAX / 2)

/* Elements in row-major order. A stride of 0 repeats them. The rank is at least 1. */
struct grid {
    size_t rank;
    int64_t dims[GRID_RANK], strides[GRID_RANK];
};

/* The `edge` items at both ends of each axis. Neither `edge` nor the tensor's count is 0. */
void grid_of(struct grid *grid, rill_tensor *t, int64_t edge);

/* The number of elements, with and without the repeats. */
int64_t grid_count(const struct grid *grid);
int64_t grid_distinct(const struct grid *grid);

/* Zeroed, it is at a grid's first element. */
struct cursor {
    int64_t at, index[GRID_RANK];
};

void cursor_advance(struct cursor *cursor, const struct grid *grid);

/* Unless they are objects, elements are visited under conventions_suspend(). */
typedef rill_status element_visitor(const void *element, void *context);

/* Wait for `t`, and visit the first `count` distinct elements of its grid. */
rill_status grid_visit(const struct grid *grid, rill_tensor *t, int64_t count,
                       element_visitor *visit, void *context, const char *function);

#endif
