/* Sorting each graph's nodes so that each follows what it uses, even through a subgraph. */
#include "onnx/model.h"

/* Until the node has a list to put them in, it counts them. */
static void capture(struct onnx_node *node, const struct onnx_graph *within,
                    struct onnx_values used)
{
    for (size_t i = 0; i < used.n; i++) {
        struct onnx_value *value = used.at[i];
        const void *mark = node->captured.at ? (void *)&node->captured : node;
        if (!value || value->graph == within || value->mark == mark)
            continue;
        value->mark = mark;
        if (node->captured.at)
            node->captured.at[node->captured.n] = value;
        node->captured.n++;
    }
}

static void capture_all(struct onnx_node *node)
{
    node->captured.n = 0;
    FOR_EACH_SUBGRAPH (it, node) {
        for (const struct onnx_node *inner = it->graph->first; inner; inner = inner->next) {
            capture(node, it->graph, inner->inputs);
            capture(node, it->graph, inner->captured);
        }
    }
}

static rill_status find_uses(struct onnx_model *model, struct onnx_graph *graph)
{
    for (size_t i = 0; i < graph->outputs.n; i++)
        graph->outputs.at[i]->uses++;
    for (struct onnx_node *node = graph->first; node; node = node->next) {
        for (size_t i = 0; i < node->inputs.n; i++)
            if (node->inputs.at[i])
                node->inputs.at[i]->uses++;
        FOR_EACH_SUBGRAPH (it, node)
            if (find_uses(model, it->graph))
                return last_error()->status;
        capture_all(node);
        if (node->captured.n &&
            !(node->captured.at = onnx_take(model, node->captured.n, sizeof(void *))))
            return last_error()->status;
        capture_all(node);
    }
    return RILL_OK;
}

struct visit {
    struct onnx_node *node;
    size_t next; /* of its inputs, and then of what it captures */
};

/* The producer of the next thing that it uses, unless that is sorted already. */
static struct onnx_node *next_producer(const struct onnx_graph *graph, struct visit *visit)
{
    const struct onnx_node *node = visit->node;
    while (visit->next < node->inputs.n + node->captured.n) {
        size_t i = visit->next++;
        const struct onnx_value *value =
            i < node->inputs.n ? node->inputs.at[i] : node->captured.at[i - node->inputs.n];
        if (value && value->graph == graph && value->producer && !value->producer->order)
            return value->producer;
    }
    return NULL;
}

/* Depth first, which keeps the file's order if that will do. */
static rill_status sort(struct onnx_model *model, struct onnx_graph *graph)
{
    struct visit *path = onnx_take(model, graph->n_nodes, sizeof *path);
    if (!path || !(graph->nodes = onnx_take(model, graph->n_nodes, sizeof(void *))))
        return last_error()->status;
    size_t sorted = 0;
    for (struct onnx_node *root = graph->first; root; root = root->next) {
        struct onnx_node *node = root->order ? NULL : root;
        for (size_t depth = 0; node || depth;
             node = depth ? next_producer(graph, &path[depth - 1]) : NULL) {
            if (node && node->mark == graph) {
                rill_fail(RILL_ERR_FORMAT, "it depends on its own output");
                return onnx_fail_in_node(node);
            }
            if (node) {
                node->mark = graph;
                path[depth++] = (struct visit){node};
                continue;
            }
            struct onnx_node *done = graph->nodes[sorted++] = path[--depth].node;
            done->order = ++model->n_nodes;
            FOR_EACH_SUBGRAPH (it, done)
                if (sort(model, it->graph))
                    return last_error()->status;
        }
    }
    return RILL_OK;
}

rill_status onnx_order(struct onnx_model *model)
{
    return find_uses(model, model->graph) ? last_error()->status : sort(model, model->graph);
}
