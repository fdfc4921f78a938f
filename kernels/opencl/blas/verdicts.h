/* The verdict of CLBlast's self-test, which is stored for each release, routine and set of
 * parameters. */
#ifndef KERNELS_OPENCL_BLAS_VERDICTS_H
#define KERNELS_OPENCL_BLAS_VERDICTS_H

#include "kernels/opencl/blas/routines.h"

/* The verdict in the cache for the parameters in use. These need no lock. */
void verdict_remember(const struct device *device, const struct precision *precision,
                      enum verdict verdict);
enum verdict verdict_recall(const struct device *device, const struct precision *precision);

#endif
