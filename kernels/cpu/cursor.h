/* Walking one of a map's operands in row-major order, a row at a time. */
#ifndef KERNELS_CPU_CURSOR_H
#define KERNELS_CPU_CURSOR_H

#include "base/util.h"
#include "kernels/cpu/simd.h"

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

/* `rows` of `length`, with these strides in a view, and with none to spare in `dense`. */
static inline void copy_rectangle(const struct move_loops *moves, char *view, int64_t down,
                                  int64_t along, char *dense, int64_t rows, int64_t length,
                                  ptrdiff_t size, bool to_view)
{
    char *out = to_view ? view : dense, *in = to_view ? dense : view;
    int64_t out_down = to_view ? down : length, in_down = to_view ? length : down;
    int64_t out_along = to_view ? along : 1, in_along = to_view ? 1 : along;
    if (rows > 1 && along == 1 && length * size < 4 * (ptrdiff_t)KIB) {
        moves->copy_rows(out, out_down * size, in, in_down * size, (size_t)rows,
                         (size_t)(length * size));
    } else if (rows > 1 && down == 1 && along && along != 1 && !to_view) {
        moves->transposes[size](out, length, in, along, (size_t)rows, (size_t)length);
    } else if (rows > length && length < 8) {
        for (int64_t i = 0; i < length; i++)
            moves->copies[size](out + i * out_along * size, out_down, in + i * in_along * size,
                                in_down, (size_t)rows);
    } else {
        for (int64_t i = 0; i < rows; i++)
            moves->copies[size](out + i * out_down * size, out_along, in + i * in_down * size,
                                in_along, (size_t)length);
    }
}

/* At the start of a plane of the last two axes, if that is tiny: copy as many whole planes as
 * follow evenly, an element of each at a time. Returns how many elements that was. */
static inline int64_t cursor_copy_planes(struct cursor *c, const struct move_loops *moves,
                                         char *view, char *dense, int64_t most, ptrdiff_t size,
                                         bool to_view)
{
    enum { TINY = 16 };
    if (c->last < 2 || c->index[c->last] || c->index[c->last - 1])
        return 0;
    size_t axis = c->last - 2;
    int64_t row = c->dims[c->last], area = row * c->dims[axis + 1], step = c->strides[axis];
    int64_t planes = area <= TINY ? MIN(most / area, c->dims[axis] - c->index[axis]) : 0;
    if (planes < area)
        return 0;
    for (int64_t i = 0; i < area; i++) {
        char *at = view + (i / row * c->strides[axis + 1] + i % row * c->stride) * size;
        if (to_view)
            moves->copies[size](at, step, dense + i * size, area, (size_t)planes);
        else
            moves->copies[size](dense + i * size, area, at, step, (size_t)planes);
    }
    c->index[axis] += planes - 1;
    c->index[axis + 1] = c->dims[axis + 1] - 1;
    c->index[c->last] = row;
    c->offset += (planes - 1) * step + c->index[axis + 1] * c->strides[axis + 1] + row * c->stride;
    return planes * area;
}

/* Copy the next `n` elements of the operand that starts at `first`, from or to `dense`, and move
 * past them. Whole rows go together. */
static inline void cursor_copy(struct cursor *c, const struct move_loops *moves, char *first,
                               char *dense, size_t n, ptrdiff_t size, bool to_view)
{
    for (int64_t left = (int64_t)n, row = c->dims[c->last]; left > 0;) {
        if (c->index[c->last] == row)
            cursor_next_row(c);
        int64_t length = (int64_t)cursor_run(c, (size_t)left), rows = 1, down = 0;
        char *view = first + c->offset * size;
        int64_t copied = cursor_copy_planes(c, moves, view, dense, left, size, to_view);
        if (copied) {
            dense += copied * size;
            left -= copied;
            continue;
        }
        if (length == row && left >= 2 * row) {
            size_t axis = c->last - 1;
            rows = MIN((uint32_t)left / (uint32_t)row, c->dims[axis] - c->index[axis]);
            down = c->strides[axis];
            c->index[axis] += rows - 1;
        }
        copy_rectangle(moves, view, down, c->stride, dense, rows, length, size, to_view);
        c->index[c->last] += length;
        c->offset += (rows - 1) * down + length * c->stride;
        dense += rows * length * size;
        left -= rows * length;
    }
}
/* NOLINTEND(clang-analyzer-core.*) */

#endif
