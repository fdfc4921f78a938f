/* A graph: nodes, in an order in which they can run, and the values between them.
 *
 * A value is a buffer's worth of elements. Each operand is a view of one, so a reshape or a slice
 * is no node of its own. A graph serves one thread. It owns only its region; the operations, sizes
 * and data that it points to must outlast it.
 */
#ifndef GRAPH_GRAPH_H
#define GRAPH_GRAPH_H

#include "base/region.h"
#include "base/shape.h"
#include "graph/kinds.h"

/* Strides and the offset count elements. */
struct view {
    rill_dtype dtype;
    uint32_t rank;
    const int64_t *dims, *strides;
    int64_t offset;
};

/* Values that have the same one are the same; see passes/digest.c. */
struct digest {
    uint64_t low, high;
};

struct value {
    struct view view; /* as its producer stores it, with no gaps */
    size_t bytes;
    struct node *producer; /* NULL if it is given */
    rill_data *data;       /* if it exists already; a given value without any is an input */
    void *owner;           /* for whoever made the graph */
    struct value *next;    /* in the graph's list */

    bool is_output;   /* it is stored, and handed out */
    bool is_wanted;   /* it is handed out if it is stored anyway */
    bool is_given_up; /* an input that may be overwritten */
    bool is_stored;   /* from pass_fuse() */
    bool is_constant; /* from pass_fold(), or given so: every run would find the same */
    uint32_t buffer;  /* in the plan, from 1; 0 if it has none */

    /* Each pass has this to itself. */
    union {
        struct value *replacement;
        const struct view *seen_as;
        struct group *group;
        size_t source_bytes;
        struct {
            uint32_t map, step; /* the last map that computed it, and where */
        };
    };
    struct digest digest;
};

struct operand {
    struct value *value;
    struct view view;
    const char *label;
    bool is_weak;   /* arithmetic takes it as precisely as it computes */
    bool is_scalar; /* a constant that is rounded only to the dtype that it meets */
};

struct node {
    const struct operation *op;
    const struct origin *origin;
    const char *label;
    rill_device *device;
    struct node *previous, *next;
    struct node *core; /* from pass_fuse(): the kernel that this map or search comes after */
    struct value *results;
    uint32_t n_results, n_operands;
    bool may_transform; /* from pass_transform(); see rill_kernel */
    rill_dtype panels;  /* from pass_panels(); the same */
    uint64_t serial;    /* rises in the order in which a program's ops were called */
    struct operand operands[];
};

struct graph {
    struct region region;
    rill_runtime *rt;
    struct node *first, *last;
    struct value *values;
    size_t n_nodes, n_values;
    struct shelf {
        char *free;
        size_t room;
    } for_nodes, for_values; /* parts of the region */
};

#define FOR_EACH_NODE(n, graph) for (struct node *n = (graph)->first; n; n = n->next)
#define FOR_EACH_NODE_BACKWARDS(n, graph) for (struct node *n = (graph)->last; n; n = n->previous)
#define FOR_EACH_VALUE(v, graph) for (struct value *v = (graph)->values; v; v = v->next)
#define FOR_EACH_OPERAND(x, n)                                                                     \
    for (struct operand *x = (struct operand *)(n)->operands; x < (n)->operands + (n)->n_operands; \
         x++)

/* `n` values in a row, all zero. These two give NULL on failure. */
struct value *graph_new_values(struct graph *graph, size_t n);

/* A node that is in no list yet, with new results. The caller sets its operands. */
struct node *graph_new_node(struct graph *graph, const struct operation *op, rill_device *device,
                            size_t n_operands, size_t n_results);

void graph_append(struct graph *graph, struct node *node);

/* The node keeps its links, so a loop over the nodes may go on from it. */
void graph_remove(struct graph *graph, struct node *node);

static inline bool value_is_free(const struct value *value)
{
    return value->producer && operation_is_free(value->producer->op);
}

/* ---- Views ---- */

static inline rill_shape view_shape(const struct view *view)
{
    return (rill_shape){view->rank, view->dims};
}

static inline int64_t view_count(const struct view *view)
{
    return shape_count(view_shape(view));
}

/* Along the axis that is `back` from the end, from 1; 0 if the view repeats along it. */
static inline int64_t view_stride(const struct view *view, size_t back)
{
    return back <= view->rank && view->dims[view->rank - back] > 1
               ? view->strides[view->rank - back]
               : 0;
}

/* Whether they give the same elements when they are broadcast together, and as many. */
bool views_agree(const struct view *a, const struct view *b);

/* Whether an operand sees each element of its value once, in any order and shape. */
bool operand_covers(const struct operand *operand);

#endif
