/* A weak tensor's recipe, and what it tells without being followed. See weak.h. */
#ifndef OPS_RECIPE_H
#define OPS_RECIPE_H

#include "ops/bounds.h"

enum method { HELD, VIEWED, JOINED, STORED };

/* What following a recipe has given. Each view of a large tensor would else make all of it again.
 */
struct remake {
    rill_dtype target;
    rill_tensor *tensor; /* with a reference */
    struct remake *next;
};

struct recipe {
    enum method method;
    bool only_moves;   /* real numbers, in this step and in all those beneath it */
    uint64_t *demands; /* see weak_defer_checks() */
    size_t steps;      /* to follow it, with those of its parts */
    struct bounds bounds;
    struct held held;
    _Atomic(struct remake *) remakes; /* a push publishes one to the load in remade_once() */
    size_t n;
    struct piece parts[]; /* with references; then, for a join, their strides */
};

static inline bool is_weak(const rill_tensor *t)
{
    return t->is_scalar || t->recipe;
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

/* The first constant beneath `x` that does not fit, or step that computes; NULL if there is none.
 */
const rill_tensor *weak_misfit(const rill_tensor *x, rill_dtype dtype, bool may_defer);

/* Whether a weak tensor may take this dtype. */
bool weak_fits(const rill_tensor *x, rill_dtype dtype);

/* For a program's input, whose values are not known yet: weak_check() passes, and sets the dtype's
 * bit in `demands`, so that each run can check. NULL ends that. */
void weak_defer_checks(rill_tensor *x, uint64_t *demands);

/* Of its values; those of nothing, if it is not weak. */
struct bounds weak_bounds(const rill_tensor *x);

struct bounds weak_bounds_of_all(rill_tensor *const tensors[], size_t n);

#endif
