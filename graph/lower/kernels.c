/* The kernels that are maps, or that read one, and those that index. */
#include "graph/lower/maps.h"

void lower_map(struct lowering *l, const struct node *node)
{
    l->kernel->before = map_of_node(l, node);
}

static void set_sizes(rill_kernel *kernel, const struct operation *op)
{
    kernel->outer = op->outer;
    kernel->extent = op->extent;
    kernel->inner = op->inner;
    kernel->epsilon = op->number;
}

void lower_fold(struct lowering *l, const struct node *node)
{
    const struct operation *op = node->op;
    set_sizes(l->kernel, op);
    l->kernel->before = map_of_operand(l, node->operands, op->operand_dtype, op->in_stored_order);
}

void lower_dot(struct lowering *l, const struct node *node)
{
    set_sizes(l->kernel, node->op);
    l->kernel->before = map_of_terms(l, node);
}

void lower_nonfinite(struct lowering *l, const struct node *node)
{
    lower_fold(l, node);
    l->kernel->target = map_of_operand(l, &node->operands[1], RILL_BOOL, false);
}

/* The operands are the start, the piece, and a view of the result's positions. */
void lower_place(struct lowering *l, const struct node *node)
{
    l->kernel->before = map_of_operand(l, &node->operands[1], node->results->view.dtype, false);
    l->kernel->target = map_of_operand(l, &node->operands[2], RILL_INT64, false);
}

void lower_search(struct lowering *l, const struct node *node)
{
    const struct operand *sorted = &node->operands[1];
    lower_fold(l, node);
    rill_indexing indexing = {.values = lower_operand(l, sorted, sorted->view.strides, 1)};
    l->kernel->indexing = KEEP(l, &indexing, 1);
}

static void lower_weights(struct lowering *l, const struct node *node, size_t index)
{
    if (index < node->n_operands)
        l->kernel->target =
            map_of_operand(l, &node->operands[index], node->results->view.dtype, false);
}

void lower_bincount(struct lowering *l, const struct node *node)
{
    lower_fold(l, node);
    lower_weights(l, node, 1);
}

void lower_histogram(struct lowering *l, const struct node *node)
{
    lower_search(l, node);
    lower_weights(l, node, 2);
}

/* The last two operands are the values and the indices. */
static void lower_indexing(struct lowering *l, const struct node *node)
{
    const struct operand *values = &node->operands[node->n_operands - 2], *indices = values + 1;
    const struct view *view = &indices->view;
    rill_indexing indexing = {.count = view->dims[1], .wraps = node->op->wraps};
    indexing.values = lower_operand(l, values, values->view.strides, 3);
    indexing.indices = lower_operand(l, indices, view->strides, 3);
    bool by_rows = view->dims[2] > 1 && !view->strides[2];
    l->step->work += MIN(view_count(view), INT32_MAX) *
                     (by_rows ? 2 * (int64_t)dtypes[values->view.dtype].size : 32);
    l->kernel->indexing = KEEP(l, &indexing, 1);
}

void lower_gather(struct lowering *l, const struct node *node)
{
    set_sizes(l->kernel, node->op);
    lower_indexing(l, node);
}

void lower_scatter(struct lowering *l, const struct node *node)
{
    lower_fold(l, node);
    lower_indexing(l, node);
}

void lower_assign(struct lowering *l, const struct node *node)
{
    lower_gather(l, node);
}
