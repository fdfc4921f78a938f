/* The BLAS and LAPACK in Rill's copy of OpenBLAS, by their Fortran names. Their matrices lie by
 * columns, every argument is a pointer, and the length of each string follows the rest. */
#ifndef KERNELS_CPU_LINALG_LAPACK_H
#define KERNELS_CPU_LINALG_LAPACK_H

#include "kernels/cpu/linalg/matrix.h"

typedef const char *letter;
typedef const int *integer;
#define INT(x) (&(const int){(int)(x)})
#define MATRIX(m) (m).at, INT((m).lead)

typedef void gemm_fn(letter, letter, integer m, integer n, integer k, const void *alpha,
                     const void *a, integer, const void *b, integer, const void *beta, void *c,
                     integer);
typedef void gemv_fn(letter, integer m, integer n, const void *alpha, const void *a, integer,
                     const void *x, integer, const void *beta, void *y, integer);
typedef void trsm_fn(letter side, letter uplo, letter trans, letter diagonal, integer m, integer n,
                     const void *alpha, const void *a, integer, void *b, integer);
typedef void trsv_fn(letter uplo, letter trans, letter diagonal, integer n, const void *a, integer,
                     void *x, integer);
typedef void potrf_fn(letter uplo, integer n, void *a, integer, int *info, size_t);
typedef void getrf2_fn(integer m, integer n, void *a, integer, int *pivots, int *info);
typedef void geqrt3_fn(integer m, integer n, void *a, integer, void *t, integer, int *info);
typedef geqrt3_fn geqrt2_fn;
typedef void larfb_fn(letter side, letter trans, letter direction, letter storage, integer m,
                      integer n, integer k, const void *v, integer, const void *t, integer, void *c,
                      integer, void *work, integer, size_t, size_t, size_t, size_t);

/* Those that take the same arguments in each dtype. */
struct lapack {
    gemm_fn *gemm;
    gemv_fn *gemv;
    trsm_fn *trsm;
    trsv_fn *trsv;
    potrf_fn *potrf;
    getrf2_fn *getrf2;
    geqrt2_fn *geqrt2;
    geqrt3_fn *geqrt3;
    larfb_fn *larfb;
};

const struct lapack *lapack_for(rill_dtype dtype);

/* Each call into OpenBLAS lies between lapack_begin() and lapack_end(), with no wait between. */
struct lapack_call {
    const struct cpu *cpu;
    bool is_shared;   /* the workers may share its large steps; see sharing.c */
    char *partials;   /* scratch memory for that, or NULL */
    bool was_refused; /* by a check of LAPACK's arguments */
};

rill_status lapack_begin(struct lapack_call *call);
void lapack_end(void);

/* This thread's. */
struct lapack_call *lapack_present(void);

#endif
