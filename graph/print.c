#include "graph/print.h"

#include "base/dtype.h"

#include <inttypes.h>

enum { UNNUMBERED = INT32_MAX };

static void print_view(FILE *out, const struct view *view)
{
    fprintf(out, "%s%s", dtypes[view->dtype].name, SHAPE_TEXT(view_shape(view)));
    if (!strides_are_row_major(view_shape(view), view->strides))
        fprintf(out, " by %s", SHAPE_TEXT(((rill_shape){view->rank, view->strides})));
    if (view->offset)
        fprintf(out, " from %" PRId64, view->offset);
}

static void declare(FILE *out, struct value *value, uint32_t *n_values)
{
    fprintf(out, "v%" PRIu32 " ", value->step = (*n_values)++);
    print_view(out, &value->view);
}

static void print_operand(FILE *out, const struct operand *x)
{
    fprintf(out, "v%" PRIu32, x->value->step);
    if (x->view.rank == x->value->view.rank && views_agree(&x->view, &x->value->view))
        return;
    fputs(" as ", out);
    print_view(out, &x->view);
}

static void print_node(FILE *out, struct node *node, uint32_t *n_values)
{
    bool is_output = false;
    for (struct value *y = node->results; y < node->results + node->n_results; y++) {
        fputs(y > node->results ? ", " : "", out);
        declare(out, y, n_values);
        is_output |= y->is_output;
    }
    fprintf(out, " = %s(", node->op->name);
    FOR_EACH_OPERAND (x, node) {
        fputs(x > node->operands ? ", " : "", out);
        print_operand(out, x);
    }
    fputs(is_output ? "), output" : node->results->is_stored ? "), stored" : ")", out);
    if (node->core)
        fprintf(out, ", after v%" PRIu32, node->core->results->step);
    if (node->label)
        fprintf(out, ", \"%s\"", node->label);
    fputc('\n', out);
}

void graph_print(FILE *out, struct graph *graph)
{
    uint32_t n_values = 0;
    FOR_EACH_NODE (node, graph)
        FOR_EACH_OPERAND (x, node)
            x->value->step = UNNUMBERED;
    FOR_EACH_NODE (node, graph) {
        FOR_EACH_OPERAND (x, node) {
            if (x->value->step != UNNUMBERED)
                continue;
            declare(out, x->value, &n_values);
            fputs(x->value->is_constant ? " = constant\n" : " = input\n", out);
        }
        print_node(out, node, &n_values);
    }
}
