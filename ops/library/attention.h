/* What the parts of attention share. attention.c has the op, attention_formulas.c the values of one
 * tile, attention_tiles.c the cutting into tiles, and attention_gradient.c the derivatives. */
#ifndef OPS_LIBRARY_ATTENTION_H
#define OPS_LIBRARY_ATTENTION_H

#include "ops/op.h"
#include "ops/record.h"

struct attention {
    double scale;
    rill_dtype given; /* the dtype that the operands came in, which bounds their values */
    bool is_masked;   /* if not, the mask is only a placeholder */
    bool is_causal;
    int64_t first_query; /* its position among the keys */
};

/* The operands have two axes or more, and the first three have the dtype that is computed in.
 * RESULT is shaped like the result: it is a placeholder for that, or else its gradient. Each
 * further order of derivative adds one more. */
enum { QUERIES, KEYS, VALUES, MASK, RESULT, MOST_ATTENTION_OPERANDS = 16 };

struct attention_operands {
    size_t count;
    rill_tensor *at[MOST_ATTENTION_OPERANDS];
    /* After RESULT, each is the gradient of a derivative with respect to this earlier operand, and
     * so has that one's shape. */
    uint8_t like[MOST_ATTENTION_OPERANDS];
};

/* Sets out[i], in the shape of operand i, for each bit i of `wanted`. */
typedef void attention_fn(rill_scope *s, const struct attention *a,
                          const struct attention_operands *in, unsigned wanted, rill_tensor *out[]);

/* These store all the scores. The first gives out[RESULT], and the second the gradients of the
 * operands before RESULT. Both can be differentiated. */
attention_fn attention_values, attention_gradients;

/* As bools, or as floats to add to the scores. It takes no more memory than a row and a column. */
rill_tensor *attention_causal_mask(rill_scope *s, const struct attention *a,
                                   const struct attention_operands *in, rill_dtype dtype);

/* Which keys each query sees, as bools that broadcast to the scores; NULL if they see all. */
rill_tensor *attention_seen(rill_scope *s, const struct attention *a,
                            const struct attention_operands *in);

/* What `function` would give, found from one tile of the scores at a time. It is not recorded. */
void attention_in_tiles(rill_scope *s, attention_fn *function, const struct attention *a,
                        const struct attention_operands *in, unsigned wanted, rill_tensor *out[]);

/* Attention in other ops, for a backend that does not take it whole. It is not recorded. */
rill_tensor *attention_decomposed(rill_scope *s, const struct attention *a,
                                  const struct attention_operands *in);

/* Record that `y` is the attention of the operands before RESULT. */
rill_tensor *attention_record(rill_scope *s, rill_tensor *y, const struct attention *a,
                              const struct attention_operands *in);

#endif
