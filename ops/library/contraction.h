/* Sums of products over labelled axes. Each pair of operands becomes one batched matmul. */
#ifndef OPS_LIBRARY_CONTRACTION_H
#define OPS_LIBRARY_CONTRACTION_H

#include "ops/op.h"

/* A label is a letter, or else a number: of an axis of "...", from its end, or of tensordot's. */
enum { FIRST_NUMBERED = 128, N_LABELS = FIRST_NUMBERED + 2 * MAX_RANK };

enum { MOST_TERMS = 64 };

struct term {
    rill_tensor *tensor;
    size_t rank;
    uint16_t labels[MAX_RANK];
};

struct contraction {
    rill_scope *s;
    rill_dtype dtype, room; /* of the result, and see weak_room() */
    double tile;            /* the elements that a product may have in one; 0 until it is known */
    int64_t sizes[N_LABELS];
    unsigned uses[N_LABELS]; /* terms that have the label, the output included */
    struct term output;
    size_t n;
    struct term terms[];
};

/* The first with that label; the rank if there is none. */
static inline size_t axis_of(const struct term *term, size_t label)
{
    size_t axis = 0;
    while (axis < term->rank && term->labels[axis] != label)
        axis++;
    return axis;
}

/* With no labels yet, and every size 1. Undo with free(). NULL on failure. */
struct contraction *contraction_new(rill_scope *s, rill_tensor *const xs[], size_t n,
                                    rill_dtype dtype);

/* The result, once the caller has labelled the terms and the output, and set the sizes. */
rill_tensor *contract(struct contraction *c);

/* What summed_like() would make of the product of a and b, element by element or as matrices, but
 * without that product ever being stored. */
rill_tensor *product_summed_like(rill_scope *s, rill_tensor *a, rill_tensor *b, rill_tensor *x);
rill_tensor *matmul_summed_like(rill_scope *s, rill_tensor *a, rill_tensor *b, rill_tensor *x);

#endif
