#include "ops/build.h"

#include "kernels/cpu/entry.h"
#include "ops/boxes.h"
#include "ops/lower/start.h"
#include "ops/weak.h"
#include "scheduler/data/data.h"
#include "scheduler/devices/device.h"

#include <limits.h>
#include <string.h>

static rill_tensor *new_tensor(rill_scope *s, rill_device *device, rill_dtype dtype,
                               rill_shape shape)
{
    rill_tensor *t = tensor_new(s->rt, device, dtype, shape);
    if (t)
        t->step = s->clears;
    return t;
}

rill_tensor *build_blank(rill_scope *s, rill_dtype dtype, rill_shape shape)
{
    return scope_keep(s, new_tensor(s, s->device, dtype, shape));
}

/* ---- Held ops ---- */

static unsigned weight_of(rill_tensor *t)
{
    if (t->reduced)
        return 1 + weight_of(t->reduced);
    return tensor_is_constant(t) ? 1 : tensor_data(t) || atomic_load(&t->failure) ? 0 : t->weight;
}

/* Submit the heaviest operands until the rest is light enough to hold back. */
static unsigned lighten(const struct held *held)
{
    for (;;) {
        unsigned total = held_is(held, RILL_OP_RANDOM) ? MAX_HELD / 3 : 1, most = 0;
        rill_tensor *heaviest = NULL;
        for (size_t i = 0; HELD_HAS(held, i); i++) {
            unsigned weight = weight_of(held->operands[i]);
            total += weight;
            if (weight > most) {
                most = weight;
                heaviest = held->operands[i];
            }
        }
        if (total <= MAX_HELD)
            return total;
        tensor_start(heaviest);
    }
}

/* Holding back a small result would keep its large operands alive, unseen by any limit. */
static bool pins_far_more(const rill_tensor *t, const struct held *held)
{
    enum { FAR = 16, LARGE = 1 << 14 };
    for (size_t i = 0; HELD_HAS(held, i); i++)
        if (tensor_count(held->operands[i]) > MAX(FAR * tensor_count(t), LARGE))
            return true;
    return false;
}

static const char copy_name[] = "copy";

static bool repeats(const rill_tensor *x, const rill_tensor *result)
{
    bool repeated = tensor_is_constant(x) || tensor_count(x) < tensor_count(result);
    for (size_t i = 0; i < x->rank; i++)
        repeated |= x->dims[i] > 1 && !x->strides[i];
    return repeated;
}

static void store_in_order(rill_tensor *t, const size_t order[], size_t n)
{
    for (int64_t stride = 1; n-- > 0; stride *= t->dims[order[n]])
        t->strides[order[n]] = stride;
}

/* If a map's whole operands are all stored in one other order, so is its result, and nothing need
 * be transposed. */
static void follow_layout(rill_tensor *t, const struct held *held)
{
    size_t order[MAX_RANK], other[MAX_RANK], n = 0;
    for (size_t i = 0; HELD_HAS(held, i); i++) {
        const rill_tensor *x = held->operands[i];
        bool is_first = n == 0;
        if (repeats(x, t))
            continue;
        if (x->rank != t->rank || !tensor_is_permuted(x, is_first ? order : other, &n) ||
            (!is_first && memcmp(order, other, n * sizeof *order) != 0))
            return;
    }
    store_in_order(t, order, n);
}

/* Heads that were cut out of rows are stored so that they join again without a copy. */
static void follow_queries(rill_tensor *t, const rill_tensor *q)
{
    size_t order[MAX_RANK], n, last = t->rank - 1;
    if (q->rank == t->rank && tensor_count(t) <= INT_MAX &&
        shape_equal((rill_shape){last, t->dims}, (rill_shape){last, q->dims}) &&
        tensor_is_permuted(q, order, &n) && order[n - 1] == last)
        store_in_order(t, order, n);
}

/* Holding back a tiny op costs more than computing it. A scope's first few are held all the same,
 * so that a small example shows what a large run does. */
static bool is_best_not_held(rill_scope *s, rill_dtype dtype, rill_shape shape)
{
    enum { FEW = 256 };
    size_t bytes = (size_t)shape_count(shape) * dtypes[dtype].size;
    return bytes > 0 && bytes <= DATA_OWN_BYTES && ++s->tiny_ops > FEW;
}

static void hold(rill_tensor *t, const struct held *held)
{
    if (t->rank > 1 && held->kind == RILL_KERNEL_MAP && held->name != copy_name)
        follow_layout(t, held);
    else if ((int)held->kind == CPU_KERNEL_ATTENTION && HELD_HAS(held, 0))
        follow_queries(t, held->operands[0]);
    t->weight = lighten(held);
    t->held = *held;
    t->is_constant = held_is(held, RILL_OP_CONSTANT);
    for (size_t i = 0; HELD_HAS(held, i); i++)
        tensor_note_use(tensor_ref(held->operands[i]));
}

rill_tensor *build_held_on(rill_scope *s, rill_device *device, rill_dtype dtype, rill_shape shape,
                           const struct held *held)
{
    rill_tensor *t =
        is_best_not_held(s, dtype, shape) ? tensor_computed(device, dtype, shape, held) : NULL;
    if (t)
        return scope_keep(s, t);
    struct held own = *held;
    size_t n = 0;
    for (; HELD_HAS(&own, n); n++) {
        rill_tensor *x = weak_meet(s, own.operands[n], own.operand_dtype);
        if (is_error(own.operands[n] = build_portable(s, x, device)))
            return own.operands[n];
    }
    if ((t = new_tensor(s, device, dtype, shape)))
        hold(t, &own);
    t = scope_keep(s, t);
    if (dtype_is(t->dtype, KIND_OBJECT) && boxes_join(&t->boxes, own.operands, n))
        return scope_fail(s);
    if (!is_error(t) && pins_far_more(t, &own))
        tensor_start(t);
    return UNLIKELY(t->boxes) && held_is(&own, RILL_OP_WHERE) ? boxes_trimmed(s, t) : t;
}

static rill_tensor *hold_on(rill_scope *s, rill_device *device, rill_dtype dtype, rill_shape shape,
                            const struct held *held)
{
    return UNLIKELY(weak_are_all(held->operands, MAX_OPERANDS))
               ? weak_hold(s, device, dtype, shape, held)
               : build_held_on(s, device, dtype, shape, held);
}

rill_tensor *build_held(rill_scope *s, rill_dtype dtype, rill_shape shape, struct held held)
{
    return hold_on(s, s->device, dtype, shape, &held);
}

rill_tensor *build_held_like(rill_scope *s, const rill_tensor *model, rill_dtype dtype,
                             const struct held *held)
{
    rill_tensor *t = new_tensor(s, model->device, dtype, tensor_shape(model));
    if (t) {
        hold(t, held);
        memcpy(t->strides, model->strides, t->rank * sizeof *t->strides);
    }
    return scope_keep(s, t);
}

/* ---- Constants, casts and copies ---- */

static rill_tensor *weak_if(bool is_weak, rill_tensor *constant)
{
    if (is_weak && !is_error(constant))
        constant->is_scalar = true;
    return constant;
}

static rill_tensor *constant_like(rill_scope *s, const rill_tensor *x, rill_device *device,
                                  rill_shape shape)
{
    return weak_if(x->is_scalar, build_held_on(s, device, x->dtype, shape, &x->held));
}

rill_tensor *build_number(rill_scope *s, rill_dtype dtype, rill_shape shape, struct number number)
{
    if (!dtype_is(dtype, KIND_INEXACT))
        number = number_cast(dtype, number);
    struct held held = {"full", .opcode = RILL_OP_CONSTANT, .is_whole = number.is_whole,
                        .number = number.value, .bits = number.bits};
    number_encode(dtype, number, held.constant);
    return weak_if(is_in_weak_op(s) && dtype == RILL_FLOAT32,
                   build_held_on(s, s->device, dtype, shape, &held));
}

rill_tensor *build_scalar(rill_scope *s, rill_shape shape, struct number number)
{
    return weak_if(true, build_number(s, RILL_FLOAT32, shape, number));
}

rill_tensor *build_whole(rill_scope *s, rill_dtype dtype, uint64_t bits)
{
    struct held held = {"full", .opcode = RILL_OP_CONSTANT, .number = (double)(int64_t)bits};
    memcpy(held.constant, &bits, dtypes[dtype].size);
    return hold_on(s, s->device, dtype, RILL_SHAPE_SCALAR, &held);
}

rill_tensor *build_positions(rill_scope *s, rill_shape shape)
{
    return build_held(s, RILL_INT64, shape, (struct held){"arange", .opcode = RILL_OP_INDEX});
}

rill_tensor *build_cast(rill_scope *s, rill_tensor *x, rill_dtype dtype)
{
    bool stays_weak = is_in_weak_op(s) && dtype_real(dtype) == RILL_FLOAT32;
    if (x->is_scalar && !stays_weak)
        return build_number(s, dtype, tensor_shape(x), held_number(&x->held));
    if (x->dtype == dtype)
        return x->recipe && !stays_weak ? weak_end(build_alias(s, x)) : x;
    return build_held(s, dtype, tensor_shape(x),
                      (struct held){"astype", {x}, .opcode = RILL_OP_CAST, .operand_dtype = dtype});
}

static rill_tensor *hold_unchanged(rill_scope *s, const char *name, rill_tensor *x)
{
    return hold_on(s, x->device, x->dtype, tensor_shape(x),
                   &(struct held){name, {x}, .opcode = RILL_OP_CAST, .operand_dtype = x->dtype});
}

rill_tensor *build_alias(rill_scope *s, rill_tensor *x)
{
    bool has_value = tensor_data(x) || x->reduced || tensor_is_constant(x);
    return has_value ? build_view(s, x, tensor_shape(x), 0, x->strides)
                     : hold_unchanged(s, alias_name, x);
}

rill_tensor *build_copy(rill_scope *s, rill_tensor *x)
{
    return hold_unchanged(s, copy_name, x);
}

rill_tensor *build_stored(rill_scope *s, rill_tensor *x)
{
    if (x->device != s->device && tensor_is_constant(x))
        return constant_like(s, x, s->device, tensor_shape(x));
    return x->reduced ? build_copy(s, x) : x;
}

rill_tensor *build_portable(rill_scope *s, rill_tensor *x, const rill_device *device)
{
    const rill_data *data = x->device == device || device_is_auto(device) ? NULL : tensor_data(x);
    bool is_small_part = data && tensor_bytes(x) < data->bytes / 2 &&
                         !(atomic_load(&data->valid) & device_bit(device));
    return is_small_part ? build_copy(s, x) : x;
}

rill_tensor *build_dense(rill_scope *s, rill_tensor *x)
{
    return tensor_is_dense(x) ? x : build_copy(s, x);
}

rill_tensor *build_pieced(rill_scope *s, rill_dtype dtype, rill_shape shape,
                          const struct piece pieces[], size_t n)
{
    for (size_t i = 0; i < n; i++)
        if (is_error(pieces[i].tensor))
            return pieces[i].tensor;
    rill_tensor *t = build_blank(s, dtype, shape);
    if (is_error(t))
        return t;
    tensor_start_pieces(t, s->op, pieces, n);
    return t->boxes ? boxes_trimmed(s, t) : weak_join(s, t, pieces, n);
}

/* ---- Views ---- */

static void lay_out(rill_tensor *t, int64_t offset, const int64_t strides[])
{
    t->offset = tensor_count(t) ? offset : 0;
    for (size_t i = 0; i < t->rank; i++)
        t->strides[i] = strides[i]; /* NOLINT(*uninitialized.Assign): the ranks agree */
}

rill_tensor *build_reduced(rill_scope *s, rill_tensor *stored)
{
    if (is_error(stored))
        return stored;
    rill_tensor *t = new_tensor(s, stored->device, RILL_FLOAT32, tensor_shape(stored));
    if (t) {
        t->reduced = tensor_ref(stored);
        lay_out(t, stored->offset, stored->strides);
    }
    return scope_keep(s, t);
}

static rill_tensor *share_datum(rill_scope *s, rill_tensor *x, rill_dtype dtype, rill_shape shape,
                                int64_t offset, const int64_t strides[])
{
    if (is_error(x))
        return x;
    tensor_start(x);
    rill_tensor *view = new_tensor(s, x->device, dtype, shape);
    if (view) {
        rill_data *data = tensor_data(x);
        tensor_give(view, data ? data_retain(data) : NULL);
        view->boxes = boxes_retain(x->boxes);
        STORE_RELAXED(&view->failure, failure_retain(atomic_load(&x->failure)));
        lay_out(view, offset, strides);
    }
    return scope_keep(s, view);
}

rill_tensor *build_view(rill_scope *s, rill_tensor *x, rill_shape shape, int64_t shift,
                        const int64_t strides[])
{
    if (x->reduced)
        return build_reduced(s, build_view(s, x->reduced, shape, shift, strides));
    if (tensor_is_constant(x))
        return constant_like(s, x, x->device, shape);
    rill_tensor *view = share_datum(s, x, x->dtype, shape, x->offset + shift, strides);
    return UNLIKELY(x->recipe) ? weak_view(s, view, x) : view;
}

rill_tensor *build_view_like(rill_scope *s, const rill_tensor *model, rill_tensor *x)
{
    rill_tensor *view =
        share_datum(s, x, x->dtype, tensor_shape(model), model->offset, model->strides);
    if (!is_error(view))
        view->device = model->device;
    return view;
}

rill_tensor *build_reinterpreted(rill_scope *s, rill_tensor *x, rill_dtype dtype, rill_shape shape)
{
    int64_t strides[MAX_RANK];
    int64_t offset = x->offset * (int64_t)dtypes[x->dtype].size / (int64_t)dtypes[dtype].size;
    strides_row_major(shape, strides);
    return share_datum(s, x, dtype, shape, offset, tensor_is_dense(x) ? strides : x->strides);
}

/* After merging, each of x's axes must be a whole run of the new ones. */
static bool restride(const rill_tensor *x, rill_shape shape, int64_t strides[])
{
    int64_t dims[MAX_RANK], steps[MAX_RANK];
    for (size_t i = 0; i < x->rank; i++) {
        dims[i] = x->dims[i];
        steps[i] = x->strides[i];
    }
    size_t axis = strides_merge(x->rank, dims, 1, (int64_t *[]){steps}) - 1;
    for (size_t i = shape.rank; i-- > 0;) {
        if (dims[axis] == 1 && axis > 0)
            axis--;
        if (dims[axis] % shape.dims[i] != 0)
            return false;
        strides[i] = steps[axis];
        steps[axis] *= shape.dims[i];
        dims[axis] /= shape.dims[i];
    }
    return true;
}

rill_tensor *build_reshaped(rill_scope *s, rill_tensor *x, rill_shape shape)
{
    int64_t strides[MAX_RANK];
    if (is_error(x) || shape_equal(tensor_shape(x), shape))
        return x;
    if (tensor_count(x) == 0 || !restride(x, shape, strides)) {
        x = tensor_count(x) ? build_copy(s, x) : x;
        strides_row_major(shape, strides);
    }
    return build_view(s, x, shape, 0, strides);
}
