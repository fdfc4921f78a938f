/* Sharing the work of LAPACK's drivers among the workers. */
#ifndef KERNELS_CPU_LINALG_SHARING_H
#define KERNELS_CPU_LINALG_SHARING_H

#include "kernels/cpu/linalg/lapack.h"

/* The `partials` that a driver's lapack_call needs for this matrix; 0 if it is too small to share.
 */
size_t lapack_sharing_bytes(struct matrix a);

#endif
