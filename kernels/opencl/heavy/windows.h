/* Launching templates/windows.cl. */
#ifndef KERNELS_OPENCL_HEAVY_WINDOWS_H
#define KERNELS_OPENCL_HEAVY_WINDOWS_H

#include "kernels/opencl/heavy/problem.h"

bool windows_accepts(const rill_kernel *kernel);
rill_status launch_windows(struct job job);

#endif
