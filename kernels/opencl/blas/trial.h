/* Checking and timing CLBlast, which gives wrong results with some parameters and drivers.
 *
 * The matrices hold small whole numbers, so a right product is exact in any order of summation. It
 * is checked as c x = a (b x) for a random x, which takes the host only quadratic time. These need
 * the lock; see calls.h. */
#ifndef KERNELS_OPENCL_BLAS_TRIAL_H
#define KERNELS_OPENCL_BLAS_TRIAL_H

#include "kernels/opencl/blas/precisions.h"

enum { WRONG_RESULT = 1 }; /* beside OpenCL's codes, which are negative */

/* Multiplies square and skinny matrices, alone and in a batch. */
cl_int trial_verify(struct device *device, const struct precision *precision);

/* The least time of `runs` float32 products of a size, whose result is then checked. */
cl_int trial_time(struct device *device, size_t size, int runs, double *seconds);

/* The self-test, unless its verdict is known. Needs the lock, and fails only for lack of memory. */
rill_status trial_admit(struct device *device, const struct precision *precision, bool *right);

#endif
