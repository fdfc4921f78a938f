/* The ops that have subgraphs. */
#include "onnx/ops/shared.h"
#include "onnx/run.h"

static const struct onnx_graph *graph_of(const struct onnx_call *c, const char *name)
{
    return onnx_attribute(c->node, name)->graph;
}

/* It has room for the graph's inputs and then its outputs. NULL after a mistake. */
static rill_tensor **list_for(struct onnx_call *c, const struct onnx_graph *graph, size_t n_inputs,
                              size_t least_outputs)
{
    if (graph->inputs.n != n_inputs || graph->outputs.n < least_outputs)
        REFUSE("its subgraph has %zu inputs and %zu outputs, and should have %zu and %zu",
               graph->inputs.n, graph->outputs.n, n_inputs, least_outputs);
    return onnx_scratch(c, (int64_t)(graph->inputs.n + graph->outputs.n), sizeof(void *));
}

static bool run_graph(struct onnx_call *c, const struct onnx_graph *graph, rill_tensor *list[])
{
    rill_tensor **outputs = list + graph->inputs.n;
    if (!c->error && (graph->is_inlined ? onnx_evaluate_step(c->run, c->s, graph->steps)
                                        : onnx_run_graph(c->run, c->s, graph, list, outputs)))
        onnx_keep_last_error(c);
    for (size_t i = 0; !c->error && i < graph->outputs.n; i++)
        outputs[i] = onnx_noted(c, graph->is_inlined ? onnx_tensor_of(c->run, graph->outputs.at[i])
                                                     : outputs[i]);
    return !c->error;
}

static rill_tensor *give(struct onnx_call *c, rill_tensor *const results[])
{
    for (size_t i = 0; !c->error && i < c->n_out; i++)
        c->out[i] = results[i];
    return *c->out;
}

static rill_tensor *branch(struct onnx_call *c)
{
    const struct onnx_graph *graph = graph_of(c, INTEGER(X, 0) ? "then_branch" : "else_branch");
    rill_tensor **list = list_for(c, graph, 0, c->n_out);
    return list && run_graph(c, graph, list) ? give(c, list) : c->error;
}

/* ---- Loops ---- */

/* The body's outputs are some that are carried round, and then some that are gathered. */
struct loop {
    const struct onnx_graph *body;
    rill_tensor **inputs, **outputs;
    rill_tensor **results; /* the latest carried values, and then a sequence for each of the rest */
    size_t n_carried;
    rill_scope *outer, *last; /* the second has the latest round's tensors, and no others */
};

static bool begin_loop(struct onnx_call *c, struct loop *it, size_t n_inputs, size_t n_carried)
{
    const struct onnx_graph *body = graph_of(c, "body");
    size_t least = MAX(c->n_out + ((c->flags & LOOPS) != 0), n_carried);
    *it = (struct loop){body,      list_for(c, body, n_inputs, least),
                        NULL,      onnx_scratch(c, (int64_t)body->outputs.n, sizeof(void *)),
                        n_carried, c->s};
    if (c->error)
        return false;
    it->outputs = it->inputs + n_inputs;
    for (size_t i = n_carried; i < body->outputs.n; i++)
        it->results[i] = onnx_sequence(c, NULL, 0);
    return true;
}

/* Moves the call to a scope of the round's own, so that a long loop has flat memory. */
static void begin_round(struct onnx_call *c, struct loop *it)
{
    rill_scope *s = rill_scope_inner(it->outer);
    if (s)
        c->s = s;
    else
        onnx_keep_last_error(c);
}

static bool end_round(struct onnx_call *c, struct loop *it)
{
    for (size_t i = 0, n = run_graph(c, it->body, it->inputs) ? it->body->outputs.n : 0; i < n; i++)
        it->results[i] =
            i < it->n_carried ? it->outputs[i] : onnx_appended(c, it->results[i], it->outputs[i]);
    rill_scope_free(it->last);
    it->last = c->s == it->outer ? NULL : c->s;
    c->s = it->outer;
    return !c->error;
}

static void end_loop(struct onnx_call *c, struct loop *it)
{
    for (size_t i = 0; !c->error && it->last && i < it->body->outputs.n; i++)
        it->results[i] = onnx_noted(c, onnx_keep(c->s, it->results[i]));
    rill_scope_free(it->last);
}

/* After no rounds, only the body's declaration can say what it would have given. */
static rill_tensor *stacked(struct onnx_call *c, const struct loop *it, size_t index)
{
    size_t n;
    rill_tensor *const *items = onnx_items(c, it->results[index], &n);
    if (n)
        return F(stack, items, n, 0);
    const struct onnx_declaration *declared = &it->body->declared[it->body->inputs.n + index];
    rill_shape shape = declared->shape ? *declared->shape : RILL_SHAPE_SCALAR;
    rill_dims dims = {MIN(shape.rank + 1, MAX_RANK)};
    for (size_t i = 1; i < dims.rank; i++)
        dims.at[i] = MAX(shape.dims[i - 1], 0);
    return F(zeros, declared->type ? onnx_dtype(declared->type) : RILL_FLOAT32, DIMS(dims));
}

/* The condition is carried round like the rest. */
static rill_tensor *loop(struct onnx_call *c)
{
    struct loop it;
    size_t n_carried = MAX(c->n_in, 2) - 1;
    int64_t most = INTEGER(X, INT64_MAX);
    if (!begin_loop(c, &it, 1 + n_carried, n_carried))
        return c->error;
    memcpy(it.results, c->in + 1, n_carried * sizeof(void *));
    it.results[0] = IN(1) ? IN(1) : F(ones, RILL_BOOL, RILL_SHAPE_SCALAR);
    for (int64_t i = 0; i < most && !c->error && INTEGER(*it.results, 0); i++) {
        begin_round(c, &it);
        it.inputs[0] = F(full, RILL_INT64, RILL_SHAPE_SCALAR, i);
        memcpy(it.inputs + 1, it.results, n_carried * sizeof(void *));
        end_round(c, &it);
    }
    end_loop(c, &it);
    for (size_t i = n_carried; !c->error && i <= c->n_out; i++)
        it.results[i] = stacked(c, &it, i);
    return give(c, it.results + 1);
}

static int64_t entry(const struct onnx_call *c, const char *name, size_t index)
{
    struct onnx_list list = LIST(name);
    return index < list.n ? list.at[index] : 0;
}

static rill_tensor *scan_of(struct onnx_call *c, rill_tensor *const inputs[], size_t n)
{
    const char *directions = HAS("directions") ? "directions" : "scan_input_directions";
    int64_t n_scanned = INT("num_scan_inputs"), steps = 0;
    struct loop it;
    if (n_scanned < 1 || (size_t)n_scanned > n || !begin_loop(c, &it, n, n - (size_t)n_scanned))
        return REFUSE("it cannot scan %" PRId64 " of %zu inputs", n_scanned, n);
    memcpy(it.results, inputs, it.n_carried * sizeof(void *));
    for (size_t i = it.n_carried; i < n; i++) {
        int64_t size = DIM(inputs[i], entry(c, "scan_input_axes", i - it.n_carried));
        if (size < 0 || (i > it.n_carried && size != steps))
            return REFUSE("its scanned inputs differ in length, or an axis is out of range");
        steps = size;
    }
    for (int64_t t = 0; t < steps && !c->error; t++) {
        begin_round(c, &it);
        memcpy(it.inputs, it.results, it.n_carried * sizeof(void *));
        for (size_t i = 0; i < (size_t)n_scanned; i++)
            it.inputs[it.n_carried + i] =
                F(select, inputs[it.n_carried + i], entry(c, "scan_input_axes", i),
                  entry(c, directions, i) ? steps - 1 - t : t);
        end_round(c, &it);
    }
    end_loop(c, &it);
    for (size_t i = 0; !c->error && it.n_carried + i < c->n_out; i++) {
        rill_tensor *y = stacked(c, &it, it.n_carried + i);
        y = entry(c, "scan_output_directions", i) ? F(flip, y, RILL_AXES(0)) : y;
        it.results[it.n_carried + i] =
            F(moveaxis, y, RILL_AXES(0), RILL_AXES(entry(c, "scan_output_axes", i)));
    }
    return give(c, it.results);
}

static rill_tensor *scan(struct onnx_call *c)
{
    return scan_of(c, c->in, c->n_in);
}

/* In opset 8, every input and output had a first axis of rows, each of which was scanned alone. */
static rill_tensor *scan_rows(struct onnx_call *c)
{
    int64_t rows = DIM(IN(1), 0);
    rill_tensor **inputs = onnx_scratch(c, (int64_t)c->n_in, sizeof(void *));
    rill_tensor **all =
        onnx_scratch(c, onnx_times(rows, (int64_t)MAX(c->n_out, 1)), sizeof(void *));
    for (int64_t row = 0; row < rows && !c->error; row++) {
        for (size_t i = 1; i < c->n_in; i++)
            inputs[i - 1] = F(select, IN(i), 0, row);
        scan_of(c, inputs, c->n_in - 1);
        for (size_t i = 0; i < c->n_out; i++)
            all[(int64_t)i * rows + row] = c->out[i];
    }
    for (size_t i = 0; !c->error && i < c->n_out; i++)
        c->out[i] = F(stack, all + (int64_t)i * rows, (size_t)rows, 0);
    return *c->out;
}

/* An input that is no sequence is given whole to each round. */
static rill_tensor *map_sequence(struct onnx_call *c)
{
    struct loop it;
    size_t rounds, n = 0;
    onnx_items(c, X, &rounds);
    if (!begin_loop(c, &it, c->n_in, 0))
        return c->error;
    for (size_t round = 0; round < rounds && !c->error; round++) {
        begin_round(c, &it);
        for (size_t i = 0; i < c->n_in; i++) {
            rill_tensor *const *items =
                DTYPE(IN(i)) == RILL_VARIANT ? onnx_items(c, IN(i), &n) : NULL;
            it.inputs[i] = DTYPE(IN(i)) != RILL_VARIANT ? IN(i)
                           : n == rounds                ? items[round]
                                                        : REFUSE("its sequences differ in length");
        }
        end_round(c, &it);
    }
    end_loop(c, &it);
    return give(c, it.results);
}

#define BODY REQUIRED("body", ONNX_GRAPH)

/* clang-format off */
const struct onnx_op onnx_control_ops[] = {
    {"If", 1, "V", ANY_NUMBER, branch, BRANCHES,
     RULES(REQUIRED("then_branch", ONNX_GRAPH), REQUIRED("else_branch", ONNX_GRAPH))},
    {"Loop", 1, "vv*", ANY_NUMBER, loop, EAGER | LOOPS, RULES(BODY)},
    {"Scan", 8, "-T*", ANY_NUMBER, scan_rows, EAGER, RULES(BODY, AN_INT("num_scan_inputs", 0), A_LIST("directions"))},
    {"Scan", 9, "T*", ANY_NUMBER, scan, EAGER,
     RULES(BODY, AN_INT("num_scan_inputs", 0), A_LIST("scan_input_axes"), A_LIST("scan_input_directions"),
           A_LIST("scan_output_axes"), A_LIST("scan_output_directions"))},
    {"SequenceMap", 17, "T*", ANY_NUMBER, map_sequence, EAGER | GIVES_SEQUENCE, RULES(BODY)},
    {0},
};
/* clang-format on */
