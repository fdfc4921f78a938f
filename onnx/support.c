/* Finding each node's row in the table of ops, and listing everything that has none. */
#include "onnx/ops/shared.h"

#include <stdlib.h>

enum { MOST_LISTED = 500 };

struct checking {
    struct onnx_model *model;
    const char *lacks[MOST_LISTED];
    size_t n_lacks;
    rill_status status;
};

static void lack(struct checking *it, const char *format, ...) RILL_PRINTF(2, 3);

static void lack(struct checking *it, const char *format, ...)
{
    char text[256];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    for (size_t i = 0; i < it->n_lacks; i++)
        if (!strcmp(it->lacks[i], text))
            return;
    if (it->n_lacks < MOST_LISTED &&
        !(it->lacks[it->n_lacks++] = onnx_format(it->model, "%s", text))) {
        it->n_lacks--;
        it->status = last_error()->status;
    }
}

static void damaged(struct checking *it, const struct onnx_node *node, const char *format, ...)
    RILL_PRINTF(3, 4);

static void damaged(struct checking *it, const struct onnx_node *node, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!it->status) {
        fail_v(RILL_ERR_FORMAT, format, args);
        it->status = onnx_fail_in_node(node);
    }
    va_end(args);
}

/* ---- Rows ---- */

#define LIST_FAMILY(name, title) onnx_##name##_ops,
static const struct onnx_op *const families[] = {ONNX_FAMILIES(LIST_FAMILY)};

/* The last row that its opset has; or else the first that it is too old for. */
static const struct onnx_op *find_row(const struct onnx_node *node)
{
    const struct onnx_op *found = NULL;
    for (size_t i = 0; !found && i < COUNT_OF(families); i++)
        for (const struct onnx_op *op = families[i]; op->name; op++)
            if (*op->name == *node->type && !strcmp(op->name, node->type) &&
                (!found || op->since <= node->opset))
                found = op;
    return found;
}

/* ---- Attributes ---- */

/* -1 if it is none of them. */
static int64_t choice_of(const char *choices, rill_string text)
{
    for (int64_t index = 0; *choices; index++) {
        size_t length = strcspn(choices, "|");
        if (length == text.length && !memcmp(choices, text.bytes, length))
            return index;
        choices += length + (choices[length] == '|');
    }
    return -1;
}

static bool is_wide(const struct onnx_attribute *a)
{
    const int64_t *integers = a->type == ONNX_INTS ? a->integers : &a->integer;
    for (size_t i = 0; i < (a->type == ONNX_INTS ? a->count : 1); i++)
        if (integers[i] > INT32_MAX || integers[i] < INT32_MIN)
            return true;
    return false;
}

static void check_attribute(struct checking *it, const struct onnx_node *node,
                            struct onnx_attribute *a)
{
    const struct onnx_rule *rule = onnx_rule(node->op, a->name);
    rill_dtype dtype = onnx_dtype(a->integer);
    double number = a->type == ONNX_FLOAT ? a->real : (double)a->integer;
    if (!rule)
        lack(it, "%s with the attribute %.60s", node->type, a->name);
    else if (a->type != rule->type)
        damaged(it, node, "its attribute %s has the wrong type", a->name);
    else if (rule->flags & RULE_FLAG ? number != 0 && number != 1
                                     : !(rule->flags & RULE_WIDE) && is_wide(a))
        damaged(it, node, "its attribute %s is out of range", a->name);
    else if (rule->choices && (a->integer = choice_of(rule->choices, *a->strings)) < 0)
        lack(it, "%s with %s \"%.60s\"", node->type, a->name, a->strings->bytes);
    else if (rule->flags & RULE_FIXED && number != rule->fallback)
        lack(it, "%s with %s %g", node->type, a->name, number);
    else if (rule->flags & RULE_DTYPE &&
             (dtype == RILL_STRING ||
              (!dtype && (a->integer || rule->fallback != 0 || rule->flags & RULE_REQUIRED))))
        lack(it, "%s to %s", node->type, onnx_type_name(a->integer));
}

/* ---- Nodes ---- */

static void check_operands(struct checking *it, const struct onnx_node *node)
{
    const struct onnx_op *op = node->op;
    for (size_t i = 0; i < MAX(node->inputs.n, strcspn(op->inputs, "*")); i++) {
        char letter = onnx_input_letter(op, i);
        bool is_given = i < node->inputs.n && node->inputs.at[i];
        if (is_given && (!letter || letter == '-'))
            lack(it, "%s with input %zu", node->type, i + 1);
        else if (!is_given && letter >= 'A' && letter <= 'Z')
            damaged(it, node, "it has no input %zu", i + 1);
    }
    if (node->outputs.n > op->outputs)
        lack(it, "%s with %zu outputs", node->type, node->outputs.n);
}

static void check_node(struct checking *it, struct onnx_node *node)
{
    if (!(node->op = find_row(node))) {
        lack(it, "%.100s", node->type);
        return;
    }
    if (node->op->since > node->opset) {
        lack(it, "%s of opset %" PRId64, node->type, node->opset);
        return;
    }
    if (node->opset > ONNX_NEWEST_OPSET)
        lack(it, "opset %" PRId64, node->opset);
    check_operands(it, node);
    for (size_t i = 0; i < node->n_attributes; i++)
        check_attribute(it, node, &node->attributes[i]);
    for (const struct onnx_rule *rule = node->op->rules; rule && rule->name; rule++)
        if (rule->flags & RULE_REQUIRED && !onnx_attribute(node, rule->name))
            damaged(it, node, "it has no attribute %s", rule->name);
    const struct onnx_attribute *window = onnx_attribute(node, "kernel_shape");
    if (window && window->count > 3)
        lack(it, "%s over more than 3 axes", node->type);
    const char *lacking = node->op->lacks && !it->status ? node->op->lacks(node) : NULL;
    if (lacking)
        lack(it, "%s with %.100s", node->type, lacking);
}

static void check_types(struct checking *it)
{
    const struct onnx_graph *graph = it->model->graph;
    for (size_t i = 0; i < graph->inputs.n + graph->outputs.n; i++) {
        const struct onnx_declaration *port = &graph->declared[i];
        if (port->other_kind)
            lack(it, "%s as an %s", port->other_kind, i < graph->inputs.n ? "input" : "output");
        else if (port->type && !onnx_dtype(port->type))
            lack(it, "%s", onnx_type_name(port->type));
    }
    for (const struct onnx_weight *weight = it->model->weights; weight; weight = weight->next)
        if (!weight->stored.dtype)
            lack(it, "%s", onnx_type_name(weight->stored.type));
}

/* ---- Counting ops ---- */

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int by_count(const void *a, const void *b)
{
    const rill_onnx_op *x = a, *y = b;
    return x->count != y->count ? ORDER_OF(y->count, x->count) : by_name(a, b);
}

static rill_status count_ops(struct onnx_model *model)
{
    rill_onnx_op *ops = onnx_take(model, model->n_nodes, sizeof *ops);
    size_t n = 0, distinct = 0;
    if (!ops)
        return last_error()->status;
    for (const struct onnx_graph *graph = model->graphs; graph; graph = graph->next)
        for (const struct onnx_node *node = graph->first; node; node = node->next)
            if (node->opset)
                ops[n++] = (rill_onnx_op){node->type, 1};
    qsort(ops, n, sizeof *ops, by_name);
    for (size_t i = 0; i < n; i++) {
        if (distinct && !by_name(&ops[distinct - 1], &ops[i]))
            ops[distinct - 1].count++;
        else
            ops[distinct++] = ops[i];
    }
    qsort(ops, distinct, sizeof *ops, by_count);
    model->info.ops = ops;
    model->info.n_ops = distinct;
    return RILL_OK;
}

rill_status onnx_check_support(struct onnx_model *model)
{
    struct checking it = {model};
    for (const struct onnx_graph *graph = model->graphs; graph; graph = graph->next)
        for (struct onnx_node *node = graph->first; node && !it.status; node = node->next)
            check_node(&it, node);
    check_types(&it);
    const char **lacks = it.status ? NULL : onnx_take(model, it.n_lacks, sizeof *lacks);
    if (!lacks)
        return last_error()->status;
    qsort(it.lacks, it.n_lacks, sizeof *lacks, by_name);
    model->info.unsupported = memcpy(lacks, it.lacks, it.n_lacks * sizeof *lacks);
    model->info.n_unsupported = it.n_lacks;
    return count_ops(model);
}
