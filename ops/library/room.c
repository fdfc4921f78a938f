#include "ops/library/room.h"

#include <float.h>

/* It need never be less than what leaves room for terms whose own rounding errors would overflow.
 */
rill_tensor *room_for_sum(rill_scope *s, rill_tensor *const factors[], size_t n, double terms)
{
    if (is_error(*factors) || !dtype_is((*factors)->dtype, KIND_INEXACT))
        return NULL;
    rill_dtype real = dtype_real((*factors)->dtype);
    double growth = logb(fmin(terms, DBL_MAX)) + 2;
    rill_tensor *excess =
        build_constant(s, real, RILL_SHAPE_SCALAR, growth - logb(dtypes[real].max));
    for (size_t i = 0; i < n; i++) {
        if (!tensor_count(factors[i]))
            continue;
        rill_tensor *size = F(abs, F(astype, factors[i], (*factors)->dtype));
        rill_tensor *most = F(max, IF(F(isfinite, size), size, N(0)), RILL_ALL_AXES, false);
        excess = ADD(excess, F(log2, F(maximum, most, N(1))));
    }
    double deepest = fmin(growth, 64) + dtypes[real].digits;
    rill_tensor *room = F(pow, N(0.5), F(clip, F(ceil, excess), N(0), N(deepest)));
    rill_start(room); /* so that it is not computed again for each element */
    return room;
}

rill_tensor *room_made(rill_scope *s, rill_tensor *factor, rill_tensor *room)
{
    return room ? MUL(factor, room) : factor;
}

rill_tensor *room_undone(rill_scope *s, rill_tensor *sum, rill_tensor *room)
{
    return room ? DIV(sum, room) : sum;
}
