/* Walking one of a map's operands in row-major order, a row at a time. */
#ifndef KERNELS_CPU_CURSOR_H
#define KERNELS_CPU_CURSOR_H

#include "base/util.h"

#include <rill/backend.h>

struct cursor {
    int64_t offset; /* of the present element, from the operand's first */
    int64_t stride; /* along a row */
    const int64_t *dims, *strides;
    size_t last;
    int64_t index[RILL_MAP_MAX_RANK];
};

static inline void cursor_start(struct cursor *c, const rill_map *map, const rill_operand *operand,
                                int64_t start)
{
    c->dims = map->dims;
    c->strides = operand->strides;
    c->last = map->rank - 1;
    c->stride = c->strides[c->last];
    c->offset = 0;
    for (size_t axis = c->last; axis > 0; start /= c->dims[axis--]) {
        c->index[axis] = start % c->dims[axis];
        c->offset += c->index[axis] * c->strides[axis];
    }
    c->index[0] = start;
    c->offset += start * c->strides[0];
}

/* NOLINTBEGIN(clang-analyzer-core.*): it follows cursor_next_row() past the last row */

/* How many of the next `n` elements are in this row. */
static inline size_t cursor_run(const struct cursor *c, size_t n)
{
    return MIN(n, (size_t)(c->dims[c->last] - c->index[c->last]));
}

/* There must be one. */
static inline void cursor_next_row(struct cursor *c)
{
    size_t axis = c->last;
    do {
        c->offset -= c->index[axis] * c->strides[axis];
        c->index[axis--] = 0;
    } while (c->index[axis] + 1 == c->dims[axis]);
    c->index[axis]++;
    c->offset += c->strides[axis];
}
/* NOLINTEND(clang-analyzer-core.*) */

#endif
