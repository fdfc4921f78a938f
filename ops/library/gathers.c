#include "ops/library/gathers.h"

#include "ops/op.h"
#include "ops/record.h"

static rill_tensor *gather_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    return scattered(s, F(zeros_like, back->inputs[0]), back->g, back->inputs[1],
                     *(const bool *)back->memo);
}

static rill_tensor *scatter_gradient(const struct backward *back)
{
    return back->which == 0
               ? back->g
               : gathered(back->s, back->g, back->inputs[2], *(const bool *)back->memo);
}

static struct held indexing_step(rill_scope *s, rill_kernel_kind kind, const rill_tensor *x,
                                 bool wraps)
{
    return (struct held){{s->op, .kind = kind, .operand_dtype = dtype_computed(x->dtype),
                          .wraps = wraps, .outer = x->dims[0], .extent = x->dims[1],
                          .inner = x->dims[2]}};
}

static rill_status check_not_empty(rill_scope *s, const rill_tensor *x, const rill_tensor *indices)
{
    return x->dims[1] == 0 && tensor_count(indices)
               ? refuse(s, "no index is in range for an axis of size 0")
               : RILL_OK;
}

rill_tensor *gathered(rill_scope *s, rill_tensor *x, rill_tensor *indices, bool wraps)
{
    if (is_error(x) || is_error(indices))
        return is_error(x) ? x : indices;
    if (check_not_empty(s, x, indices))
        return scope_fail(s);
    struct held held = indexing_step(s, RILL_KERNEL_GATHER, x, wraps);
    rill_tensor *source = held.operands[0] = x->reduced ? x->reduced : build_stored(s, x);
    held.operands[1] = build_stored(s, indices);
    rill_tensor *y =
        build_cast(s, build_held(s, source->dtype, tensor_shape(indices), held), x->dtype);
    return record(s, y, RULE(gather_gradient, NO_VALUES), TENSORS(x, indices), &wraps,
                  sizeof wraps);
}

rill_tensor *scattered(rill_scope *s, rill_tensor *x, rill_tensor *updates, rill_tensor *indices,
                       bool wraps)
{
    if (is_error(x) || is_error(updates) || is_error(indices))
        return is_error(x) ? x : is_error(updates) ? updates : indices;
    if (check_not_empty(s, x, indices))
        return scope_fail(s);
    if (tensor_count(indices) == 0)
        return x;
    struct held held = indexing_step(s, RILL_KERNEL_SCATTER, x, wraps);
    held.operands[0] = x;
    held.operands[1] = build_stored(s, build_cast(s, updates, held.op.operand_dtype));
    held.operands[2] = build_stored(s, indices);
    rill_tensor *y = build_held(s, held.op.operand_dtype, tensor_shape(x), held);
    return record(s, y, RULE(scatter_gradient, NO_VALUES), TENSORS(x, updates, indices), &wraps,
                  sizeof wraps);
}
