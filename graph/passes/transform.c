/* Weights that change from run to run would have to be transformed in each, and a training step's
 * gradient should be that of the sums that it computed. */
#include "graph/passes/passes.h"

void pass_transform(struct graph *graph)
{
    FOR_EACH_NODE (node, graph)
        node->may_transform =
            node->op->kind == RILL_KERNEL_CONV && node->operands[1].value->is_constant;
}
