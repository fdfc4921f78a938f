/* The kernels of quantized products and convolutions. Their operands are the two factors, and then
 * whichever of the others they are given; see `struct operation`. */
#include "graph/lower/lowering.h"

/* NULL if the node has none at that place. */
static const struct operand *operand_at(const struct node *node, size_t place)
{
    uint64_t given = node->op->given, before = given & ((1U << place) - 1);
    return given >> place & 1 ? &node->operands[__builtin_popcountll(before)] : NULL;
}

static rill_operand whole(struct lowering *l, const struct operand *x)
{
    return x ? lower_operand(l, x, x->view.strides, x->view.rank) : (rill_operand){0};
}

/* Each multiplication counts as one of float32s does in lower_product(). */
static void add_work(struct lowering *l, const struct node *node, int64_t terms)
{
    l->step->flops = 2 * (double)view_count(&node->results->view) * (double)terms;
    l->step->work += (int64_t)MIN(l->step->flops / 4, 0x1p50);
}

static rill_integer_factors factors_of(const struct node *node)
{
    return (rill_integer_factors){dtypes[node->operands[0].view.dtype].carrier,
                                  dtypes[node->operands[1].view.dtype].carrier};
}

/* The factors have layouts that BLAS could read. */
void lower_integer_matmul(struct lowering *l, const struct node *node)
{
    enum { A, B, A_ZERO, B_ZERO, N_PLACES };
    const struct view *y = &node->results->view, *a = &node->operands[A].view;
    rill_product p = {y->dims[y->rank - 2], y->dims[y->rank - 1], a->dims[a->rank - 1]};
    rill_dims batch;
    dims_set(&batch, (rill_shape){y->rank - 2, y->dims});
    int64_t strides[N_PLACES][MAX_RANK], *lists[N_PLACES];
    const struct operand *in[N_PLACES];
    for (size_t i = 0; i < N_PLACES; i++) {
        in[i] = operand_at(node, i);
        lists[i] = strides[i];
        for (size_t axis = 0; axis < batch.rank; axis++)
            strides[i][axis] = in[i] ? view_stride(&in[i]->view, y->rank - axis) : 0;
    }
    p.rank = strides_merge(batch.rank, batch.at, N_PLACES, lists);
    p.dims = KEEP(l, batch.at, p.rank);
    rill_integer_factors factors = factors_of(node);
    rill_matrix *matrices[] = {&p.a, &p.b};
    rill_operand *zero_points[] = {&factors.a_zero, &factors.b_zero};
    for (size_t i = A; i <= B; i++) {
        const struct operand *x = &node->operands[i], *zero = in[A_ZERO + i];
        matrix_layout(view_shape(&x->view), x->view.strides, matrices[i]);
        matrices[i]->batch = lower_operand(l, x, strides[i], p.rank);
        if (zero) {
            strides[A_ZERO + i][p.rank] = view_stride(&zero->view, i == A ? 2 : 1);
            *zero_points[i] = lower_operand(l, zero, strides[A_ZERO + i], p.rank + 1);
        }
    }
    add_work(l, node, p.k);
    l->kernel->product = KEEP(l, &p, 1);
    l->kernel->integers = KEEP(l, &factors, 1);
}

/* The zero points have as many axes as the factors, or none. */
void lower_integer_conv(struct lowering *l, const struct node *node)
{
    rill_integer_factors factors = factors_of(node);
    rill_operand *zero_points[] = {&factors.a_zero, &factors.b_zero};
    for (size_t i = 0; i < 2; i++) {
        const struct operand *zero = operand_at(node, 2 + i);
        if (zero)
            *zero_points[i] = lower_operand(
                l, zero, (int64_t[]){view_stride(&zero->view, node->operands->view.rank)}, 1);
    }
    lower_windows(l, node);
    l->kernel->integers = KEEP(l, &factors, 1);
}

/* The operands are the floats, the packed weights, their scales, and perhaps their zero points. */
void lower_block_matmul(struct lowering *l, const struct node *node)
{
    const struct view *x = &node->operands[0].view, *packed = &node->operands[1].view;
    rill_block_product p = {x->dims[0], packed->dims[0], x->dims[1],
                            (int64_t)node->op->weight_bits};
    p.block = packed->dims[2] * 8 / p.bits;
    p.values = whole(l, &node->operands[0]);
    p.packed = whole(l, &node->operands[1]);
    p.scales = whole(l, &node->operands[2]);
    p.scale_dtype = node->operands[2].view.dtype;
    const struct operand *zero_points = operand_at(node, 3);
    p.zero_points = whole(l, zero_points);
    p.zero_dtype = zero_points ? zero_points->view.dtype : 0;
    add_work(l, node, p.k);
    l->kernel->blocks = KEEP(l, &p, 1);
}
