#include "ops/weak.h"

#include "ops/op.h"

static rill_dtype room_for(rill_tensor *const operands[], size_t n, rill_dtype dtype, bool compares)
{
    if (!dtype_is(dtype, KIND_INEXACT) || dtype_real(dtype) == RILL_FLOAT64 ||
        weak_are_all(operands, n))
        return dtype;
    struct bounds bounds = weak_bounds_of_all(operands, n);
    if (bounds_exceed(bounds, RILL_FLOAT32, compares))
        return dtype_promote(dtype, RILL_FLOAT64);
    return compares && bounds_exceed(bounds, dtype_real(dtype), true) ? dtype_computed(dtype)
                                                                      : dtype;
}

rill_dtype weak_room(rill_tensor *const operands[], size_t n, rill_dtype dtype)
{
    return room_for(operands, n, dtype, false);
}

rill_dtype weak_room_to_compare(rill_scope *s, rill_tensor *operands[2], rill_dtype dtype)
{
    rill_dtype room = room_for(operands, 2, dtype, true);
    rill_tensor **x = &operands[is_weak(operands[1])];
    if (room != dtype && (*x)->recipe) {
        rill_tensor *rounded = F(astype, *x, dtype);
        *x = IF(OR(EQ(rounded, N(0)), F(isinf, rounded)), F(astype, *x, room), rounded);
    }
    return room;
}
