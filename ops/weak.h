/* Weak tensors: rill_scalar(), and floats that are made from such numbers alone. They have no dtype
 * of their own yet, and keep their precision until they meet one.
 *
 * A weak tensor is an ordinary float32, or complex64, for whoever reads it. Besides, a constant
 * keeps its number, and any other keeps a recipe, from which it is made again in a wider dtype.
 *
 * - Element-wise ops on constants are worked out at once, as doubles or as exact integers.
 * - Steps that only move values (where, views, joins, gathers and updates) are their own recipe. So
 * a mask of numbers that meets float32 never costs any float64, and one that meets int64 is exact.
 * - Any other step is computed in float64, and that result is the recipe.
 *
 * An op that meets one whose values may lie beyond its dtype's range computes in a wider dtype.
 *
 * A cast ends weakness, except within an op whose own floats are all weak. There, casts to float32
 * and new constants are weak too, so composed ops need no special care.
 */
#ifndef OPS_WEAK_H
#define OPS_WEAK_H

#include "ops/bounds.h"
#include "ops/build.h"

static inline bool is_weak(const rill_tensor *t)
{
    return t->is_scalar || t->recipe;
}

static inline bool is_in_weak_op(const rill_scope *s)
{
    return s->weak_depth && s->weak_depth <= s->depth;
}

/* Whether promotion passes over it. A complex one promotes as the narrowest complex dtype. */
static inline bool weak_gives_way(const rill_tensor *t)
{
    return is_weak(t) && t->dtype == RILL_FLOAT32;
}

/* Whether some are weak, and the others are only conditions or indices. A NULL ends the list. */
static inline bool weak_are_all(rill_tensor *const tensors[], size_t n)
{
    bool some = false;
    for (size_t i = 0; i < n && tensors[i]; i++) {
        if (is_weak(tensors[i]))
            some = true;
        else if (!dtype_is(tensors[i]->dtype, KIND_BITS))
            return false;
    }
    return some;
}

/* Whether a weak tensor may take this dtype; and the same as one of check.h's checks. */
bool weak_fits(const rill_tensor *x, rill_dtype dtype);
rill_status weak_check(rill_scope *s, const rill_tensor *x, rill_dtype dtype);

/* For a program's input, whose values are not known yet: weak_check() passes, and sets the dtype's
 * bit in `demands`, so that each run can check. NULL ends that. */
void weak_defer_checks(rill_tensor *x, uint64_t *demands);

/* What to cast to `dtype` in place of `x`, so that nothing is lost. Constants need no stand-in. */
rill_tensor *weak_remade(rill_scope *s, rill_tensor *x, rill_dtype dtype);

static inline rill_tensor *weak_meet(rill_scope *s, rill_tensor *x, rill_dtype dtype)
{
    return UNLIKELY(x->recipe) ? weak_remade(s, x, dtype) : x;
}

/* A quick test of whether it is weak, and some float dtype might overflow or flush its values.
 * Float16 is the narrowest. */
static inline bool weak_may_be_extreme(const rill_tensor *t)
{
    return t->recipe ||
           (t->is_scalar && tensor_op(t)->number != 0 &&
            (fabs(tensor_op(t)->number) > 65504 || fabs(tensor_op(t)->number) < 0x1p-14));
}

/* The dtype in which an op on operands that promote to `dtype` does neither to a weak one. */
rill_dtype weak_room(rill_tensor *const operands[], size_t n, rill_dtype dtype);

/* The same for a comparison, whose operands may be replaced. Values that are in range are still
 * rounded to `dtype`, so that a float32 that was set to 0.1 equals 0.1. */
rill_dtype weak_room_to_compare(rill_scope *s, rill_tensor *operands[2], rill_dtype dtype);

/* The weak tensor with the value of this float64, for an op that meets tables of its own. */
rill_tensor *weak_from_wide(rill_scope *s, rill_tensor *wide);

/* Of its values; those of nothing, if it is not weak. */
struct bounds weak_bounds(const rill_tensor *x);

/* Make `t`, which is new, weak. `wide` has the same layout, and its values in full. */
rill_tensor *weak_pair(rill_scope *s, rill_tensor *t, rill_tensor *wide, struct bounds bounds);

/* Make `t`, which is new, an ordinary tensor, and return it. */
rill_tensor *weak_end(rill_tensor *t);

/* ---- For build.c. Each returns the result, which is weak if it can be, or an error. ---- */

/* A held op for whose operands weak_are_all(). */
rill_tensor *weak_hold(rill_scope *s, rill_device *device, rill_dtype dtype, rill_shape shape,
                       const struct held *held);

/* A new view of `x`, which has a recipe; and a new result of any pieces. */
rill_tensor *weak_view(rill_scope *s, rill_tensor *view, rill_tensor *x);
rill_tensor *weak_join(rill_scope *s, rill_tensor *t, const struct piece pieces[], size_t n);

void recipe_free(struct recipe *recipe, rill_tensor **dead);

#endif
