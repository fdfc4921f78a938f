#include "ops/lower.h"

#include "base/alloc.h"
#include "kernels/cpu/entry.h"
#include "ops/boxes.h"
#include "ops/fuse.h"
#include "ops/products.h"
#include "ops/text/storage.h"
#include "scheduler/data/data.h"
#include "scheduler/devices/device.h"

const char alias_name[] = "identity";

struct failure *lower_operand(struct job *job, rill_tensor *t, const int64_t strides[], size_t rank,
                              rill_operand *operand)
{
    tensor_start(t);
    if (!tensor_data(t))
        return failure_retain(tensor_failure(t));
    *operand = (rill_operand){job_input(job, t), t->offset,
                              job_keep(job, strides, rank * sizeof *strides)};
    return operand->strides ? NULL : failure_from_last_error();
}

/* ---- Kernels ---- */

/* The last two operands are the values and the indices. */
static struct failure *lower_indexing(struct job *job, const struct held *held)
{
    size_t first = held->kind == RILL_KERNEL_SCATTER;
    rill_tensor *values = held->operands[first], *indices = held->operands[first + 1];
    rill_indexing indexing = {.count = indices->dims[1], .wraps = held->wraps};
    struct failure *failure = lower_operand(job, values, values->strides, 3, &indexing.values);
    if (failure || (failure = lower_operand(job, indices, indices->strides, 3, &indexing.indices)))
        return failure;
    bool by_rows = indices->dims[2] > 1 && !indices->strides[2];
    job->work += MIN(tensor_count(indices), INT32_MAX) *
                 (by_rows ? 2 * (int64_t)dtypes[values->dtype].size : 32);
    job->kernel.indexing = job_keep(job, &indexing, sizeof indexing);
    return job->kernel.indexing ? NULL : failure_from_last_error();
}

static struct failure *lower_search(struct job *job, rill_tensor *sorted)
{
    rill_indexing indexing = {0};
    struct failure *failure = lower_operand(job, sorted, sorted->strides, 1, &indexing.values);
    if (failure)
        return failure;
    job->kernel.indexing = job_keep(job, &indexing, sizeof indexing);
    return job->kernel.indexing ? NULL : failure_from_last_error();
}

/* An op that is no map. */
static struct failure *lower_core(struct job *job, const rill_tensor *t, const struct held *held)
{
    rill_kernel *kernel = &job->kernel;
    kernel->kind = held->kind;
    kernel->dtype = dtypes[t->dtype].carrier;
    if (kernel->kind == RILL_KERNEL_MATMUL)
        return lower_product(job, held);
    if ((int)kernel->kind == CPU_KERNEL_ATTENTION)
        return lower_attention(job, t, held);
    kernel->outer = held->outer;
    kernel->extent = held->extent;
    kernel->inner = held->inner;
    kernel->epsilon = held->number;
    struct failure *failure = NULL;
    if (kernel->kind != RILL_KERNEL_GATHER)
        kernel->before = fuse_operand(job, held->operands[0], held->operand_dtype,
                                      held->in_stored_order, &failure);
    int kind = (int)kernel->kind;
    bool compares = kind == RILL_KERNEL_SORT_UP || kind == RILL_KERNEL_SORT_DOWN ||
                    kind >= CPU_KERNEL_SORTED_UP;
    job->work *= compares                                                         ? 16
                 : kind == RILL_KERNEL_SOFTMAX || kind == RILL_KERNEL_STANDARDIZE ? 4
                                                                                  : 1;
    if (!failure && (kind == CPU_KERNEL_SEARCH_LEFT || kind == CPU_KERNEL_SEARCH_RIGHT))
        return lower_search(job, held->operands[1]);
    bool indexes = kernel->kind == RILL_KERNEL_GATHER || kernel->kind == RILL_KERNEL_SCATTER;
    return indexes && !failure ? lower_indexing(job, held) : failure;
}

static struct failure *lower(struct job *job, rill_tensor *t, const struct held *held)
{
    struct failure *failure;
    if (held->kind != RILL_KERNEL_MAP) {
        failure = lower_core(job, t, held);
        job_mention(job, held->name);
        return failure;
    }
    struct core core = {0};
    const rill_map *map = fuse_result(job, t, held, &core, &failure);
    if (!core.tensor) {
        job->kernel.kind = RILL_KERNEL_MAP;
        job->kernel.dtype = dtypes[t->dtype].carrier;
        job->kernel.before = map;
        if (!*job->name)
            job_mention(job, held->name);
        return failure;
    }
    job->kernel.after = map;
    failure = lower_core(job, core.tensor, &core.held);
    held_release(&core.held);
    tensor_unref(core.tensor);
    return failure;
}

static struct failure *lower_piece(struct job *job, rill_dtype dtype, const struct piece *piece)
{
    struct failure *failure;
    job->kernel.kind = RILL_KERNEL_PLACE;
    job->kernel.dtype = dtypes[dtype].carrier;
    job->kernel.before = fuse_operand(job, piece->tensor, dtype, false, &failure);
    if (failure)
        return failure;
    static const rill_step position = {.opcode = RILL_OP_INDEX, .dtype = RILL_INT64};
    int64_t dims[MAX_RANK], strides[MAX_RANK];
    for (size_t i = 0; i < piece->tensor->rank; i++) {
        dims[i] = piece->tensor->dims[i];
        strides[i] = piece->strides[i];
    }
    size_t rank = strides_merge(piece->tensor->rank, dims, 1, (int64_t *[]){strides});
    rill_operand view = {0, piece->offset, job_keep(job, strides, rank * sizeof *strides)};
    rill_map target = {rank, job_keep(job, dims, rank * sizeof *dims),
                       1,    job_keep(job, &view, sizeof view),
                       1,    &position};
    job->kernel.target = job_keep(job, &target, sizeof target);
    return view.strides && target.dims && target.inputs && job->kernel.target
               ? NULL
               : failure_from_last_error();
}

/* ---- Starting ---- */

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
    rill_dtype dtype = held->operand_dtype;
    if (held->kind != RILL_KERNEL_MAP || held->opcode <= RILL_OP_WHERE || !held->operands[0] ||
        !dtype_is(dtype, KIND_NUMBER) || dtype_computed(dtype) != dtype ||
        shape_count(shape) > 4096 || !needs_no_task(device, 0))
        return false;
    for (size_t i = 0; i < MAX_OPERANDS && held->operands[i]; i++) {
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
    return job ? submit(job, lower(job, t, held), t, result, RILL_WRITE)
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
    t = t->reduced ? t->reduced : t;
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
