/* Showing that a model keeps the rows of a batch apart.
 *
 * The model is traced twice, for two rows and for three, node by node and with nothing computed but
 * its known values. An axis whose size differs between the traces is one that the rows lie along.
 * Each op's row of the table says which axes it keeps apart. Whatever cannot be shown to be safe is
 * refused, so the answer never depends on the data.
 */
#include "base/alloc.h"
#include "onnx/run.h"

#include <ctype.h>

enum { TRACES = 2, FEWEST = 2, NONE = -1, TANGLED = -2, ANY_RUN = 0 };

/* Along `axis`, each row has `run` elements together and `share` in all. So position p belongs to
 * row p / run % rows. */
struct lie {
    int64_t axis, share, run;
};

struct proof {
    struct onnx_model *model;
    struct onnx_run runs[TRACES];
    rill_scope *s;       /* of the traces */
    struct onnx_call *c; /* on the host, for comparing known values */
    int64_t *run_of;     /* for each value */
};

static rill_status refuse(const struct onnx_node *node, const char *reason)
{
    rill_fail(RILL_ERR_UNSUPPORTED, "%s, so the rows cannot be run apart", reason);
    return onnx_fail_in_node(node);
}

static rill_tensor *traced(const struct proof *p, size_t trace, const struct onnx_value *value)
{
    return onnx_tensor_of(&p->runs[trace], value);
}

static struct lie lie_between(const rill_tensor *few, const rill_tensor *more)
{
    struct lie lie = {RANK(few) == RANK(more) ? NONE : TANGLED};
    for (int64_t i = 0; lie.axis != TANGLED && i < RANK(few); i++) {
        int64_t share = DIM(more, i) - DIM(few, i);
        if (share)
            lie = (struct lie){lie.axis == NONE && DIM(few, i) == FEWEST * share ? i : TANGLED,
                               share};
    }
    return lie;
}

static struct lie lie_of(const struct proof *p, const struct onnx_value *value)
{
    struct lie lie = lie_between(traced(p, 0, value), traced(p, 1, value));
    lie.run = p->run_of[value->slot];
    return lie;
}

static bool is_known(const struct onnx_value *value)
{
    return value->is_constant || value->known_from;
}

/* ---- Known values, such as masks and sizes ---- */

static rill_tensor *on_host(const struct proof *p, size_t trace, const struct onnx_value *value)
{
    return onnx_noted(p->c, onnx_bring(p->c->s, traced(p, trace, value)));
}

static bool are_equal(struct onnx_call *c, rill_tensor *a, rill_tensor *b)
{
    double equal = 0;
    if (rill_item(F(array_equal, a, b), &equal))
        onnx_keep_last_error(c);
    return equal != 0;
}

/* Whether every row of both has the same values. */
static bool is_uniform(struct onnx_call *c, rill_tensor *const both[TRACES], int64_t axis)
{
    if (axis < 0)
        return axis == NONE && are_equal(c, both[0], both[1]);
    rill_tensor *first = F(narrow, both[0], axis, 0, 1);
    return are_equal(c, both[0], F(broadcast_to, first, SHAPE(both[0]))) &&
           are_equal(c, both[1], F(broadcast_to, first, SHAPE(both[1])));
}

static bool is_same_for_each_row(const struct proof *p, const struct onnx_value *value)
{
    return value->is_constant ||
           is_uniform(p->c, (rill_tensor *[]){on_host(p, 0, value), on_host(p, 1, value)},
                      lie_of(p, value).axis);
}

/* Whether each size is the same in both, or is a multiple of the number of rows. */
static bool are_sizes(const struct proof *p, const struct onnx_value *value)
{
    struct onnx_call *c = p->c;
    rill_tensor *few = on_host(p, 0, value), *more = on_host(p, 1, value);
    return dtype_is(DTYPE(few), KIND_INTEGER) && rill_shape_equal(SHAPE(few), SHAPE(more)) &&
           are_equal(c, few, IF(F(equal, few, more), few, MUL(SUB(more, few), N(FEWEST))));
}

/* Attention masks are often gathered by each row's own number. Such a node is tried on labels,
 * which have the row in their low bits and the place within it above. */
static bool gathers_own_rows(const struct proof *p, const struct onnx_node *node, struct lie from,
                             struct lie to)
{
    enum { ROW_BITS = 4 };
    const struct onnx_value *data = *node->inputs.at, *result = *node->outputs.at;
    struct onnx_call *c = p->c;
    rill_tensor *picked[TRACES];
    for (size_t t = 0; t < TRACES; t++) {
        rill_tensor **slots = p->runs[t].slots, *x = slots[data->slot], *y = slots[result->slot];
        int64_t rows = FEWEST + (int64_t)t,
                inner = MAX(from.run, 1) * onnx_span(x, from.axis + 1, RANK(x));
        rill_tensor *places = VIEW(MUL(POSITIONS(COUNT(x) / rows), N(ROW_BITS)), -1, 1, inner);
        slots[data->slot] = F(reshape, ADD(places, VIEW(POSITIONS(rows), rows, 1)), SHAPE(x));
        if (onnx_evaluate(&p->runs[t], c->s, node, NULL))
            onnx_keep_last_error(c);
        picked[t] =
            VIEW(slots[result->slot], -1, rows, to.share * onnx_span(y, to.axis + 1, RANK(y)));
        picked[t] = SUB(picked[t], VIEW(POSITIONS(rows), rows, 1));
        slots[data->slot] = x;
        slots[result->slot] = y;
    }
    return !c->error && is_uniform(c, picked, 1) &&
           are_equal(c, F(remainder, *picked, N(ROW_BITS)), F(zeros_like, *picked));
}

/* ---- Nodes ---- */

static const char mixes[] = "it combines or moves values of different rows";
static const char counts[] = "it depends on the number of rows, or on a row's place among them";

static bool lies_safely(struct onnx_treatment how, struct lie lie, bool is_first_input)
{
    return how.flags & RESHAPES || (how.flags & BATCHED && lie.axis == 0) ||
           (how.flags & ROWWISE && !(is_first_input && how.along >> MIN(lie.axis, 63) & 1));
}

/* `*common` is how the rows lie in the inputs that have any, apart from the axis. */
static const char *check_input(const struct proof *p, const struct onnx_node *node,
                               struct onnx_treatment how, size_t index, struct lie *common)
{
    const struct onnx_value *value = node->inputs.at[index];
    char use = (char)toupper(onnx_input_letter(node->op, index));
    if (!value || use == 'S')
        return NULL;
    struct lie lie = lie_of(p, value);
    if (use == 'V')
        return (lie.axis == NONE && is_same_for_each_row(p, value)) ||
                       (how.flags & SIZED && are_sizes(p, value))
                   ? NULL
                   : counts;
    if (is_known(value) && !is_same_for_each_row(p, value))
        return counts;
    if (lie.axis == NONE)
        return NULL;
    bool agrees = common->axis == NONE ||
                  (common->share == lie.share &&
                   (lie.run == ANY_RUN || common->run == ANY_RUN || lie.run == common->run));
    *common = (struct lie){lie.axis, lie.share, lie.run == ANY_RUN ? common->run : lie.run};
    return agrees && lies_safely(how, lie, index == 0) ? NULL : mixes;
}

/* Sets its run, or gives false. */
static bool place_output(const struct proof *p, const struct onnx_node *node,
                         struct onnx_treatment how, struct lie from, const struct onnx_value *value)
{
    struct lie to = lie_of(p, value);
    int64_t *run = &p->run_of[value->slot];
    if (to.axis < 0)
        return to.axis == NONE && from.axis == NONE;
    if (from.axis == NONE)
        return (*run = to.share == 1 ? ANY_RUN : to.share, how.flags & SPREADS);
    if (!(how.flags & RESHAPES))
        return (*run = from.run, to.share == from.share && (how.flags & ROWWISE || to.axis == 0));
    const rill_tensor *x = traced(p, 0, *node->inputs.at), *y = traced(p, 0, value);
    int64_t together = MAX(from.run, 1) * onnx_span(x, from.axis + 1, RANK(x));
    int64_t inner = onnx_span(y, to.axis + 1, RANK(y));
    *run = inner && together % inner == 0 ? together / inner : 0;
    return !COUNT(y) || (*run && to.share % *run == 0);
}

static rill_status check_node(const struct proof *p, const struct onnx_node *node,
                              struct onnx_treatment how)
{
    struct lie common = {NONE};
    const char *reason = NULL;
    for (size_t i = 0; !reason && i < node->inputs.n; i++)
        reason = check_input(p, node, how, i, &common);
    for (size_t i = 0; !reason && i < node->outputs.n; i++)
        if (node->outputs.at[i] && node->outputs.at[i]->uses &&
            !place_output(p, node, how, common, node->outputs.at[i]))
            reason = mixes;
    if (!reason || !(how.flags & GATHERS) || !is_known(node->inputs.at[1]))
        return reason ? refuse(node, reason) : RILL_OK;
    struct lie from = lie_of(p, *node->inputs.at), to = lie_of(p, *node->outputs.at);
    p->run_of[(*node->outputs.at)->slot] = to.share;
    return from.axis >= 0 && to.axis >= 0 && COUNT(traced(p, 0, *node->outputs.at)) &&
                   gathers_own_rows(p, node, from, to)
               ? RILL_OK
               : refuse(node, mixes);
}

static rill_status check_step(const struct proof *p, const struct onnx_step *step);

static rill_status check_branch(const struct proof *p, const struct onnx_node *node)
{
    double truth;
    if (!is_same_for_each_row(p, *node->inputs.at))
        return refuse(node, counts);
    if (rill_item(traced(p, 0, *node->inputs.at), &truth))
        return last_error()->status;
    const struct onnx_graph *graph =
        onnx_attribute(node, truth != 0 ? "then_branch" : "else_branch")->graph;
    rill_status status = check_step(p, graph->steps);
    for (size_t i = 0; !status && i < MIN(node->outputs.n, graph->outputs.n); i++) {
        const struct onnx_value *inner = graph->outputs.at[i], *outer = node->outputs.at[i];
        if (!outer)
            continue;
        if (is_known(inner) && !is_known(outer) && !is_same_for_each_row(p, inner))
            return refuse(node, counts);
        for (size_t t = 0; t < TRACES; t++)
            p->runs[t].slots[outer->slot] = traced(p, t, inner);
        p->run_of[outer->slot] = p->run_of[inner->slot];
    }
    return status;
}

static rill_status check_step(const struct proof *p, const struct onnx_step *step)
{
    rill_status status = RILL_OK;
    for (size_t i = 0; !status && i < step->n_nodes; i++, rill_scope_clear(p->c->s)) {
        const struct onnx_node *node = step->nodes[i];
        struct onnx_treatment how[TRACES];
        if (node->op->flags & BRANCHES) {
            status = check_branch(p, node);
            continue;
        }
        for (size_t t = 0; !status && t < TRACES; t++)
            status = onnx_evaluate(&p->runs[t], p->s, node, &how[t]);
        if (status == RILL_ERR_INVALID)
            status = rill_fail(RILL_ERR_UNSUPPORTED, "it works only for some numbers of rows: %s",
                               rill_last_error());
        else if (!status && !node->is_known)
            status = check_node(p, node,
                                (struct onnx_treatment){how->flags, how[0].along | how[1].along});
    }
    return status;
}

/* ---- The model ---- */

static bool has_first_axis(const struct onnx_declaration *input, int64_t size)
{
    return input->shape ? input->shape->rank && *input->shape->dims == size : size == -1;
}

static rill_status check_outputs(const struct proof *p)
{
    const struct onnx_graph *graph = p->model->graph;
    for (size_t i = 0; i < graph->outputs.n; i++) {
        const struct onnx_value *value = graph->outputs.at[i];
        const struct onnx_node *copy = value->producer, *source = (*copy->inputs.at)->producer;
        struct lie lie = lie_of(p, value);
        if (lie.axis != 0 || lie.share != 1)
            return refuse(
                source ? source : copy,
                "its result is an output that does not have one row for each of the inputs'");
        if (is_known(value) && !is_same_for_each_row(p, value))
            return refuse(source ? source : copy, counts);
    }
    return RILL_OK;
}

static rill_status trace(rill_scope *s, rill_tensor *const inputs[], rill_tensor *outputs[],
                         void *context)
{
    struct proof *p = context;
    const struct onnx_graph *graph = p->model->graph;
    (void)outputs;
    p->s = s;
    if (!(p->c->s = rill_scope_new(rill_device_runtime(p->model->cpu))) ||
        rill_scope_set_device(p->c->s, p->model->cpu))
        return RILL_ERR_MEMORY;
    for (size_t i = 0; i < TRACES * graph->inputs.n; i++)
        p->runs[i % TRACES].slots[graph->inputs.at[i / TRACES]->slot] = inputs[i];
    rill_status status = check_step(p, graph->steps);
    return status ? status : check_outputs(p);
}

/* Its inputs are each of the model's, twice. Only their shapes matter, unless one is by value. */
static rill_status declare(struct proof *p, rill_scope *s, rill_program *program,
                           rill_tensor *const like[], rill_tensor *inputs[])
{
    const struct onnx_graph *graph = p->model->graph;
    rill_status status = RILL_OK;
    for (size_t i = 0; !status && i < TRACES * graph->inputs.n; i++) {
        const struct onnx_value *value = graph->inputs.at[i / TRACES];
        rill_tensor *x = like[i / TRACES];
        bool has_rows = RANK(x) && has_first_axis(&graph->declared[i / TRACES], -1);
        bool is_read = onnx_takes_by_value(graph->steps, value);
        rill_dims dims = onnx_dims(x);
        dims.at[0] = has_rows ? FEWEST + (int64_t)(i % TRACES) : dims.at[0];
        p->run_of[value->slot] = 1;
        inputs[i] = is_read ? x : rill_empty(s, DTYPE(x), DIMS(dims));
        status = is_read && has_rows
                     ? rill_fail(RILL_ERR_UNSUPPORTED,
                                 "a shape depends on the values of \"%.120s\", so the rows cannot "
                                 "be run apart",
                                 value->name)
                     : rill_program_set_input(program, i,
                                              RILL_PORT(.flags = is_read ? RILL_BY_VALUE : 0));
    }
    return status;
}

static rill_status prove(struct proof *p, rill_runtime *rt, rill_tensor *const like[])
{
    size_t n = TRACES * p->model->graph->inputs.n;
    rill_scope *s = rill_scope_new(rt);
    rill_program *program = rill_program_new(rt, trace, n, 0, p);
    rill_tensor **inputs = alloc_zeroed(n + 1, sizeof(void *), "a model's values");
    rill_status status =
        !s || !program || !inputs || rill_scope_set_device(s, p->model->cpu) ||
                declare(p, s, program, like, inputs) ||
                rill_program_figures(s, program, inputs,
                                     &(rill_plan_figures){sizeof(rill_plan_figures)})
            ? last_error()->status
            : RILL_OK;
    status = onnx_end_call(p->c) ? last_error()->status : status;
    rill_scope_free(p->c->s);
    free(inputs);
    rill_program_free(program);
    rill_scope_free(s);
    return status;
}

/* A model for exactly one row has no others to mix it with. */
rill_status onnx_check_rows(struct onnx_model *model, rill_scope *s, rill_tensor *const inputs[])
{
    const struct onnx_graph *graph = model->graph;
    bool is_open = false, takes_one = false;
    for (size_t i = 0; i < graph->inputs.n; i++) {
        is_open |= has_first_axis(&graph->declared[i], -1);
        takes_one |= has_first_axis(&graph->declared[i], 1);
    }
    if (!is_open)
        return takes_one ? RILL_OK
                         : rill_fail(RILL_ERR_UNSUPPORTED,
                                     "none of its inputs has a first axis that is open, or is 1");
    if (graph->cut)
        return refuse(graph->cut, "what it does depends on values, which may be those of any row");
    if (!inputs)
        return RILL_OK;
    struct proof p = {model, .c = &(struct onnx_call){0},
                      .run_of =
                          alloc_zeroed(model->n_values + 1, sizeof(int64_t), "a model's values")};
    bool failed = !p.run_of || onnx_run_open(&p.runs[0], model, false) ||
                  onnx_run_open(&p.runs[1], model, false) ||
                  prove(&p, rill_device_runtime(rill_scope_device(s)), inputs);
    free(p.runs[0].slots);
    free(p.runs[1].slots);
    free(p.run_of);
    return failed ? last_error()->status : RILL_OK;
}
