/* Launching the products in templates/. */
#ifndef KERNELS_OPENCL_HEAVY_PRODUCTS_H
#define KERNELS_OPENCL_HEAVY_PRODUCTS_H

#include "kernels/opencl/heavy/problem.h"

/* For any tiling but BLAS. */
solve_fn product_by_template;

/* Finish `product.splits` sets of sums, which may be in the result's own buffer. */
rill_status product_finish(struct job job, const struct problem *problem, const Product *product,
                           void *const inputs[MOST_INPUTS], void *sums);

#endif
