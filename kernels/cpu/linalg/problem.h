/* One matrix of a stack, and the routines that take it. */
#ifndef KERNELS_CPU_LINALG_PROBLEM_H
#define KERNELS_CPU_LINALG_PROBLEM_H

#include "kernels/cpu/linalg/matrix.h"

#include <float.h>

#define ROOM_BYTES (40 * KIB) /* for 64 x 64 doubles and their pivots */

/* A worker takes the matrices of its part of the stack through one of these in turn. */
struct problem {
    const struct cpu *cpu;
    const rill_matrices *spec;
    void *const *buffers;
    int64_t index; /* in the stack */
    int workspace; /* the elements that LAPACK has asked for, or 0 */

    /* Scratch memory: ROOM_BYTES for all those matrices, and then further buffers for each. */
    char *room;
    size_t used, n_borrowed;
    struct {
        void *at;
        size_t bytes;
    } borrowed[8]; /* an SVD takes the most */
};

typedef rill_status routine_fn(struct problem *p);
routine_fn run_cholesky, run_solve, run_solve_triangular, run_determinant, run_qr, run_eigh,
    run_eig, run_svd;

/* The matrices from p->index up to `end`, several at a time. It calls `alone` for any that it
 * cannot be sure of. */
bool is_tiny(const rill_matrices *spec);
rill_status run_tiny(struct problem *p, int64_t end, routine_fn *alone);

/* The operand `a` or `b` of a matrix of the stack. */
struct source problem_source(const struct problem *p, const rill_operand *operand, int64_t index);

/* This matrix's part of one of the kernel's results. */
static inline struct matrix problem_result(const struct problem *p, size_t which, rill_dtype dtype,
                                           int64_t rows, int64_t columns)
{
    char *at = (char *)p->buffers[which] + p->index * rows * columns * size_of(dtype);
    return dense_matrix(at, dtype, rows, columns);
}

/* Memory that lasts until the routine returns. */
rill_status scratch_bytes(struct problem *p, size_t bytes, void *pointer);
rill_status scratch_matrix(struct problem *p, int64_t rows, int64_t columns, bool by_columns,
                           struct matrix *m);

/* Copy `a` or `b`, which must be finite. `largest` is as for matrix_load(), and may be NULL. */
rill_status problem_load(const struct problem *p, const rill_operand *operand, struct matrix to,
                         double *largest);

/* Copy a factor to a result. It must be finite too. */
rill_status problem_store(const struct problem *p, struct matrix to, struct matrix from,
                          enum kept kept);

/* Fail with the matrix's place in the stack, and then `fault`, such as "is singular". */
rill_status problem_fail(const struct problem *p, const char *fault);
#define OVERFLOWS "overflows as it is factorised"

/* Whether a pivot is no larger than the rounding error of the terms that it was left from, whose
 * sizes have this sum. Not even its sign is known then. */
static inline bool is_noise(double pivot, double terms, rill_dtype dtype)
{
    return pivot <= 4 * (dtype_real(dtype) == RILL_FLOAT32 ? FLT_EPSILON : DBL_EPSILON) * terms;
}

/* Whether BLAS's reciprocal of a pivot would be 0 or a NaN, from the sum of the sizes of its parts.
 */
static inline bool is_overflowing(double pivot, rill_dtype dtype)
{
    return !(pivot <= (dtype_real(dtype) == RILL_FLOAT32 ? FLT_MAX : DBL_MAX));
}

/* Whether a pivot is 0, or so small that its reciprocal, which BLAS multiplies by, may overflow. */
static inline bool is_vanishing(double pivot, rill_dtype dtype)
{
    return pivot < (dtype_real(dtype) == RILL_FLOAT32 ? FLT_MIN : DBL_MIN);
}

#endif
