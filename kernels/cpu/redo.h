/* Finding again, in a wider range, the elements of a matrix product that have overflowed. */
#ifndef KERNELS_CPU_REDO_H
#define KERNELS_CPU_REDO_H

#include "kernels/cpu/blas.h"

/* Replace each element of this block of `c` that is not finite. */
void redo_product(const struct gemm *gemm, int row, int rows, int column, int columns);

#endif
