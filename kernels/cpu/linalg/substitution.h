/* A square matrix and its right-hand sides, in tiles; and solving with one of its triangles. */
#ifndef KERNELS_CPU_LINALG_SUBSTITUTION_H
#define KERNELS_CPU_LINALG_SUBSTITUTION_H

#include "kernels/cpu/linalg/problem.h"
#include "kernels/cpu/linalg/products.h"
#include "kernels/cpu/linalg/tiles.h"

/* The columns of tiles are those of `a`, and then those of `b`, which becomes the solution. */
struct system {
    struct matrix a, b;
    int64_t tile, b_tile; /* the second is the width of those of `b` */
    double largest;       /* in `a`; see matrix_load() */
    struct graph graph;
};

/* Copy the operands, and size the graph. A failure is the graph's status too. */
rill_status system_load(struct problem *p, struct system *s);

struct matrix system_tiles(const struct system *s, int64_t i, int64_t rows, int64_t j);

/* Add the tasks that take column j's tile in row k, times the tiles of column k, from its tiles in
 * the rows from `first` up to `end`. */
void system_add_updates(struct system *s, int64_t k, int64_t j, int64_t first, int64_t end,
                        int32_t priority);

/* Add those that solve with the LOWER or the UPPER triangle of `a`. */
void system_add_substitution(struct system *s, enum triangle triangle);

#endif
