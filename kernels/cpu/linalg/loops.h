/* The vector loops of linear algebra. loops.c fills the table once for each instruction set. */
#ifndef KERNELS_CPU_LINALG_LOOPS_H
#define KERNELS_CPU_LINALG_LOOPS_H

#include "base/dtype.h"
#include "kernels/cpu/cpu.h"

enum { TINY_ORDER = 16, SMALL_ORDER = 128, BAND_VECTORS = 4, WIDEST_VECTOR = 64 /* bytes */ };

/* Tiny matrices lie side by side: each of their elements is a vector, with a lane for each matrix.
 * `a` is [n, n] and `b` [n, columns]. The result replaces one of them. It returns a bit for each
 * lane whose result is in doubt, as for a matrix that is nearly singular or is not finite. */
typedef uint32_t tiny_fn(void *a, void *b, int n, int columns);

/* Solve with a lower triangle of any strides, in place in the `n` rows of `band`. */
typedef void band_fn(void *band, const void *t, int64_t down, int64_t across, int n, bool is_unit);

struct real_loops {
    int lanes;
    tiny_fn *cholesky;            /* into `a` */
    tiny_fn *solve, *solve_lower; /* into `b` */
    tiny_fn *determinant;         /* into the first element of `b` */
    /* The largest size in some rows, or a NaN. */
    double (*largest)(const void *rows, int64_t count, int64_t length, int64_t lead);
    void (*swap)(void *a, void *b, int64_t n);
    void (*scale)(void *x, int64_t n, double factor);
    /* Add to `y` the product of `x` and a symmetric matrix of order `n`, but only the terms of the
     * first columns of its lower triangle, and of their mirror images. It lies by columns. */
    void (*symmetric_product)(void *y, const void *a, int64_t lead, const void *x, int64_t n,
                              int64_t columns);
    /* LU with partial pivoting, in place, of a small matrix whose rows are whole vectors. */
    void (*factorise)(void *a, int n, int lead, int pivots[]);
    band_fn *solve_band, *solve_column; /* whose rows are BAND_VECTORS vectors, or one number */
};

struct linalg_loops {
    struct real_loops floats, doubles;
};

extern const struct linalg_loops linalg_baseline, linalg_avx2, linalg_avx512;

/* For a real dtype, or for the parts of a complex one. */
static inline const struct real_loops *real_loops(const struct cpu *cpu, rill_dtype dtype)
{
    return dtype_real(dtype) == RILL_FLOAT32 ? &cpu->linalg->floats : &cpu->linalg->doubles;
}

#endif
