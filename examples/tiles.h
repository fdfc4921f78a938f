/* The kernels of a tiled Cholesky factorisation, A = L L^T, and its command line. Only the lower
 * triangle is stored, tile by tile, column-major. */
#ifndef EXAMPLES_TILES_H
#define EXAMPLES_TILES_H

#include <rill/rill.h>

struct tiling {
    int side, count; /* rows in a tile, and tiles in a row */
    size_t n_tiles, tile_bytes;
};

/* Tile i, j of an array `tiles`. */
#define AT(i, j) tiles[(i) * ((i) + 1) / 2 + (j)]

/* Also leaves OpenBLAS one thread: the workers are the parallelism. */
struct tiling tiling_from_options(int argc, char **argv);

/* Block-cyclic, on a grid that is as near to a square as the number of ranks allows. */
int tile_owner(int row, int column, int ranks);

/* Each kernel's argument. */
struct tile {
    int side, row, column; /* in tiles */
};

/* Each writes its first buffer. */
rill_task_fn fill, potrf, trsm, update, add_squares;

double seconds(void);

/* `squares` are the sums for A and for A - L L^T. Exits if the residual is too large. */
void report(struct tiling tiling, double elapsed, const double squares[2]);

#endif
