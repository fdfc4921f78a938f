/* Launching the passes of templates/fourier.cl. */
#ifndef KERNELS_OPENCL_FOURIER_PASSES_H
#define KERNELS_OPENCL_FOURIER_PASSES_H

#include "kernels/opencl/call.h"

bool fourier_accepts(const struct device *device, const rill_kernel *kernel);
rill_status launch_fourier(struct job job);

#endif
