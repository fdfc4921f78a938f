/* Ways to choose the size of a tile. Temporaries are counted in elements. */
#ifndef OPS_LIBRARY_TILE_SIZES_H
#define OPS_LIBRARY_TILE_SIZES_H

#include "ops/op.h"

/* A temporary this small is never worth cutting: its kernels take about as long as those of a few
 * tiles would take to submit. */
enum { LEAST_TILE = 1 << 18 };

/* How many tiles to make of an op that would need `temporary` if it ran whole, and whose operands
 * and result have `kept`. No tile need take less than `least`. */
double tiles_wanted(double temporary, double kept, double least);

/* The size that gives about that many. Each of `axes` is cut only once those before it are at 1. */
void tile_size_for(rill_shape shape, rill_axes axes, double wanted, rill_dims *size);

/* Along an axis of `length`, each step of which takes `each`: even tiles that take at most `most`,
 * or are one step. */
int64_t tile_length(int64_t length, double each, double most);

/* The temporaries of a tile of this size. */
typedef double footprint_fn(rill_shape size, const void *context);

/* Halve the axis that saves the most, until a tile takes at most `most` or no cut would help. */
void tile_size_within(rill_shape shape, double most, footprint_fn *footprint, const void *context,
                      rill_dims *size);

#endif
