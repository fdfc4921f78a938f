/* Working a tile at a time, for an op whose temporaries would be far larger than its operands.
 * There may be several results. Each is joined along the axes that it has, and summed along the
 * others.
 *
 *     struct tiles t;
 *     for (tiles_begin(&t, s, shape, &size, 1); tiles_next(&t);)
 *         tiles_keep(&t, 0, f(tile_of(s, x, &t.tile, 0)), axes);
 *     tiles_end(&t, &y);
 *
 * A tile's temporaries are dropped as it ends. None of this is recorded, because records would keep
 * them, so the op needs a gradient rule of its own. tile_sizes.h has ways to choose the size.
 */
#ifndef OPS_LIBRARY_TILES_H
#define OPS_LIBRARY_TILES_H

#include "ops/library/tile_sizes.h"

/* A box within the shape. */
struct tile {
    int64_t start[MAX_RANK];
    rill_dims size;
    rill_tensor *signal; /* a bool that is computed after an earlier tile, or NULL */
};

/* Tiles in flight, so that one's small kernels run beside another's large ones. */
enum { TILES_OVERLAP = 2, TILES_MOST_OVERLAP = 32 };

struct tiles {
    struct tile tile; /* the present one */
    size_t overlap;   /* the caller may lower it */

    rill_scope *s;
    rill_dims shape, size;
    size_t index, count, n_results, scope_count;
    struct tiled_result *results;
    rill_tensor *signals[TILES_MOST_OVERLAP], *error;
};

/* The shape is not empty. */
void tiles_begin(struct tiles *t, rill_scope *s, rill_shape shape, const rill_dims *size,
                 size_t n_results);
bool tiles_next(struct tiles *t);

/* Before the first tile: put more in flight if one of `elements` is too small for all the workers.
 * That changes no bits. */
void tiles_widen(struct tiles *t, int64_t elements);

#define TILES_SUMMED SIZE_MAX

/* The present tile's part of a result, or NULL if it adds nothing to a sum. For each of the shape's
 * axes, `axes` has the result's that runs along it, or TILES_SUMMED. It is NULL if all are summed.
 */
void tiles_keep(struct tiles *t, size_t result, rill_tensor *part, const size_t axes[]);

/* A result of which no part was kept is NULL. */
void tiles_end(struct tiles *t, rill_tensor *results[]);

/* A copy of `x` that waits for an earlier tile. The scheduler runs whatever is ready, so
 * temporaries that do not come from such a copy could be made for all the tiles at once. `tile` may
 * be NULL. */
rill_tensor *tile_delay(rill_scope *s, const struct tile *tile, rill_tensor *x);

/* ---- Along one axis ---- */

/* Begin with one result, and one axis of `length` that takes `whole` elements of temporaries. A
 * tile may take `most`. */
void tiles_begin_along(struct tiles *t, rill_scope *s, int64_t length, double whole, double most);

/* The present tile's part of `x`, whose `axis` is that one, delayed. */
rill_tensor *tiles_cut(const struct tiles *t, rill_tensor *x, size_t axis);

/* ---- One result, from a function ---- */

/* The tile's part of the result. */
typedef rill_tensor *tile_fn(rill_scope *s, const struct tile *tile, const void *context);

/* For a result that has the shape. */
rill_tensor *tiled(rill_scope *s, rill_dtype dtype, rill_shape shape, const rill_dims *size,
                   tile_fn *compute, const void *context);

/* The part of `x` that broadcasts to the tile, with all of `x` along its axis `whole`, which counts
 * from 1 at the end, or is 0. `x` may be NULL. */
rill_tensor *tile_of(rill_scope *s, rill_tensor *x, const struct tile *tile, size_t whole);

/* Start `t`, and drop all else that the scope has gained since it had `count` tensors. */
rill_tensor *tile_finish(rill_scope *s, size_t count, rill_tensor *t);

#endif
