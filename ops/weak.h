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

#include "ops/build.h"
#include "ops/remake.h"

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

#endif
