#include "ops/library/tiles.h"

#include "base/alloc.h"
#include "ops/library/slices.h"

/* Half of a size, in whole vectors if it is long enough. */
static int64_t halved(int64_t size)
{
    enum { VECTOR = 16 };
    int64_t half = CEIL_DIV(size, 2);
    return half > 4 * VECTOR ? ROUND_UP(half, VECTOR) : half;
}

/* Halve the axis that saves the most, until the tile fits or no axis saves a tenth. */
static void choose_size(const struct tiling *tiling, rill_dims *size)
{
    for (double now; (now = tiling->footprint(dims_shape(size), tiling->context)) > tiling->most;) {
        size_t best = size->rank;
        double least = 0.9 * now;
        for (size_t axis = 0; axis < size->rank; axis++) {
            int64_t before = size->at[axis];
            size->at[axis] = halved(before);
            double then = tiling->footprint(dims_shape(size), tiling->context);
            size->at[axis] = before;
            if (then < least) {
                least = then;
                best = axis;
            }
        }
        if (best == size->rank)
            return;
        size->at[best] = halved(size->at[best]);
    }
}

static void find_tile(rill_shape shape, const rill_dims *size, int64_t index, struct tile *tile)
{
    tile->size.rank = shape.rank;
    for (size_t axis = shape.rank; axis-- > 0;) {
        int64_t count = CEIL_DIV(shape.dims[axis], size->at[axis]);
        tile->start[axis] = index % count * size->at[axis];
        tile->size.at[axis] = MIN(size->at[axis], shape.dims[axis] - tile->start[axis]);
        index /= count;
    }
}

rill_tensor *tile_finish(rill_scope *s, size_t count, rill_tensor *t)
{
    rill_start(t); /* while it is held back, it keeps its operands */
    return scope_keep_only(s, count, t);
}

rill_tensor *tiled(rill_scope *s, rill_dtype dtype, rill_shape shape, const struct tiling *tiling)
{
    struct tile tile = {0};
    rill_dims size;
    dims_set(&size, shape);
    choose_size(tiling, &size);
    int64_t n = 1, strides[MAX_RANK];
    for (size_t axis = 0; axis < shape.rank; axis++)
        n *= CEIL_DIV(shape.dims[axis], size.at[axis]);
    if (n == 1) { /* left held back, so that what follows may be fused with it */
        tile.size = size;
        return F(astype, tiling->compute(s, &tile, tiling->context), dtype);
    }
    struct piece *pieces = alloc_zeroed((size_t)n, sizeof *pieces, "a list of tiles");
    if (!pieces)
        return scope_fail(s);
    strides_row_major(shape, strides);
    for (int64_t i = 0; i < n; i++) {
        size_t count = s->count;
        find_tile(shape, &size, i, &tile);
        rill_tensor *part = F(astype, tiling->compute(s, &tile, tiling->context), dtype);
        pieces[i] = (struct piece){tile_finish(s, count, part), 0, strides};
        for (size_t axis = 0; axis < shape.rank; axis++)
            pieces[i].offset += tile.start[axis] * strides[axis];
    }
    rill_tensor *y = build_pieced(s, dtype, shape, pieces, (size_t)n);
    free(pieces);
    return y;
}

rill_tensor *tile_of(rill_scope *s, rill_tensor *x, const struct tile *tile, size_t whole)
{
    for (size_t back = 1; x && !is_error(x) && back <= x->rank; back++) {
        size_t own = x->rank - back, axis = tile->size.rank - back;
        if (back != whole && x->dims[own] > 1)
            x = between(s, x, own, tile->start[axis], tile->start[axis] + tile->size.at[axis]);
    }
    return x;
}
