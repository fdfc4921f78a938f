#include "ops/programs/program.h"
#include "ops/weak.h"

#include <float.h>

enum form form_of(const rill_tensor *t)
{
    if (!is_weak(t))
        return t->reduced ? FORM_REDUCED : FORM_PLAIN;
    struct bounds bounds = weak_bounds(t);
    return bounds.has_long_integer                      ? FORM_WEAK_LONG_INTEGER
           : bounds_exceed(bounds, RILL_FLOAT32, false) ? FORM_WEAK_64
           : bounds_exceed(bounds, RILL_FLOAT16, false) ? FORM_WEAK_32
                                                        : FORM_WEAK_16;
}

rill_tensor *form_leaf(rill_scope *s, rill_tensor *t, size_t which)
{
    return which ? build_cast(s, t, dtype_promote(t->dtype, RILL_FLOAT64)) : tensor_stored(t);
}

rill_tensor *form_joined(rill_scope *s, enum form form, rill_tensor *const leaves[])
{
    static const struct bounds bounds[] = {
        [FORM_WEAK_16] = {0x1p-14, 65504},
        [FORM_WEAK_32] = {FLT_MIN, FLT_MAX},
        [FORM_WEAK_64] = {DBL_TRUE_MIN, DBL_MAX},
        [FORM_WEAK_LONG_INTEGER] = {1, 0x1p64, true},
    };
    if (form_leaves(form) == 1)
        return form == FORM_REDUCED ? build_reduced(s, leaves[0]) : leaves[0];
    return is_error(leaves[1]) ? leaves[1] : weak_pair(s, leaves[0], leaves[1], bounds[form]);
}
