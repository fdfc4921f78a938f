/* The kernels that multiply matrices. Their operands have layouts that BLAS can read. */
#include "graph/lower/maps.h"

#include <limits.h>

bool matrix_layout(rill_shape shape, const int64_t strides[], rill_matrix *matrix)
{
    const int64_t *dims = shape.dims + shape.rank - 2;
    strides += shape.rank - 2;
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

static rill_shape batch_of(const struct view *view)
{
    return (rill_shape){view->rank - 2, view->dims};
}

/* With `terms` multiplications for each element, and other work that is worth `more` of them. */
static void add_work(struct lowering *l, const rill_product *p, const int64_t batch[],
                     int64_t terms, int64_t more, rill_dtype dtype)
{
    double count = (double)shape_count((rill_shape){p->rank, batch}) * (double)p->m * (double)p->n;
    l->step->flops = 2 * count * (double)terms;
    l->step->work +=
        (int64_t)MIN(count * (double)(terms + more) * (double)dtypes[dtype].size / 8, 0x1p50);
}

void lower_product(struct lowering *l, const struct node *node)
{
    const struct view *a = &node->operands[0].view, *b = &node->operands[1].view;
    rill_dims batch;
    dims_set(&batch, batch_of(a));
    shape_broadcast(&batch, batch_of(b));
    rill_product p = {
        .m = a->dims[a->rank - 2], .n = b->dims[b->rank - 1], .k = a->dims[a->rank - 1]};
    int64_t a_strides[MAX_RANK], b_strides[MAX_RANK];
    matrix_layout(view_shape(a), a->strides, &p.a);
    matrix_layout(view_shape(b), b->strides, &p.b);
    strides_broadcast(batch_of(a), a->strides, batch.rank, a_strides);
    strides_broadcast(batch_of(b), b->strides, batch.rank, b_strides);
    p.rank = strides_merge(batch.rank, batch.at, 2, (int64_t *[]){a_strides, b_strides});
    size_t last = p.rank - 1;
    if (b_strides[last] == 0 && !p.a.transposed && a_strides[last] == p.m * p.a.lead) {
        p.m *= batch.at[last]; /* a stack of matrices times one matrix is one taller product */
        batch.at[last] = 1;
    }
    p.a.batch = lower_operand(l, &node->operands[0], a_strides, p.rank);
    p.b.batch = lower_operand(l, &node->operands[1], b_strides, p.rank);
    add_work(l, &p, batch.at, p.k, 0, node->results->view.dtype);
    p.dims = KEEP(l, batch.at, p.rank);
    l->kernel->product = KEEP(l, &p, 1);
}

void lower_narrow_product(struct lowering *l, const struct node *node)
{
    lower_product(l, node);
    for (size_t i = 0; i < 2; i++)
        l->kernel->factor_dtypes[i] = node->operands[i].view.dtype;
}

/* The third operand is the first attempt. */
void lower_redo(struct lowering *l, const struct node *node)
{
    l->kernel->before = map_of_operand(l, &node->operands[2], node->results->view.dtype, false);
    lower_product(l, node);
    l->is_irregular = true;
}

/* The operands are the queries, the transposed keys and, unless it stores the weights, the values.
 * A mask may follow, and then the int64 lengths. Those two have the axes of the scores. */
void lower_attention(struct lowering *l, const struct node *node)
{
    enum { MOST = 5 };
    const struct operand *in = node->operands;
    const struct view *y = &node->results->view, *q = &in[0].view, *k = &in[1].view;
    size_t n = node->n_operands, n_matrices = node->op->kind == RILL_KERNEL_ATTENTION ? 3 : 2;
    size_t last = y->rank - 1;
    rill_product p = {.m = y->dims[last - 1], .n = k->dims[k->rank - 1], .k = q->dims[q->rank - 1]};
    rill_attending a = {.out.lead = y->strides[last - 1],
                        .width = n_matrices == 3 ? y->dims[last] : 0,
                        .cache_dtype = k->dtype,
                        .is_causal = node->op->is_causal,
                        .diagonal = node->op->diagonal};
    rill_dims batch;
    dims_set(&batch, batch_of(y));
    int64_t strides[MOST + 1][MAX_RANK + 1], *lists[MOST + 1];
    for (size_t i = 0; i <= n; i++) {
        const struct view *x = i < n ? &in[i].view : y;
        strides_broadcast(batch_of(x), x->strides, batch.rank, lists[i] = strides[i]);
    }
    p.rank = strides_merge(batch.rank, batch.at, n + 1, lists);
    rill_matrix *matrices[] = {&p.a, &p.b, &a.values};
    for (size_t i = 0; i < n; i++) {
        const struct view *x = &in[i].view;
        if (i < n_matrices) {
            matrix_layout(view_shape(x), x->strides, matrices[i]);
            matrices[i]->batch = lower_operand(l, &in[i], strides[i], p.rank);
        } else if (x->dtype == RILL_INT64) {
            a.lengths = lower_operand(l, &in[i], strides[i], p.rank);
            l->is_irregular = true;
        } else {
            strides[i][p.rank] = view_stride(x, 2);
            strides[i][p.rank + 1] = view_stride(x, 1);
            a.mask = lower_operand(l, &in[i], strides[i], p.rank + 2);
            a.mask_dtype = x->dtype;
        }
    }
    add_work(l, &p, batch.at, p.k + a.width, 64, y->dtype);
    l->step->flops /= a.is_causal && p.m == p.n ? 2 : 1;
    p.dims = KEEP(l, batch.at, p.rank);
    a.out.batch.strides = KEEP(l, strides[n], p.rank);
    l->kernel->epsilon = node->op->number;
    l->kernel->product = KEEP(l, &p, 1);
    l->kernel->attention = KEEP(l, &a, 1);
}
