/* Systems of equations, a x = b, in the form that solvers take: `a` and `b` have one stack and one
 * dtype. All the right-hand sides that meet one matrix are its columns, so it is factorised once.
 */
#ifndef OPS_LIBRARY_LINALG_SYSTEMS_H
#define OPS_LIBRARY_LINALG_SYSTEMS_H

#include "ops/library/linalg/matrices.h"

struct system {
    rill_tensor *a, *b;     /* for the solver */
    rill_dtype dtype;       /* of the solution */
    rill_dims dims;         /* of the solution, as matrices */
    size_t order[MAX_RANK]; /* of those axes, as the solver's `b` has them */
    bool is_vector;
};

/* Check the operands of a solver, of which `a` has passed check_matrices(), and arrange them. The
 * system's tensors may be errors. */
rill_status system_arrange(rill_scope *s, rill_tensor *a, rill_tensor *b, struct system *system);

/* The solver's result, in the shape and dtype that the caller expects. */
rill_tensor *system_solution(rill_scope *s, const struct system *system, rill_tensor *x);

#endif
