#include "graph/passes/passes.h"

rill_status pass_prune(struct graph *graph)
{
    FOR_EACH_VALUE (value, graph)
        value->seen_as = NULL;
    FOR_EACH_NODE_BACKWARDS (node, graph) {
        bool is_needed = false;
        for (const struct value *y = node->results; y < node->results + node->n_results; y++)
            is_needed |= y->producer == node && (y->is_output || y->seen_as);
        if (!is_needed) {
            graph_remove(graph, node);
            continue;
        }
        FOR_EACH_OPERAND (operand, node)
            operand->value->seen_as = &operand->view;
    }
    return RILL_OK;
}
