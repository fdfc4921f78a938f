#include "base/cost.h"
#include "graph/passes/passes.h"

struct entry {
    struct node *node;
    size_t place; /* among the nodes */
};

/* A large value may have been computed twice on purpose: so that it need not be kept in between, or
 * so that both can be fused. */
static bool is_worth_keeping(const struct node *node, size_t distance)
{
    enum { SMALL = 16 * KIB, NEAR = 32 };
    bool is_cheap = node->op->kind == RILL_KERNEL_MAP && !opcode_is_slow(node->op->opcode);
    return node->results->bytes <= SMALL || (distance <= NEAR && !is_cheap);
}

static bool must_stay(const struct node *node)
{
    bool stays = node->label;
    for (size_t i = 0; i < node->n_results; i++)
        stays |= node->results[i].is_output;
    return stays;
}

rill_status pass_merge(struct graph *graph)
{
    size_t size = 2 * graph->n_nodes + 1, place = 0;
    struct entry *table = region_zeroed(&graph->region, size * sizeof *table);
    if (!table)
        return RILL_ERR_MEMORY;
    FOR_EACH_VALUE (value, graph)
        value->replacement = value;
    FOR_EACH_NODE (node, graph) {
        FOR_EACH_OPERAND (operand, node)
            operand->value = operand->value->replacement;
        const struct digest *digest = &node->results->digest;
        struct entry *entry = &table[digest->low % size];
        while (entry->node && memcmp(&entry->node->results->digest, digest, sizeof *digest) != 0)
            entry = entry + 1 < table + size ? entry + 1 : table;
        place++;
        if (!entry->node || must_stay(node) || !is_worth_keeping(node, place - entry->place)) {
            *entry = (struct entry){node, place};
            continue;
        }
        for (size_t i = 0; i < node->n_results; i++)
            node->results[i].replacement = &entry->node->results[i];
        graph_remove(graph, node);
    }
    return RILL_OK;
}
