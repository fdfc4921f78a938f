/* Computing a result a tile at a time, so that only one tile's temporaries need exist at once. */
#ifndef OPS_LIBRARY_TILES_H
#define OPS_LIBRARY_TILES_H

#include "ops/op.h"

/* A box within the result. */
struct tile {
    int64_t start[MAX_RANK];
    rill_dims size;
};

struct tiling {
    /* The tile's part of the result, in its shape. */
    rill_tensor *(*compute)(rill_scope *s, const struct tile *tile, const void *context);
    /* The elements in the temporaries of a tile of this size. */
    double (*footprint)(rill_shape size, const void *context);
    double most; /* footprint, unless no cut would help */
    const void *context;
};

/* `shape` is not empty. Nothing is recorded. */
rill_tensor *tiled(rill_scope *s, rill_dtype dtype, rill_shape shape, const struct tiling *tiling);

/* The part of `x` that broadcasts to the tile, with all of `x` along its axis `whole`, which counts
 * from 1 at the end. `x` may be NULL. */
rill_tensor *tile_of(rill_scope *s, rill_tensor *x, const struct tile *tile, size_t whole);

/* Start `t`, and drop all else that the scope has gained since it had `count` tensors. */
rill_tensor *tile_finish(rill_scope *s, size_t count, rill_tensor *t);

#endif
