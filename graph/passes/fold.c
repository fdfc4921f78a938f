#include "graph/passes/passes.h"

/* A result far larger than what it is made from, such as a mask, costs less to compute again than
 * to keep. The user's own functions run in every run, and objects need an owner. */
static bool is_foldable(const struct node *node, size_t *source_bytes)
{
    enum { GROWTH = 4, SMALL = 256 * KIB };
    bool folds =
        !kind_has(node->op->kind, RUNS_ALONE) && !(node->origin && node->origin->is_unpacking);
    *source_bytes = 0;
    FOR_EACH_OPERAND (x, node) {
        folds &= x->value->is_constant;
        *source_bytes = MIN(*source_bytes + x->value->source_bytes, PTRDIFF_MAX / 2 / GROWTH);
    }
    for (const struct value *y = node->results; y < node->results + node->n_results; y++)
        folds &= !y->is_output && !dtype_is(y->view.dtype, KIND_OBJECT) &&
                 (y->bytes <= GROWTH * *source_bytes + SMALL || operation_is_free(node->op));
    return folds;
}

/* Both graphs may need a free node, so the constant one gets a copy. */
static rill_status copy_free_operands(struct graph *graph, struct graph *constant,
                                      struct node *node)
{
    FOR_EACH_OPERAND (x, node) {
        if (!value_is_free(x->value))
            continue;
        const struct node *own = x->value->producer;
        struct node *copy = graph_new_node(graph, own->op, own->device, 0, 1);
        if (!copy)
            return RILL_ERR_MEMORY;
        copy->results->view = x->value->view;
        copy->results->bytes = x->value->bytes;
        x->value = copy->results;
        graph_append(constant, copy);
    }
    return RILL_OK;
}

rill_status pass_fold(struct graph *graph, struct graph *constant)
{
    FOR_EACH_VALUE (value, graph)
        value->source_bytes = value->producer ? 0 : value->bytes;
    for (struct node *node = graph->first, *next; node; node = next) {
        next = node->next;
        size_t source_bytes;
        bool folds = is_foldable(node, &source_bytes);
        for (struct value *y = node->results; y < node->results + node->n_results; y++) {
            y->is_constant = folds;
            y->source_bytes = source_bytes;
        }
        if (folds && !operation_is_free(node->op)) {
            graph_remove(graph, node);
            if (copy_free_operands(graph, constant, node))
                return RILL_ERR_MEMORY;
            graph_append(constant, node);
        }
    }
    FOR_EACH_NODE (node, graph)
        FOR_EACH_OPERAND (x, node)
            if (x->value->is_constant && x->value->producer && !value_is_free(x->value))
                x->value->is_output = true;
    constant->values = graph->values;
    constant->n_values = graph->n_values;
    return RILL_OK;
}
