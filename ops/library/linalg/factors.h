/* Factorisations: ops with several results, whose gradients each read all of them.
 *
 * A record belongs to one tensor, and records that kept each other's tensors would never be freed.
 * So each result is an alias of a factor that has no record, and its record keeps all such factors.
 * A rule is given new aliases, recorded in the same way, which gives derivatives of any order.
 */
#ifndef OPS_LIBRARY_LINALG_FACTORS_H
#define OPS_LIBRARY_LINALG_FACTORS_H

#include "ops/library/linalg/routines.h"
#include "ops/record.h"

/* What the gradient `g` of factors[which] adds to that of the matrices `x`. */
typedef rill_tensor *factor_gradient_fn(rill_scope *s, rill_tensor *g, size_t which, rill_tensor *x,
                                        rill_tensor *const factors[]);

/* Whether a gradient could be asked of what is computed from `x`. */
static inline bool needs_gradient(const rill_scope *s, rill_tensor *x)
{
    return is_recorded(x) && !s->unrecorded;
}

/* Run a routine on matrices of any inexact dtype, and record its results. */
struct factors factorise(rill_scope *s, rill_routine routine, rill_vectors vectors, rill_tensor *x,
                         factor_gradient_fn *rule);

/* End an op with these results, or with its error. The first is returned, and the next two go to
 * any of the pointers that is not NULL. */
rill_tensor *op_end_factors(rill_scope *s, struct factors f, rill_tensor **second,
                            rill_tensor **third);
rill_tensor *op_fail_factors(rill_scope *s, rill_tensor **second, rill_tensor **third);

/* For stacks of n values, the matrices of values[j] - values[i], with 1 on the diagonal. */
rill_tensor *gaps_between(rill_scope *s, rill_tensor *values, int64_t n);

#endif
