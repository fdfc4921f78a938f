/* The largest products, by CLBlast: one call for a whole batch. Factors that it cannot read as they
 * lie are copied first. A last kernel mends any overflow, and applies the `after` map. */
#ifndef KERNELS_OPENCL_HEAVY_LARGE_H
#define KERNELS_OPENCL_HEAVY_LARGE_H

#include "kernels/opencl/heavy/problem.h"

/* Does nothing, unless CLBlast `is_trusted`. */
rill_status multiply_large(struct job job, const struct problem *problem,
                           void *const inputs[MOST_INPUTS], bool *is_trusted);

#endif
