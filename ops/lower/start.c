#include "ops/lower/start.h"

#include "base/alloc.h"
#include "kernels/cpu/entry.h"
#include "ops/boxes.h"
#include "ops/lower/kernels.h"
#include "ops/text/storage.h"
#include "scheduler/data/data.h"
#include "scheduler/devices/device.h"

const char alias_name[] = "identity";

rill_data *tensor_new_datum(const rill_tensor *t, const char *name)
{
    rill_data *data = data_new_shared(t->rt, tensor_bytes(t), name);
    if (data && t->boxes) {
        data->drop = boxes_release;
        data->drop_context = boxes_retain(t->boxes);
    }
    return UNLIKELY(t->rt->memory.logs) ? storage_label(data, t, name) : data;
}

static struct failure *submit(struct job *job, struct failure *failure, const rill_tensor *t,
                              rill_data *result, uint32_t mode)
{
    notes_add(job->notes, t, true);
    if (!failure)
        return job_submit(job, result, mode) ? failure_from_last_error() : NULL;
    job_free(job);
    return failure;
}

/* With nothing to compute, it must still count as written. */
static struct failure *write_nothing(rill_data *result)
{
    return rill_data_write(result, NULL, 0) ? failure_from_last_error() : NULL;
}

/* A lone element-wise op on small operands of its own layout needs no map either. With no
 * `strides`, that is row-major. */
static bool find_plain_operands(const rill_device *device, rill_shape shape,
                                const int64_t strides[], const struct held *held,
                                const void *operands[MAX_OPERANDS])
{
    enum { MOST_ELEMENTS = 4096 };
    rill_dtype dtype = held->operand_dtype;
    if (held->kind != RILL_KERNEL_MAP || held->opcode <= RILL_OP_WHERE || !held->operands[0] ||
        !dtype_is(dtype, KIND_NUMBER) || dtype_computed(dtype) != dtype ||
        shape_count(shape) > MOST_ELEMENTS || !needs_no_task(device, 0))
        return false;
    for (size_t i = 0; HELD_HAS(held, i); i++) {
        const rill_tensor *x = held->operands[i];
        rill_data *data = tensor_data(x);
        if (!data || x->dtype != dtype || x->is_scalar || x->rank != shape.rank ||
            !data_is_final(data))
            return false;
        int64_t step = 1;
        for (size_t axis = shape.rank; axis-- > 0; step *= shape.dims[axis])
            if (x->dims[axis] != shape.dims[axis] ||
                (x->strides[axis] != (strides ? strides[axis] : step) && x->dims[axis] > 1))
                return false;
        operands[i] = (const char *)data->host + x->offset * (ptrdiff_t)dtypes[dtype].size;
    }
    return true;
}

static void apply(const rill_tensor *t, const struct held *held, const void *const operands[],
                  rill_data *result)
{
    cpu_apply(t->device->state, held->opcode, held->operand_dtype, result->host, operands,
              (size_t)tensor_count(t));
}

rill_tensor *tensor_computed(rill_device *device, rill_dtype dtype, rill_shape shape,
                             const struct held *held)
{
    const void *operands[MAX_OPERANDS] = {0};
    rill_tensor *t = find_plain_operands(device, shape, NULL, held, operands)
                         ? tensor_new_tiny(device->rt, dtype, shape)
                         : NULL;
    if (t)
        apply(t, held, operands, tensor_data(t));
    return t;
}

static struct failure *compute(rill_tensor *t, const struct held *held, rill_data *result)
{
    const void *operands[MAX_OPERANDS] = {0};
    if (tensor_count(t) == 0)
        return write_nothing(result);
    if (find_plain_operands(t->device, tensor_shape(t), t->strides, held, operands) &&
        !data_allocate(result, NO_DOMAIN)) {
        apply(t, held, operands, result);
        data_make_final(result);
        return NULL;
    }
    struct job *job = job_new(t->device);
    return job ? submit(job, lower_held(job, t, held), t, result, RILL_WRITE)
               : failure_from_last_error();
}

static void settle(rill_tensor *t, rill_data *result, struct failure *failure)
{
    if (!result || failure) {
        rill_data_release(result);
        result = NULL;
    } else {
        data_freeze(result);
    }
    tensor_settle(t, result, failure);
}

void tensor_start(rill_tensor *t)
{
    struct held held;
    t = tensor_stored(t);
    if (tensor_data(t) || atomic_load(&t->failure) || !tensor_held(t, &held))
        return;
    if (held.name == alias_name && !t->label) {
        tensor_start(held.operands[0]);
        rill_data *data = tensor_data(held.operands[0]);
        tensor_settle(t, data ? data_retain(data) : NULL,
                      failure_retain(atomic_load(&held.operands[0]->failure)));
    } else {
        rill_data *result = tensor_new_datum(t, held.name);
        settle(t, result, result ? compute(t, &held, result) : failure_from_last_error());
    }
    held_release(&held);
}

static struct failure *place(rill_tensor *t, const char *name, const struct piece pieces[],
                             size_t n, rill_data *result)
{
    struct failure *failure = NULL;
    uint32_t mode = RILL_WRITE;
    for (const struct piece *piece = pieces; !failure && piece < pieces + n; piece++) {
        if (tensor_count(piece->tensor) == 0)
            continue;
        struct job *job = job_new(t->device);
        if (!job)
            return failure_from_last_error();
        tensor_note_use(piece->tensor);
        failure = lower_piece(job, t->dtype, piece);
        job_mention(job, name);
        failure = submit(job, failure, t, result, mode);
        mode = RILL_READ_WRITE;
    }
    return mode == RILL_WRITE ? write_nothing(result) : failure;
}

static rill_status join_boxes(rill_tensor *t, const struct piece pieces[], size_t n)
{
    rill_tensor **tensors = alloc_zeroed(n, sizeof(rill_tensor *), "a list of tensors");
    for (size_t i = 0; tensors && i < n; i++)
        tensors[i] = pieces[i].tensor;
    rill_status status = tensors ? boxes_join(&t->boxes, tensors, n) : RILL_ERR_MEMORY;
    free(tensors);
    return status;
}

void tensor_start_pieces(rill_tensor *t, const char *name, const struct piece pieces[], size_t n)
{
    bool ready = !dtype_is(t->dtype, KIND_OBJECT) || !join_boxes(t, pieces, n);
    rill_data *result = ready ? tensor_new_datum(t, name) : NULL;
    settle(t, result, result ? place(t, name, pieces, n, result) : failure_from_last_error());
}
