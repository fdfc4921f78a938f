/* The attention op: its checks, and the one kernel that a backend may take whole. */
#include "ops/library/attention.h"

#include "base/fpmode.h"
#include "ops/decompose.h"
#include "ops/library/matmul.h"
#include "ops/library/views.h"
#include "ops/weak.h"

#include <limits.h>

static rill_status check_attention(rill_scope *s, rill_tensor *const qkv[3], rill_dtype *dtype)
{
    const rill_tensor *q = qkv[0], *k = qkv[1], *v = qkv[2];
    for (size_t i = 0; i < 3; i++)
        if (check_rank(s, qkv[i], 2, MAX_RANK))
            return RILL_ERR_INVALID;
    if (q->dims[q->rank - 1] != k->dims[k->rank - 1] ||
        k->dims[k->rank - 2] != v->dims[v->rank - 2])
        return refuse(s, "shapes %s, %s and %s are not [..., L, E], [..., S, E] and [..., S, V]",
                      SHAPE_OF(q), SHAPE_OF(k), SHAPE_OF(v));
    return check_promotion(s, qkv, 3, dtype) ? RILL_ERR_INVALID
                                             : check_dtype(s, NULL, *dtype, KIND_FLOAT);
}

/* Finds the shape of the result. */
static rill_status check_shapes(rill_scope *s, rill_tensor *const qkv[3], const rill_tensor *mask,
                                rill_dims *result)
{
    const rill_tensor *q = qkv[0], *k = qkv[1], *v = qkv[2];
    rill_dims of_scores, *scores = &of_scores;
    dims_set(scores, (rill_shape){q->rank - 2, q->dims});
    bool agree = shape_broadcast(scores, (rill_shape){k->rank - 2, k->dims});
    dims_set(result, dims_shape(scores));
    if (!agree || !shape_broadcast(result, (rill_shape){v->rank - 2, v->dims}))
        return refuse(s, "shapes %s, %s and %s: the leading axes do not broadcast", SHAPE_OF(q),
                      SHAPE_OF(k), SHAPE_OF(v));
    scores->at[scores->rank++] = result->at[result->rank++] = q->dims[q->rank - 2];
    scores->at[scores->rank++] = k->dims[k->rank - 2];
    result->at[result->rank++] = v->dims[v->rank - 1];
    if (check_shape(s, dims_shape(scores)) || check_shape(s, dims_shape(result)))
        return last_error()->status;
    return mask ? check_broadcasts_to(s, "a mask", mask, dims_shape(scores)) : RILL_OK;
}

/* ---- In one kernel ---- */

static bool suits_one_kernel(const struct attention *a, const struct attention_operands *in)
{
    const rill_tensor *q = in->at[QUERIES], *k = in->at[KEYS], *v = in->at[VALUES];
    int64_t queries = q->dims[q->rank - 2], keys = k->dims[k->rank - 2];
    int64_t depth = q->dims[q->rank - 1], width = v->dims[v->rank - 1];
    return fabs(a->scale) <= dtypes[q->dtype].max && depth && keys &&
           MAX(MAX(keys, queries), MAX(depth, width)) <= INT_MAX;
}

/* The operation's `operand_dtype` is the one that was given. */
void decompose_attention(rill_scope *s, const struct operation *op, rill_tensor *const operands[],
                         rill_tensor *results[])
{
    rill_tensor *bias = operands[MASK];
    const struct attention a = {op->number, op->operand_dtype, bias != NULL};
    const struct attention_operands in = {
        RESULT + 1,
        {operands[QUERIES], F(matrix_transpose, operands[KEYS]), operands[VALUES],
         bias ? bias : F(ones, RILL_BOOL, RILL_SHAPE(1, 1)), F(zeros_like, *results)}};
    rill_tensor *error = first_error(in.at, in.count);
    *results = error ? error : attention_decomposed(s, &a, &in);
}

/* What to add to the scores: 0 or the mask where a query may look, and -infinity elsewhere. Each of
 * its rows is stored in full. */
static rill_tensor *bias_for(rill_scope *s, const struct attention *a,
                             const struct attention_operands *in)
{
    rill_tensor *mask = in->at[MASK], *k = in->at[KEYS];
    if (!a->is_masked)
        return attention_causal_mask(s, a, in, k->dtype);
    rill_tensor *bias = mask->dtype == RILL_BOOL ? F(zeros, k->dtype, RILL_SHAPE_SCALAR)
                                                 : F(astype, mask, k->dtype);
    if (a->is_causal || mask->dtype == RILL_BOOL)
        bias = IF(attention_seen(s, a, in), bias, N(-INFINITY));
    rill_dims dims;
    dims_set(&dims, RILL_SHAPE(1, k->dims[k->rank - 2]));
    shape_broadcast(&dims, tensor_shape(bias));
    bias = build_stored(s, F(broadcast_to, bias, dims_shape(&dims)));
    return is_error(bias) || bias->strides[bias->rank - 1] == 1 ? bias : build_copy(s, bias);
}

static void attend_in_one_kernel(rill_scope *s, const struct attention *a,
                                 const struct attention_operands *in, unsigned wanted,
                                 rill_tensor *out[])
{
    (void)wanted;
    rill_dtype dtype = in->at[QUERIES]->dtype;
    struct held held = {
        {s->op, RILL_KERNEL_ATTENTION, .operand_dtype = a->given, .number = a->scale},
        {as_factor(s, in->at[QUERIES], dtype),
         as_factor(s, F(matrix_transpose, in->at[KEYS]), dtype),
         as_factor(s, in->at[VALUES], dtype),
         a->is_masked || a->is_causal ? bias_for(s, a, in) : NULL}};
    out[RESULT] = build_held(s, dtype, tensor_shape(in->at[RESULT]), held);
}

/* Whether a bias for all the scores at once would be far larger than the operands. */
static bool needs_large_bias(const struct attention *a, const struct attention_operands *in)
{
    const rill_tensor *q = in->at[QUERIES], *k = in->at[KEYS], *mask = in->at[MASK];
    double rows = (double)(a->is_causal ? q->dims[q->rank - 2] : mask->dims[mask->rank - 2]);
    double matrices = (double)span(tensor_shape(mask), 0, mask->rank - 2);
    bool is_bias = !a->is_causal && mask->dtype == q->dtype && mask->strides[mask->rank - 1] == 1 &&
                   mask->dims[mask->rank - 1] > 1;
    return a->is_masked && !is_bias &&
           matrices * rows * (double)k->dims[k->rank - 2] >
               (double)MAX(tensor_count(q) + tensor_count(k), 1 << 19);
}

static rill_tensor *attend(rill_scope *s, const struct attention *a,
                           const struct attention_operands *in)
{
    rill_tensor *out[RESULT + 1];
    if (!suits_one_kernel(a, in))
        return attention_decomposed(s, a, in);
    s->unrecorded++;
    if (needs_large_bias(a, in))
        attention_in_tiles(s, attend_in_one_kernel, a, in, 1U << RESULT, out);
    else
        attend_in_one_kernel(s, a, in, 1U << RESULT, out);
    s->unrecorded--;
    return out[RESULT];
}

/* ---- The op ---- */

static rill_tensor *as_matrices(rill_scope *s, rill_tensor *mask)
{
    if (!mask)
        return F(ones, RILL_BOOL, RILL_SHAPE(1, 1));
    return mask->rank < 2 ? F(reshape, mask, RILL_SHAPE(1, tensor_count(mask))) : mask;
}

rill_tensor *rill_attention(rill_scope *s, rill_tensor *q, rill_tensor *k, rill_tensor *v,
                            rill_tensor *mask, bool causal, double scale)
{
    rill_tensor *all[] = {q, k, v, mask ? mask : q};
    rill_dtype dtype;
    rill_dims dims;
    if (op_begin(s, &op_attention, all, 4) || check_attention(s, all, &dtype) ||
        (mask && mask->dtype != RILL_BOOL &&
         check_dtype(s, "a mask that is not bool", mask->dtype, KIND_FLOAT)) ||
        check_shapes(s, all, mask, &dims))
        return op_fail(s);
    if (scale == 0)
        scale = fpmode_divide(1, fpmode_sqrt((double)MAX(q->dims[q->rank - 1], 1)));
    struct attention a = {scale, weak_room(all, 3, dtype), mask != NULL, causal};
    struct attention_operands in = {RESULT + 1,
                                    {WIDENED(q, a.given), WIDENED(k, a.given), WIDENED(v, a.given),
                                     as_matrices(s, mask), F(zeros, dtype, dims_shape(&dims))}};
    rill_tensor *error = first_error(in.at, in.count);
    return op_end(s, error ? error
                           : F(astype, attention_record(s, attend(s, &a, &in), &a, &in), dtype));
}
