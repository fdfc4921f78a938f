/* Computing a result a tile at a time, so that only one tile's temporaries need exist at once. */
#ifndef OPS_LIBRARY_TILES_H
#define OPS_LIBRARY_TILES_H

#include "ops/op.h"

/* A box within the result. */
struct tile {
    int64_t start[MAX_RANK];
    rill_dims size;
};

/* The tile's part of the result, in its shape. */
typedef rill_tensor *tile_fn(rill_scope *s, const struct tile *tile, const void *context);

struct tiling {
    tile_fn *compute;
    /* The elements in the temporaries of a tile of this size. */
    double (*footprint)(rill_shape size, const void *context);
    double most; /* footprint, unless no cut would help */
    const void *context;
};

/* `shape` is not empty. Nothing is recorded. */
rill_tensor *tiled(rill_scope *s, rill_dtype dtype, rill_shape shape, const struct tiling *tiling);

/* The same with tiles of a given size, for an op that knows which axes are best cut. */
rill_tensor *tiled_by(rill_scope *s, rill_dtype dtype, rill_shape shape, const rill_dims *size,
                      tile_fn *compute, const void *context);

/* How many tiles to make of an op that would need `temporary` elements if it ran whole, and whose
 * operands and result have `kept`. No tile need take fewer than `least`. */
double tiles_wanted(double temporary, double kept, double least);

/* The size that gives about that many. Each of `axes` is cut only once those before it are at 1. */
void tile_size_for(rill_shape shape, rill_axes axes, double wanted, rill_dims *size);

/* The tiles of one size that cover a shape, in row-major order. */
int64_t tile_count(rill_shape shape, const rill_dims *size);
void find_tile(rill_shape shape, const rill_dims *size, int64_t index, struct tile *tile);

/* The part of `x` that broadcasts to the tile, with all of `x` along its axis `whole`, which counts
 * from 1 at the end, or is 0. `x` may be NULL. */
rill_tensor *tile_of(rill_scope *s, rill_tensor *x, const struct tile *tile, size_t whole);

/* Start `t`, and drop all else that the scope has gained since it had `count` tensors. */
rill_tensor *tile_finish(rill_scope *s, size_t count, rill_tensor *t);

#endif
