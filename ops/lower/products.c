#include "ops/lower/products.h"

#include "kernels/cpu/entry.h"
#include "ops/lower/kernels.h"

#include <limits.h>

bool matrix_layout(const rill_tensor *t, rill_matrix *matrix)
{
    const int64_t *dims = t->dims + t->rank - 2, *strides = t->strides + t->rank - 2;
    for (int transposed = 0; transposed < 2; transposed++) {
        int along = !transposed, between = transposed;
        int64_t lead = dims[between] == 1 ? dims[along] : strides[between];
        if ((dims[along] == 1 || strides[along] == 1) && lead >= dims[along] && lead <= INT_MAX) {
            matrix->lead = lead;
            matrix->transposed = transposed;
            return true;
        }
    }
    return false;
}

/* With `terms` multiplications for each element. */
static int64_t work_of(const rill_product *p, const int64_t batch[], int64_t terms,
                       rill_dtype dtype)
{
    double work = (double)shape_count((rill_shape){p->rank, batch}) * (double)p->m * (double)p->n *
                  (double)terms * (double)dtypes[dtype].size / 8;
    return (int64_t)MIN(work, 0x1p50);
}

struct failure *lower_product(struct job *job, const struct held *held)
{
    rill_tensor *a = held->operands[0], *b = held->operands[1];
    rill_shape a_batch = {a->rank - 2, a->dims}, b_batch = {b->rank - 2, b->dims};
    rill_dims batch;
    dims_set(&batch, a_batch);
    shape_broadcast(&batch, b_batch);
    rill_product p = {
        .m = a->dims[a->rank - 2], .n = b->dims[b->rank - 1], .k = a->dims[a->rank - 1]};
    int64_t a_strides[MAX_RANK], b_strides[MAX_RANK];
    matrix_layout(a, &p.a);
    matrix_layout(b, &p.b);
    strides_broadcast(a_batch, a->strides, batch.rank, a_strides);
    strides_broadcast(b_batch, b->strides, batch.rank, b_strides);
    p.rank = strides_merge(batch.rank, batch.at, 2, (int64_t *[]){a_strides, b_strides});
    size_t last = p.rank - 1;
    if (b_strides[last] == 0 && !p.a.transposed && a_strides[last] == p.m * p.a.lead) {
        p.m *= batch.at[last]; /* a stack of matrices times one matrix is one taller product */
        batch.at[last] = 1;
    }
    struct failure *failure = lower_operand(job, a, a_strides, p.rank, &p.a.batch);
    if (failure || (failure = lower_operand(job, b, b_strides, p.rank, &p.b.batch)))
        return failure;
    job->work += work_of(&p, batch.at, p.k, a->dtype);
    p.dims = job_keep(job, batch.at, p.rank * sizeof(int64_t));
    job->kernel.product = job_keep(job, &p, sizeof p);
    return p.dims && job->kernel.product ? NULL : failure_from_last_error();
}

struct failure *lower_attention(struct job *job, const rill_tensor *t, const struct held *held)
{
    enum { OUT = MAX_OPERANDS };
    rill_tensor *const *in = held->operands;
    size_t last = t->rank - 1;
    const rill_tensor *q = in[0], *k = in[1], *bias = in[3];
    struct cpu_attention a = {
        .scores = {.m = t->dims[last - 1], .n = k->dims[k->rank - 1], .k = q->dims[q->rank - 1]},
        .out.lead = t->strides[last - 1],
        .bias.lead = bias && bias->dims[bias->rank - 2] > 1 ? bias->strides[bias->rank - 2] : 0,
        .width = t->dims[last],
    };
    rill_product *p = &a.scores;
    rill_matrix *matrices[] = {&p->a, &p->b, &a.v, &a.bias};
    rill_dims batch;
    dims_set(&batch, (rill_shape){t->rank - 2, t->dims});
    int64_t strides[OUT + 1][MAX_RANK], *lists[OUT + 1];
    for (size_t i = 0; i <= OUT; i++) {
        const rill_tensor *x = i < OUT && in[i] ? in[i] : t;
        strides_broadcast((rill_shape){x->rank - 2, x->dims}, x->strides, batch.rank,
                          lists[i] = strides[i]);
        if (i < 3)
            matrix_layout(x, matrices[i]);
    }
    p->rank = strides_merge(batch.rank, batch.at, OUT + 1, lists);
    for (size_t i = 0; HELD_HAS(held, i); i++) {
        struct failure *failure =
            lower_operand(job, in[i], strides[i], p->rank, &matrices[i]->batch);
        if (failure)
            return failure;
    }
    job->work += work_of(p, batch.at, p->k + a.width + 64, t->dtype);
    job->kernel.epsilon = held->number;
    p->dims = job_keep(job, batch.at, p->rank * sizeof(int64_t));
    a.out.batch.strides = job_keep(job, strides[OUT], p->rank * sizeof(int64_t));
    job->kernel.product = job_keep(job, &a, sizeof a);
    return p->dims && a.out.batch.strides && job->kernel.product ? NULL : failure_from_last_error();
}
