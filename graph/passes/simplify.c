#include "graph/bridge/bridge.h"
#include "graph/passes/passes.h"

/* Whether its result has the bytes of its operand. A copy of bools makes each 0 or 1, and one of
 * adopted memory may be there to align it. */
static bool changes_nothing(const struct node *node)
{
    const struct value *y = node->results;
    const struct operand *x = node->operands;
    return operation_is(node->op, RILL_OP_CAST) && !y->is_output && y->view.dtype != RILL_BOOL &&
           node->op->operand_dtype == y->view.dtype && !value_is_free(x->value) &&
           views_agree(&x->view, &y->view) && x->value->bytes == y->bytes &&
           (!x->value->data || bridge_is_aligned(x->value->data, sizeof(double)));
}

rill_status pass_simplify(struct graph *graph)
{
    FOR_EACH_VALUE (value, graph)
        value->replacement = value;
    FOR_EACH_NODE (node, graph) {
        FOR_EACH_OPERAND (operand, node)
            operand->value = operand->value->replacement;
        if (!changes_nothing(node))
            continue;
        struct node *producer = node->operands->value->producer;
        if (node->label && (!producer || producer->label))
            continue; /* its label would be lost */
        if (node->label)
            producer->label = node->label;
        node->results->replacement = node->operands->value;
        graph_remove(graph, node);
    }
    return RILL_OK;
}
