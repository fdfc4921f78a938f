#include "ops/build.h"

#include "base/alloc.h"
#include "ops/boxing.h"
#include "ops/decompose.h"
#include "ops/remake.h"
#include "ops/start.h"

#include <string.h>

/* Holding back a small result would keep its large operands alive, unseen by any limit. */
static bool pins_far_more(const rill_tensor *t, const struct held *held)
{
    enum { FAR = 16, LARGE = 1 << 14 };
    for (size_t i = 0; HELD_HAS(held, i); i++)
        if (tensor_count(held->operands[i]) > LARGE &&
            tensor_count(held->operands[i]) > FAR * tensor_count(t))
            return true;
    return false;
}

static rill_tensor *hold_strong(rill_scope *s, rill_device *device, rill_dtype dtype,
                                rill_shape shape, const struct held *held)
{
    struct held own = *held;
    for (size_t i = 0; HELD_HAS(&own, i); i++)
        own.operands[i] =
            build_portable(s, weak_meet(s, own.operands[i], own.op.operand_dtype), device);
    rill_tensor *t = hold_op(s, device, dtype, shape, &own);
    if (!is_error(t) && pins_far_more(t, &own))
        build_start(s, t);
    bool joins = UNLIKELY(t->storage->boxes) && operation_is(&own.op, RILL_OP_WHERE);
    return joins ? boxes_trimmed(s, t) : t;
}

static rill_tensor *hold_widened(rill_scope *s, rill_device *device, rill_dtype dtype,
                                 rill_shape shape, struct held held)
{
    struct bounds bounds;
    rill_dtype wide = dtype;
    rill_tensor *error = weak_widen(s, &held, &wide, &bounds);
    return error ? error
                 : weak_narrowed(s, hold_strong(s, device, wide, shape, &held), dtype, bounds);
}

static rill_tensor *hold_weak(rill_scope *s, rill_device *device, rill_dtype dtype,
                              rill_shape shape, const struct held *held)
{
    switch (weak_way_of(s, device, dtype, held)) {
    case WEAK_ENDS: return hold_strong(s, device, dtype, shape, held);
    case WEAK_WORKED_OUT: return weak_worked_out(s, dtype, shape, held);
    case WEAK_WIDENED: return hold_widened(s, device, dtype, shape, *held);
    default: return weak_kept(s, hold_strong(s, device, dtype, shape, held), held);
    }
}

static rill_tensor *hold_on(rill_scope *s, rill_device *device, rill_dtype dtype, rill_shape shape,
                            const struct held *held)
{
    return UNLIKELY(weak_are_all(held->operands, MAX_OPERANDS))
               ? hold_weak(s, device, dtype, shape, held)
               : hold_strong(s, device, dtype, shape, held);
}

rill_tensor *build_held(rill_scope *s, rill_dtype dtype, rill_shape shape, struct held held)
{
    if (!UNLIKELY(may_decompose(s, held.op.kind)))
        return hold_on(s, s->device, dtype, shape, &held);
    rill_tensor *result = build_blank(s, dtype, shape);
    return decompose(s, &held.op, held.operands, held_count(&held), &result, 1)
               ? result
               : hold_on(s, s->device, dtype, shape, &held);
}

rill_tensor *build_input(rill_scope *s, rill_dtype dtype, rill_shape shape,
                         const struct operation *op)
{
    rill_tensor *t = hold_node(s, s->device, dtype, shape, op, NULL, 0);
    if (!is_error(t))
        t->storage->producer->is_symbolic = true;
    return t;
}

rill_tensor *build_update(rill_scope *s, rill_dtype dtype, rill_shape shape, struct held held)
{
    rill_tensor *t = hold_on(s, s->device, dtype, shape, &held);
    if (!is_error(t) && !is_weak(t))
        t->storage->producer->may_steal = !t->storage->producer->serial;
    return t->storage->boxes ? boxes_trimmed(s, t) : t;
}

/* Several results are each an op on one that stands for them all. */
static void hold_several(rill_scope *s, const struct operation *op, rill_tensor *const operands[],
                         size_t n, rill_tensor *results[], size_t n_results)
{
    rill_tensor **all = alloc_zeroed(n + n_results, sizeof(rill_tensor *), "an op");
    for (size_t i = 0; all && i < n + n_results; i++)
        all[i] = i < n ? operands[i] : results[i - n];
    rill_tensor *joint =
        all ? hold_node(s, s->device, RILL_BOOL, RILL_SHAPE_SCALAR, op, all, n + n_results)
            : scope_fail(s);
    free(all);
    if (!is_error(joint))
        joint->storage->producer->n_results = (uint32_t)n_results;
    for (size_t i = 0; i < n_results; i++)
        results[i] = hold_node(s, s->device, results[i]->dtype, tensor_shape(results[i]),
                               &(struct operation){op->name, NODE_RESULT, .index = i}, &joint, 1);
}

void build_several(rill_scope *s, const struct operation *op, rill_tensor *const operands[],
                   size_t n, rill_tensor *results[], size_t n_results)
{
    if (may_decompose(s, op->kind) && decompose(s, op, operands, n, results, n_results))
        return;
    if (n_results > 1)
        hold_several(s, op, operands, n, results, n_results);
    else if (!is_error(*results))
        *results =
            hold_node(s, s->device, (*results)->dtype, tensor_shape(*results), op, operands, n);
    for (size_t i = 0; i < n_results; i++)
        if (is_error(results[i]))
            return;
    if (!s->build || n_results > 1)
        tensors_start(results, n_results);
}

/* ---- Constants, casts and copies ---- */

rill_tensor *build_whole(rill_scope *s, rill_dtype dtype, uint64_t bits)
{
    struct held held = {{"full", .opcode = RILL_OP_CONSTANT, .number = (double)(int64_t)bits}};
    memcpy(held.op.constant, &bits, dtypes[dtype].size);
    return hold_on(s, s->device, dtype, RILL_SHAPE_SCALAR, &held);
}

rill_tensor *build_positions(rill_scope *s, rill_shape shape)
{
    return build_held(s, RILL_INT64, shape, (struct held){{"arange", .opcode = RILL_OP_INDEX}});
}

rill_tensor *build_cast(rill_scope *s, rill_tensor *x, rill_dtype dtype)
{
    bool stays_weak = is_in_weak_op(s) && dtype_real(dtype) == RILL_FLOAT32;
    if (x->is_scalar && !stays_weak)
        return build_number(s, dtype, tensor_shape(x), tensor_number(x));
    if (x->dtype == dtype)
        return x->recipe && !stays_weak ? weak_end(build_alias(s, x)) : x;
    return build_held(
        s, dtype, tensor_shape(x),
        (struct held){{"astype", .opcode = RILL_OP_CAST, .operand_dtype = dtype}, {x}});
}

static rill_tensor *hold_unchanged(rill_scope *s, const char *name, rill_tensor *x)
{
    return hold_on(s, x->device, x->dtype, tensor_shape(x),
                   &(struct held){{name, .opcode = RILL_OP_CAST, .operand_dtype = x->dtype}, {x}});
}

rill_tensor *build_alias(rill_scope *s, rill_tensor *x)
{
    return build_view(s, x, tensor_shape(x), 0, x->strides);
}

rill_tensor *build_identity(rill_scope *s, rill_tensor *x)
{
    return hold_unchanged(s, "identity", x);
}

rill_tensor *build_copy(rill_scope *s, rill_tensor *x)
{
    return hold_unchanged(s, copy_name, x);
}

rill_tensor *build_own_copy(rill_scope *s, rill_tensor *x)
{
    const struct held copy = {{copy_name, .opcode = RILL_OP_CAST, .operand_dtype = x->dtype}, {x}};
    return hold_op(s, x->device, x->dtype, tensor_shape(x), &copy);
}

rill_tensor *build_stored(rill_scope *s, rill_tensor *x)
{
    if (x->device != s->device && tensor_is_constant(x))
        return build_constant_like(s, x, s->device, tensor_shape(x));
    return x->reduced ? build_copy(s, x) : x;
}

rill_tensor *build_portable(rill_scope *s, rill_tensor *x, const rill_device *device)
{
    bool is_small_part = x->device != device && x->storage->maker && !is_error(x) &&
                         tensor_bytes(x) < tensor_storage_bytes(x) / 2 &&
                         bridge_must_travel(tensor_data(x), device);
    return is_small_part ? build_copy(s, x) : x;
}

rill_tensor *build_dense(rill_scope *s, rill_tensor *x)
{
    return tensor_is_dense(x) ? x : build_copy(s, x);
}

rill_tensor *build_pieced(rill_scope *s, rill_dtype dtype, rill_shape shape,
                          const struct piece pieces[], size_t n)
{
    rill_tensor *t = hold_pieces(s, dtype, shape, pieces, n);
    if (is_error(t))
        return t;
    return t->storage->boxes ? boxes_trimmed(s, t) : weak_join(s, t, pieces, n);
}

/* ---- Views ---- */

rill_tensor *build_view(rill_scope *s, rill_tensor *x, rill_shape shape, int64_t shift,
                        const int64_t strides[])
{
    if (x->reduced)
        return build_reduced(s, build_view(s, x->reduced, shape, shift, strides));
    if (tensor_is_constant(x))
        return build_constant_like(s, x, x->device, shape);
    rill_tensor *view = hold_view(s, x, x->dtype, shape, x->offset + shift, strides);
    return UNLIKELY(x->recipe) ? weak_view(s, view, x) : view;
}

rill_tensor *build_reinterpreted(rill_scope *s, rill_tensor *x, rill_dtype dtype, rill_shape shape)
{
    int64_t strides[MAX_RANK];
    int64_t offset = x->offset * (int64_t)dtypes[x->dtype].size / (int64_t)dtypes[dtype].size;
    strides_row_major(shape, strides);
    return hold_view(s, x, dtype, shape, offset, tensor_is_dense(x) ? strides : x->strides);
}

rill_tensor *build_reshaped(rill_scope *s, rill_tensor *x, rill_shape shape)
{
    int64_t strides[MAX_RANK];
    if (is_error(x) || shape_equal(tensor_shape(x), shape))
        return x;
    if (tensor_count(x) == 0 || !strides_reshape(tensor_shape(x), x->strides, shape, strides)) {
        x = tensor_count(x) ? build_copy(s, x) : x;
        strides_row_major(shape, strides);
    }
    return build_view(s, x, shape, 0, strides);
}
