/* The singular value decomposition, x = U diag(values) Vh. */
#include "ops/library/linalg/factors.h"
#include "ops/library/slices.h"

enum { U, VALUES, VH };

/* How far a change of the matrix turns each pair of left vectors into each other. The diagonal is
 * for a complex vector's phase, which the left and the right vectors account for half each. */
static rill_tensor *turning_rates(rill_scope *s, rill_tensor *values, int64_t k)
{
    rill_tensor *on_diagonal = ON_DIAGONAL(k), *row = AS_ROW(values);
    rill_tensor *sums = IF(on_diagonal, N(1), ADD(row, AS_COLUMN(values)));
    rill_tensor *phases = DIV(N(0.25), IF(EQ(row, N(0)), N(INFINITY), row));
    return IF(on_diagonal, phases, DIV(DIV(row, sums), gaps_between(s, values, k)));
}

/* For the gradient `g` of the k left vectors of a matrix with m rows. */
static rill_tensor *left_gradient(rill_scope *s, rill_tensor *g, rill_tensor *u,
                                  rill_tensor *values, rill_tensor *vh, int64_t m, int64_t k)
{
    rill_tensor *p = MM(ADJOINT(u), g);
    rill_tensor *change = MM(u, MUL(SUB(p, ADJOINT(p)), turning_rates(s, values, k)));
    if (m > k) /* the vectors can also turn out of their span */
        change = ADD(change, DIV(SUB(g, MM(u, p)), AS_ROW(values)));
    return MM(change, vh);
}

/* The vectors beyond the first k are arbitrary, and pass no gradient back. The right vectors of x
 * are the left ones of its adjoint. */
static rill_tensor *svd_gradient(rill_scope *s, rill_tensor *g, size_t which, rill_tensor *x,
                                 rill_tensor *const f[])
{
    int64_t m = rows_of(x), n = columns_of(x), k = MIN(m, n);
    size_t rows = x->rank - 2, columns = x->rank - 1;
    rill_tensor *u = between(s, f[U], columns, 0, k), *vh = between(s, f[VH], rows, 0, k);
    if (which == VALUES)
        return MM(MUL(u, AS_ROW(g)), vh);
    if (which == U)
        return left_gradient(s, between(s, g, columns, 0, k), u, f[VALUES], vh, m, k);
    g = ADJOINT(between(s, g, rows, 0, k));
    return ADJOINT(left_gradient(s, g, ADJOINT(vh), f[VALUES], ADJOINT(u), n, k));
}

rill_tensor *rill_svd(rill_scope *s, rill_tensor *x, bool full_matrices, rill_tensor **values,
                      rill_tensor **vh)
{
    if (OP_BEGIN(s, svd, x) || check_matrices(s, x))
        return op_fail_factors(s, values, vh);
    rill_vectors vectors = full_matrices ? RILL_ALL_VECTORS : RILL_REDUCED_VECTORS;
    return op_end_factors(s, factorise(s, RILL_ROUTINE_SVD, vectors, x, svd_gradient), values, vh);
}

rill_tensor *rill_svdvals(rill_scope *s, rill_tensor *x)
{
    if (OP_BEGIN(s, svdvals, x) || check_matrices(s, x))
        return op_fail(s);
    rill_vectors vectors = needs_gradient(s, x) ? RILL_REDUCED_VECTORS : RILL_NO_VECTORS;
    struct factors f = factorise(s, RILL_ROUTINE_SVD, vectors, x, svd_gradient);
    return op_end(s, f.at[vectors == RILL_NO_VECTORS ? 0 : VALUES]);
}
