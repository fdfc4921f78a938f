/* Describing one node's kernel to a backend. Whatever the kernel points to is kept in the plan.
 * When memory runs out, such a pointer is NULL, and the plan's region says that it has failed. */
#ifndef GRAPH_LOWER_LOWERING_H
#define GRAPH_LOWER_LOWERING_H

#include "graph/plan.h"

enum { KERNEL_NAME_SIZE = 100, MOST_NAMED = 48 };

struct lowering {
    struct plan *plan;
    struct step *step;
    rill_kernel *kernel;
    uint32_t n_maps; /* so far, in the whole plan */

    /* The step's lists, so far. */
    uint32_t *buffers;
    struct step_view *views; /* NULL unless the plan is described */
    const struct layer *layer;
    size_t n_named, name_length;
    const struct origin *named[MOST_NAMED];
    char name[KERNEL_NAME_SIZE];
    bool is_cut_short; /* the name */
    bool is_irregular; /* how much it does depends on values */
};

typedef void lowering_fn(struct lowering *l, const struct node *node);

#define DECLARE_LOWERING(kind, maps, traits, passes, lowering, ...) lowering_fn lowering;
NODE_KINDS(DECLARE_LOWERING) /* NOLINT(*-redundant-declaration) */

#define KEEP(l, pointer, count) \
    region_copy(&(l)->plan->region, pointer, (count) * sizeof *(pointer))

/* The index among the kernel's buffers of a stored operand. */
size_t lower_buffer(struct lowering *l, const struct operand *x);

/* A stored operand, with `rank` of these strides. */
static inline rill_operand lower_operand(struct lowering *l, const struct operand *x,
                                         const int64_t strides[], size_t rank)
{
    return (rill_operand){lower_buffer(l, x), x->view.offset, KEEP(l, strides, rank)};
}

/* Add a node to the name that a trace shows. */
void lower_mention(struct lowering *l, const struct node *node);

/* Set how BLAS can read the last two axes. False if it cannot. */
bool matrix_layout(rill_shape shape, const int64_t strides[], rill_matrix *matrix);

#endif
