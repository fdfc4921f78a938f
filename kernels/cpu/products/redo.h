/* Finding again, in a wider range, the elements of a matrix product that have overflowed. */
#ifndef KERNELS_CPU_PRODUCTS_REDO_H
#define KERNELS_CPU_PRODUCTS_REDO_H

#include "kernels/cpu/blas.h"

/* Replace each element of `c` that is not finite. */
void redo_product(const struct gemm *gemm);

#endif
