/* Determinants.
 *
 * The derivative of det(x) is the adjugate of x, which is det(x) x^-1 if there is an inverse. The
 * adjugate and its own derivative are found from singular values instead, with no division, so they
 * hold at singular matrices too. Only derivatives beyond those use the inverse.
 */
#include "ops/library/linalg/factors.h"

/* x = U diag(values) Vh has the adjugate phase V adjugate(diag(values)) U^H. */
struct rotated {
    rill_tensor *v, *values, *u_adjoint, *phase;
};

static struct rotated rotated_from(rill_scope *s, rill_tensor *x)
{
    rill_tensor *values, *vh, *u = F(svd, x, false, &values, &vh);
    rill_tensor *phase = F(sign, MUL(F(det, u), F(det, vh)));
    return (struct rotated){ADJOINT(vh), values, ADJOINT(u), AS_MATRIX(phase)};
}

/* The products of the values along the last axis, other than those that are `left_out`. */
static rill_tensor *product_without(rill_scope *s, rill_tensor *values, rill_tensor *left_out)
{
    return F(prod, IF(left_out, N(1), values), RILL_AXES(-1), false);
}

static rill_tensor *trace_of(rill_scope *s, rill_tensor *x)
{
    return AS_MATRIX(F(trace, x, 0));
}

/* The adjugate's second derivative at `x`, in the directions `e` and `f`. */
static rill_tensor *adjugate_curvature(rill_scope *s, rill_tensor *x, rill_tensor *e,
                                       rill_tensor *f)
{
    rill_tensor *inverse = F(inv, x);
    e = MM(inverse, e);
    f = MM(inverse, f);
    rill_tensor *ef = MM(e, f), *e_trace = trace_of(s, e), *f_trace = trace_of(s, f);
    rill_tensor *mixed = SUB(ADD(ef, MM(f, e)), ADD(MUL(e_trace, f), MUL(f_trace, e)));
    rill_tensor *scale = SUB(MUL(e_trace, f_trace), trace_of(s, ef));
    return MUL(AS_MATRIX(F(det, x)), ADD(MM(mixed, inverse), MUL(scale, inverse)));
}

static gradient_fn slope_gradient;

/* The adjugate's derivative at the n x n matrices `x`, in the direction `e`. */
static rill_tensor *adjugate_slope(rill_scope *s, rill_tensor *x, rill_tensor *e, int64_t n)
{
    s->unrecorded++;
    struct rotated r = rotated_from(s, x);
    rill_tensor *on_diagonal = ON_DIAGONAL(n), *either = OR(AS_ROW(on_diagonal), on_diagonal);
    rill_tensor *minors =
        IF(on_diagonal, N(0), product_without(s, AS_ROW(AS_ROW(r.values)), either));
    rill_tensor *change = MM(MM(r.u_adjoint, e), r.v);
    rill_tensor *diagonal = MM(minors, AS_COLUMN(F(diagonal, change, 0)));
    change = IF(on_diagonal, diagonal, NEG(MUL(change, minors)));
    rill_tensor *y = MM(MM(r.v, MUL(change, r.phase)), r.u_adjoint);
    s->unrecorded--;
    return record(s, y, RULE(slope_gradient, INPUTS), TENSORS(x, e), NULL, 0);
}

static rill_tensor *slope_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    rill_tensor *x = back->inputs[0], *e = back->inputs[1];
    return back->which == 0 ? adjugate_curvature(s, ADJOINT(x), ADJOINT(e), back->g)
                            : adjugate_slope(s, ADJOINT(x), back->g, rows_of(x));
}

static rill_tensor *adjugate_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    return adjugate_slope(s, ADJOINT(back->inputs[0]), back->g, rows_of(back->inputs[0]));
}

static rill_tensor *adjugate(rill_scope *s, rill_tensor *x, int64_t n)
{
    s->unrecorded++;
    struct rotated r = rotated_from(s, x);
    rill_tensor *minors = product_without(s, AS_ROW(r.values), ON_DIAGONAL(n));
    rill_tensor *y = MM(MUL(r.v, MUL(AS_ROW(minors), r.phase)), r.u_adjoint);
    s->unrecorded--;
    return record(s, y, RULE(adjugate_gradient, INPUTS), &x, 1, NULL, 0);
}

static rill_tensor *det_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    rill_tensor *x = back->inputs[0];
    return MUL(AS_MATRIX(back->g), adjugate(s, ADJOINT(x), rows_of(x)));
}

rill_tensor *rill_det(rill_scope *s, rill_tensor *x)
{
    if (OP_BEGIN(s, det, x) || check_square(s, x))
        return op_fail(s);
    rill_tensor *a = WIDENED(x, x->dtype);
    rill_tensor *y = run_routine(s, RILL_ROUTINE_DET, RILL_NO_VECTORS, a, NULL).at[0];
    y = record(s, y, RULE(det_gradient, INPUTS), &a, 1, NULL, 0);
    return op_end(s, rounded_for(s, y, x->dtype));
}

enum { SIGN, LOG_SIZE };

/* The two results are the phase and the real part of log det(x), whose derivative is x^-1. */
static rill_tensor *slogdet_gradient(rill_scope *s, rill_tensor *g, size_t which, rill_tensor *x,
                                     rill_tensor *const f[])
{
    if (which == SIGN && !dtype_is(x->dtype, KIND_COMPLEX))
        return F(zeros_like, x);
    if (which == SIGN)
        g = F(complex, N(0), F(imag, MUL(g, F(conj, f[SIGN]))));
    return MUL(AS_MATRIX(g), ADJOINT(F(inv, x)));
}

rill_tensor *rill_slogdet(rill_scope *s, rill_tensor *x, rill_tensor **logabsdet)
{
    if (OP_BEGIN(s, slogdet, x) || check_square(s, x))
        return op_fail_factors(s, logabsdet, NULL);
    struct factors f = factorise(s, RILL_ROUTINE_SLOGDET, RILL_NO_VECTORS, x, slogdet_gradient);
    return op_end_factors(s, f, logabsdet, NULL);
}
