/* From a graph to a plan's steps and buffers. */
#include "base/spin.h"
#include "base/status.h"
#include "graph/bridge/bridge.h"
#include "graph/lower/maps.h"

#include <stdlib.h>

/* ---- Names ---- */

static const char more[] = "+...";

static void append(struct lowering *l, const char *separator, const char *text)
{
    size_t before = l->name_length ? strlen(separator) : 0, length = strlen(text);
    size_t room = sizeof l->name - l->name_length - sizeof more;
    if (before + length > room) { /* a long label keeps its start, in whole characters */
        l->is_cut_short = true;
        if (length < sizeof l->name / 2 || room < sizeof l->name / 2)
            return;
        for (length = room / 2; length > 0 && (text[length] & 0xc0) == 0x80;)
            length--;
    }
    memcpy(l->name + l->name_length, separator, before);
    memcpy(l->name + l->name_length + before, text, length);
    l->name_length += before + length;
}

static bool is_named(const struct lowering *l, const struct origin *origin)
{
    for (size_t i = l->n_named; i-- > 0;)
        if (l->named[i]->serial == origin->serial && l->named[i]->op == origin->op)
            return true;
    return false;
}

void lower_mention(struct lowering *l, const struct node *node)
{
    const struct origin *origin = node->origin;
    if (l->n_named < MOST_NAMED && !(origin->op ? is_named(l, origin) : node->label != NULL)) {
        l->named[l->n_named++] = origin;
        append(l, "+", origin->op ? origin->op : node->op->name);
        if (origin->is_gradient)
            append(l, "_", "grad");
    }
    if (node->label)
        append(l, "+", node->label);
    l->layer = l->layer ? l->layer : origin->layer;
}

static const char *keep_name(struct lowering *l)
{
    l->name_length =
        (size_t)(stpcpy(l->name + l->name_length, l->is_cut_short ? more : "") - l->name);
    if (!l->layer)
        return KEEP(l, l->name, l->name_length + 1);
    size_t length = strlen(l->layer->name);
    char *name = region_take(&l->plan->region, length + sizeof ": " + l->name_length);
    if (name)
        memcpy(mempcpy(mempcpy(name, l->layer->name, length), ": ", 2), l->name,
               l->name_length + 1);
    return name;
}

/* ---- Buffers ---- */

static uint32_t buffer_for(struct plan *plan, struct value *value)
{
    if (value->buffer)
        return value->buffer - 1;
    plan->buffers[plan->n_buffers] = (struct plan_buffer){
        .bytes = value->bytes,
        .owner = value->owner,
        .role = !value->producer || value->data        ? BUFFER_GIVEN
                : value->is_output || value->is_wanted ? BUFFER_OUTPUT
                                                       : BUFFER_TEMPORARY,
        .is_given_up = value->is_given_up,
        .is_output = value->is_output || (value->is_wanted && value->producer),
        .same_as = plan->n_buffers,
    };
    return (value->buffer = ++plan->n_buffers) - 1;
}

static void describe_use(struct lowering *l, const struct view *view, uint32_t slot)
{
    struct plan_buffer *b = &l->plan->buffers[l->buffers[slot]];
    b->holds_objects = dtype_is(view->dtype, KIND_OBJECT);
    b->alignment =
        (uint8_t)MAX(b->alignment, MIN(dtypes[dtype_real(view->dtype)].size, sizeof(double)));
    l->views[l->step->n_views++] =
        (struct step_view){{view->dtype, view->rank, KEEP(l, view->dims, view->rank),
                            KEEP(l, view->strides, view->rank), view->offset},
                           slot};
}

static size_t add_buffer(struct lowering *l, struct value *value, const struct view *view)
{
    struct step *step = l->step;
    uint32_t buffer = buffer_for(l->plan, value), *slot = &l->plan->buffers[buffer].slot;
    if (*slot >= step->n_buffers || l->buffers[*slot] != buffer)
        l->buffers[ *slot = step->n_buffers++] = buffer;
    if (UNLIKELY(l->views))
        describe_use(l, view, *slot);
    return *slot;
}

size_t lower_buffer(struct lowering *l, const struct operand *x)
{
    if (x->label)
        append(l, "+", x->label);
    return add_buffer(l, x->value, &x->view);
}

/* ---- Steps ---- */

static void begin_step(struct lowering *l, const struct node *node, int kind)
{
    l->step = &l->plan->steps[l->plan->n_steps++];
    *l->step = (struct step){.device = node->device, .n_results = node->n_results};
    l->kernel = &l->step->kernel;
    l->kernel->kind = (rill_kernel_kind)kind;
    l->kernel->dtype = dtypes[node->results->view.dtype].carrier;
    l->n_named = l->name_length = 0;
    l->is_cut_short = l->is_irregular = false;
    l->layer = NULL;
    for (struct value *y = node->results; y < node->results + node->n_results; y++)
        add_buffer(l, y, &y->view);
}

/* Each element counts once, however often it is repeated. A gather reads no more than it gives,
 * and an update writes no more than it is given. */
static double traffic_of(const struct step *step)
{
    double bytes[2] = {0}; /* written and read */
    for (size_t i = 0; i < step->n_views; i++) {
        const struct view *view = &step->views[i].view;
        double size = (double)dtypes[view->dtype].size;
        for (size_t axis = 0; axis < view->rank; axis++)
            size *= view->strides[axis] ? (double)view->dims[axis] : 1;
        bytes[i >= step->n_results] += size;
    }
    return step->kernel.kind == RILL_KERNEL_GATHER ? bytes[0] + MIN(bytes[0], bytes[1])
           : kind_has(step->kernel.kind, UPDATES)  ? bytes[1] + MIN(bytes[0], bytes[1])
                                                   : bytes[0] + bytes[1];
}

static void end_step(struct lowering *l, const struct node *node)
{
    struct step *step = l->step;
    if (!l->name_length)
        lower_mention(l, node);
    if (!step->kernel.name)
        step->kernel.name = keep_name(l);
    step->work *= kinds[step->kernel.kind].passes;
    step->buffers = KEEP(l, l->buffers, step->n_buffers);
    if (UNLIKELY(l->views)) {
        step->views = KEEP(l, l->views, step->n_views);
        step->layer = l->layer ? region_string(&l->plan->region, l->layer->name) : NULL;
        step->traffic = l->is_irregular || l->plan->region.has_failed ? 0 : traffic_of(step);
        step->flops = l->is_irregular ? 0 : step->flops;
        if (node->label)
            step->annotation = region_string(&l->plan->region, node->label);
    }
}

static void lower_kernel(struct lowering *l, const struct node *node)
{
#define LOWERING(kind, maps, traits, passes, lowering, ...) [kind] = lowering,
    static lowering_fn *const lowerings[N_NODE_KINDS] = {NODE_KINDS(LOWERING)};
    if (node->op->kind != RILL_KERNEL_MAP) /* and not that of a map that is fused into it */
        l->layer = node->origin->layer;
    lowerings[node->op->kind](l, node);
    if (node->op->kind != RILL_KERNEL_MAP && !kind_has(node->op->kind, RUNS_ALONE))
        lower_mention(l, node);
}

/* Returns whether there is anything to update. */
static bool lower_start_of_update(struct lowering *l, const struct node *node)
{
    const struct operand *start = node->operands;
    if (start->value->producer && start->value->producer->op->is_undefined)
        return false;
    begin_step(l, node, RILL_KERNEL_MAP);
    l->kernel->before = map_of_operand(l, start, node->results->view.dtype, false);
    end_step(l, node);
    return true;
}

/* The map, or the search, that a core's result goes through. */
static void lower_after(struct lowering *l, const struct node *node)
{
    const struct operation *op = node->op;
    if (op->kind == RILL_KERNEL_MAP) {
        l->kernel->after = map_of_node(l, node);
        return;
    }
    const rill_map *map = map_of_operand(l, node->operands, op->operand_dtype, false);
    l->kernel->after = map && map->n_steps > 1 ? map : NULL;
    l->kernel->search = (rill_kernel_kind)op->kind;
    lower_mention(l, node);
}

static void lower_node(struct lowering *l, const struct node *node)
{
    bool is_empty = !kind_has(node->op->kind, RUNS_ALONE);
    for (size_t i = 0; i < node->n_results; i++)
        is_empty &= !node->results[i].bytes;
    bool updates = !is_empty && kind_has(node->op->kind, UPDATES) && lower_start_of_update(l, node);
    const struct node *core = node->core ? node->core : node;
    begin_step(l, node, is_empty ? NODE_NOTHING : core->op->kind);
    l->step->updates = updates;
    if (is_empty) {
        l->step->device = bridge_host(l->plan->rt);
    } else {
        l->kernel->dtype = dtypes[core->results->view.dtype].carrier;
        l->kernel->panels = core->panels;
        lower_kernel(l, core);
        if (node->core)
            lower_after(l, node);
    }
    end_step(l, node);
}

static bool needs_a_step(const struct node *node)
{
    return node->results->is_stored && !node->results->data;
}

/* Room is left for the step of plan_join(), the baton and the arena. */
static struct plan *plan_new(struct graph *graph, size_t *most_operands)
{
    enum { BYTES = 1024 }; /* the most that is quick to allocate */
    size_t n_steps = 1, n_buffers = 2;
    FOR_EACH_VALUE (value, graph) {
        n_buffers += value->is_stored;
        value->buffer = value->map = 0;
    }
    FOR_EACH_NODE (node, graph) {
        n_steps += needs_a_step(node) << kind_has(node->op->kind, UPDATES);
        *most_operands = MAX(*most_operands, node->n_operands + node->n_results);
    }
    struct plan *plan = malloc(BYTES);
    if (!plan) {
        fail_memory(BYTES, "an op");
        return NULL;
    }
    *plan = (struct plan){1, {(char *)(plan + 1), BYTES - sizeof *plan}, graph->rt};
    plan->steps = region_take(&plan->region, n_steps * sizeof *plan->steps);
    plan->buffers = region_take(&plan->region, n_buffers * sizeof *plan->buffers);
    return plan;
}

struct plan *plan_lower(struct graph *graph, bool is_described)
{
    size_t most = 0;
    struct lowering l;
    if (!(l.plan = plan_new(graph, &most)))
        return NULL;
    most += 3 * RILL_MAP_MAX_INPUTS;
    l.n_maps = 0;
    l.buffers = region_take(&graph->region, most * sizeof *l.buffers);
    l.views = is_described ? region_take(&graph->region, most * sizeof *l.views) : NULL;
    FOR_EACH_NODE (node, graph)
        if (needs_a_step(node) && !graph->region.has_failed && !l.plan->region.has_failed)
            lower_node(&l, node);
    if (!graph->region.has_failed && !l.plan->region.has_failed)
        return l.plan;
    plan_release(l.plan);
    return NULL;
}

void plan_release(struct plan *plan)
{
    if (!plan || !drop_reference(&plan->refs))
        return;
    for (size_t i = 0; i < plan->n_steps; i++)
        if (plan->steps[i].detail)
            detail_release(plan->steps[i].detail);
    for (size_t i = 0; i < plan->n_constants; i++)
        rill_data_release(plan->constants[i].data);
    region_free(&plan->region);
    free(plan);
}
