/* Attention: one kernel on the CPU where that can serve, and otherwise composed of other ops. */
#include "base/fpmode.h"
#include "kernels/cpu/entry.h"
#include "ops/library/matmul.h"
#include "ops/record.h"
#include "scheduler/devices/device.h"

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

static rill_status check_mask(rill_scope *s, const rill_tensor *mask, rill_shape scores)
{
    return mask ? check_broadcasts_to(s, "a mask", mask, scores) : RILL_OK;
}

/* What to add to the scores: 0 or the mask where a query may look, and -infinity elsewhere. */
static rill_tensor *bias_for(rill_scope *s, rill_dtype dtype, rill_shape scores, rill_tensor *mask,
                             bool causal)
{
    rill_tensor *zero = F(zeros, dtype, RILL_SHAPE_SCALAR);
    rill_tensor *bias = !mask                      ? zero
                        : mask->dtype == RILL_BOOL ? IF(mask, zero, N(-INFINITY))
                                                   : F(astype, mask, dtype);
    if (!causal)
        return bias;
    rill_tensor *earlier =
        F(tril, F(ones, RILL_BOOL, (rill_shape){2, scores.dims + scores.rank - 2}), 0);
    return IF(earlier, bias, N(-INFINITY));
}

/* ---- In other ops ---- */

/* A query that sees nothing is let see everything, and its result is dropped, so that no NaN is
 * made on the way there or back. */
static rill_tensor *attend(rill_scope *s, rill_tensor *scores, rill_tensor *bias, rill_tensor *v)
{
    rill_tensor *barred = EQ(bias, N(-INFINITY));
    rill_tensor *blind = barred->rank ? F(all, barred, RILL_AXES(-1), true) : barred;
    return IF(blind, N(0), F(matmul, F(softmax, ADD(scores, IF(blind, N(0), bias)), -1), v));
}

static rill_tensor *attend_in_ops(rill_scope *s, rill_tensor *const qkv[3], rill_tensor *mask,
                                  bool causal, double scale, rill_dtype dtype)
{
    rill_tensor *q = F(astype, qkv[0], dtype), *k = F(astype, qkv[1], dtype);
    rill_tensor *scores = MUL(F(matmul, q, F(matrix_transpose, k)), N(scale));
    if (is_error(scores))
        return scores;
    if (check_mask(s, mask, tensor_shape(scores)))
        return scope_fail(s);
    rill_tensor *v = F(astype, qkv[2], dtype);
    if (!mask && !causal)
        return F(matmul, F(softmax, scores, -1), v);
    return attend(s, scores, bias_for(s, dtype, tensor_shape(scores), mask, causal), v);
}

/* ---- In one kernel ---- */

/* Whether the CPU's own kernel can do it all, and if so the shapes of its scores and result. It has
 * no gradient, and leaves mistakes for the separate ops to name. */
static bool suits_one_kernel(const rill_scope *s, rill_tensor *const all[4], rill_dtype dtype,
                             rill_dims *scores, rill_dims *result)
{
    const rill_tensor *q = all[0], *k = all[1], *v = all[2];
    int64_t queries = q->dims[q->rank - 2], keys = k->dims[k->rank - 2];
    int64_t depth = q->dims[q->rank - 1], width = v->dims[v->rank - 1];
    dims_set(scores, (rill_shape){q->rank - 2, q->dims});
    if (!device_is_cpu(s->device) || any_is_recorded(all, 4) || !depth ||
        MAX(MAX(keys, queries), MAX(depth, width)) > INT_MAX ||
        !cpu_multiplies_in_panels(s->device->state, dtype, queries, keys, depth) ||
        !cpu_multiplies_in_panels(s->device->state, dtype, queries, width, keys) ||
        !shape_broadcast(scores, (rill_shape){k->rank - 2, k->dims}))
        return false;
    dims_set(result, dims_shape(scores));
    if (!shape_broadcast(result, (rill_shape){v->rank - 2, v->dims}))
        return false;
    scores->at[scores->rank++] = result->at[result->rank++] = queries;
    scores->at[scores->rank++] = keys;
    result->at[result->rank++] = width;
    return true;
}

/* With two axes at least, and each row stored in full. */
static rill_tensor *in_whole_rows(rill_scope *s, rill_tensor *bias, int64_t keys)
{
    rill_dims dims;
    dims_set(&dims, RILL_SHAPE(1, keys));
    shape_broadcast(&dims, tensor_shape(bias));
    bias = build_stored(s, F(broadcast_to, bias, dims_shape(&dims)));
    return is_error(bias) || bias->strides[bias->rank - 1] == 1 ? bias : build_copy(s, bias);
}

static rill_tensor *attend_in_one_kernel(rill_scope *s, rill_tensor *const qkv[3],
                                         rill_tensor *bias, double scale, rill_dtype dtype,
                                         rill_shape shape)
{
    struct held held = {s->op,
                        {as_factor(s, qkv[0], dtype),
                         as_factor(s, F(matrix_transpose, qkv[1]), dtype),
                         as_factor(s, qkv[2], dtype),
                         bias ? in_whole_rows(s, bias, qkv[1]->dims[qkv[1]->rank - 2]) : NULL},
                        (rill_kernel_kind)CPU_KERNEL_ATTENTION,
                        .number = scale};
    return build_held(s, dtype, shape, held);
}

rill_tensor *rill_attention(rill_scope *s, rill_tensor *q, rill_tensor *k, rill_tensor *v,
                            rill_tensor *mask, bool causal, double scale)
{
    rill_tensor *all[] = {q, k, v, mask ? mask : q};
    rill_dtype dtype;
    if (op_begin(s, &op_attention, all, 4) || check_attention(s, all, &dtype) ||
        (mask && mask->dtype != RILL_BOOL &&
         check_dtype(s, "a mask that is not bool", mask->dtype, KIND_FLOAT)))
        return op_fail(s);
    if (scale == 0)
        scale = fpmode_divide(1, fpmode_sqrt((double)MAX(q->dims[q->rank - 1], 1)));
    rill_dims of_scores, of_result;
    rill_dtype wide = dtype_computed(dtype);
    if (!suits_one_kernel(s, all, wide, &of_scores, &of_result))
        return op_end(s, F(astype, attend_in_ops(s, all, mask, causal, scale, wide), dtype));
    rill_shape scores = dims_shape(&of_scores), shape = dims_shape(&of_result);
    if (check_shape(s, scores) || check_shape(s, shape) || check_mask(s, mask, scores))
        return op_fail(s);
    rill_tensor *bias = mask || causal ? bias_for(s, wide, scores, mask, causal) : NULL;
    return op_end(s, F(astype, attend_in_one_kernel(s, all, bias, scale, wide, shape), dtype));
}
