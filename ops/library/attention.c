/* Attention: one kernel on the CPU where that can serve, and otherwise composed of other ops. */
#include "base/fpmode.h"
#include "kernels/cpu/entry.h"
#include "ops/library/matmul.h"
#include "ops/library/reductions.h"
#include "ops/library/views.h"
#include "ops/record.h"
#include "ops/weak.h"
#include "scheduler/devices/device.h"

#include <float.h>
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

/* Finds the shapes of the scores and of the result. */
static rill_status check_shapes(rill_scope *s, rill_tensor *const qkv[3], const rill_tensor *mask,
                                rill_dims *scores, rill_dims *result)
{
    const rill_tensor *q = qkv[0], *k = qkv[1], *v = qkv[2];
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

/* What is hidden gets a weight of 0, forwards and back. That does not cancel an infinity or a NaN,
 * so those are kept out of the products. */
static rill_tensor *finite_part(rill_scope *s, rill_tensor *x)
{
    return IF(F(isfinite, x), x, N(0));
}

/* The inputs are q, k and the bias, and the memo is the scale. A score that is seen and not finite
 * has made its query's gradient NaN already. */
static rill_tensor *scores_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    if (back->which == 2)
        return back->g;
    double scale = *(const double *)back->memo;
    rill_tensor *g = back->which == 0 ? back->g : F(matrix_transpose, back->g);
    rill_tensor *other = finite_part(s, back->inputs[1 - back->which]);
    return fabs(scale) < 1 ? F(matmul, g, MUL(other, N(scale)))
                           : MUL(F(matmul, g, other), N(scale));
}

struct scoring {
    rill_tensor *q, *k;
    rill_tensor *bias, *seen; /* either may be NULL */
    double scale;
};

static rill_tensor *plain_scores(rill_scope *s, struct scoring of)
{
    rill_tensor *y = MUL(F(matmul, of.q, F(matrix_transpose, of.k)), N(of.scale));
    y = of.bias ? ADD(y, of.bias) : y;
    return of.seen ? IF(of.seen, y, N(-INFINITY)) : y;
}

/* For each query, the base-2 logarithm of a bound on its products with the keys' elements. */
static rill_tensor *largest_term(rill_scope *s, struct scoring of)
{
    rill_tensor *keys = F(abs, finite_part(s, of.k));
    if (of.seen)
        keys = IF(F(expand_dims, F(any, of.seen, RILL_AXES(-2), false), -1), keys, N(0));
    rill_tensor *most = F(log2, F(max, keys, RILL_AXES(-2), true));
    rill_start(most); /* so that it is not computed again for each query */
    return F(max, ADD(F(log2, F(abs, of.q)), most), RILL_AXES(-1), true);
}

/* Each score less its query's largest, which is all that a softmax needs. Each query is divided by
 * a power of two, which changes no bits, so that neither a score nor its sum with the bias can
 * overflow. Any more would lose the query's small elements. The divisor itself may be out of range,
 * so its root is used twice. */
static rill_tensor *shifted_scores(rill_scope *s, struct scoring of, double growth)
{
    int top = ilogb(dtypes[of.q->dtype].max) - 2;
    rill_tensor *excess = ADD(largest_term(s, of), N(logb(fmin(growth, DBL_MAX)) + 1 - top));
    rill_tensor *root = F(pow, N(2), F(clip, F(ceil, MUL(excess, N(0.5))), N(1), N(top)));
    rill_start(root);
    of.q = DIV(DIV(of.q, root), root);
    of.bias = of.bias ? DIV(DIV(of.bias, root), root) : NULL;
    rill_tensor *y = plain_scores(s, of);
    return is_error(y) ? y : MUL(MUL(SUB(y, shift_for(s, y, RILL_AXES(-1))), root), root);
}

/* `given` is the dtype that the operands came in. Below SAFE, a score can be added to any bias. */
static rill_tensor *scores_of(rill_scope *s, struct scoring of, rill_dtype given)
{
    const double SAFE = 0x1p100, most = dtypes[given].max;
    if (is_error(of.q) || is_error(of.k))
        return is_error(of.q) ? of.q : of.k;
    double growth = (double)of.q->dims[of.q->rank - 1] * fmax(fabs(of.scale), 1);
    s->unrecorded++;
    rill_tensor *y = growth < SAFE / most / most || !tensor_count(of.q) || !tensor_count(of.k)
                         ? plain_scores(s, of)
                         : shifted_scores(s, of, growth);
    s->unrecorded--;
    return record(s, y, RULE(scores_gradient, INPUTS), (rill_tensor *[]){of.q, of.k, of.bias},
                  of.bias ? 3 : 2, &of.scale, sizeof of.scale);
}

/* The inputs are the scores, and which of them are seen. */
static rill_tensor *weights_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    rill_tensor *seen = back->inputs[1], *y = back->y;
    rill_tensor *total = F(sum, MUL(IF(seen, back->g, N(0)), y), RILL_AXES(-1), true);
    return IF(seen, MUL(y, SUB(back->g, total)), N(0));
}

/* A query that sees nothing has a softmax of NaNs, and so gets weights of 0. */
static rill_tensor *weights_of(rill_scope *s, rill_tensor *scores, rill_tensor *seen)
{
    s->unrecorded++;
    rill_tensor *y = IF(seen, F(softmax, scores, -1), N(0));
    s->unrecorded--;
    return record(s, y, RULE(weights_gradient, RESULT), TENSORS(scores, seen), NULL, 0);
}

/* For each query, the sum of the infinities and NaNs in the values that it sees. */
static rill_tensor *nonfinite_sum(rill_scope *s, rill_tensor *seen, rill_tensor *v,
                                  rill_shape result)
{
    size_t last = result.rank - 1;
    int64_t rows = seen->dims[seen->rank - 2], keys = v->dims[v->rank - 2];
    rill_dims dims, other;
    rill_shape shape = resized(&dims, result, last - 1, rows);
    struct held held = {s->op,
                        {F(broadcast_to, v, resized(&other, shape, last - 1, keys))},
                        RILL_KERNEL_NONFINITE_SUM,
                        .operand_dtype = v->dtype,
                        .outer = span(shape, 0, last - 1),
                        .extent = keys,
                        .inner = shape.dims[last]};
    held.operands[1] = F(broadcast_to, seen, resized(&other, shape, last, keys));
    return build_held(s, v->dtype, shape, held);
}

static rill_tensor *mixture(rill_scope *s, rill_tensor *weights, rill_tensor *v, rill_tensor *seen);

/* The inputs are those of mixture(). */
static rill_tensor *mixture_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    rill_tensor *const *in = back->inputs;
    return back->which == 0
               ? F(matmul, back->g, F(matrix_transpose, in[1]))
               : mixture(s, F(matrix_transpose, in[0]), back->g, F(matrix_transpose, in[2]));
}

static rill_tensor *mixture(rill_scope *s, rill_tensor *weights, rill_tensor *v, rill_tensor *seen)
{
    s->unrecorded++;
    rill_tensor *y = F(matmul, weights, finite_part(s, v));
    if (!is_error(y) && tensor_count(v))
        y = is_error(seen) ? seen : ADD(y, nonfinite_sum(s, seen, v, tensor_shape(y)));
    s->unrecorded--;
    return record(s, y, RULE(mixture_gradient, INPUTS), TENSORS(weights, v, seen), NULL, 0);
}

static rill_tensor *attend_in_ops(rill_scope *s, rill_tensor *const qkv[3], rill_tensor *mask,
                                  bool causal, double scale, rill_dtype dtype, rill_shape scores)
{
    rill_dtype wide = dtype_computed(dtype);
    struct scoring of = {F(astype, qkv[0], wide), F(astype, qkv[1], wide), .scale = scale};
    rill_tensor *v = F(astype, qkv[2], wide);
    if (!mask && !causal)
        return F(matmul, F(softmax, scores_of(s, of, dtype), -1), v);
    rill_tensor *bias = bias_for(s, wide, scores, mask, causal);
    of.bias = mask && mask->dtype != RILL_BOOL ? bias : NULL;
    of.seen = F(not_equal, bias, N(-INFINITY));
    while (!is_error(of.seen) && of.seen->rank < 2)
        of.seen = F(expand_dims, of.seen, 0);
    rill_start(of.seen); /* it has many uses, and would use up the ops that may be held back */
    return mixture(s, weights_of(s, scores_of(s, of, dtype), of.seen), v, of.seen);
}

/* ---- In one kernel ---- */

/* The CPU's own kernel has no gradient. */
static bool suits_one_kernel(const rill_scope *s, rill_tensor *const all[4], rill_dtype dtype)
{
    const rill_tensor *q = all[0], *k = all[1], *v = all[2];
    int64_t queries = q->dims[q->rank - 2], keys = k->dims[k->rank - 2];
    int64_t depth = q->dims[q->rank - 1], width = v->dims[v->rank - 1];
    return device_is_cpu(s->device) && !any_is_recorded(all, 4) && depth &&
           MAX(MAX(keys, queries), MAX(depth, width)) <= INT_MAX &&
           cpu_multiplies_in_panels(s->device->state, dtype, queries, keys, depth) &&
           cpu_multiplies_in_panels(s->device->state, dtype, queries, width, keys);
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
    rill_dims of_scores, of_result;
    if (op_begin(s, &op_attention, all, 4) || check_attention(s, all, &dtype) ||
        (mask && mask->dtype != RILL_BOOL &&
         check_dtype(s, "a mask that is not bool", mask->dtype, KIND_FLOAT)) ||
        check_shapes(s, all, mask, &of_scores, &of_result))
        return op_fail(s);
    if (scale == 0)
        scale = fpmode_divide(1, fpmode_sqrt((double)MAX(q->dims[q->rank - 1], 1)));
    rill_dtype room = weak_room(all, 3, dtype), wide = dtype_computed(room);
    rill_shape scores = dims_shape(&of_scores), shape = dims_shape(&of_result);
    if (fabs(scale) > dtypes[wide].max || !suits_one_kernel(s, all, wide))
        return op_end(s,
                      F(astype, attend_in_ops(s, all, mask, causal, scale, room, scores), dtype));
    rill_tensor *bias = mask || causal ? bias_for(s, wide, scores, mask, causal) : NULL;
    return op_end(s, F(astype, attend_in_one_kernel(s, all, bias, scale, wide, shape), dtype));
}
