/* If a map's result is only ever seen through one view, which has each of its elements once, the
 * map can take that view's shape. It stores the same bytes, and its operands become views in turn.
 */
#include "graph/passes/passes.h"

/* For a value that is not always seen in the same way, through a map. */
static const struct view mixed;

/* Find the view of `x`, which a map of the shape `from` reads, for one of the shape `to`. Both of
 * those are stored with no gaps. */
static bool find_view(const struct view *x, const struct view *from, const struct view *to,
                      int64_t dims[], int64_t strides[])
{
    size_t order[MAX_RANK];
    int64_t old_dims[MAX_RANK], old_strides[MAX_RANK], new_dims[MAX_RANK], new_strides[MAX_RANK];
    size_t n_old = strides_order(view_shape(from), from->strides, order);
    for (size_t i = 0; i < n_old; i++) {
        old_dims[i] = from->dims[order[i]];
        old_strides[i] = view_stride(x, from->rank - order[i]);
    }
    size_t n = strides_order(view_shape(to), to->strides, order);
    for (size_t i = 0; i < n; i++)
        new_dims[i] = to->dims[order[i]];
    if (!strides_reshape((rill_shape){n_old, old_dims}, old_strides, (rill_shape){n, new_dims},
                         new_strides))
        return false;
    for (size_t i = 0; i < to->rank; i++) {
        dims[i] = 1;
        strides[i] = 0;
    }
    for (size_t i = 0; i < n; i++) {
        dims[order[i]] = new_strides[i] ? new_dims[i] : 1;
        strides[order[i]] = new_strides[i];
    }
    return true;
}

static void sink(struct graph *graph, struct node *node, struct view to)
{
    enum { MOST_OPERANDS = 3 };
    struct view views[MOST_OPERANDS];
    for (size_t i = 0; i < node->n_operands; i++) {
        const struct view *x = &node->operands[i].view;
        int64_t *dims = region_take(&graph->region, 2 * sizeof *dims * to.rank);
        if (!dims || !find_view(x, &node->results->view, &to, dims, dims + to.rank))
            return;
        views[i] = (struct view){x->dtype, to.rank, dims, dims + to.rank, x->offset};
    }
    for (size_t i = 0; i < node->n_operands; i++)
        node->operands[i].view = views[i];
    node->results->view = to;
}

rill_status pass_sink(struct graph *graph)
{
    FOR_EACH_VALUE (value, graph)
        value->seen_as = NULL;
    FOR_EACH_NODE_BACKWARDS (node, graph) {
        struct value *y = node->results;
        if (y->seen_as && y->seen_as != &mixed && !y->is_output && y->bytes &&
            node->op->kind == RILL_KERNEL_MAP && !value_is_free(y) &&
            !views_agree(y->seen_as, &y->view) && operand_covers(&(struct operand){y, *y->seen_as}))
            sink(graph, node, *y->seen_as);
        for (size_t i = 0; i < node->n_operands; i++) {
            struct operand *x = &node->operands[i];
            const struct view *before = x->value->seen_as;
            bool agrees =
                kind_maps(node->op->kind, i) && (!before || views_agree(before, &x->view));
            x->value->seen_as = agrees ? &x->view : &mixed;
        }
    }
    return graph->region.has_failed ? RILL_ERR_MEMORY : RILL_OK;
}
