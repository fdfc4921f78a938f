/* Determinants.
 *
 * The derivative of det(x) is the adjugate of x, which is det(x) x^-1 if there is an inverse. The
 * adjugate and its own derivative are found without that, so they hold at singular matrices too:
 * from the elements of a small matrix, and from the singular values of a larger one.
 */
#include "ops/library/linalg/factors.h"

/* ---- Small matrices ---- */

enum { LARGEST_SMALL = 3 };

static rill_tensor *small_adjugate(rill_scope *s, rill_tensor *x, int64_t n)
{
    if (n == 3)
        return TRANSPOSED(F(cross, F(roll, x, -1, -2), F(roll, x, 1, -2), -1));
    if (n == 2)
        return IF(ON_DIAGONAL(n), F(flip, x, RILL_AXES(-2, -1)), NEG(x));
    return F(ones_like, x);
}

/* ---- Larger ones ---- */

/* Singular values are accurate only beside the largest, so they are found in float64, and x is
 * first scaled by diagonal matrices: R x C = U diag(values) Vh. Its adjugate is then
 *
 *     left adjugate(diag(values)) right phase / det(R C),
 *
 * where left is C V, right is U^H R, and phase is det(U Vh). */
struct rotated {
    rill_tensor *left, *values, *right, *phase;
    rill_tensor *scales; /* the diagonal of R C */
};

static struct rotated rotated_from(rill_scope *s, rill_tensor *x)
{
    x = F(astype, x, dtype_promote(x->dtype, RILL_FLOAT64));
    rill_tensor *r = scale_for(s, F(max, F(abs, x), RILL_AXES(-1), false));
    x = MUL(x, AS_COLUMN(r));
    rill_tensor *c = scale_for(s, F(max, F(abs, x), RILL_AXES(-2), false));
    rill_tensor *values, *vh, *u = F(svd, MUL(x, AS_ROW(c)), false, &values, &vh);
    rill_tensor *phase = F(sign, MUL(F(det, u), F(det, vh)));
    return (struct rotated){MUL(AS_COLUMN(c), ADJOINT(vh)), values, MUL(ADJOINT(u), AS_ROW(r)),
                            AS_MATRIX(phase), MUL(r, c)};
}

/* For each row of `left_out`, which has `added` axes before its last: the product of the other
 * values, over det(R C). */
static rill_tensor *minors_of(rill_scope *s, const struct rotated *r, rill_tensor *left_out,
                              int added)
{
    rill_tensor *values = r->values, *scales = r->scales;
    while (added-- > 0) {
        values = AS_ROW(values);
        scales = AS_ROW(scales);
    }
    return F(prod, DIV(IF(left_out, N(1), values), scales), RILL_AXES(-1), false);
}

static rill_tensor *trace_of(rill_scope *s, rill_tensor *x)
{
    return AS_MATRIX(F(trace, x, 0));
}

/* The adjugate's second derivative at `x`, in the directions `e` and `f`. Only this needs an
 * inverse. */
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
    rill_tensor *minors = IF(on_diagonal, N(0), minors_of(s, &r, either, 2));
    rill_tensor *change = MM(MM(r.right, e), r.left);
    rill_tensor *diagonal = MM(minors, AS_COLUMN(F(diagonal, change, 0)));
    change = IF(on_diagonal, diagonal, NEG(MUL(change, minors)));
    rill_tensor *y = MM(MM(r.left, MUL(change, r.phase)), r.right);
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
    if (n <= LARGEST_SMALL)
        return small_adjugate(s, x, n);
    s->unrecorded++;
    struct rotated r = rotated_from(s, x);
    rill_tensor *minors = minors_of(s, &r, ON_DIAGONAL(n), 1);
    rill_tensor *y = MM(MUL(r.left, MUL(AS_ROW(minors), r.phase)), r.right);
    s->unrecorded--;
    return record(s, y, RULE(adjugate_gradient, INPUTS), &x, 1, NULL, 0);
}

/* ---- The ops ---- */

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
