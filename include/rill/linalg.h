/* Linear algebra: the array API standard's `linalg` extension, whose matmul, matrix_transpose,
 * tensordot and vecdot are in ops.h.
 *
 * A matrix is the last two axes, and those before it are a stack. Factorisations and solvers take
 * floats and complex numbers, and run on the CPU. If a matrix holds a NaN or an infinity, or cannot
 * be factorised, the results carry an error that names its place in the stack.
 *
 * Of several results, the first is returned. A pointer for any other may be NULL.
 */
#ifndef RILL_LINALG_H
#define RILL_LINALG_H

#include <rill/tensor.h>

RILL_BEGIN_DECLS

/* ---- Factorisations ---- */

/**
 * The lower triangular L with x = L L^H, from the lower triangle of `x`, which is positive
 * definite. With `upper`, the U with x = U^H U, from its upper triangle.
 */
RILL_API rill_tensor *rill_cholesky(rill_scope *s, rill_tensor *x, bool upper);

/** Q, and the upper triangular R. Q has min(m, n) columns, or if it is `complete`, m. */
RILL_API rill_tensor *rill_qr(rill_scope *s, rill_tensor *x, bool complete, rill_tensor **r);

/** The ascending eigenvalues of a Hermitian matrix, from its lower triangle. Each column of
 * `vectors` is a unit eigenvector. */
RILL_API rill_tensor *rill_eigh(rill_scope *s, rill_tensor *x, rill_tensor **vectors);
RILL_API rill_tensor *rill_eigvalsh(rill_scope *s, rill_tensor *x);

/** The same for any square matrix. The results are complex, and in no particular order. */
RILL_API rill_tensor *rill_eig(rill_scope *s, rill_tensor *x, rill_tensor **vectors);
RILL_API rill_tensor *rill_eigvals(rill_scope *s, rill_tensor *x);

/** U, with x = U diag(values) Vh. The values descend. With `full_matrices`, U and Vh are square. */
RILL_API rill_tensor *rill_svd(rill_scope *s, rill_tensor *x, bool full_matrices,
                               rill_tensor **values, rill_tensor **vh);
RILL_API rill_tensor *rill_svdvals(rill_scope *s, rill_tensor *x);

/* ---- Solvers. `b` is one vector if it has one axis, and otherwise matrices, whose stack
 * broadcasts with that of `a`. ---- */

/** The x with a x = b. A singular `a` is an error. */
RILL_API rill_tensor *rill_solve(rill_scope *s, rill_tensor *a, rill_tensor *b);

/** The same for the lower triangle of `a`, or its `upper` one. */
RILL_API rill_tensor *rill_solve_triangular(rill_scope *s, rill_tensor *a, rill_tensor *b,
                                            bool upper);

/** The inverse. A singular matrix is an error. */
RILL_API rill_tensor *rill_inv(rill_scope *s, rill_tensor *x);

/* Singular values of up to `rtol` times the largest count as 0 in the next three. It broadcasts to
 * the stack. If it is NULL, it is max(m, n) times the dtype's epsilon. */

/** The shortest x among those that bring a x nearest to b; and the int64 rank of `a`. */
RILL_API rill_tensor *rill_lstsq(rill_scope *s, rill_tensor *a, rill_tensor *b, rill_tensor *rtol,
                                 rill_tensor **rank);

/** The Moore-Penrose pseudo-inverse. */
RILL_API rill_tensor *rill_pinv(rill_scope *s, rill_tensor *x, rill_tensor *rtol);

/** How many singular values are not 0, in int64. */
RILL_API rill_tensor *rill_matrix_rank(rill_scope *s, rill_tensor *x, rill_tensor *rtol);

/* ---- Numbers that describe a matrix ---- */

/** The determinant; or its sign, and the logarithm of its size. A singular matrix is no error. */
RILL_API rill_tensor *rill_det(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_slogdet(rill_scope *s, rill_tensor *x, rill_tensor **logabsdet);

/** A view of a diagonal, or its rill_sum(). A positive `offset` is above the main one. */
RILL_API rill_tensor *rill_diagonal(rill_scope *s, rill_tensor *x, int64_t offset);
RILL_API rill_tensor *rill_trace(rill_scope *s, rill_tensor *x, int64_t offset);

/** sum(|x|^order)^(1 / order). An order of INFINITY gives the largest |x|, -INFINITY the least, and
 * 0 how many are not 0. The usual length has an order of 2. */
RILL_API rill_tensor *rill_vector_norm(rill_scope *s, rill_tensor *x, rill_axes axes, bool keepdims,
                                       double order);

typedef enum rill_matrix_order {
    RILL_NORM_FROBENIUS = 0,     /**< the square root of the sum of all |x|^2 */
    RILL_NORM_NUCLEAR = 1,       /**< the sum of the singular values */
    RILL_NORM_ONE = 2,           /**< the largest sum of |x| down a column */
    RILL_NORM_MINUS_ONE = 3,     /**< the least such sum */
    RILL_NORM_TWO = 4,           /**< the largest singular value */
    RILL_NORM_MINUS_TWO = 5,     /**< the least one */
    RILL_NORM_INFINITY = 6,      /**< the largest sum of |x| along a row */
    RILL_NORM_MINUS_INFINITY = 7 /**< the least such sum */
} rill_matrix_order;

/** A norm of each matrix. With `keepdims`, its two axes stay, with size 1. */
RILL_API rill_tensor *rill_matrix_norm(rill_scope *s, rill_tensor *x, bool keepdims,
                                       rill_matrix_order order);

/* ---- Products ---- */

/** The product of `n` copies of `x`, or of -n copies of its inverse. */
RILL_API rill_tensor *rill_matrix_power(rill_scope *s, rill_tensor *x, int64_t n);

/** The matrix of a[i] * b[j], for two vectors. */
RILL_API rill_tensor *rill_outer(rill_scope *s, rill_tensor *a, rill_tensor *b);

/** The cross product along an axis of size 3, which is given as for rill_vecdot(). */
RILL_API rill_tensor *rill_cross(rill_scope *s, rill_tensor *a, rill_tensor *b, int64_t axis);

RILL_END_DECLS
#endif
