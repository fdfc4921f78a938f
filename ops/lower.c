#include "ops/lower.h"

#include "ops/fuse.h"
#include "ops/matmul.h"
#include "scheduler/data.h"

static struct failure *place_matrix(struct job *job, rill_tensor *t, size_t rank, int64_t strides[],
                                    rill_matrix *matrix)
{
    tensor_start(t);
    if (!tensor_data(t))
        return failure_retain(tensor_failure(t));
    matrix_layout(t, matrix);
    matrix->batch = (rill_operand){job_input(job, tensor_data(t)), t->offset, NULL};
    strides_broadcast((rill_shape){t->rank - 2, t->dims}, t->strides, rank, strides);
    return NULL;
}

static struct failure *lower_product(struct job *job, const struct held *held)
{
    rill_tensor *a = held->operands[0], *b = held->operands[1];
    struct dims batch;
    dims_set(&batch, (rill_shape){a->rank - 2, a->dims});
    shape_broadcast(&batch, (rill_shape){b->rank - 2, b->dims});
    rill_product p = {
        .m = a->dims[a->rank - 2], .n = b->dims[b->rank - 1], .k = a->dims[a->rank - 1]};
    int64_t a_strides[MAX_RANK], b_strides[MAX_RANK];
    struct failure *failure = place_matrix(job, a, batch.rank, a_strides, &p.a);
    if (failure || (failure = place_matrix(job, b, batch.rank, b_strides, &p.b)))
        return failure;

    p.rank = strides_merge(batch.rank, batch.at, 2, (int64_t *[]){a_strides, b_strides});
    size_t last = p.rank - 1;
    if (b_strides[last] == 0 && !p.a.transposed && a_strides[last] == p.m * p.a.lead) {
        p.m *= batch.at[last]; /* a stack of matrices times one matrix is one taller product */
        batch.at[last] = 1;
    }
    double work = (double)shape_count((rill_shape){p.rank, batch.at}) * (double)p.m * (double)p.n *
                  (double)p.k / 8;
    job->work += (int64_t)MIN(work, INT32_MAX);
    p.dims = job_keep(job, batch.at, p.rank * sizeof(int64_t));
    p.a.batch.strides = job_keep(job, a_strides, p.rank * sizeof(int64_t));
    p.b.batch.strides = job_keep(job, b_strides, p.rank * sizeof(int64_t));
    job->kernel.product = job_keep(job, &p, sizeof p);
    bool kept = p.dims && p.a.batch.strides && p.b.batch.strides && job->kernel.product;
    return kept ? NULL : failure_from_last_error();
}

/* An op that is no map. */
static struct failure *lower_core(struct job *job, const rill_tensor *t, const struct held *held)
{
    rill_kernel *kernel = &job->kernel;
    kernel->kind = held->op->kind;
    kernel->dtype = t->dtype;
    if (kernel->kind == RILL_KERNEL_MATMUL)
        return lower_product(job, held);
    kernel->outer = held->outer;
    kernel->extent = held->extent;
    kernel->inner = held->inner;
    kernel->epsilon = held->number;
    struct failure *failure;
    kernel->before = fuse_operand(job, held->operands[0], held->operand_dtype, &failure);
    return failure;
}

static struct failure *lower(struct job *job, rill_tensor *t, const struct held *held)
{
    struct failure *failure;
    if (held->op->kind != RILL_KERNEL_MAP) {
        failure = lower_core(job, t, held);
        job_mention(job, held->op->name);
        return failure;
    }
    struct core core = {0};
    const rill_map *map = fuse_result(job, t, held, &core, &failure);
    if (!core.tensor) {
        job->kernel.kind = RILL_KERNEL_MAP;
        job->kernel.dtype = t->dtype;
        job->kernel.before = map;
        if (!*job->name)
            job_mention(job, held->op->name);
        return failure;
    }
    job->kernel.after = map;
    failure = lower_core(job, core.tensor, &core.held);
    held_release(&core.held);
    tensor_unref(core.tensor);
    return failure;
}

static struct failure *compute(rill_tensor *t, const struct held *held, rill_data *result)
{
    if (tensor_count(t) == 0) /* there is nothing to compute, but it must count as written */
        return rill_data_write(result, NULL, 0) ? failure_from_last_error() : NULL;
    struct job *job = job_new(t->device);
    if (!job)
        return failure_from_last_error();
    struct failure *failure = lower(job, t, held);
    if (failure) {
        job_free(job);
        return failure;
    }
    return job_submit(job, result) ? failure_from_last_error() : NULL;
}

void tensor_start(rill_tensor *t)
{
    if (tensor_data(t) || atomic_load(&t->failure))
        return;
    struct held held;
    if (!tensor_held(t, &held))
        return;
    rill_data *result = data_new_shared(t->rt, tensor_bytes(t), held.op->name);
    struct failure *failure = result ? compute(t, &held, result) : failure_from_last_error();
    held_release(&held);
    if (!result || failure) {
        rill_data_release(result);
        result = NULL;
    } else {
        data_freeze(result);
    }
    tensor_settle(t, result, failure);
}
