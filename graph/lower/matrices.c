/* The kernel that factorises matrices. Its operands are stored, and have the same stack. */
#include "graph/lower/lowering.h"

void lower_matrices(struct lowering *l, const struct node *node)
{
    const struct operand *a = node->operands, *b = node->n_operands > 1 ? a + 1 : NULL;
    size_t rank = a->view.rank - 2;
    rill_matrices p = {(rill_routine)node->op->routine,
                       (rill_vectors)node->op->vectors,
                       a->view.dtype,
                       rank,
                       KEEP(l, a->view.dims, rank + 2),
                       a->view.dims[rank],
                       a->view.dims[rank + 1],
                       .a = lower_operand(l, a, a->view.strides, rank + 2)};
    if (b) {
        p.columns = b->view.dims[rank + 1];
        p.b = lower_operand(l, b, b->view.strides, rank + 2);
    }
    double terms = (double)view_count(&a->view) * (double)(MIN(p.m, p.n) + p.columns);
    l->step->work += (int64_t)MIN(terms * (double)dtypes[p.dtype].size, 0x1p50);
    l->is_irregular = true;
    l->kernel->matrices = KEEP(l, &p, 1);
}
