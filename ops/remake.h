/* Writing recipes for weak tensors, and following them in a wider dtype. See weak.h. */
#ifndef OPS_REMAKE_H
#define OPS_REMAKE_H

#include "ops/hold.h"
#include "ops/recipe.h"

/* What to cast to `dtype` in place of `x`, so that nothing is lost. Constants need no stand-in. */
rill_tensor *weak_remade(rill_scope *s, rill_tensor *x, rill_dtype dtype);

static inline rill_tensor *weak_meet(rill_scope *s, rill_tensor *x, rill_dtype dtype)
{
    return UNLIKELY(x->recipe) ? weak_remade(s, x, dtype) : x;
}

/* The weak tensor with the value of this float64, for an op that meets tables of its own. */
rill_tensor *weak_from_wide(rill_scope *s, rill_tensor *wide);

/* Make `t`, which is new, weak. `wide` has the same layout, and its values in full. */
rill_tensor *weak_pair(rill_scope *s, rill_tensor *t, rill_tensor *wide, struct bounds bounds);

/* Make `t`, which is new, an ordinary tensor, and return it. */
rill_tensor *weak_end(rill_tensor *t);

/* ---- For build.c. Each that gives a tensor gives one that is weak if it can be, or an error. ----
 */

/* A new view of `x`, which has a recipe; and a new result of any pieces. */
rill_tensor *weak_view(rill_scope *s, rill_tensor *view, rill_tensor *x);
rill_tensor *weak_join(rill_scope *s, rill_tensor *t, const struct piece pieces[], size_t n);

/* What becomes of a held op for whose operands weak_are_all(). */
enum weak_way { WEAK_ENDS, WEAK_WORKED_OUT, WEAK_WIDENED, WEAK_KEPT };
enum weak_way weak_way_of(const rill_scope *s, const rill_device *device, rill_dtype dtype,
                          const struct held *held);

/* `held` is an element-wise op on one or two scalars. */
rill_tensor *weak_worked_out(rill_scope *s, rill_dtype dtype, rill_shape shape,
                             const struct held *held);

/* Turn the op and its result's dtype into wide ones, and bound that result. Returns an error, or
 * NULL. */
rill_tensor *weak_widen(rill_scope *s, struct held *held, rill_dtype *dtype, struct bounds *bounds);
rill_tensor *weak_narrowed(rill_scope *s, rill_tensor *wide, rill_dtype dtype,
                           struct bounds bounds);

/* `t`, which is the new result of `held`, with that as its recipe. */
rill_tensor *weak_kept(rill_scope *s, rill_tensor *t, const struct held *held);

#endif
