/* Launching templates/attention.cl. */
#ifndef KERNELS_OPENCL_HEAVY_ATTENTION_H
#define KERNELS_OPENCL_HEAVY_ATTENTION_H

#include "kernels/opencl/heavy/problem.h"

bool attention_accepts(const struct device *device, const rill_kernel *kernel);
solve_fn attention_solve;
rill_status launch_attention(struct job job);

#endif
