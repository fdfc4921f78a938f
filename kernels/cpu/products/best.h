/* Searching the rows of a product as its tiles are finished, so that it is never stored. See
 * `search` in rill_kernel. */
#ifndef KERNELS_CPU_PRODUCTS_BEST_H
#define KERNELS_CPU_PRODUCTS_BEST_H

#include "kernels/cpu/products/tiling.h"

/* As tiling_run(), for a result of this many rows. */
rill_status best_find(struct tiling *t, int64_t rows);

#endif
