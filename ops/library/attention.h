/* What the parts of attention share. attention.c has the ops, attention_kernels.c the kernels that
 * a backend may take whole, attention_formulas.c the values of one tile in other ops,
 * attention_tiles.c the cutting into tiles, and attention_gradient.c the derivatives. */
#ifndef OPS_LIBRARY_ATTENTION_H
#define OPS_LIBRARY_ATTENTION_H

#include "ops/op.h"
#include "ops/record.h"

struct attention {
    double scale;
    rill_dtype given;          /* the dtype that the operands came in, which bounds their values */
    bool is_masked, is_cached; /* if not, the mask or the length is only a placeholder */
    bool is_causal;
    int64_t diagonal; /* the first query's position among the keys, less the length of a cache */
};

/* The operands have two axes or more. The first three have the dtype that is computed in, except
 * that a cache may keep 16 bits. RESULT is shaped like the result: it is a placeholder for that, or
 * else its gradient. Each further order of derivative adds one more. */
enum { QUERIES, KEYS, VALUES, MASK, LENGTH, RESULT, MOST_ATTENTION_OPERANDS = 16 };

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

/* The softmax of the scores, which is 0 for a hidden key. */
rill_tensor *attention_weights(rill_scope *s, const struct attention *a,
                               const struct attention_operands *in);

/* The placeholder for a mask or a length. */
static inline rill_tensor *attention_absent(rill_scope *s)
{
    return F(ones, RILL_BOOL, RILL_SHAPE(1, 1));
}

/* With the leading axes of `widest` and of the keys. */
rill_shape attention_scores_shape(const struct attention_operands *in, const rill_tensor *widest,
                                  rill_dims *room);

/* What `function` would give, found from one tile of the scores at a time. It is not recorded. */
void attention_in_tiles(rill_scope *s, attention_fn *function, const struct attention *a,
                        const struct attention_operands *in, unsigned wanted, rill_tensor *out[]);

/* Attention in tiles of other ops. It is not recorded. */
rill_tensor *attention_decomposed(rill_scope *s, const struct attention *a,
                                  const struct attention_operands *in);

/* RILL_KERNEL_ATTENTION or RILL_KERNEL_ATTENTION_WEIGHTS, or else its decomposition. It is not
 * recorded. */
rill_tensor *attention_kernel(rill_scope *s, rill_kernel_kind kind, const struct attention *a,
                              const struct attention_operands *in);

/* Record that `y` is the attention of the operands before RESULT. */
rill_tensor *attention_record(rill_scope *s, rill_tensor *y, const struct attention *a,
                              const struct attention_operands *in);

#endif
