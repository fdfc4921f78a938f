/* What the ops of linear algebra share: checks, and notation for stacks of matrices. */
#ifndef OPS_LIBRARY_LINALG_MATRICES_H
#define OPS_LIBRARY_LINALG_MATRICES_H

#include "ops/op.h"

/* These three are for tensors that check_matrices() has passed, and so not for errors. */
static inline int64_t rows_of(const rill_tensor *x)
{
    return x->dims[x->rank - 2];
}

static inline int64_t columns_of(const rill_tensor *x)
{
    return x->dims[x->rank - 1];
}

static inline rill_shape stack_of(const rill_tensor *x)
{
    return (rill_shape){x->rank - 2, x->dims};
}

/* That `x` is a stack of matrices, or of square ones, whose sizes fit an int. */
rill_status check_matrices(rill_scope *s, const rill_tensor *x);
rill_status check_square(rill_scope *s, const rill_tensor *x);

/* A result that was computed from operands of `dtype`, in 16 bits again if they had only that. */
rill_tensor *rounded_for(rill_scope *s, rill_tensor *y, rill_dtype dtype);

/* Identity matrices of `shape`, which need not be square. */
rill_tensor *identities(rill_scope *s, rill_dtype dtype, rill_shape shape);

/* The powers of two that bring sizes near 1, and so change no digits; 1 for 0 and for NaN. */
rill_tensor *scale_for(rill_scope *s, rill_tensor *sizes);

#define MM(a, b) F(matmul, a, b)
#define TRANSPOSED(x) F(matrix_transpose, x)
#define ADJOINT(x) TRANSPOSED(F(conj, x))

/* A stack of vectors or of numbers, as matrices that broadcast. */
#define AS_ROW(vectors) F(expand_dims, vectors, -2)
#define AS_COLUMN(vectors) F(expand_dims, vectors, -1)
#define AS_MATRIX(numbers) AS_COLUMN(AS_COLUMN(numbers))

#define ON_DIAGONAL(n) F(eye, RILL_BOOL, n, n, 0)

#endif
