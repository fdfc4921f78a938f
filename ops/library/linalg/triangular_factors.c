/* The Cholesky and QR factorisations. */
#include "ops/library/linalg/factors.h"
#include "ops/library/slices.h"

/* x t^-H, for a triangular `t`. */
static rill_tensor *over_adjoint(rill_scope *s, rill_tensor *x, rill_tensor *t, bool upper)
{
    return ADJOINT(F(solve_triangular, t, ADJOINT(x), upper));
}

/* ---- Cholesky ---- */

/* The gradient is shared equally between the two triangles, as if both had been read. */
static rill_tensor *cholesky_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    bool upper = *(const bool *)back->memo;
    rill_tensor *u = upper ? back->y : ADJOINT(back->y);
    rill_tensor *p = MUL(MM(u, upper ? ADJOINT(back->g) : back->g), N(0.5));
    rill_tensor *middle = ADD(F(tril, p, 0), ADJOINT(F(tril, p, -1)));
    return over_adjoint(s, F(solve_triangular, u, middle, true), u, true);
}

/* If x = U^H U, then the transpose of U is the lower factor of the transpose of x. */
static rill_tensor *cholesky_factor(rill_scope *s, rill_tensor *x, bool upper)
{
    rill_tensor *a = upper ? TRANSPOSED(x) : x;
    rill_tensor *l = run_routine(s, RILL_ROUTINE_CHOLESKY, RILL_NO_VECTORS, a, NULL).at[0];
    return record(s, upper ? TRANSPOSED(l) : l, RULE(cholesky_gradient, RESULT), &x, 1, &upper,
                  sizeof upper);
}

rill_tensor *rill_cholesky(rill_scope *s, rill_tensor *x, bool upper)
{
    if (OP_BEGIN(s, cholesky, x) || check_square(s, x))
        return op_fail(s);
    return op_end(s, rounded_for(s, cholesky_factor(s, WIDENED(x, x->dtype), upper), x->dtype));
}

/* ---- QR ---- */

enum { Q, R };

/* g R^H for the gradient of R, or -Q^H g for that of Q. */
static rill_tensor *mismatch(rill_scope *s, rill_tensor *g, size_t which, rill_tensor *const f[])
{
    return which == R ? MM(g, ADJOINT(f[R])) : NEG(MM(ADJOINT(f[Q]), g));
}

/* R is square, so the change of Q is known from the upper triangle of that. */
static rill_tensor *tall_gradient(rill_scope *s, rill_tensor *g, size_t which,
                                  rill_tensor *const f[])
{
    rill_tensor *p = mismatch(s, g, which, f), *above = F(triu, p, 1);
    rill_tensor *hermitian = IF(ON_DIAGONAL(rows_of(f[R])), F(real, p), ADD(above, ADJOINT(above)));
    rill_tensor *turn = MM(f[Q], hermitian);
    return over_adjoint(s, which == Q ? ADD(g, turn) : turn, f[R], true);
}

/* Q is square, and depends only on the first m columns. */
static rill_tensor *wide_gradient(rill_scope *s, rill_tensor *g, size_t which,
                                  rill_tensor *const f[])
{
    struct cut first = {f[R]->rank - 1, 0, rows_of(f[R]), 1};
    rill_tensor *p = mismatch(s, g, which, f), *skew = SUB(ADJOINT(p), p);
    rill_tensor *lower = IF(ON_DIAGONAL(first.length), MUL(skew, N(0.5)), F(tril, skew, -1));
    rill_tensor *turn = over_adjoint(s, MM(f[Q], lower), sliced(s, f[R], first), true);
    turn = embedded(s, turn, tensor_shape(f[R]), &first, 1, 0);
    return which == R ? ADD(turn, MM(f[Q], g)) : turn;
}

static rill_tensor *qr_gradient(rill_scope *s, rill_tensor *g, size_t which, rill_tensor *x,
                                rill_tensor *const f[])
{
    if (rows_of(f[R]) > columns_of(x))
        return rill_error(s, RILL_ERR_UNSUPPORTED,
                          "rill_grad: a complete qr of shape %s has no gradient, because it has "
                          "more rows than columns; use a reduced one",
                          SHAPE_OF(x));
    return rows_of(x) >= columns_of(x) ? tall_gradient(s, g, which, f)
                                       : wide_gradient(s, g, which, f);
}

rill_tensor *rill_qr(rill_scope *s, rill_tensor *x, bool complete, rill_tensor **r)
{
    if (OP_BEGIN(s, qr, x) || check_matrices(s, x))
        return op_fail_factors(s, r, NULL);
    rill_vectors vectors = complete ? RILL_ALL_VECTORS : RILL_REDUCED_VECTORS;
    return op_end_factors(s, factorise(s, RILL_ROUTINE_QR, vectors, x, qr_gradient), r, NULL);
}
