/* Products and triangular solves of blocks, on one thread and within a lapack_call. */
#ifndef KERNELS_CPU_LINALG_PRODUCTS_H
#define KERNELS_CPU_LINALG_PRODUCTS_H

#include "kernels/cpu/linalg/lapack.h"

/* c = alpha a b + beta c. A factor may be conjugated only if it lies the other way than `c`. */
void multiply(struct matrix c, double complex alpha, struct matrix a, struct matrix b,
              double complex beta);

enum triangle { LOWER, UNIT_LOWER, UPPER };

/* Replace `b` by the x with t x = b. `t` may be conjugated only if it lies the other way. */
void solve_triangle(struct matrix t, enum triangle triangle, struct matrix b);

#endif
