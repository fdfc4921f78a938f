/* Dividing a kernel's `after` map between a microkernel's epilogue and the evaluator. Both round
 * each step alike, so the division changes no bits. */
#ifndef KERNELS_CPU_PRODUCTS_EPILOGUE_H
#define KERNELS_CPU_PRODUCTS_EPILOGUE_H

#include "kernels/cpu/plan.h"
#include "kernels/cpu/products/microkernels.h"

/* What is left of a map. */
struct remainder {
    rill_map map;
    int64_t count;
    rill_step steps[RILL_MAP_MAX_STEPS];
};

/* Add as many of the map's steps as can be to the epilogue of a result with rows of `n`. Returns
 * the map that finishes the work: the same one, or that of `room`, or NULL. */
const rill_map *epilogue_take(struct epilogue *epilogue, const rill_map *map, void *const buffers[],
                              int64_t n, struct remainder *room);

#endif
