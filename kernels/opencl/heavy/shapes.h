/* The shapes that a device has met or has had tuned, in order.
 *
 * The stored text is a line "rill-tilings 1", and then a line for each shape: its fields and its
 * tiling's, as numbers. A tiling is used only while it is one of those that its shape may have. */
#ifndef KERNELS_OPENCL_HEAVY_SHAPES_H
#define KERNELS_OPENCL_HEAVY_SHAPES_H

#include "kernels/opencl/heavy/problem.h"

struct known {
    struct shape shape;
    struct tiling tiling;
    bool is_tuned;
    size_t runs;
    struct problem *problem; /* the first of its shape; NULL if it has not run */
};

/* With what tuning has stored. NULL if there is no memory. */
struct shapes *shapes_load(const struct device *device);
rill_status shapes_store(const struct device *device);
void shapes_free(struct shapes *shapes);
struct known *shapes_all(const struct device *device, size_t *count);

/* Call `solve` with the problem's own tiling. */
rill_status shapes_solve(struct job job, const struct problem *problem,
                         void *const inputs[MOST_INPUTS], solve_fn *solve);

#endif
