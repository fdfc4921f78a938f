#include "ops/lower/kernels.h"

#include "kernels/cpu/entry.h"
#include "ops/lower/fuse.h"
#include "ops/lower/products.h"
#include "ops/lower/start.h"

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

static struct failure *keep_indexing(struct job *job, const rill_indexing *indexing)
{
    job->kernel.indexing = job_keep(job, indexing, sizeof *indexing);
    return job->kernel.indexing ? NULL : failure_from_last_error();
}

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
    return keep_indexing(job, &indexing);
}

static struct failure *lower_search(struct job *job, rill_tensor *sorted)
{
    rill_indexing indexing = {0};
    struct failure *failure = lower_operand(job, sorted, sorted->strides, 1, &indexing.values);
    return failure ? failure : keep_indexing(job, &indexing);
}

/* Roughly how many times the work of its `before` a kernel takes. */
static int64_t passes_of(int kind)
{
    if (kind == RILL_KERNEL_SORT_UP || kind == RILL_KERNEL_SORT_DOWN ||
        kind >= CPU_KERNEL_SORTED_UP)
        return 16;
    bool revisits = kind == RILL_KERNEL_SOFTMAX || kind == RILL_KERNEL_STANDARDIZE ||
                    kind == RILL_KERNEL_RMS_NORM || kind == RILL_KERNEL_VARIANCE ||
                    kind == RILL_KERNEL_DEVIATION;
    return revisits ? 4 : 1;
}

/* An op that is no map. */
static struct failure *lower_core(struct job *job, rill_tensor *t, const struct held *held)
{
    rill_kernel *kernel = &job->kernel;
    kernel->kind = held->kind;
    kernel->dtype = dtypes[t->dtype].carrier;
    struct failure *failure = NULL;
    if (kernel->kind == RILL_KERNEL_MATMUL_REDO)
        kernel->before = fuse_operand(job, held->operands[2], t->dtype, false, &failure);
    if (kernel->kind == RILL_KERNEL_MATMUL || kernel->kind == RILL_KERNEL_MATMUL_REDO)
        return failure ? failure : lower_product(job, held);
    if ((int)kernel->kind == CPU_KERNEL_ATTENTION)
        return lower_attention(job, t, held);
    kernel->outer = held->outer;
    kernel->extent = held->extent;
    kernel->inner = held->inner;
    kernel->epsilon = held->number;
    if (kernel->kind == RILL_KERNEL_DOT)
        kernel->before = fuse_terms(job, t, held, &failure);
    else if (kernel->kind != RILL_KERNEL_GATHER)
        kernel->before = fuse_operand(job, held->operands[0], held->operand_dtype,
                                      held->in_stored_order, &failure);
    int kind = (int)kernel->kind;
    if (!failure && kind == RILL_KERNEL_NONFINITE_SUM)
        kernel->target = fuse_operand(job, held->operands[1], RILL_BOOL, false, &failure);
    job->work *= passes_of(kind);
    if (!failure && (kind == CPU_KERNEL_SEARCH_LEFT || kind == CPU_KERNEL_SEARCH_RIGHT))
        return lower_search(job, held->operands[1]);
    bool indexes = kernel->kind == RILL_KERNEL_GATHER || kernel->kind == RILL_KERNEL_SCATTER;
    return indexes && !failure ? lower_indexing(job, held) : failure;
}

struct failure *lower_held(struct job *job, rill_tensor *t, const struct held *held)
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
    core_release(&core);
    return failure;
}

struct failure *lower_piece(struct job *job, rill_dtype dtype, const struct piece *piece)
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
