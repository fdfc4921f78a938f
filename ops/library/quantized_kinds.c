#include "ops/library/quantized_kinds.h"

#include "ops/op.h"
#include "ops/weak.h"

rill_tensor *quantized_kernel(rill_scope *s, struct operation op, rill_dtype dtype,
                              rill_shape shape, rill_tensor *const places[QUANTIZED_PLACES])
{
    struct held held = {op};
    size_t start = s->count, n = 0;
    held.op.name = s->op;
    for (size_t i = 0; i < QUANTIZED_PLACES; i++) {
        if (!places[i])
            continue;
        if (is_error(held.operands[n++] = build_stored(s, places[i])))
            return held.operands[n - 1];
        held.op.given |= 1U << i;
    }
    rill_tensor *y = NULL;
    s->unrecorded++;
    s->origin.is_unpacking = true;
    if (!weak_are_all(held.operands, n))
        y = build_held(s, dtype, shape, held);
    else if (!is_error(y = build_blank(s, dtype, shape))) /* it may be computed in a wider dtype */
        decompositions[op.kind](s, &held.op, held.operands, &y);
    s->origin.is_unpacking = false;
    s->unrecorded--;
    return scope_keep_only(s, start, y);
}

void quantized_places(const struct operation *op, rill_tensor *const operands[],
                      rill_tensor *places[QUANTIZED_PLACES])
{
    for (size_t i = 0; i < QUANTIZED_PLACES; i++)
        places[i] = op->given >> i & 1 ? *operands++ : NULL;
}

rill_tensor *zero_point_for_kernel(rill_scope *s, rill_tensor *zero_point, rill_dtype dtype)
{
    if (!zero_point || (tensor_is_constant(zero_point) && tensor_op(zero_point)->number == 0))
        return NULL;
    return F(astype, zero_point, dtype);
}
