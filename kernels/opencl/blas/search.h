/* Searching for CLBlast's fastest float32 parameters: the suggestions first, and then neighbours of
 * the best so far. Each candidate costs a compile, so a search tries tens of them at most. */
#ifndef KERNELS_OPENCL_BLAS_SEARCH_H
#define KERNELS_OPENCL_BLAS_SEARCH_H

#include "kernels/opencl/blas/precisions.h"

/* Look for faster float32 parameters, store the best, and write a report. */
rill_status blas_tune(struct device *device, double seconds, FILE *report);

#endif
