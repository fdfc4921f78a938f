/* Square systems of equations, and inverses. */
#include "ops/library/linalg/routines.h"
#include "ops/library/linalg/systems.h"
#include "ops/record.h"

/* The gradient of b solves the adjoint system, and that of a follows from it. */
static void solver_gradients(const struct backward *back, const bool wanted[],
                             rill_tensor *gradients[])
{
    rill_scope *s = back->s;
    bool is_triangular = *(const rill_routine *)back->memo == RILL_ROUTINE_SOLVE_TRIANGULAR;
    rill_tensor *adjoint = ADJOINT(back->inputs[0]);
    gradients[1] =
        is_triangular ? F(solve_triangular, adjoint, back->g, true) : F(solve, adjoint, back->g);
    if (!wanted[0])
        return;
    rill_tensor *whole = NEG(MM(gradients[1], ADJOINT(back->y)));
    gradients[0] = is_triangular ? F(tril, whole, 0) : whole;
}

static rill_tensor *solved(rill_scope *s, rill_routine routine, rill_tensor *a, rill_tensor *b)
{
    const struct rule rule = {
        .reads = READS_FIRST, .reads_for = {READS_RESULT}, .apply_jointly = solver_gradients};
    rill_tensor *x = run_routine(s, routine, RILL_NO_VECTORS, a, b).at[0];
    return record(s, x, rule, TENSORS(a, b), &routine, sizeof routine);
}

rill_tensor *rill_solve(rill_scope *s, rill_tensor *a, rill_tensor *b)
{
    struct system system;
    if (OP_BEGIN(s, solve, a, b) || check_square(s, a) || system_arrange(s, a, b, &system))
        return op_fail(s);
    rill_tensor *x = solved(s, RILL_ROUTINE_SOLVE, system.a, system.b);
    return op_end(s, system_solution(s, &system, x));
}

/* An upper system is a lower one, with its equations and its unknowns in reverse. */
static rill_tensor *solved_upper(rill_scope *s, rill_tensor *a, rill_tensor *b)
{
    rill_tensor *x = solved(s, RILL_ROUTINE_SOLVE_TRIANGULAR, F(flip, a, RILL_AXES(-2, -1)),
                            F(flip, b, RILL_AXES(-2)));
    return F(flip, x, RILL_AXES(-2));
}

rill_tensor *rill_solve_triangular(rill_scope *s, rill_tensor *a, rill_tensor *b, bool upper)
{
    struct system system;
    if (OP_BEGIN(s, solve_triangular, a, b) || check_square(s, a) ||
        system_arrange(s, a, b, &system))
        return op_fail(s);
    rill_tensor *x = upper ? solved_upper(s, system.a, system.b)
                           : solved(s, RILL_ROUTINE_SOLVE_TRIANGULAR, system.a, system.b);
    return op_end(s, system_solution(s, &system, x));
}

static rill_tensor *inverse_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    rill_tensor *adjoint = ADJOINT(back->y);
    return NEG(MM(MM(adjoint, back->g), adjoint));
}

rill_tensor *rill_inv(rill_scope *s, rill_tensor *x)
{
    if (OP_BEGIN(s, inv, x) || check_square(s, x))
        return op_fail(s);
    rill_tensor *a = WIDENED(x, x->dtype);
    rill_tensor *b = identities(s, dtype_computed(x->dtype), tensor_shape(x));
    rill_tensor *y = run_routine(s, RILL_ROUTINE_SOLVE, RILL_NO_VECTORS, a, b).at[0];
    y = record(s, y, RULE(inverse_gradient, RESULT), &a, 1, NULL, 0);
    return op_end(s, rounded_for(s, y, x->dtype));
}
