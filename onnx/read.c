/* From the file to graphs of nodes and values. A call of one of the model's functions becomes that
 * function's nodes, which are read anew for each call. */
#include "onnx/reader.h"

#include <search.h>

/* The fields of ModelProto, GraphProto, NodeProto, FunctionProto and AttributeProto. */
enum {
    MODEL_PRODUCER = 2,
    MODEL_VERSION = 3,
    MODEL_GRAPH = 7,
    MODEL_OPSET = 8,
    MODEL_FUNCTION = 25
};
enum { GRAPH_NODE = 1, GRAPH_WEIGHT = 5, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12, GRAPH_SPARSE = 15 };
enum { NODE_IN = 1, NODE_OUT = 2, NODE_NAME = 3, NODE_TYPE = 4, NODE_ATTRIBUTE = 5 };
enum { NODE_DOMAIN = 7, NODE_OVERLOAD = 8 };
enum { FUNCTION_NAME = 1, FUNCTION_IN = 4, FUNCTION_OUT = 5, FUNCTION_NODE = 7 };
enum { FUNCTION_OPSET = 9, FUNCTION_DOMAIN = 10, FUNCTION_DEFAULT = 11, FUNCTION_OVERLOAD = 13 };
enum { ATTRIBUTE_NAME = 1, ATTRIBUTE_GRAPH = 6, ATTRIBUTE_REFERENCE = 21 };

enum { DEEPEST = 64, MOST_ATTRIBUTES = 256, LONGEST_KEY = 1024 };

struct function {
    const char *key; /* first, for looking it up */
    struct span message;
};

struct reading {
    struct onnx_reader r;
    void *functions; /* a tree */
    size_t depth;
};

/* Where names are looked up: a graph, or the body of a function. */
struct scope {
    struct reading *reading;
    struct onnx_graph *graph;
    struct onnx_node ***last;  /* where that graph's next node goes */
    const struct scope *outer; /* of a subgraph, whose names it sees too */
    void *names;               /* a tree of bindings */
    struct span opsets;        /* the message that imports them */
    uint64_t opset_field;

    /* Within a function, and its subgraphs. */
    const struct scope *caller;
    struct span call, function;
    const char *prefix; /* for the names of its nodes */
};

struct binding {
    const char *name;
    struct onnx_value *value; /* NULL for a function's input that the call leaves out */
};

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void keep(void *unused)
{
    (void)unused;
}

/* Gives the entry that was there already, if any. */
static void *insert(struct onnx_reader r, void **tree, void *entry)
{
    void **found = entry ? tsearch(entry, tree, by_name) : NULL;
    if (entry && !found)
        wire_fail(r.w, RILL_ERR_MEMORY, "out of memory for its names");
    return found && *found != entry ? *found : NULL;
}

static const char *joined(struct onnx_reader r, const char *a, const char *between, const char *b)
{
    char *text = *a ? reader_take(r, strlen(a) + strlen(between) + strlen(b) + 1, 1) : NULL;
    if (text)
        stpcpy(stpcpy(stpcpy(text, a), between), b);
    return text ? text : b;
}

/* ---- Names ---- */

static void bind(struct scope *scope, const char *name, struct onnx_value *value)
{
    struct onnx_reader r = scope->reading->r;
    struct binding *binding = reader_take(r, 1, sizeof *binding);
    if (binding)
        *binding = (struct binding){name, value};
    if (insert(r, &scope->names, binding))
        wire_fail(r.w, RILL_ERR_FORMAT, "two values are called \"%.120s\"", name);
}

static struct onnx_value *new_value(const struct scope *scope, const char *name)
{
    struct onnx_reader r = scope->reading->r;
    struct onnx_value *value = reader_take(r, 1, sizeof *value);
    if (value)
        *value = (struct onnx_value){name, r.model->n_values++, scope->graph};
    return value;
}

static struct onnx_value *declare(struct scope *scope, const char *name)
{
    struct onnx_value *value = new_value(scope, name);
    bind(scope, name, value);
    return value;
}

static struct onnx_value *look_up(const struct scope *scope, const char *name)
{
    for (const struct scope *each = scope; *name && each; each = each->outer) {
        struct binding **found = tfind(&name, &each->names, by_name);
        if (found)
            return (*found)->value;
    }
    if (*name)
        wire_fail(scope->reading->r.w, RILL_ERR_FORMAT, "nothing gives the value \"%.120s\"", name);
    return NULL;
}

static struct onnx_values new_values(struct onnx_reader r, size_t n)
{
    struct onnx_value **at = reader_take(r, n, sizeof(void *));
    return (struct onnx_values){at, at ? n : 0};
}

static struct onnx_values look_up_all(const struct scope *scope, struct span message,
                                      uint64_t number)
{
    struct onnx_reader r = scope->reading->r;
    struct onnx_values values = new_values(r, wire_count(r.w, message, number));
    struct wire_field field = {message};
    for (size_t i = 0; i < values.n && wire_next_of(r.w, &field, number); i++)
        values.at[i] = look_up(scope, reader_text(r, field));
    return values;
}

/* ---- Domains and functions ---- */

static const char *domain_of(const char *name)
{
    return strcmp(name, "ai.onnx") ? name : "";
}

/* 0 if it is not imported. */
static int64_t opset_of(const struct scope *scope, const char *domain)
{
    enum { OPSET_DOMAIN = 1, OPSET_VERSION = 2 };
    struct onnx_reader r = scope->reading->r;
    int64_t version = 0;
    FOR_EACH_FIELD (field, r.w, scope->opsets, scope->opset_field) {
        char name[LONGEST_KEY];
        struct span opset = wire_bytes(r.w, field);
        if (wire_text(r.w, reader_part(r, opset, OPSET_DOMAIN), name, sizeof name) &&
            !strcmp(domain_of(name), domain))
            version = wire_integer(r.w, wire_find(r.w, opset, OPSET_VERSION));
    }
    return version || !scope->caller ? version : opset_of(scope->caller, domain);
}

static const char *key_of(struct onnx_reader r, const char *type, const char *overload)
{
    return *overload ? joined(r, type, ":", overload) : type;
}

static void list_functions(struct reading *reading, struct span file)
{
    struct onnx_reader r = reading->r;
    FOR_EACH_FIELD (field, r.w, file, MODEL_FUNCTION) {
        struct span message = wire_bytes(r.w, field);
        const char *type = joined(r, domain_of(reader_text_of(r, message, FUNCTION_DOMAIN)), ".",
                                  reader_text_of(r, message, FUNCTION_NAME));
        const char *key = key_of(r, type, reader_text_of(r, message, FUNCTION_OVERLOAD));
        struct function *function = reader_take(r, 1, sizeof *function);
        if (function)
            *function = (struct function){key, message};
        if (insert(r, &reading->functions, function))
            wire_fail(r.w, RILL_ERR_FORMAT, "two functions are called \"%.120s\"", key);
    }
}

/* ---- Attributes ---- */

static struct onnx_graph *read_graph(struct scope scope, struct span message);

static bool find_attribute(struct onnx_reader r, struct span message, uint64_t number,
                           const char *name, struct span *found)
{
    FOR_EACH_FIELD (field, r.w, message, number) {
        char its[LONGEST_KEY];
        *found = wire_bytes(r.w, field);
        if (wire_text(r.w, reader_part(r, *found, ATTRIBUTE_NAME), its, sizeof its) &&
            !strcmp(its, name))
            return true;
    }
    return false;
}

/* Within a function, an attribute may stand for one of the call's. Gives the scope in which its
 * value was written, or NULL if the call leaves it out. */
static const struct scope *resolve(const struct scope *scope, struct span *attribute)
{
    struct onnx_reader r = scope->reading->r;
    const char *name = reader_text_of(r, *attribute, ATTRIBUTE_REFERENCE);
    if (!*name)
        return scope;
    if (!scope->caller) {
        wire_fail(r.w, RILL_ERR_FORMAT, "an attribute outside any function refers to another");
        return NULL;
    }
    const struct scope *owner = find_attribute(r, scope->call, NODE_ATTRIBUTE, name, attribute)
                                    ? resolve(scope->caller, attribute)
                                    : NULL;
    return owner || !find_attribute(r, scope->function, FUNCTION_DEFAULT, name, attribute) ? owner
                                                                                           : scope;
}

static void read_attributes(const struct scope *scope, struct span message, struct onnx_node *node)
{
    struct onnx_reader r = scope->reading->r;
    size_t n = wire_count(r.w, message, NODE_ATTRIBUTE);
    if (n > MOST_ATTRIBUTES)
        wire_fail(r.w, RILL_ERR_LIMIT, "a node has more than %d attributes", MOST_ATTRIBUTES);
    node->attributes = reader_take(r, n, sizeof *node->attributes);
    for (struct wire_field field = {message}; n-- && wire_next_of(r.w, &field, NODE_ATTRIBUTE);) {
        struct span attribute = wire_bytes(r.w, field);
        const char *name = reader_text_of(r, attribute, ATTRIBUTE_NAME);
        const struct scope *owner = resolve(scope, &attribute);
        if (!owner)
            continue;
        if (onnx_attribute(node, name))
            wire_fail(r.w, RILL_ERR_FORMAT, "a node has two attributes called \"%.120s\"", name);
        struct onnx_attribute *it = &node->attributes[node->n_attributes++];
        it->name = name;
        reader_attribute(r, attribute, it);
        if (it->type != ONNX_GRAPH)
            continue;
        struct scope inner = *owner;
        inner.outer = owner;
        it->graph = read_graph(inner, reader_part(r, attribute, ATTRIBUTE_GRAPH));
    }
}

/* ---- Nodes ---- */

static struct onnx_node *add_node(const struct scope *scope, struct onnx_node given)
{
    struct onnx_node *node = reader_take(scope->reading->r, 1, sizeof *node);
    if (!node)
        return NULL;
    *node = given;
    while (node->inputs.n && !node->inputs.at[node->inputs.n - 1])
        node->inputs.n--;
    while (node->outputs.n && !node->outputs.at[node->outputs.n - 1])
        node->outputs.n--;
    for (size_t i = 0; i < node->outputs.n; i++)
        if (node->outputs.at[i])
            node->outputs.at[i]->producer = node;
    **scope->last = node;
    *scope->last = &node->next;
    scope->graph->n_nodes++;
    return node;
}

/* So that an output of a graph or of a function is a value of its own, which a node gives. Having
 * no opset marks the node as one that the file does not have. */
static void add_identity(const struct scope *scope, struct onnx_value *from, struct onnx_value *to)
{
    struct onnx_reader r = scope->reading->r;
    if (!from)
        wire_fail(r.w, RILL_ERR_FORMAT, "an output of a graph or a function is missing");
    struct onnx_value **both = new_values(r, 2).at;
    if (!both || !to)
        return;
    both[0] = from;
    both[1] = to;
    add_node(scope, (struct onnx_node){.name = to->name,
                                       .type = "Identity",
                                       .inputs = {both, 1},
                                       .outputs = {both + 1, 1}});
}

static void read_nodes(struct scope *scope, struct span message, uint64_t number);

static void inline_call(const struct scope *scope, const struct onnx_node *node, struct span call,
                        struct span function)
{
    struct onnx_reader r = scope->reading->r;
    struct scope body = {scope->reading, scope->graph, scope->last, .opsets = function,
                         FUNCTION_OPSET, scope,        call,        function,
                         node->name};
    size_t n = 0;
    FOR_EACH_FIELD (field, r.w, function, FUNCTION_IN) {
        bind(&body, reader_text(r, field), n < node->inputs.n ? node->inputs.at[n] : NULL);
        n++;
    }
    read_nodes(&body, function, FUNCTION_NODE);
    struct onnx_values results = look_up_all(&body, function, FUNCTION_OUT);
    tdestroy(body.names, keep);
    if (node->inputs.n > n || node->outputs.n > results.n)
        wire_fail(r.w, RILL_ERR_FORMAT, "a call of %.120s has more inputs or outputs than it does",
                  node->type);
    for (size_t i = 0; !r.w->status && i < node->outputs.n; i++)
        if (node->outputs.at[i])
            add_identity(scope, results.at[i], node->outputs.at[i]);
}

static const char *name_of(struct onnx_reader r, struct span message, struct onnx_values outputs)
{
    const char *name = reader_text_of(r, message, NODE_NAME);
    for (size_t i = 0; !*name && i < outputs.n; i++)
        name = outputs.at[i] ? outputs.at[i]->name : "";
    return name;
}

static void read_node(struct scope *scope, struct span message)
{
    struct onnx_reader r = scope->reading->r;
    const char *domain = domain_of(reader_text_of(r, message, NODE_DOMAIN));
    struct onnx_node node = {.type = joined(r, domain, ".", reader_text_of(r, message, NODE_TYPE))};
    node.inputs = look_up_all(scope, message, NODE_IN);
    node.outputs = look_up_all(scope, message, NODE_OUT);
    node.name = joined(r, scope->prefix, "/", name_of(r, message, node.outputs));
    const char *key = key_of(r, node.type, reader_text_of(r, message, NODE_OVERLOAD));
    struct function **function = tfind(&key, &scope->reading->functions, by_name);
    if (function) {
        inline_call(scope, &node, message, (*function)->message);
        return;
    }
    if ((node.opset = opset_of(scope, domain)) <= 0 && !*domain)
        wire_fail(r.w, RILL_ERR_FORMAT, "it does not say which opset it uses; it may be truncated");
    node.opset = MAX(node.opset, 1);
    read_attributes(scope, message, &node);
    add_node(scope, node);
}

/* All their outputs are declared first, since not every tool sorts its nodes. */
static void read_nodes(struct scope *scope, struct span message, uint64_t number)
{
    struct onnx_reader r = scope->reading->r;
    if (++scope->reading->depth > DEEPEST)
        wire_fail(r.w, RILL_ERR_LIMIT,
                  "its graphs and functions nest more than %d deep, or a function calls itself",
                  DEEPEST);
    FOR_EACH_FIELD (node, r.w, message, number)
        FOR_EACH_FIELD (output, r.w, wire_bytes(r.w, node), NODE_OUT)
            if (span_size(output.span))
                declare(scope, reader_text(r, output));
    FOR_EACH_FIELD (node, r.w, message, number)
        read_node(scope, wire_bytes(r.w, node));
    scope->reading->depth--;
}

/* ---- Graphs ---- */

static void read_weights(struct scope *scope, struct span message)
{
    struct onnx_reader r = scope->reading->r;
    if (wire_count(r.w, message, GRAPH_SPARSE))
        wire_fail(r.w, RILL_ERR_UNSUPPORTED, "Rill lacks sparse initializers");
    FOR_EACH_FIELD (field, r.w, message, GRAPH_WEIGHT) {
        struct onnx_weight *weight = reader_weight(r, wire_bytes(r.w, field));
        struct onnx_value *value = weight ? declare(scope, weight->name) : NULL;
        if (value)
            *value = (struct onnx_value){value->name, value->slot, value->graph, .weight = weight,
                                         .is_constant = true};
    }
}

enum { VALUE_NAME = 1 };

static void read_inputs(struct scope *scope, struct span message, size_t most)
{
    struct onnx_reader r = scope->reading->r;
    struct onnx_graph *graph = scope->graph;
    graph->inputs.at = new_values(r, most).at;
    for (struct wire_field field = {message}; most-- && wire_next_of(r.w, &field, GRAPH_INPUT);) {
        struct span info = wire_bytes(r.w, field);
        const char *name = reader_text_of(r, info, VALUE_NAME);
        struct binding **found = tfind(&name, &scope->names, by_name);
        if (found && (*found)->value->weight)
            continue;
        graph->declared[graph->inputs.n] = reader_declaration(r, info);
        graph->inputs.at[graph->inputs.n++] = declare(scope, name);
    }
}

static void read_outputs(struct scope *scope, struct span message, size_t n)
{
    struct onnx_reader r = scope->reading->r;
    struct onnx_graph *graph = scope->graph;
    struct wire_field field = {message};
    graph->outputs.at = new_values(r, n).at;
    while (graph->outputs.at && graph->outputs.n < n && wire_next_of(r.w, &field, GRAPH_OUTPUT)) {
        struct span info = wire_bytes(r.w, field);
        const char *name = reader_text_of(r, info, VALUE_NAME);
        graph->declared[graph->inputs.n + graph->outputs.n] = reader_declaration(r, info);
        add_identity(scope, look_up(scope, name),
                     graph->outputs.at[graph->outputs.n++] = new_value(scope, name));
    }
}

static struct onnx_graph *read_graph(struct scope scope, struct span message)
{
    struct onnx_reader r = scope.reading->r;
    size_t n_inputs = wire_count(r.w, message, GRAPH_INPUT);
    size_t n_outputs = wire_count(r.w, message, GRAPH_OUTPUT);
    struct onnx_graph *graph = scope.graph = reader_take(r, 1, sizeof *graph);
    if (!graph)
        return NULL;
    struct onnx_node **last = &graph->first;
    scope.last = &last;
    scope.names = NULL;
    graph->next = r.model->graphs;
    r.model->graphs = graph;
    graph->declared = reader_take(r, n_inputs + n_outputs, sizeof *graph->declared);
    read_weights(&scope, message);
    read_inputs(&scope, message, n_inputs);
    read_nodes(&scope, message, GRAPH_NODE);
    read_outputs(&scope, message, n_outputs);
    tdestroy(scope.names, keep);
    return graph;
}

/* ---- The model ---- */

static const rill_onnx_value *list_ports(struct onnx_reader r, struct onnx_values values,
                                         const struct onnx_declaration declared[])
{
    rill_onnx_value *ports = reader_take(r, values.n, sizeof *ports);
    for (size_t i = 0; ports && i < values.n; i++)
        ports[i] = (rill_onnx_value){values.at[i]->name, declared[i].text};
    return ports;
}

rill_status onnx_read(struct onnx_model *model, struct wire *w, struct span file)
{
    struct onnx_reader r = {model, w};
    struct reading reading = {r};
    const struct scope scope = {&reading, .opsets = file, MODEL_OPSET, .prefix = ""};
    if (wire_count(w, file, MODEL_GRAPH) != 1)
        wire_fail(w, RILL_ERR_FORMAT, "it is no ONNX model, or is truncated: it has no one graph");
    list_functions(&reading, file);
    struct onnx_graph *graph = model->graph = read_graph(scope, reader_part(r, file, MODEL_GRAPH));
    tdestroy(reading.functions, keep);
    if (!graph || w->status)
        return w->status;
    rill_onnx_info *info = &model->info;
    info->producer = joined(r, reader_text_of(r, file, MODEL_PRODUCER), " ",
                            reader_text_of(r, file, MODEL_VERSION));
    info->opset = opset_of(&scope, "");
    info->inputs = list_ports(r, graph->inputs, graph->declared);
    info->outputs = list_ports(r, graph->outputs, graph->declared + graph->inputs.n);
    info->n_inputs = graph->inputs.n;
    info->n_outputs = graph->outputs.n;
    return w->status;
}
