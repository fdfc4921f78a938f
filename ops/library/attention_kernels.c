/* Attention and its weights as kernels that a backend may take whole, and what it gets if it does
 * not. graph/lower/products.c lists the kernels' operands. */
#include "ops/decompose.h"
#include "ops/library/attention.h"
#include "ops/library/matmul.h"

#include <limits.h>

static rill_tensor *in_other_ops(rill_scope *s, int kind, const struct attention *a,
                                 const struct attention_operands *in)
{
    return kind == RILL_KERNEL_ATTENTION ? attention_decomposed(s, a, in)
                                         : attention_weights(s, a, in);
}

static bool fits_a_kernel(const struct attention *a, const struct attention_operands *in)
{
    const rill_tensor *q = in->at[QUERIES], *k = in->at[KEYS], *v = in->at[VALUES];
    int64_t queries = q->dims[q->rank - 2], keys = k->dims[k->rank - 2];
    int64_t depth = q->dims[q->rank - 1], width = v->dims[v->rank - 1];
    return fabs(a->scale) <= dtypes[q->dtype].max && depth && keys &&
           MAX(MAX(keys, queries), MAX(depth, width)) <= INT_MAX;
}

rill_tensor *attention_kernel(rill_scope *s, rill_kernel_kind kind, const struct attention *a,
                              const struct attention_operands *in)
{
    if (!fits_a_kernel(a, in))
        return in_other_ops(s, kind, a, in);
    rill_tensor *q = in->at[QUERIES], *k = in->at[KEYS], *mask = in->at[MASK];
    bool mixes = kind == RILL_KERNEL_ATTENTION;
    s->unrecorded++;
    struct held held = {
        {s->op, kind, .operand_dtype = a->given, .number = a->scale, .is_causal = a->is_causal,
         .diagonal = a->diagonal},
        {as_factor(s, q, q->dtype), as_factor(s, F(matrix_transpose, k), k->dtype)}};
    rill_tensor **next = held.operands + 2;
    if (mixes)
        *next++ = as_factor(s, in->at[VALUES], k->dtype);
    if (a->is_masked)
        *next++ = build_stored(s, mask->dtype == RILL_BOOL ? mask : F(astype, mask, q->dtype));
    if (a->is_cached)
        *next = build_stored(s, in->at[LENGTH]);
    s->unrecorded--;
    rill_dims dims;
    return build_held(s, q->dtype,
                      mixes ? tensor_shape(in->at[RESULT]) : attention_scores_shape(in, q, &dims),
                      held);
}

/* The operation's `operand_dtype` is the one that was given. */
void decompose_attention(rill_scope *s, const struct operation *op, rill_tensor *const operands[],
                         rill_tensor *results[])
{
    struct attention a = {op->number, op->operand_dtype, .is_causal = op->is_causal,
                          .diagonal = op->diagonal};
    rill_tensor *absent = attention_absent(s), *const *next = operands + 2;
    rill_tensor *v = op->kind == RILL_KERNEL_ATTENTION ? *next++ : absent;
    a.is_masked = *next && (*next)->dtype != RILL_INT64;
    rill_tensor *mask = a.is_masked ? *next++ : absent;
    a.is_cached = *next != NULL;
    const struct attention_operands in = {RESULT + 1,
                                          {operands[0], F(matrix_transpose, operands[1]), v, mask,
                                           a.is_cached ? *next : absent, F(zeros_like, *results)}};
    rill_tensor *error = first_error(in.at, in.count);
    *results = error ? error : in_other_ops(s, op->kind, &a, &in);
}
