/* Eigenvalues and eigenvectors. The gradient of the values divides by no gap between them, so it
 * holds where they repeat. */
#include "ops/library/linalg/factors.h"

enum { VALUES, VECTORS };

static rill_tensor *hermitian_gradient(rill_scope *s, rill_tensor *g, size_t which, rill_tensor *x,
                                       rill_tensor *const f[])
{
    rill_tensor *v = f[VECTORS], *v_adjoint = ADJOINT(v);
    if (which == VALUES)
        return MM(MUL(v, AS_ROW(g)), v_adjoint);
    rill_tensor *p = MM(v_adjoint, g), *skew = MUL(SUB(p, ADJOINT(p)), N(0.5));
    return MM(MM(v, DIV(skew, gaps_between(s, f[VALUES], rows_of(x)))), v_adjoint);
}

static rill_tensor *general_gradient(rill_scope *s, rill_tensor *g, size_t which, rill_tensor *x,
                                     rill_tensor *const f[])
{
    rill_tensor *v = f[VECTORS], *v_adjoint = ADJOINT(v);
    if (which == VALUES)
        return F(solve, v_adjoint, MUL(AS_COLUMN(g), v_adjoint));
    /* A vector's length is fixed, so the part of `g` that would change it has no effect. */
    rill_tensor *stretch = F(real, F(vecdot, v, g, -2));
    rill_tensor *p = MM(v_adjoint, SUB(g, MUL(v, AS_ROW(stretch))));
    rill_tensor *gaps = F(conj, gaps_between(s, f[VALUES], rows_of(x)));
    return F(solve, v_adjoint, MM(DIV(p, gaps), v_adjoint));
}

static rill_tensor *eigenproblem(rill_scope *s, const struct op *op, rill_routine routine,
                                 rill_tensor *x, rill_tensor **vectors)
{
    if (op_begin(s, op, &x, 1) || check_square(s, x))
        return op_fail_factors(s, vectors, NULL);
    rill_vectors wanted = vectors || needs_gradient(s, x) ? RILL_ALL_VECTORS : RILL_NO_VECTORS;
    struct factors f =
        factorise(s, routine, wanted, x,
                  routine == RILL_ROUTINE_EIGH ? hermitian_gradient : general_gradient);
    return vectors ? op_end_factors(s, f, vectors, NULL) : op_end(s, f.at[VALUES]);
}

rill_tensor *rill_eigh(rill_scope *s, rill_tensor *x, rill_tensor **vectors)
{
    return eigenproblem(s, &op_eigh, RILL_ROUTINE_EIGH, x, vectors);
}

rill_tensor *rill_eigvalsh(rill_scope *s, rill_tensor *x)
{
    return eigenproblem(s, &op_eigvalsh, RILL_ROUTINE_EIGH, x, NULL);
}

rill_tensor *rill_eig(rill_scope *s, rill_tensor *x, rill_tensor **vectors)
{
    return eigenproblem(s, &op_eig, RILL_ROUTINE_EIG, x, vectors);
}

rill_tensor *rill_eigvals(rill_scope *s, rill_tensor *x)
{
    return eigenproblem(s, &op_eigvals, RILL_ROUTINE_EIG, x, NULL);
}
