#include "ops/tensor.h"

#include <stdlib.h>

static struct failure no_scope = {
    .refs = 1, .status = RILL_ERR_INVALID, .message = "an op was given a NULL scope"};

/* With no runtime and no maker, these are not counted. */
static struct storage no_storage;
rill_tensor tensor_no_memory = {.storage = &(struct storage){.failure = &failure_no_memory}};
rill_tensor tensor_no_scope = {.storage = &(struct storage){.failure = &no_scope}};

static size_t size_for(rill_shape shape)
{
    return sizeof(rill_tensor) + 2 * shape.rank * sizeof(int64_t);
}

static ALWAYS_INLINE void init(rill_tensor *t, rill_runtime *rt, rill_device *device,
                               rill_dtype dtype, rill_shape shape)
{
    *t = (rill_tensor){{1, 1}, rt, device, .dtype = dtype, .rank = shape.rank};
    t->strides = t->dims + shape.rank;
    int64_t step = 1;
    for (size_t i = shape.rank; i-- > 0; step *= shape.dims[i]) {
        t->dims[i] = shape.dims[i];
        t->strides[i] = step;
    }
}

static void init_storage(rill_tensor *t)
{
    t->is_maker = true;
    t->storage = (struct storage *)(t->strides + t->rank);
    *t->storage = (struct storage){1, 2, t};
}

/* `more` bytes follow its strides. */
static rill_tensor *allocate(rill_runtime *rt, rill_device *device, rill_dtype dtype,
                             rill_shape shape, size_t more)
{
    rill_tensor *t = malloc(size_for(shape) + more);
    if (t)
        init(t, bridge_retain(rt, t), device, dtype, shape);
    return t;
}

static rill_tensor *allocate_maker(rill_runtime *rt, rill_device *device, rill_dtype dtype,
                                   rill_shape shape, size_t more)
{
    rill_tensor *t = allocate(rt, device, dtype, shape, sizeof(struct storage) + more);
    if (t)
        init_storage(t);
    return t;
}

rill_tensor *tensor_new(rill_runtime *rt, rill_device *device, rill_dtype dtype, rill_shape shape)
{
    return allocate_maker(rt, device, dtype, shape, 0);
}

rill_tensor *tensor_new_in_datum(rill_runtime *rt, rill_device *device, rill_dtype dtype,
                                 rill_shape shape)
{
    void *room;
    rill_data *data = bridge_datum_with_room(rt, (size_t)shape_count(shape) * dtypes[dtype].size,
                                             size_for(shape) + sizeof(struct storage), &room);
    if (!data)
        return NULL;
    rill_tensor *t = room;
    init(t, rt, device, dtype, shape);
    init_storage(t);
    t->is_in_datum = true;
    tensor_give(t, data);
    return t;
}

/* The loads acquire what those who have dropped their references did. */
bool tensor_renew(rill_tensor *t)
{
    if (atomic_load(&t->life.refs) != 1 + TENSOR_IN_SCOPE || atomic_load(&t->life.links) > 1 ||
        atomic_load(&t->storage->refs) > 1 || is_recorded(t) || t->label || t->recipe ||
        !bridge_datum_renew(tensor_data(t)))
        return false;
    STORE_RELAXED(&t->life.refs, 1);
    return true;
}

rill_tensor *tensor_new_held(rill_runtime *rt, rill_device *device, rill_dtype dtype,
                             rill_shape shape, const struct operation *op,
                             rill_tensor *const operands[], size_t n)
{
    rill_tensor *t =
        allocate_maker(rt, device, dtype, shape, sizeof(struct producer) + n * sizeof(void *));
    if (!t)
        return NULL;
    struct producer *producer = t->storage->producer = (struct producer *)(t->storage + 1);
    *producer = (struct producer){*op, .is_held = true, .n_operands = (uint32_t)n};
    t->is_constant = operation_is(op, RILL_OP_CONSTANT);
    if (op->detail)
        detail_retain(op->detail);
    for (size_t i = 0; i < n; i++) {
        producer->operands[i] = tensor_ref(operands[i]);
        producer->is_symbolic |= tensor_is_symbolic(operands[i]);
        tensor_note_use(operands[i]);
    }
    return t;
}

rill_tensor *tensor_new_view(rill_tensor *x, rill_dtype dtype, rill_shape shape, bool is_twin)
{
    rill_tensor *t = allocate(x->rt, x->device, dtype, shape, 0);
    if (!t)
        return NULL;
    t->storage = is_twin ? &no_storage : x->storage;
    if (is_twin)
        t->reduced = tensor_ref(x);
    else
        atomic_fetch_add(&t->storage->refs, 1);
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
        atomic_fetch_add(&t->life.refs, 1);
    return t;
}

/* As in drop_reference(), a count that the caller alone holds needs no locked instruction. */
void tensor_enter_scope(rill_tensor *t)
{
    if (LOAD_RELAXED(&t->life.refs) == 1)
        STORE_RELAXED(&t->life.refs, 1 + TENSOR_IN_SCOPE);
    else if (t->rt)
        atomic_fetch_add(&t->life.refs, TENSOR_IN_SCOPE);
}

rill_tensor *tensor_link(rill_tensor *t)
{
    atomic_fetch_add(&t->life.links, 1);
    return t;
}

/* ---- Its value ---- */

bool tensor_take_operands(const rill_tensor *t, rill_tensor *operands[])
{
    struct producer *producer = t->storage->producer;
    spin_lock(&producer->lock);
    while (UNLIKELY(producer->is_stealing)) { /* that thread waits for nothing meanwhile */
        spin_unlock(&producer->lock);
        sched_yield();
        spin_lock(&producer->lock);
    }
    bool is_held = producer->is_held;
    for (size_t i = 0; is_held && i < producer->n_operands; i++)
        operands[i] = tensor_ref(producer->operands[i]);
    spin_unlock(&producer->lock);
    return is_held;
}

struct failure *tensor_failure(const rill_tensor *t)
{
    t = tensor_stored(t);
    struct failure *failure = atomic_load(&t->storage->failure);
    const rill_data *data = failure ? NULL : tensor_data(t);
    return data ? bridge_failure(data) : failure;
}

rill_status tensor_check(const rill_tensor *t, const char *function)
{
    if (!t || (!is_error(t) && !bridge_is_open(t->rt)))
        return bridge_check(t ? t->rt : NULL, function);
    return t == &tensor_no_scope ? fail_null("%s", no_scope.message)
                                 : failure_report(tensor_failure(t));
}

/* ---- The public calls ---- */

rill_tensor *rill_retain(rill_tensor *t)
{
    if (t)
        atomic_fetch_add(&t->life.retains, 1);
    return tensor_ref(t);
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
