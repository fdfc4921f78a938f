/* A product or a convolution whose weights are copied out of panels reads the panels instead. Then
 * the copy is usually dropped, and the weights are in memory only once. */
#include "graph/bridge/bridge.h"
#include "graph/passes/passes.h"

/* The node that unpacks a value, perhaps before it is widened; or NULL. */
static const struct node *unpacking_of(const struct value *value)
{
    const struct node *node = value->producer;
    if (node && operation_is(node->op, RILL_OP_CAST) && !operation_unpacks(node->op) &&
        views_agree(&(struct view){node->operands->view.dtype, value->view.rank, value->view.dims,
                                   value->view.strides},
                    &node->operands->view) &&
        operand_covers(node->operands) &&
        node->operands->view.dtype == node->operands->value->view.dtype)
        node = node->operands->value->producer;
    return node && operation_unpacks(node->op) && value->view.dtype == RILL_FLOAT32 ? node : NULL;
}

/* Whether it sees all of them as a row-major matrix of terms by `n` columns. */
static bool reads_a_matrix(const struct node *node, int64_t n)
{
    const struct operand *x = &node->operands[1];
    const int64_t *dims = x->view.dims, *strides = x->view.strides;
    size_t last = x->view.rank - 1;
    if (!operand_covers(x) || x->view.dtype != RILL_FLOAT32)
        return false;
    if (node->op->kind == RILL_KERNEL_MATMUL)
        return dims[last] == n && strides_are_row_major(view_shape(&x->view), strides) &&
               dims[last - 1] * n == view_count(&x->view);
    return dims[0] == n && dims[1] == node->operands->view.dims[1] &&
           strides_have_outputs_last(view_shape(&x->view), strides);
}

bool pass_panels(struct graph *graph)
{
    bool has_found = false;
    FOR_EACH_NODE (node, graph) {
        if (node->op->kind != RILL_KERNEL_MATMUL && node->op->kind != RILL_KERNEL_CONV)
            continue;
        const struct node *unpacking = unpacking_of(node->operands[1].value);
        if (!unpacking || unpacking->device != node->device)
            continue;
        const struct view *all = &unpacking->results->view;
        if (!reads_a_matrix(node, all->dims[all->rank - 2] * all->dims[all->rank - 1]) ||
            (all->dtype != RILL_FLOAT32 && node->op->kind == RILL_KERNEL_CONV))
            continue;
        node->operands[1].value = unpacking->operands->value;
        node->panels = node->operands[1].view.dtype = all->dtype;
        has_found = true;
    }
    return has_found;
}
