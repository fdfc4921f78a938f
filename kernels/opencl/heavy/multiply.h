/* A product or a convolution, from its kernel to whichever of the templates and CLBlast computes
 * it. */
#ifndef KERNELS_OPENCL_HEAVY_MULTIPLY_H
#define KERNELS_OPENCL_HEAVY_MULTIPLY_H

#include "kernels/opencl/heavy/problem.h"

solve_fn product_solve;
rill_status launch_product(struct job job);

#endif
