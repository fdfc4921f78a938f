#include "ops/library/tiles.h"

#include "base/alloc.h"
#include "base/fpmode.h"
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

/* A tile's temporaries have at least SMALLEST elements, which repay the cost of its ops. Beyond
 * that there are FEW tiles, so that their buffers are reused, or as many as keep the temporaries to
 * a SHARE of the operands and the result. */
double tiles_wanted(double temporary, double kept, double least)
{
    enum { SMALLEST = 1 << 19, FEW = 24, SHARE = 4 };
    if (temporary <= SMALLEST)
        return 1;
    double each = fmin(fpmode_divide(temporary, FEW), kept / SHARE);
    return fpmode_divide(temporary, fmax(each, fmax(least, SMALLEST)));
}

void tile_size_for(rill_shape shape, rill_axes axes, double wanted, rill_dims *size)
{
    dims_set(size, shape);
    int64_t left = (int64_t)fmin(ceil(wanted), (double)MAX_ELEMENTS);
    for (const int64_t *axis = axes.axes; axis < axes.axes + axes.count && left > 1; axis++) {
        size->at[*axis] = CEIL_DIV(shape.dims[*axis], left);
        left = CEIL_DIV(left, shape.dims[*axis]);
    }
}

int64_t tile_count(rill_shape shape, const rill_dims *size)
{
    int64_t n = 1;
    for (size_t axis = 0; axis < shape.rank; axis++)
        n *= CEIL_DIV(shape.dims[axis], size->at[axis]);
    return n;
}

void find_tile(rill_shape shape, const rill_dims *size, int64_t index, struct tile *tile)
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

rill_tensor *tiled_by(rill_scope *s, rill_dtype dtype, rill_shape shape, const rill_dims *size,
                      tile_fn *compute, const void *context)
{
    struct tile tile;
    size_t start = s->count;
    int64_t n = tile_count(shape, size), strides[MAX_RANK];
    if (n == 1) { /* left held back, so that what follows may be fused with it */
        find_tile(shape, size, 0, &tile);
        return scope_keep_only(s, start, F(astype, compute(s, &tile, context), dtype));
    }
    struct piece *pieces = alloc_zeroed((size_t)n, sizeof *pieces, "a list of tiles");
    if (!pieces)
        return scope_fail(s);
    strides_row_major(shape, strides);
    rill_tensor *y = NULL;
    for (int64_t i = 0; i < n && !y; i++) {
        size_t count = s->count;
        find_tile(shape, size, i, &tile);
        rill_tensor *part = F(astype, compute(s, &tile, context), dtype);
        pieces[i] = (struct piece){tile_finish(s, count, part), 0, strides};
        for (size_t axis = 0; axis < shape.rank; axis++)
            pieces[i].offset += tile.start[axis] * strides[axis];
        y = rill_status_of(pieces[i].tensor) ? scope_fail(s) : NULL;
    }
    y = y ? y : build_pieced(s, dtype, shape, pieces, (size_t)n);
    free(pieces);
    return scope_keep_only(s, start, y);
}

rill_tensor *tiled(rill_scope *s, rill_dtype dtype, rill_shape shape, const struct tiling *tiling)
{
    rill_dims size;
    dims_set(&size, shape);
    choose_size(tiling, &size);
    return tiled_by(s, dtype, shape, &size, tiling->compute, tiling->context);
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
