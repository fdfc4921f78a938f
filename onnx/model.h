/* An ONNX model in memory. It is made in this order, and does not change once it is loaded:
 *
 *     read.c      graphs of nodes and values from the file, with functions inlined
 *     order.c     each graph's nodes in an order in which they can run
 *     support.c   each node's row of the table of ops, or else what is missing
 *     weights.c   its tensors, from the file or from external data
 *     steps.c     each graph cut into stages, where shapes depend on values
 *
 * run.c then turns nodes into Rill's ops, with the functions in ops/ and control.c.
 */
#ifndef ONNX_MODEL_H
#define ONNX_MODEL_H

#include "base/onnx_tensor.h"
#include "base/status.h"

#include <rill/rill.h>

enum { ONNX_NEWEST_OPSET = 29 };

/* What all the uses of a weight are, if they multiply by it. */
enum onnx_role { ONNX_UNUSED, ONNX_MATRIX, ONNX_TRANSPOSED, ONNX_FILTERS, ONNX_MIXED };

/* A tensor that is stored in the model: an initializer, or an attribute. */
struct onnx_weight {
    struct onnx_weight *next;
    const char *name;
    struct onnx_tensor stored;
    rill_shape shape;
    const char *location; /* of its external data, as the model has it */
    enum onnx_role role;
    rill_tensor *tensor; /* retained, on the CPU, once it is loaded */
};

struct onnx_value {
    const char *name; /* first, for looking it up */
    size_t slot;      /* its index among the model's values */
    struct onnx_graph *graph;
    struct onnx_node *producer;
    struct onnx_weight *weight;
    size_t uses;      /* by nodes, or as an output of its graph */
    const void *mark; /* for whichever pass is listing values */

    /* From steps.c, which explains them. */
    size_t level, known_from;
    size_t n_steps; /* that take it as an input */
    bool is_constant, is_sequence, is_read;
};

/* AttributeProto's numbers. */
enum onnx_attribute_type {
    ONNX_FLOAT = 1,
    ONNX_INT = 2,
    ONNX_STRING = 3,
    ONNX_TENSOR = 4,
    ONNX_GRAPH = 5,
    ONNX_FLOATS = 6,
    ONNX_INTS = 7,
    ONNX_STRINGS = 8,
    ONNX_TYPE = 13
};

struct onnx_attribute {
    const char *name;
    int64_t type;
    size_t count;    /* of a list */
    int64_t integer; /* for a choice, its place in the list of them */
    union {
        double real;
        struct onnx_weight *tensor;
        struct onnx_graph *graph;
        int64_t *integers;
        float *reals;
        rill_string *strings; /* each with a NUL after it; a single one too */
    };
};

struct onnx_values {
    struct onnx_value **at; /* in a node, NULL for one that is left out */
    size_t n;
};

struct onnx_node {
    struct onnx_node *next; /* in the file */
    const char *name;
    const char *type; /* after its domain, unless that is ONNX's own */
    int64_t opset;    /* of that domain */
    struct onnx_values inputs, outputs;
    struct onnx_values captured; /* what its subgraphs use of the graphs around them */
    struct onnx_attribute *attributes;
    size_t n_attributes;

    const struct onnx_op *op;
    size_t order; /* among all the model's, after those that it depends on */
    const void *mark;

    /* From steps.c. */
    size_t level;
    const struct onnx_step *step; /* NULL for a constant one, which joins any that needs it */
    bool is_constant, is_known, is_eager, is_on_host;
};

/* What a graph says of an input or an output. */
struct onnx_declaration {
    const char *text;
    int64_t type;           /* of its elements; 0 if it does not say */
    const char *other_kind; /* "a sequence" and so on, if it is no tensor */
    const rill_shape *shape;
};

/* Nodes that run together: as one planned program, or else at once, with values. */
struct onnx_step {
    struct onnx_model *model;
    const struct onnx_graph *graph;
    struct onnx_node **nodes;
    size_t n_nodes, level;
    struct onnx_values inputs, outputs;
    struct onnx_values ended; /* its graph's values that no later step needs */
    rill_program *program;    /* NULL if it is eager, or is part of the plan around it */
};

struct onnx_graph {
    struct onnx_graph *next; /* of the model's */
    struct onnx_node *first; /* in the file */
    struct onnx_node **nodes;
    size_t n_nodes;
    struct onnx_values inputs, outputs;
    struct onnx_declaration *declared; /* the inputs, and then the outputs */

    struct onnx_step *steps;
    size_t n_steps;
    const struct onnx_node *cut; /* the first that keeps it from being one planned step, if any */
    bool is_inlined;             /* it is a branch that is planned with the graph around it */
};

struct onnx_model {
    rill_onnx_info info; /* first, so that it stands for the model */
    rill_onnx_options options;
    const char *name;
    struct region region;
    size_t taken; /* from that */
    struct onnx_graph *graph, *graphs;
    struct onnx_weight *weights;
    size_t n_values, n_nodes;
    rill_device *cpu;
    _Atomic uint64_t draws; /* by its random ops, so far */
};

#define FOR_EACH_SUBGRAPH(it, node)                                  \
    for (const struct onnx_attribute *it = (node)->attributes;       \
         it && it < (node)->attributes + (node)->n_attributes; it++) \
        if (it->type == ONNX_GRAPH)

/* Zeroed memory that lasts as long as the model. NULL on failure, or past the limit on a graph. */
void *onnx_take(struct onnx_model *model, size_t count, size_t size);
char *onnx_format(struct onnx_model *model, const char *format, ...) RILL_PRINTF(2, 3);

/* NULL if the node has none by that name. */
const struct onnx_attribute *onnx_attribute(const struct onnx_node *node, const char *name);

/* Put the node's name and op before the last message. */
rill_status onnx_fail_in_node(const struct onnx_node *node);

/* Whether results may differ a little from those of its nodes, one by one. */
bool onnx_may_transform(const struct onnx_model *model);

void onnx_model_free(struct onnx_model *model);

/* ---- The passes ---- */

rill_status onnx_read(struct onnx_model *model, struct wire *w, struct span file);
rill_status onnx_order(struct onnx_model *model);

/* Fills in the ops and what is unsupported. It fails only if the model is damaged. */
rill_status onnx_check_support(struct onnx_model *model);

/* `path` is the model's, or NULL. With no runtime, they are only checked and counted. */
rill_status onnx_load_weights(struct onnx_model *model, struct wire *w, const char *path,
                              rill_runtime *rt);

rill_status onnx_plan_steps(struct onnx_model *model);
bool onnx_step_is_eager(const struct onnx_step *step);
bool onnx_takes_by_value(const struct onnx_step *step, const struct onnx_value *input);

#endif
