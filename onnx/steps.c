/* Cutting each graph into steps, so that every shape within a planned step is known when that is
 * planned.
 *
 * A value is *constant* if it depends only on weights, and *known* if it depends only on those, on
 * shapes and on values that have been read. A node that needs the value of an input, such as
 * Reshape, can read a known one while its step is planned. Any other must first be computed by an
 * earlier step, and is known from then on. Most models have no such value, and are one step.
 *
 * Each node goes to the lowest *level* that it can. An odd level is one planned step. At an even
 * one, each *eager* node, such as NonZero or Loop, is a step of its own. A graph's inputs, and what
 * it uses of the graphs around it, are at level 0.
 *
 * A constant node belongs to no level. It joins every step that needs it, where the plan folds it.
 */
#include "base/alloc.h"
#include "onnx/ops/op.h"

#include <ctype.h>

enum { NEVER = 0, FIRST_PLANNED = 1 };

static char use_of(const struct onnx_node *node, size_t input)
{
    return (char)toupper(onnx_input_letter(node->op, input));
}

static size_t level_in(const struct onnx_graph *graph, const struct onnx_value *value)
{
    return value->graph == graph ? value->level : 0;
}

/* What is known around a subgraph is known all through it. */
static size_t known_from(const struct onnx_graph *graph, const struct onnx_value *value)
{
    return value->is_constant || (value->graph != graph && value->known_from != NEVER)
               ? FIRST_PLANNED
               : value->known_from;
}

static bool is_known(const struct onnx_graph *graph, const struct onnx_value *value, size_t level)
{
    return known_from(graph, value) != NEVER && known_from(graph, value) <= level;
}

/* ---- Levels ---- */

static bool is_false(const struct onnx_value *value)
{
    const struct onnx_node *from = value->producer;
    const struct onnx_attribute *stored =
        from && !from->inputs.n ? onnx_attribute(from, "value") : NULL;
    const struct onnx_weight *weight = stored ? stored->tensor : value->weight;
    double truth;
    return weight && !rill_item(weight->tensor, &truth) && truth == 0;
}

static void assign_levels(struct onnx_graph *graph);

static void visit_subgraphs(struct onnx_node *node)
{
    FOR_EACH_SUBGRAPH (it, node) {
        struct onnx_values inputs = it->graph->inputs;
        for (size_t i = 0; node->op->flags & LOOPS && i < MIN(inputs.n, node->inputs.n); i++)
            inputs.at[i]->is_sequence = node->inputs.at[i] && node->inputs.at[i]->is_sequence;
        assign_levels(it->graph);
        node->is_eager |= it->graph->cut || inputs.n;
    }
    FOR_EACH_SUBGRAPH (it, node)
        it->graph->is_inlined = !node->is_eager;
}

static void place_node(const struct onnx_graph *graph, struct onnx_node *node)
{
    size_t level = 0;
    for (size_t i = 0; i < node->inputs.n; i++) {
        struct onnx_value *value = node->inputs.at[i];
        if (!value)
            continue;
        level = MAX(level, level_in(graph, value));
        if (node->is_eager || use_of(node, i) != 'V')
            continue;
        if (known_from(graph, value) == NEVER)
            value->known_from = (value->level + 1) | 1;
        level = MAX(level, known_from(graph, value));
    }
    for (size_t i = 0; i < node->captured.n; i++) {
        const struct onnx_value *value = node->captured.at[i];
        level = MAX(level, MAX(level_in(graph, value), known_from(graph, value)));
    }
    node->level = node->is_eager ? MAX(ROUND_UP(level, 2), 2) : level | 1;
    node->is_known = !node->is_eager;
    node->is_constant = !node->is_eager && node->opset && !(node->op->flags & BRANCHES);
    for (size_t i = 0; i < node->inputs.n; i++) {
        const struct onnx_value *value = node->inputs.at[i];
        node->is_known &= !value || use_of(node, i) == 'S' || is_known(graph, value, node->level);
        node->is_constant &= !value || value->is_constant;
    }
}

/* An op with no rule of its own for sequences passes them on, as Identity does. */
static void describe_output(const struct onnx_node *node, size_t index, bool takes_sequence)
{
    struct onnx_value *value = node->outputs.at[index];
    unsigned flags = node->op->flags;
    bool is_known = node->is_known;
    value->is_sequence = flags & GIVES_SEQUENCE || (takes_sequence && !(flags & EAGER));
    FOR_EACH_SUBGRAPH (it, node) {
        size_t at = index + ((flags & LOOPS) != 0);
        const struct onnx_value *inner =
            at < it->graph->outputs.n ? it->graph->outputs.at[at] : NULL;
        value->is_sequence |= inner && inner->is_sequence;
        is_known &= inner && inner->known_from != NEVER;
    }
    value->level = node->is_constant ? 0 : node->level;
    value->is_constant = node->is_constant;
    value->known_from = is_known ? node->level : NEVER;
}

static void assign_levels(struct onnx_graph *graph)
{
    for (size_t i = 0; i < graph->n_nodes; i++) {
        struct onnx_node *node = graph->nodes[i];
        bool takes_sequence = false;
        for (size_t j = 0; j < node->inputs.n; j++)
            takes_sequence |= node->inputs.at[j] && node->inputs.at[j]->is_sequence;
        node->is_eager =
            takes_sequence || node->op->flags & EAGER ||
            (node->op->flags & MAY_DRAW && node->inputs.n > 2 && !is_false(node->inputs.at[2]));
        visit_subgraphs(node);
        place_node(graph, node);
        for (size_t j = 0; j < node->outputs.n; j++)
            if (node->outputs.at[j])
                describe_output(node, j, takes_sequence);
        if (!graph->cut && node->level > FIRST_PLANNED)
            graph->cut = node;
    }
}

/* ---- Values that are read ---- */

/* The known nodes that lead to them run on the host, while their step is planned. */
static void mark_read(const struct onnx_graph *graph)
{
    for (size_t i = graph->n_nodes; i-- > 0;) {
        struct onnx_node *node = graph->nodes[i];
        bool branches = node->op->flags & BRANCHES;
        for (size_t j = 0; j < node->outputs.n; j++) {
            if (!node->is_known || !node->outputs.at[j] || !node->outputs.at[j]->is_read)
                continue;
            node->is_on_host = !branches;
            FOR_EACH_SUBGRAPH (it, node)
                if (j < it->graph->outputs.n)
                    it->graph->outputs.at[j]->is_read = true;
        }
        FOR_EACH_SUBGRAPH (it, node)
            mark_read(it->graph);
        for (size_t j = 0; j < node->inputs.n; j++)
            if (node->inputs.at[j] && use_of(node, j) != 'S')
                node->inputs.at[j]->is_read |=
                    node->is_on_host || (use_of(node, j) == 'V' && !node->is_eager);
    }
}

/* ---- Steps ---- */

struct growing {
    void **at;
    size_t n, capacity;
};

struct stepping {
    struct onnx_model *model;
    struct growing nodes, inputs, outputs, ended;
    rill_status status;
};

static void push(struct stepping *it, struct growing *list, void *item)
{
    if (!it->status && !(it->status = array_reserve(&list->at, &list->capacity, list->n + 1,
                                                    sizeof item, "a model")))
        list->at[list->n++] = item;
}

/* Moves the list into the model. */
static void *kept(struct stepping *it, struct growing *list, size_t *n)
{
    void *copy = it->status ? NULL : onnx_take(it->model, list->n, sizeof(void *));
    it->status = copy ? it->status : last_error()->status;
    *n = copy ? list->n : 0;
    list->n = 0;
    return *n ? memcpy(copy, list->at, *n * sizeof(void *)) : copy;
}

static int by_order(const void *a, const void *b)
{
    return ORDER_OF((*(struct onnx_node *const *)a)->order, (*(struct onnx_node *const *)b)->order);
}

static int by_level(const void *a, const void *b)
{
    size_t x = (*(struct onnx_node *const *)a)->level, y = (*(struct onnx_node *const *)b)->level;
    return x != y ? ORDER_OF(x, y) : by_order(a, b);
}

static void include(struct stepping *it, const struct onnx_step *step, struct onnx_node *node)
{
    if (node->mark != step)
        push(it, &it->nodes, node);
    node->mark = step;
}

/* Steps are filled from the last, so the first to take a value is the last to need it. */
static void need(struct stepping *it, const struct onnx_graph *graph, const struct onnx_step *step,
                 struct onnx_value *value)
{
    if (!value || value->weight || value->mark == step)
        return;
    value->mark = step;
    if (value->is_constant || (value->producer && value->producer->step == step)) {
        include(it, step, value->producer);
        return;
    }
    push(it, &it->inputs, value);
    if (value->graph == graph && !value->n_steps++)
        push(it, &it->ended, value);
}

/* With only the nodes that lead to what later steps take. */
static void fill_step(struct stepping *it, const struct onnx_graph *graph, struct onnx_step *step)
{
    for (size_t i = 0; i < step->n_nodes; i++) {
        struct onnx_values outputs = step->nodes[i]->outputs;
        for (size_t j = 0; j < outputs.n; j++) {
            if (outputs.at[j] && outputs.at[j]->n_steps) {
                push(it, &it->outputs, outputs.at[j]);
                include(it, step, step->nodes[i]);
            }
        }
    }
    for (size_t i = 0; i < it->nodes.n; i++) {
        const struct onnx_node *node = it->nodes.at[i];
        for (size_t j = 0; j < node->inputs.n; j++)
            need(it, graph, step, node->inputs.at[j]);
        for (size_t j = 0; j < node->captured.n; j++)
            if (!node->captured.at[j]->is_constant)
                need(it, graph, step, node->captured.at[j]);
    }
    if (it->nodes.n)
        qsort(it->nodes.at, it->nodes.n, sizeof(void *), by_order);
    step->nodes = kept(it, &it->nodes, &step->n_nodes);
    step->inputs.at = kept(it, &it->inputs, &step->inputs.n);
    step->outputs.at = kept(it, &it->outputs, &step->outputs.n);
    step->ended.at = kept(it, &it->ended, &step->ended.n);
}

static bool starts_step(struct onnx_node *const nodes[], size_t i)
{
    return !i || nodes[i]->is_eager || nodes[i]->level != nodes[i - 1]->level;
}

static void make_steps(struct stepping *it, struct onnx_graph *graph)
{
    size_t n, n_steps = 0;
    for (size_t i = 0; i < graph->n_nodes; i++)
        if (!graph->nodes[i]->is_constant)
            push(it, &it->nodes, graph->nodes[i]);
    struct onnx_node **nodes = kept(it, &it->nodes, &n);
    if (!nodes)
        return;
    qsort(nodes, n, sizeof(void *), by_level);
    for (size_t i = 0; i < n; i++)
        n_steps += starts_step(nodes, i);
    if (!(graph->steps = onnx_take(it->model, n_steps + 1, sizeof *graph->steps))) {
        it->status = last_error()->status;
        return;
    }
    *graph->steps =
        (struct onnx_step){it->model, graph, .level = FIRST_PLANNED}; /* if it has no nodes */
    for (size_t i = 0; i < n; i++) {
        if (starts_step(nodes, i))
            graph->steps[graph->n_steps++] =
                (struct onnx_step){it->model, graph, nodes + i, 0, nodes[i]->level};
        nodes[i]->step = &graph->steps[graph->n_steps - 1];
        graph->steps[graph->n_steps - 1].n_nodes++;
    }
    for (size_t i = 0; i < graph->outputs.n; i++)
        graph->outputs.at[i]->n_steps++;
    for (size_t i = n_steps; i-- > 0;)
        fill_step(it, graph, &graph->steps[i]);
}

rill_status onnx_plan_steps(struct onnx_model *model)
{
    struct stepping it = {model};
    assign_levels(model->graph);
    mark_read(model->graph);
    for (struct onnx_graph *graph = model->graphs; graph; graph = graph->next)
        make_steps(&it, graph);
    free(it.nodes.at);
    free(it.inputs.at);
    free(it.outputs.at);
    free(it.ended.at);
    return it.status;
}

bool onnx_step_is_eager(const struct onnx_step *step)
{
    return step->level % 2 == 0;
}

bool onnx_takes_by_value(const struct onnx_step *step, const struct onnx_value *input)
{
    return input->is_read && is_known(step->graph, input, step->level);
}
