/* Timing other tilings for the problems that a device has run. Their operands are made up, of small
 * whole numbers. A tiling must give the results that the one in use does. */
#ifndef KERNELS_OPENCL_HEAVY_TUNE_H
#define KERNELS_OPENCL_HEAVY_TUNE_H

#include "kernels/opencl/heavy/problem.h"

rill_status tune(void *state, double seconds, char *report, size_t size);

#endif
