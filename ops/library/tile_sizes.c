#include "ops/library/tile_sizes.h"

#include "base/fpmode.h"

/* A tile's temporaries have at least SMALLEST elements, which repay the cost of its ops. Beyond
 * that there are FEW tiles, so that their buffers are reused, or as many as keep the temporaries to
 * a SHARE of the operands and the result. */
double tiles_wanted(double temporary, double kept, double least)
{
    enum { SMALLEST = 2 * LEAST_TILE, FEW = 24, SHARE = 4 };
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

int64_t tile_length(int64_t length, double each, double most)
{
    int64_t longest = (int64_t)MAX(MIN(fpmode_divide(most, each), (double)length), 1);
    return CEIL_DIV(length, CEIL_DIV(length, longest));
}

/* Half of a size, in whole vectors if it is long enough. */
static int64_t halved(int64_t size)
{
    enum { VECTOR = 16 };
    int64_t half = CEIL_DIV(size, 2);
    return half > 4 * VECTOR ? ROUND_UP(half, VECTOR) : half;
}

void tile_size_within(rill_shape shape, double most, footprint_fn *footprint, const void *context,
                      rill_dims *size)
{
    dims_set(size, shape);
    for (double now; (now = footprint(dims_shape(size), context)) > most;) {
        size_t best = size->rank;
        double least = 0.9 * now;
        for (size_t axis = 0; axis < size->rank; axis++) {
            int64_t before = size->at[axis];
            size->at[axis] = halved(before);
            double then = footprint(dims_shape(size), context);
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
