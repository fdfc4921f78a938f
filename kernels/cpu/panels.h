/* Rill's own product of real matrices. Unlike OpenBLAS's, it does not copy `a` or clear `c`, and it
 * hands over a few rows of the result at a time, while they are in the cache. */
#ifndef KERNELS_CPU_PANELS_H
#define KERNELS_CPU_PANELS_H

#include "kernels/cpu/blas.h"
#include "kernels/cpu/cpu.h"

/* A finished block of `c`. */
typedef void block_done_fn(void *context, int row, int rows, int column, int columns);

/* The dtype must have a loop in cpu->products. */
rill_status panels_multiply(const struct cpu *cpu, const struct gemm *gemm, block_done_fn *done,
                            void *context);

#endif
