/* Records: how a tensor was computed from watched ones, for as long as any of those is watched.
 *
 * A tensor owns its record, and a record keeps its inputs, so what nobody can reach is freed at
 * once, and so is a value that no rule will read. Each record also lists, without references, the
 * records that consume it. When a watch ends, its end spreads along those lists to every record
 * that has no other live input, so a survivor keeps nothing alive. The links, and `record` in a
 * tensor, change under ops_state's lock.
 */
#ifndef OPS_RECORDS_H
#define OPS_RECORDS_H

#include "ops/tensor.h"

/* What a gradient rule sees. It builds in `s` the gradient of inputs[which], in any float or
 * complex dtype and in the shape that the input was broadcast to. A real input is given the real
 * part.
 *
 * The gradient of a loss L with respect to x + iy is dL/dx + i dL/dy. */
struct backward {
    rill_scope *s;
    rill_tensor *g, *y; /* the result's gradient, and the result */
    rill_tensor *const *inputs;
    size_t n_inputs, which;
    const void *memo;
    const char *name; /* of the op */
};

typedef rill_tensor *gradient_fn(const struct backward *back);

/* For an op whose gradients share most of their work. It sets gradients[i] for each i that is
 * `wanted`. */
typedef void joint_gradient_fn(const struct backward *back, const bool wanted[],
                               rill_tensor *gradients[]);

/* The floats and complex numbers that a rule reads. It may always read shapes, integers and bools.
 */
enum {
    READS_NO_VALUES = 0,
    READS_INPUTS = 1, /* all of them */
    READS_RESULT = 2,
    READS_BOTH = READS_INPUTS | READS_RESULT,
    READS_FIRST = 4, /* of the inputs */
    READS_SECOND = 8,
    READS_COMPLEX = 16 /* those of the inputs that are complex */
};

struct rule {
    gradient_fn *apply;    /* NULL if the op has no gradient, or has a joint one */
    unsigned reads;        /* for the gradient of any input */
    unsigned reads_for[2]; /* and besides, for that of the first input and of the second */
    joint_gradient_fn *apply_jointly;
    /* `apply` multiplies by the derivative, as for real numbers. Complex ones need the derivative's
     * conjugate, so what it takes and what it gives are both conjugated. An op that is linear with
     * real coefficients, such as a sum or a view, can do without that. */
    bool is_holomorphic;
};

#define RULE(function, what) ((struct rule){function, READS_##what})
#define HOLOMORPHIC_RULE(function, what) \
    ((struct rule){function, READS_##what, .is_holomorphic = true})

/* For a product, in which the gradient of each factor reads only the other. */
#define PRODUCT_RULE(function) \
    ((struct rule){function, READS_NO_VALUES, {READS_SECOND, READS_FIRST}, .is_holomorphic = true})

/* What a rule reads for the gradient of inputs[which]. */
static inline unsigned rule_reads(const struct rule *rule, size_t which)
{
    return rule->reads | (which < 2 ? rule->reads_for[which] : 0);
}

static inline bool reads_input(unsigned reads, const rill_tensor *input, size_t index)
{
    return reads & READS_INPUTS || (index < 2 && reads & READS_FIRST << index) ||
           !dtype_is(input->dtype, reads & READS_COMPLEX ? KIND_FLOAT : KIND_INEXACT);
}

struct edge {
    bool is_read;   /* by the rule */
    bool has_value; /* the record has a reference to the input, and not just a link */
    struct record *consumer, *source; /* `source` is the input's record, while it has one */
    struct edge *previous, *next;     /* among the source's consumers */
};

struct record {
    atomic_size_t refs;
    const char *name;
    const char *op; /* the same, if that lasts for ever; for the names of its gradient's kernels */
    struct rule rule;
    const void *memo;
    rill_tensor **inputs;
    size_t n_inputs;
    uint64_t serial; /* greater than its inputs' */

    rill_tensor *owner;
    size_t live; /* edges that have a source, and 1 while a scope watches the owner */
    struct edge *consumers;
    struct record *next_in_turn;    /* in a walk's list of those to visit */
    bool is_watch;                  /* a scope watches the owner */
    uint64_t first_escape;          /* that it has fed, or 0; see escape.h */
    struct record *previous, *next; /* among the watches that have fed one */
    uint64_t traversal;             /* the last that reached it, and its place there */
    size_t place;
    struct edge edges[];
};

/* What a rule would read is best stored. */
static inline void count_reader(const rill_tensor *t, int change)
{
    struct producer *producer = tensor_stored(t)->storage->producer;
    if (producer)
        atomic_fetch_add(&producer->readers, (unsigned)change);
}

#endif
