/* The order in which the ops were called is the one whose use of memory their author had in mind.
 */
#include "graph/passes/passes.h"

#include <stdlib.h>

static int by_serial(const void *a, const void *b)
{
    const struct node *x = *(struct node *const *)a, *y = *(struct node *const *)b;
    return ORDER_OF(x->serial, y->serial);
}

rill_status pass_order(struct graph *graph)
{
    size_t n = 0;
    struct node **nodes = region_take(&graph->region, (graph->n_nodes + 1) * sizeof(void *));
    if (!nodes)
        return RILL_ERR_MEMORY;
    FOR_EACH_NODE (node, graph)
        nodes[n++] = node;
    qsort(nodes, n, sizeof(void *), by_serial);
    graph->first = graph->last = NULL;
    graph->n_nodes = 0;
    for (size_t i = 0; i < n; i++)
        graph_append(graph, nodes[i]);
    return RILL_OK;
}
