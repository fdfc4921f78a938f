/* The attention ops, and their checks. */
#include "ops/library/attention.h"

#include "base/fpmode.h"
#include "ops/library/views.h"
#include "ops/weak.h"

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
                                const rill_tensor *length, rill_dims *result)
{
    const rill_tensor *q = qkv[0], *k = qkv[1], *v = qkv[2];
    rill_dims of_scores, *scores = &of_scores;
    dims_set(scores, (rill_shape){q->rank - 2, q->dims});
    bool agree = shape_broadcast(scores, (rill_shape){k->rank - 2, k->dims});
    dims_set(result, dims_shape(scores));
    if (!agree || !shape_broadcast(result, (rill_shape){v->rank - 2, v->dims}))
        return refuse(s, "shapes %s, %s and %s: the leading axes do not broadcast", SHAPE_OF(q),
                      SHAPE_OF(k), SHAPE_OF(v));
    if (length && check_broadcasts_to(s, "a length", length, dims_shape(scores)))
        return RILL_ERR_INVALID;
    scores->at[scores->rank++] = result->at[result->rank++] = q->dims[q->rank - 2];
    scores->at[scores->rank++] = k->dims[k->rank - 2];
    result->at[result->rank++] = v->dims[v->rank - 1];
    if (check_shape(s, dims_shape(scores)) || check_shape(s, dims_shape(result)))
        return last_error()->status;
    return mask ? check_broadcasts_to(s, "a mask", mask, dims_shape(scores)) : RILL_OK;
}

static rill_status check_length(rill_scope *s, const rill_tensor *length)
{
    return weak_gives_way(length) ? weak_check(s, length, RILL_INT64)
                                  : check_dtype(s, "the length", length->dtype, KIND_INTEGER);
}

/* ---- Operands as attention.h has them ---- */

static rill_tensor *mask_operand(rill_scope *s, rill_tensor *mask)
{
    if (!mask)
        return attention_absent(s);
    return mask->rank < 2 ? F(reshape, mask, RILL_SHAPE(1, tensor_count(mask))) : mask;
}

static rill_tensor *length_operand(rill_scope *s, rill_tensor *length)
{
    if (!length)
        return attention_absent(s);
    return F(expand_dims, F(expand_dims, F(astype, length, RILL_INT64), -1), -1);
}

static bool has_one_along_batch(const rill_tensor *x)
{
    return x->rank < 3 || x->dims[x->rank - 3] == 1;
}

/* Single queries that share their keys and values, as grouped heads do, are best taken together. */
static bool can_be_grouped(const struct attention *a, const struct attention_operands *in)
{
    const rill_tensor *q = in->at[QUERIES];
    return !a->is_causal && q->dims[q->rank - 2] == 1 && !has_one_along_batch(q) &&
           has_one_along_batch(in->at[KEYS]) && has_one_along_batch(in->at[VALUES]) &&
           has_one_along_batch(in->at[LENGTH]);
}

/* Swapping the queries' axis with the one before undoes itself. */
static rill_tensor *regrouped(rill_scope *s, rill_tensor *x)
{
    return x->rank < 3 ? x : F(moveaxis, x, RILL_AXES(-3), RILL_AXES(-2));
}

static rill_tensor *attended(rill_scope *s, const struct attention *a, struct attention_operands in)
{
    rill_tensor *error = first_error(in.at, in.count);
    if (error)
        return error;
    if (!can_be_grouped(a, &in))
        return attention_record(s, attention_kernel(s, RILL_KERNEL_ATTENTION, a, &in), a, &in);
    in.at[QUERIES] = regrouped(s, in.at[QUERIES]);
    in.at[MASK] = regrouped(s, in.at[MASK]);
    in.at[RESULT] = regrouped(s, in.at[RESULT]);
    return regrouped(s, attended(s, a, in));
}

/* ---- The ops ---- */

static rill_tensor *attend(rill_scope *s, const struct op *op, rill_tensor *const qkv[3],
                           rill_tensor *length, rill_tensor *mask, bool causal, double scale)
{
    rill_tensor *q = qkv[0], *k = qkv[1], *v = qkv[2];
    bool is_cached = op == &op_cached_attention;
    rill_tensor *all[] = {q, k, v, is_cached ? length : mask, mask};
    rill_dtype dtype;
    rill_dims dims;
    if (op_begin(s, op, all, 3 + (size_t)is_cached + (mask != NULL)) ||
        check_attention(s, qkv, &dtype) ||
        (mask && mask->dtype != RILL_BOOL &&
         check_dtype(s, "a mask that is not bool", mask->dtype, KIND_FLOAT)) ||
        (length && check_length(s, length)) || check_shapes(s, qkv, mask, length, &dims))
        return op_fail(s);
    if (scale == 0)
        scale = fpmode_divide(1, fpmode_sqrt((double)MAX(q->dims[q->rank - 1], 1)));
    int64_t queries = q->dims[q->rank - 2];
    struct attention a = {scale,
                          weak_room(qkv, 3, dtype),
                          mask != NULL,
                          is_cached,
                          causal && (!is_cached || queries > 1),
                          is_cached ? -queries : 0};
    /* The kernel widens only the part of a cache that is in use. */
    bool stays_narrow = is_cached && k->dtype == v->dtype && !is_weak(k) && !is_weak(v) &&
                        dtypes[k->dtype].size == 2 && dtype_is(k->dtype, KIND_FLOAT) &&
                        dtype_computed(a.given) == RILL_FLOAT32;
    struct attention_operands in = {RESULT + 1,
                                    {WIDENED(q, a.given), stays_narrow ? k : WIDENED(k, a.given),
                                     stays_narrow ? v : WIDENED(v, a.given), mask_operand(s, mask),
                                     length_operand(s, length),
                                     F(zeros, dtype, dims_shape(&dims))}};
    return op_end(s, F(astype, attended(s, &a, in), dtype));
}

rill_tensor *rill_attention(rill_scope *s, rill_tensor *q, rill_tensor *k, rill_tensor *v,
                            rill_tensor *mask, bool causal, double scale)
{
    return attend(s, &op_attention, (rill_tensor *[]){q, k, v}, NULL, mask, causal, scale);
}

rill_tensor *rill_cached_attention(rill_scope *s, rill_tensor *q, rill_tensor *k, rill_tensor *v,
                                   rill_tensor *length, rill_tensor *mask, bool causal,
                                   double scale)
{
    return attend(s, &op_cached_attention, (rill_tensor *[]){q, k, v}, length, mask, causal, scale);
}
