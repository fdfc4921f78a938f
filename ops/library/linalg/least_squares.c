/* Least squares, pseudo-inverses and ranks, from the singular value decomposition.
 *
 * Their gradients are written in pseudo-inverses again, and not in the singular vectors, whose own
 * gradients are infinite where singular values repeat. They take the rank to be constant.
 */
#include "ops/library/linalg/factors.h"
#include "ops/library/linalg/systems.h"
#include "ops/recipe.h"

/* A matrix and its decomposition, which is not recorded. The values that count as 0 are 0. */
struct decomposed {
    rill_tensor *a, *u, *values, *vh;
};

/* `rtol`, or its default for matrices `x` of that dtype; or an error. It is no operand of its op,
 * because it does not decide whether the results are weak. */
static rill_tensor *tolerance(rill_scope *s, const rill_tensor *x, rill_dtype dtype,
                              rill_tensor *rtol)
{
    double epsilon = ldexp(1, 1 - dtypes[dtype_real(dtype)].digits);
    if (!rtol)
        return N((double)MAX(rows_of(x), columns_of(x)) * epsilon);
    rtol = F(stop_gradient, rtol);
    bool is_wrong = !is_error(rtol) && (check_dtype(s, "rtol", rtol->dtype, KIND_FLOAT) ||
                                        check_broadcasts_to(s, "rtol", rtol, stack_of(x)));
    return is_wrong ? scope_fail(s) : rtol;
}

/* The singular values, with 0 for those that count as 0. */
static rill_tensor *significant(rill_scope *s, rill_tensor *values, rill_tensor *rtol)
{
    rill_tensor *largest = F(slice, values, -1, 0, 1, 1);
    return IF(F(less_equal, values, MUL(largest, AS_COLUMN(rtol))), N(0), values);
}

/* It fails if `b`, which may be NULL, is not finite. */
static struct decomposed decomposition(rill_scope *s, rill_tensor *a, rill_tensor *b,
                                       rill_tensor *rtol)
{
    b = b && !is_error(b) && tensor_count(b) ? b : NULL;
    struct factors f = run_routine(s, RILL_ROUTINE_SVD, RILL_REDUCED_VECTORS, a, b);
    return (struct decomposed){a, f.at[0], significant(s, f.at[1], rtol), f.at[2]};
}

static struct decomposed adjoint_of(rill_scope *s, struct decomposed d)
{
    return (struct decomposed){ADJOINT(d.a), ADJOINT(d.vh), d.values, ADJOINT(d.u)};
}

static joint_gradient_fn least_squares_gradients;

/* The pseudo-inverse times `b`, which has the same stack. */
static rill_tensor *least_squares(rill_scope *s, struct decomposed d, rill_tensor *b)
{
    s->unrecorded++;
    rill_tensor *values = AS_COLUMN(d.values), *is_dropped = EQ(values, N(0));
    rill_tensor *shares = DIV(MM(ADJOINT(d.u), b), IF(is_dropped, N(1), values));
    rill_tensor *x = MM(ADJOINT(d.vh), IF(is_dropped, N(0), shares));
    s->unrecorded--;
    rill_tensor *inputs[] = {d.a, b, d.u, d.values, d.vh};
    rill_tensor *error = first_error(inputs, COUNT_OF(inputs));
    const struct rule rule = {.reads = READS_BOTH, .apply_jointly = least_squares_gradients};
    return error ? error : record(s, x, rule, inputs, COUNT_OF(inputs), NULL, 0);
}

/* The gradient of `a` has the term of a square system; one for the residual, unless the rank is the
 * number of rows; and one for the null space, unless it is the number of columns. */
static void least_squares_gradients(const struct backward *back, const bool wanted[],
                                    rill_tensor *gradients[])
{
    rill_scope *s = back->s;
    rill_tensor *const *in = back->inputs, *b = in[1], *x = back->y;
    struct decomposed d = {in[0], in[2], in[3], in[4]}, adjoint = adjoint_of(s, d);
    rill_tensor *of_b = gradients[1] = least_squares(s, adjoint, back->g);
    if (!wanted[0])
        return;
    rill_tensor *residual = SUB(b, MM(d.a, x)), *in_null_space = SUB(back->g, MM(adjoint.a, of_b));
    rill_tensor *extra = ADD(MM(residual, ADJOINT(least_squares(s, d, of_b))),
                             MM(least_squares(s, adjoint, x), ADJOINT(in_null_space)));
    gradients[0] = SUB(extra, MM(of_b, ADJOINT(x)));
}

static rill_tensor *rank_from(rill_scope *s, rill_tensor *values)
{
    return F(count_nonzero, values, RILL_AXES(-1), false);
}

/* Replace a tall system by a square one with the same solution and singular values: the first rows
 * of the R of [a, b]. That saves finding the left vectors, which only a gradient needs. */
static void shorten(rill_scope *s, struct system *system)
{
    rill_tensor *a = system->a, *b = system->b;
    if (first_error(TENSORS(a, b)) || needs_gradient(s, a) || needs_gradient(s, b))
        return;
    int64_t n = columns_of(a), columns = n + columns_of(b);
    if (rows_of(a) < 2 * columns || columns > 2 * n)
        return;
    rill_tensor *both = F(concat, TENSORS(a, b), -1), *checked = tensor_count(b) ? b : NULL;
    rill_tensor *r = run_routine(s, RILL_ROUTINE_QR, RILL_NO_VECTORS, both, checked).at[0];
    r = F(narrow, r, -2, 0, n);
    system->a = F(narrow, r, -1, 0, n);
    system->b = F(narrow, r, -1, n, columns);
}

rill_tensor *rill_lstsq(rill_scope *s, rill_tensor *a, rill_tensor *b, rill_tensor *rtol,
                        rill_tensor **rank)
{
    struct system system;
    if (OP_BEGIN(s, lstsq, a, b) || check_matrices(s, a) || system_arrange(s, a, b, &system))
        return op_fail_factors(s, rank, NULL);
    rtol = tolerance(s, a, is_weak(a) ? system.dtype : a->dtype, rtol);
    if (is_error(rtol))
        return op_end_factors(s, (struct factors){2, {rtol, rtol}}, rank, NULL);
    shorten(s, &system);
    struct decomposed d = decomposition(s, system.a, system.b, rtol);
    rill_tensor *x = system_solution(s, &system, least_squares(s, d, system.b));
    return rank ? op_end_factors(s, (struct factors){2, {x, rank_from(s, d.values)}}, rank, NULL)
                : op_end(s, x);
}

/* It solves for the identity; a tall matrix as its adjoint, whose identity is smaller. */
rill_tensor *rill_pinv(rill_scope *s, rill_tensor *x, rill_tensor *rtol)
{
    if (OP_BEGIN(s, pinv, x) || check_matrices(s, x))
        return op_fail(s);
    if (is_error(rtol = tolerance(s, x, x->dtype, rtol)))
        return op_end(s, rtol);
    rill_dims dims;
    dims_set(&dims, tensor_shape(x));
    dims.at[x->rank - 2] = dims.at[x->rank - 1] = MIN(rows_of(x), columns_of(x));
    rill_tensor *identity = identities(s, dtype_computed(x->dtype), dims_shape(&dims));
    struct decomposed d = decomposition(s, WIDENED(x, x->dtype), NULL, rtol);
    rill_tensor *y = rows_of(x) > columns_of(x)
                         ? ADJOINT(least_squares(s, adjoint_of(s, d), identity))
                         : least_squares(s, d, identity);
    return op_end(s, rounded_for(s, y, x->dtype));
}

rill_tensor *rill_matrix_rank(rill_scope *s, rill_tensor *x, rill_tensor *rtol)
{
    if (OP_BEGIN(s, matrix_rank, x) || check_matrices(s, x))
        return op_fail(s);
    if (is_error(rtol = tolerance(s, x, x->dtype, rtol)))
        return op_end(s, rtol);
    struct factors f =
        run_routine(s, RILL_ROUTINE_SVD, RILL_NO_VECTORS, WIDENED(x, x->dtype), NULL);
    return op_end(s, rank_from(s, significant(s, f.at[0], rtol)));
}
