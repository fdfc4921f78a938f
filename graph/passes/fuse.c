/* Going backwards, an element-wise node joins the map that reads it, if that is the only one, reads
 * each element once, and has room. So nothing is computed twice. A map that is a kernel by itself
 * may also take in one product or row kernel, and become its `after`. A search along rows may
 * take in a product likewise. */
#include "graph/bridge/bridge.h"
#include "graph/lower/maps.h"
#include "graph/passes/passes.h"

/* One map of a kernel, so far. */
struct group {
    struct node *root;
    int64_t count;
    size_t n_steps, n_inputs;
    const struct operand *inputs[RILL_MAP_MAX_INPUTS];
};

/* Each input takes a step to load, and a kernel's operand takes some to be cast. */
enum { MOST_STEPS = RILL_MAP_MAX_STEPS - RILL_MAP_MAX_INPUTS - 2 * MAP_MOST_CASTS - 1 };

/* Stands for the input that random numbers are made from. */
static const struct operand positions;

static bool has_input(const struct group *group, const struct operand *x)
{
    for (size_t i = 0; i < group->n_inputs; i++)
        if (group->inputs[i]->value == x->value && views_agree(&group->inputs[i]->view, &x->view))
            return true;
    return false;
}

static bool is_for_nothing(const struct operand *x)
{
    return value_is_free(x->value) && x->view.dtype == x->value->view.dtype;
}

static bool is_a_constant(const struct operand *x)
{
    return is_for_nothing(x) && x->value->producer->op->opcode == RILL_OP_CONSTANT;
}

static void add_input(struct group *group, const struct operand *x)
{
    struct value *value = x->value;
    if (!is_a_constant(x) && !has_input(group, x))
        group->inputs[group->n_inputs++] = x;
    if (is_for_nothing(x))
        return;
    value->is_stored |= value_is_free(value) || (value->group && value->group != group);
    value->group = group;
}

/* The one way in which the group sees the value; `n_inputs` if there are several. */
static size_t sole_input(const struct group *group, const struct value *value)
{
    size_t found = group->n_inputs, n = 0;
    for (size_t i = 0; i < group->n_inputs; i++)
        if (group->inputs[i]->value == value)
            found = i, n++;
    return n == 1 ? found : group->n_inputs;
}

/* Whether the root's elements, as they are stored, meet those of `x` as they are. */
static bool runs_alongside(const struct view *root, const struct operand *x)
{
    for (size_t back = 1; back <= root->rank; back++)
        if (view_stride(&x->view, back) != view_stride(root, back))
            return false;
    return !x->view.offset && x->view.dtype == x->value->view.dtype;
}

static bool joins_as_a_map(struct group *group, struct node *node, size_t input)
{
    size_t n_steps = group->n_steps + map_steps_of(node), n_inputs = group->n_inputs - 1;
    bool draws = node->op->opcode == RILL_OP_RANDOM;
    FOR_EACH_OPERAND (x, node)
        n_inputs += !is_a_constant(x) && !has_input(group, x);
    if (n_steps > MOST_STEPS || n_inputs + draws > RILL_MAP_MAX_INPUTS ||
        !views_agree(&group->inputs[input]->view, &node->results->view))
        return false;
    group->n_steps = n_steps;
    group->inputs[input] = draws ? &positions : group->inputs[--group->n_inputs];
    FOR_EACH_OPERAND (x, node)
        add_input(group, x);
    return true;
}

static bool takes_after(const struct node *node)
{
    int kind = node->op->kind;
    return kind_has(kind, TAKES_AFTER) ||
           (kind_has(kind, MAY_TAKE_AFTER) && bridge_takes_after(node->device, kind));
}

static bool is_on_the_cpu(const struct node *node)
{
    return node->device == bridge_host(bridge_runtime_of_device(node->device));
}

/* A product that fits the cache is stored, as it is then at hand if it is wanted later. Narrow rows
 * are quicker to search side by side. */
static bool takes_search(const struct node *node, const struct node *root)
{
    enum { LEAST_BYTES = 4 * MIB, LEAST_COLUMNS = 64 };
    const struct operation *op = root->op;
    if (node->op->kind != RILL_KERNEL_MATMUL ||
        (op->kind != RILL_KERNEL_ARGMAX && op->kind != RILL_KERNEL_ARGMIN))
        return false;
    const struct view *b = &node->operands[1].view, *searched = &root->operands->view;
    return node->results->bytes >= LEAST_BYTES && op->extent >= LEAST_COLUMNS && op->inner == 1 &&
           op->extent == b->dims[b->rank - 1] &&
           strides_are_row_major(view_shape(searched), searched->strides) && is_on_the_cpu(node);
}

/* A bias and a residual cost the CPU nothing as a product's sums leave its registers. Before a row
 * kernel, they would wait for memory. */
static bool adds_to_a_product(const struct node *node, int most_additions)
{
    if (!operation_is(node->op, RILL_OP_ADD) || !most_additions)
        return false;
    FOR_EACH_OPERAND (x, node) {
        const struct node *from = x->value->producer;
        if (from && !x->value->is_stored && !x->value->group && is_on_the_cpu(from) &&
            x->value->bytes == node->results->bytes && runs_alongside(&node->results->view, x) &&
            (from->op->kind == RILL_KERNEL_MATMUL || adds_to_a_product(from, most_additions - 1)))
            return true;
    }
    return false;
}

/* Try to have the node computed within the map that reads it. */
static bool joins(struct node *node)
{
    const struct value *y = node->results;
    struct group *group = y->is_stored || node->n_results > 1 ? NULL : y->group;
    if (!group || group->root->device != node->device || group->count != view_count(&y->view))
        return false;
    struct node *root = group->root;
    size_t input = sole_input(group, y);
    if (input == group->n_inputs)
        return false;
    if (node->op->kind == RILL_KERNEL_MAP)
        return !(kind_has(root->op->kind, TAKES_AFTER) && adds_to_a_product(node, 2)) &&
               joins_as_a_map(group, node, input);
    bool is_map = root->op->kind == RILL_KERNEL_MAP;
    if (root->core || !(is_map ? takes_after(node) : takes_search(node, root)) ||
        !runs_alongside(is_map ? &root->results->view : &root->operands->view,
                        group->inputs[input]))
        return false;
    root->core = node;
    return true;
}

static struct group *new_group(struct graph *graph, struct node *root, int64_t count, size_t steps)
{
    struct group *group = region_take(&graph->region, sizeof *group);
    if (group) {
        group->root = root;
        group->count = count;
        group->n_steps = steps;
        group->n_inputs = operation_is(root->op, RILL_OP_RANDOM);
        group->inputs[0] = &positions;
    }
    return group;
}

/* For a node that is a kernel. A map's operands share one group, as do the factors of a dot. */
static rill_status start_groups(struct graph *graph, struct node *node)
{
    const struct operation *op = node->op;
    bool shares = op->kind == RILL_KERNEL_MAP || op->kind == RILL_KERNEL_DOT;
    struct group *group = NULL;
    for (size_t i = 0; i < node->n_operands; i++) {
        const struct operand *x = &node->operands[i];
        if (!kind_maps(op->kind, i)) {
            x->value->is_stored = true;
            continue;
        }
        if (!shares)
            group = new_group(graph, node, view_count(&x->view), 0);
        else if (!group)
            group = new_group(graph, node,
                              op->kind == RILL_KERNEL_MAP ? view_count(&node->results->view)
                                                          : op->outer * op->extent * op->inner,
                              map_steps_of(node));
        if (!group)
            return RILL_ERR_MEMORY;
        add_input(group, x);
    }
    return RILL_OK;
}

static rill_status choose(struct graph *graph, bool fuses)
{
    FOR_EACH_VALUE (value, graph) {
        value->group = NULL;
        value->is_stored = value->is_output || !value->producer;
    }
    FOR_EACH_NODE_BACKWARDS (node, graph) {
        bool is_needed = false, is_empty = true;
        for (const struct value *y = node->results; y < node->results + node->n_results; y++) {
            is_needed |= y->is_stored || y->group;
            is_empty &= !y->bytes;
        }
        if (!is_needed)
            continue;
        bool is_fused = fuses && joins(node);
        for (size_t i = 0; i < node->n_results; i++)
            node->results[i].is_stored = !is_fused;
        bool has_kernel = is_fused ? node->op->kind != RILL_KERNEL_MAP
                                   : !is_empty || kind_has(node->op->kind, RUNS_ALONE);
        if (has_kernel && start_groups(graph, node))
            return RILL_ERR_MEMORY;
    }
    return RILL_OK;
}

rill_status pass_fuse(struct graph *graph)
{
    return choose(graph, true);
}

rill_status pass_store(struct graph *graph)
{
    return choose(graph, false);
}
