/* Each kind of product and convolution, as the one problem that templates/factors.cl reads. */
#ifndef KERNELS_OPENCL_HEAVY_FACTORS_H
#define KERNELS_OPENCL_HEAVY_FACTORS_H

#include "kernels/opencl/heavy/problem.h"

bool product_accepts(const struct device *device, const rill_kernel *kernel);

/* A convolution's `b` is the copy that weights.c makes. */
void product_describe(const rill_kernel *kernel, struct problem *problem);

#endif
