#include "ops/recipe.h"

struct bounds weak_bounds(const rill_tensor *x)
{
    return x->recipe      ? x->recipe->bounds
           : x->is_scalar ? bounds_of_number(tensor_number(x))
                          : BOUNDS_OF_NOTHING;
}

struct bounds weak_bounds_of_all(rill_tensor *const tensors[], size_t n)
{
    struct bounds all = BOUNDS_OF_NOTHING;
    for (size_t i = 0; i < n; i++)
        all = bounds_union(all, weak_bounds(tensors[i]));
    return all;
}

const rill_tensor *weak_misfit(const rill_tensor *x, rill_dtype dtype, bool may_defer)
{
    if (x->is_scalar)
        return number_fits(dtype, tensor_number(x)) ? NULL : x;
    if (!x->recipe || dtype_is(dtype, KIND_INEXACT | RILL_KIND_FLOAT8))
        return NULL;
    if (may_defer && x->recipe->demands) {
        *x->recipe->demands |= UINT64_C(1) << dtype;
        return NULL;
    }
    const rill_tensor *found = x->recipe->only_moves ? NULL : x;
    for (size_t i = 0; !found && i < x->recipe->n; i++)
        found = weak_misfit(x->recipe->parts[i].tensor, dtype, may_defer);
    return found;
}

bool weak_fits(const rill_tensor *x, rill_dtype dtype)
{
    return !weak_misfit(x, dtype, false);
}

void weak_defer_checks(rill_tensor *x, uint64_t *demands)
{
    x->recipe->demands = demands;
}
