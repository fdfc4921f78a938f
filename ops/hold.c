#include "ops/hold.h"

#include "base/alloc.h"
#include "ops/boxes.h"
#include "ops/runtime.h"
#include "ops/start.h"

#include <limits.h>
#include <string.h>

rill_tensor *build_blank(rill_scope *s, rill_dtype dtype, rill_shape shape)
{
    rill_tensor *t = tensor_new(s->rt, s->device, dtype, shape);
    if (t)
        t->storage->step = s->clears;
    return scope_keep(s, t);
}

void build_start(rill_scope *s, rill_tensor *t)
{
    if (!s->build)
        tensor_start(t);
}

/* ---- How much is held back ---- */

static unsigned weight_of(const rill_tensor *t)
{
    const struct storage *storage = t->storage;
    if (t->reduced)
        return 1 + weight_of(t->reduced);
    if (tensor_is_constant(t))
        return 1;
    bool is_held = storage->producer && !tensor_data(t) && !atomic_load(&storage->failure);
    return is_held ? storage->producer->weight : 0;
}

/* Start the heaviest operands until the rest is light enough to hold back. */
static uint8_t keep_to_horizon(const struct producer *producer)
{
    for (;;) {
        unsigned total = operation_is(&producer->op, RILL_OP_RANDOM) ? MAX_HELD / 3 : 1, most = 0;
        rill_tensor *heaviest = NULL;
        for (size_t i = 0; i < producer->n_operands; i++) {
            unsigned weight = weight_of(producer->operands[i]);
            total += weight;
            if (weight > most) {
                most = weight;
                heaviest = producer->operands[i];
            }
        }
        if (total <= MAX_HELD)
            return (uint8_t)total;
        tensor_start(heaviest);
    }
}

/* ---- Layouts ---- */

const char copy_name[] = "copy";

static bool repeats(const rill_tensor *x, const rill_tensor *result)
{
    bool repeated = tensor_is_constant(x) || tensor_count(x) < tensor_count(result);
    for (size_t i = 0; i < x->rank; i++)
        repeated |= x->dims[i] > 1 && !x->strides[i];
    return repeated;
}

static void lay_out(rill_tensor *t, int64_t offset, const int64_t strides[])
{
    t->offset = tensor_count(t) ? offset : 0;
    for (size_t i = 0; i < t->rank; i++)
        t->strides[i] = strides[i]; /* NOLINT(*uninitialized.Assign): the ranks agree */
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

static void put_channels_last(rill_tensor *t)
{
    store_in_order(t, (const size_t[]){0, 2, 3, 4, 1}, 5);
}

/* ---- Held ops ---- */

/* A program's nodes are too heavy for any op outside it to hold. */
rill_tensor *hold_node(rill_scope *s, rill_device *device, rill_dtype dtype, rill_shape shape,
                       const struct operation *op, rill_tensor *const operands[], size_t n)
{
    for (size_t i = 0; i < n; i++)
        if (is_error(operands[i]))
            return operands[i];
    rill_tensor *t = scope_keep(s, tensor_new_held(s->rt, device, dtype, shape, op, operands, n));
    if (is_error(t))
        return t;
    struct producer *producer = t->storage->producer;
    t->storage->step = s->clears;
    producer->origin = s->origin;
    producer->weight = MAX_HELD;
    if (s->origin.layer)
        detail_retain(&s->origin.layer->detail);
    if (UNLIKELY(s->build || producer->is_symbolic))
        producer->serial = atomic_fetch_add(&ops_state(s->rt)->serial, 1) + 1;
    return t;
}

rill_tensor *hold_op(rill_scope *s, rill_device *device, rill_dtype dtype, rill_shape shape,
                     const struct held *held)
{
    rill_tensor *t =
        hold_node(s, device, dtype, shape, &held->op, held->operands, held_count(held));
    if (is_error(t))
        return t;
    if (dtype_is(dtype, KIND_OBJECT) &&
        boxes_join(&t->storage->boxes, held->operands, held_count(held)))
        return scope_fail(s);
    if (t->rank > 1 && held->op.kind == RILL_KERNEL_MAP && held->op.name != copy_name)
        follow_layout(t, held);
    else if (held->op.kind == RILL_KERNEL_ATTENTION && HELD_HAS(held, 0))
        follow_queries(t, held->operands[0]);
    else if (t->rank == 5 && bridge_stores_channels_last(device, held->op.kind))
        put_channels_last(t);
    struct producer *producer = t->storage->producer;
    if (!producer->serial)
        producer->weight = keep_to_horizon(producer);
    return t;
}

rill_tensor *build_held_like(rill_scope *s, const rill_tensor *model, rill_dtype dtype,
                             const struct held *held)
{
    rill_tensor *t = hold_op(s, model->device, dtype, tensor_shape(model), held);
    if (!is_error(t))
        memcpy(t->strides, model->strides, t->rank * sizeof *t->strides);
    return t;
}

/* ---- Constants ---- */

static rill_tensor *weak_if(bool is_weak, rill_tensor *constant)
{
    if (is_weak && !is_error(constant))
        constant->is_scalar = true;
    return constant;
}

rill_tensor *build_constant_like(rill_scope *s, const rill_tensor *x, rill_device *device,
                                 rill_shape shape)
{
    return weak_if(x->is_scalar,
                   hold_op(s, device, x->dtype, shape, &(struct held){*tensor_op(x)}));
}

rill_tensor *build_number(rill_scope *s, rill_dtype dtype, rill_shape shape, struct number number)
{
    if (!dtype_is(dtype, KIND_INEXACT))
        number = number_cast(dtype, number);
    struct held held = {{"full", .opcode = RILL_OP_CONSTANT, .is_whole = number.is_whole,
                         .number = number.value, .bits = number.bits}};
    number_encode(dtype, number, held.op.constant);
    return weak_if(is_in_weak_op(s) && dtype == RILL_FLOAT32,
                   hold_op(s, s->device, dtype, shape, &held));
}

rill_tensor *build_scalar(rill_scope *s, rill_shape shape, struct number number)
{
    return weak_if(true, build_number(s, RILL_FLOAT32, shape, number));
}

/* ---- Pieces ---- */

/* The positions are never stored, so they can have the layout that a view of them would. */
struct held held_piece(rill_scope *s, rill_tensor *start, const struct piece *piece)
{
    static const struct operation index = {"arange", .opcode = RILL_OP_INDEX};
    rill_tensor *positions =
        hold_node(s, s->device, RILL_INT64, tensor_shape(piece->tensor), &index, NULL, 0);
    if (!is_error(positions)) {
        lay_out(positions, piece->offset, piece->strides);
        positions->storage->producer->weight = 0;
    }
    return (struct held){{"place", RILL_KERNEL_PLACE, .operand_dtype = start->dtype},
                         {start, piece->tensor, positions}};
}

/* The objects of all the pieces are joined at the end, and not once for each. */
static rill_tensor *with_boxes(rill_scope *s, rill_tensor *t, const struct piece pieces[], size_t n)
{
    rill_tensor **tensors = alloc_zeroed(n, sizeof(rill_tensor *), "a list of tensors");
    for (size_t i = 0; tensors && i < n; i++)
        tensors[i] = pieces[i].tensor;
    rill_status status = tensors ? boxes_join(&t->storage->boxes, tensors, n) : RILL_ERR_MEMORY;
    free(tensors);
    return status ? scope_fail(s) : t;
}

/* Each piece updates the result so far. Nothing else can see that, so they share one buffer. */
rill_tensor *hold_pieces(rill_scope *s, rill_dtype dtype, rill_shape shape,
                         const struct piece pieces[], size_t n)
{
    for (size_t i = 0; i < n; i++)
        if (is_error(pieces[i].tensor))
            return pieces[i].tensor;
    const struct operation nothing = {"empty", .opcode = RILL_OP_CONSTANT, .is_undefined = true};
    rill_tensor *t = hold_node(s, s->device, dtype, shape, &nothing, NULL, 0);
    for (size_t i = 0, start = s->count; !is_error(t) && i < n; i++) {
        if (tensor_count(pieces[i].tensor) == 0)
            continue;
        struct held held = held_piece(s, t, &pieces[i]);
        t = hold_node(s, s->device, dtype, shape, &held.op, held.operands, held_count(&held));
        t = scope_keep_only(s, start, t);
    }
    if (!is_error(t) && dtype_is(dtype, KIND_OBJECT))
        t = with_boxes(s, t, pieces, n);
    if (!is_error(t))
        build_start(s, t);
    return t;
}

/* ---- Views ---- */

rill_tensor *build_reduced(rill_scope *s, rill_tensor *stored)
{
    if (is_error(stored))
        return stored;
    rill_tensor *t = tensor_new_view(stored, RILL_FLOAT32, tensor_shape(stored), true);
    if (t)
        lay_out(t, stored->offset, stored->strides);
    return scope_keep(s, t);
}

rill_tensor *hold_view(rill_scope *s, rill_tensor *x, rill_dtype dtype, rill_shape shape,
                       int64_t offset, const int64_t strides[])
{
    if (is_error(x))
        return x;
    rill_tensor *view = tensor_new_view(x, dtype, shape, false);
    if (view)
        lay_out(view, offset, strides);
    return scope_keep(s, view);
}

rill_tensor *build_view_like(rill_scope *s, const rill_tensor *model, rill_tensor *x)
{
    rill_tensor *view =
        hold_view(s, x, x->dtype, tensor_shape(model), model->offset, model->strides);
    if (!is_error(view))
        view->device = model->device;
    return view;
}
