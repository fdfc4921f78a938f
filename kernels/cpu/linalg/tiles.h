/* A factorisation as a graph of tasks on tiles. A driver adds them in an order that would be right
 * on one thread, and says which tiles each reads and writes. The scheduler finds what may overlap.
 */
#ifndef KERNELS_CPU_LINALG_TILES_H
#define KERNELS_CPU_LINALG_TILES_H

#include "kernels/cpu/linalg/matrix.h"

/* The next panel comes before the bulk of the updates, so that it is ready when they end. All
 * else waits for it, so idle workers share its products. */
enum { BULK, FEEDS_PANEL, PANEL };

/* An update takes this many tiles of a column, which share the packing of its second factor. */
enum { TILES_PER_UPDATE = 4 };

/* A task's place, in tiles: it writes `rows` of them from row i of column j, in step k. */
struct step {
    int64_t k, i, rows, j;
};

/* It runs within a lapack_call. */
typedef rill_status step_fn(void *context, struct step step);

struct graph {
    const struct cpu *cpu;
    int64_t down, across; /* tiles */
    bool is_small;        /* its tasks run as they are added */

    /* The rest starts as zeros. */
    rill_status status;
    rill_tile_task *tasks;
    struct job *jobs;
    size_t count, tasks_capacity, jobs_capacity;
};

/* The side of a tile, for a matrix of this order. Larger ones make products faster, and leave more
 * of the work to panels and solves, which are slower. */
static inline int64_t tile_size(int64_t order)
{
    return order < 2048 ? 128 : order < 12288 ? 256 : 512;
}

/* Some tiles of a column. */
static inline rill_tile_range tiles_at(const struct graph *g, int64_t i, int64_t rows, int64_t j)
{
    return (rill_tile_range){(size_t)(j * g->down + i), (size_t)rows};
}

/* How many of the tiles from row i up to `end` go in one update. The cuts are the same in each
 * step, so that an update waits for only one before it. */
static inline int64_t update_rows(int64_t i, int64_t end)
{
    return MIN(ROUND_UP(i + 1, TILES_PER_UPDATE), end) - i;
}

/* The task's `writes` are set from the step. A failure is kept for graph_finish(). */
void graph_add(struct graph *g, step_fn *run, void *context, struct step step, rill_tile_task task);

/* Run the tasks and wait. The failure is that of the first to fail. */
rill_status graph_finish(struct graph *g);

#endif
