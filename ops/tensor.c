#include "ops/tensor.h"

#include "ops/boxes.h"
#include "ops/record.h"
#include "ops/weak.h"
#include "scheduler/data/data.h"

#include <stdlib.h>

static struct failure no_scope = {
    .refs = 1, .status = RILL_ERR_INVALID, .message = "an op was given a NULL scope"};

/* With no runtime, these are not counted. */
rill_tensor tensor_no_memory = {.failure = &failure_no_memory};
rill_tensor tensor_no_scope = {.failure = &no_scope};

static size_t size_for(rill_shape shape)
{
    return sizeof(rill_tensor) + 2 * shape.rank * sizeof(int64_t);
}

static rill_tensor *init(rill_tensor *t, rill_runtime *rt, rill_device *device, rill_dtype dtype,
                         rill_shape shape)
{
    *t = (rill_tensor){
        .refs = 1, .links = 1, .rt = rt, .device = device, .dtype = dtype, .rank = shape.rank};
    t->strides = t->dims + shape.rank;
    for (size_t i = 0; i < shape.rank; i++)
        t->dims[i] = shape.dims[i];
    strides_row_major(shape, t->strides);
    return t;
}

rill_tensor *tensor_new(rill_runtime *rt, rill_device *device, rill_dtype dtype, rill_shape shape)
{
    rill_tensor *t = malloc(size_for(shape));
    return t ? init(t, runtime_retain(rt), device, dtype, shape) : NULL;
}

rill_tensor *tensor_new_tiny(rill_runtime *rt, rill_dtype dtype, rill_shape shape)
{
    void *room;
    rill_data *data =
        data_new_final(rt, (size_t)shape_count(shape) * dtypes[dtype].size, size_for(shape), &room);
    if (!data)
        return NULL;
    rill_tensor *t = init(room, rt, rt->cpu, dtype, shape);
    t->is_in_datum = true;
    tensor_give(t, data);
    return t;
}

bool tensor_is_permuted(const rill_tensor *t, size_t order[], size_t *n)
{
    *n = strides_order(tensor_shape(t), t->strides, order);
    bool permuted = false;
    for (size_t i = 1; i < *n; i++)
        permuted |= order[i] < order[i - 1];
    return permuted && t->strides[order[*n - 1]] && tensor_count(t);
}

rill_tensor *tensor_ref(rill_tensor *t)
{
    if (t && t->rt)
        atomic_fetch_add(&t->refs, 1);
    return t;
}

void held_release(struct held *held)
{
    for (size_t i = 0; HELD_HAS(held, i); i++)
        tensor_unref(held->operands[i]);
}

void tensor_drop(rill_tensor *t, rill_tensor **dead)
{
    if (!t || !t->rt || !drop_reference(&t->refs))
        return;
    t->next_dead = *dead;
    *dead = t;
}

rill_tensor *tensor_link(rill_tensor *t)
{
    atomic_fetch_add(&t->links, 1);
    return t;
}

void tensor_unlink(rill_tensor *t, rill_tensor **dead)
{
    if (atomic_fetch_sub(&t->links, 1) > 1)
        return;
    t->next_dead = *dead;
    *dead = t;
}

static void drop_value(rill_tensor *t, rill_tensor **dead)
{
    for (size_t i = 0; HELD_HAS(&t->held, i); i++)
        tensor_drop(t->held.operands[i], dead);
    tensor_drop(t->reduced, dead);
    if (t->recipe)
        recipe_free(t->recipe, dead);
    /* The datum has the boxes too. Releasing it last frees nested variants without recursion. */
    boxes_release(t->boxes);
    if (!t->is_in_datum)
        rill_data_release(t->data);
    t->has_no_value = true;
}

void tensors_bury(rill_tensor *dead)
{
    for (rill_tensor *t; (t = dead);) {
        dead = t->next_dead;
        if (!t->has_no_value) {
            drop_value(t, &dead);
            if (atomic_load(&t->links) > 1 && atomic_fetch_sub(&t->links, 1) > 1)
                continue;
        }
        record_forget(t, &dead);
        failure_release(atomic_load(&t->failure));
        free(t->label);
        if (t->is_in_datum) {
            rill_data_release(t->data);
        } else {
            runtime_release(t->rt);
            free(t);
        }
    }
}

void tensor_unref(rill_tensor *t)
{
    rill_tensor *dead = NULL;
    tensor_drop(t, &dead);
    tensors_bury(dead);
}

bool tensor_held(rill_tensor *t, struct held *held)
{
    if (t->is_constant || tensor_data(t)) {
        *held = t->is_constant ? t->held : (struct held){0};
        return t->is_constant;
    }
    spin_lock(&t->lock);
    *held = t->held;
    for (size_t i = 0; i < MAX_OPERANDS; i++)
        tensor_ref(held->operands[i]);
    spin_unlock(&t->lock);
    return held->name != NULL;
}

void tensor_settle(rill_tensor *t, rill_data *data, struct failure *failure)
{
    struct held before = {0};
    spin_lock(&t->lock);
    bool first = !t->data && !atomic_load(&t->failure);
    if (first) {
        atomic_store_explicit(&t->data, data, memory_order_release);
        if (failure)
            atomic_store(&t->failure, failure);
        if (!t->is_constant) { /* that is still best folded into its users */
            before = t->held;
            t->held = (struct held){0};
        }
    }
    spin_unlock(&t->lock);
    held_release(&before);
    if (!first) {
        rill_data_release(data);
        failure_release(failure);
    }
}

struct failure *tensor_failure(const rill_tensor *t)
{
    t = tensor_stored(t);
    struct failure *failure = atomic_load(&t->failure);
    const rill_data *data = failure ? NULL : tensor_data(t);
    return data ? data_mark(data) : failure;
}

rill_status tensor_check(const rill_tensor *t, const char *function)
{
    if (!t || (!is_error(t) && !runtime_is_open(t->rt)))
        return runtime_refuse(t ? t->rt : NULL, function);
    return t == &tensor_no_scope ? fail_null("%s", no_scope.message)
                                 : failure_report(tensor_failure(t));
}

/* ---- The public calls ---- */

rill_tensor *rill_retain(rill_tensor *t)
{
    if (t)
        atomic_fetch_add(&t->retains, 1);
    return tensor_ref(t);
}

void rill_release(rill_tensor *t)
{
    if (!t || (t->rt && runtime_is_inherited(t->rt)))
        return;
    size_t retains = atomic_load(&t->retains); /* one too many must not take the scope's share */
    while (retains > 0 && !atomic_compare_exchange_weak(&t->retains, &retains, retains - 1)) {
    }
    if (retains > 0)
        tensor_unref(t);
}

rill_dtype rill_dtype_of(const rill_tensor *t)
{
    return t ? t->dtype : 0;
}

rill_device *rill_device_of(const rill_tensor *t)
{
    return t && !is_error(t) ? t->device : NULL;
}

bool rill_is_reduced_precision(const rill_tensor *t)
{
    return t && t->reduced;
}

rill_shape rill_shape_of(const rill_tensor *t)
{
    return t ? tensor_shape(t) : RILL_SHAPE_SCALAR;
}

int64_t rill_dim(const rill_tensor *t, int64_t axis)
{
    size_t index;
    if (!t || is_error(t)) {
        rill_status_of(t);
        return -1;
    }
    return shape_axis(__func__, tensor_shape(t), axis, &index) ? -1 : t->dims[index];
}

rill_status rill_status_of(const rill_tensor *t)
{
    return tensor_check(t, __func__);
}
