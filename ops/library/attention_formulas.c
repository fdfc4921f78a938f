/* Attention and its gradients in other ops, for operands whose scores are few enough to store. The
 * steps have rules of their own, which keep what is hidden out of the higher derivatives too. */
#include "ops/library/attention.h"
#include "ops/library/indexing.h"
#include "ops/library/reductions.h"
#include "ops/library/views.h"
#include "ops/record.h"

#include <float.h>

/* What is hidden gets a weight of 0, forwards and back. That does not cancel an infinity or a NaN,
 * so those are kept out of the products. */
static rill_tensor *finite_part(rill_scope *s, rill_tensor *x)
{
    return IF(F(isfinite, x), x, N(0));
}

/* ---- Scores ---- */

/* The gradient of the queries, from that of the scores and from the keys; or that of the keys, from
 * its transpose and the queries. A score that is seen and not finite has made its query's gradient
 * NaN already. */
static rill_tensor *through_scores(rill_scope *s, rill_tensor *g, rill_tensor *other, double scale)
{
    other = finite_part(s, other);
    return fabs(scale) < 1 ? F(matmul, g, MUL(other, N(scale)))
                           : MUL(F(matmul, g, other), N(scale));
}

/* The inputs are q, k and the bias, and the memo is the scale. */
static rill_tensor *scores_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    if (back->which == 2)
        return back->g;
    return through_scores(s, back->which == 0 ? back->g : F(matrix_transpose, back->g),
                          back->inputs[1 - back->which], *(const double *)back->memo);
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

/* ---- Weights ---- */

static rill_tensor *where_seen(rill_scope *s, rill_tensor *seen, rill_tensor *x)
{
    return seen ? IF(seen, x, N(0)) : x;
}

/* The gradient of the scores, from that of the weights. */
static rill_tensor *through_weights(rill_scope *s, rill_tensor *g, rill_tensor *weights,
                                    rill_tensor *seen)
{
    rill_tensor *total = F(sum, MUL(where_seen(s, seen, g), weights), RILL_AXES(-1), true);
    return where_seen(s, seen, MUL(weights, SUB(g, total)));
}

/* The inputs are the scores, and which of them are seen. */
static rill_tensor *weights_gradient(const struct backward *back)
{
    return through_weights(back->s, back->g, back->y, back->inputs[1]);
}

/* A query that sees nothing has a softmax of NaNs, and so gets weights of 0. */
static rill_tensor *weights_of(rill_scope *s, const struct attention *a,
                               const struct attention_operands *in, rill_tensor *seen)
{
    rill_tensor *q = in->at[QUERIES], *mask = in->at[MASK];
    rill_tensor *bias = mask->dtype == RILL_BOOL ? NULL : F(astype, mask, q->dtype);
    rill_tensor *scores = scores_of(
        s, (struct scoring){q, F(astype, in->at[KEYS], q->dtype), bias, seen, a->scale}, a->given);
    if (!seen)
        return F(softmax, scores, -1);
    s->unrecorded++;
    rill_tensor *y = where_seen(s, seen, F(softmax, scores, -1));
    s->unrecorded--;
    return record(s, y, RULE(weights_gradient, RESULT), TENSORS(scores, seen), NULL, 0);
}

/* ---- Mixing the values ---- */

/* For each query, the sum of the infinities and NaNs in the values that it sees. */
static rill_tensor *nonfinite_sum(rill_scope *s, rill_tensor *seen, rill_tensor *v,
                                  rill_shape result)
{
    size_t last = result.rank - 1;
    int64_t rows = seen->dims[seen->rank - 2], keys = v->dims[v->rank - 2];
    rill_dims dims, other;
    rill_shape shape = resized(&dims, result, last - 1, rows);
    struct held held = {{s->op, RILL_KERNEL_NONFINITE_SUM, .operand_dtype = v->dtype,
                         .outer = span(shape, 0, last - 1), .extent = keys,
                         .inner = shape.dims[last]},
                        {F(broadcast_to, v, resized(&other, shape, last - 1, keys))}};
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
    if (!seen)
        return F(matmul, weights, v);
    s->unrecorded++;
    rill_tensor *y = F(matmul, weights, finite_part(s, v));
    if (!is_error(y) && tensor_count(v))
        y = is_error(seen) ? seen : ADD(y, nonfinite_sum(s, seen, v, tensor_shape(y)));
    s->unrecorded--;
    return record(s, y, RULE(mixture_gradient, INPUTS), TENSORS(weights, v, seen), NULL, 0);
}

/* ---- Which keys are seen ---- */

/* A kernel cannot be asked to fail, but a gather fails by itself. */
static rill_tensor *checked_length(rill_scope *s, rill_tensor *length, int64_t capacity)
{
    rill_tensor *allowed = build_positions(s, RILL_SHAPE(1, capacity + 1));
    return F(reshape, picked(s, allowed, F(reshape, length, RILL_SHAPE(tensor_count(length)))),
             tensor_shape(length));
}

/* Whether a key comes no later than a query depends only on the distance between them. So each row
 * is a view of one short vector, and starts a step before the row above. `diagonal` is [..., 1, 1].
 */
static rill_tensor *causal_mask(rill_scope *s, int64_t queries, int64_t keys, rill_tensor *diagonal)
{
    rill_tensor *line = F(less_equal, build_positions(s, RILL_SHAPE(1, queries + keys)),
                          ADD(diagonal, WHOLE(queries)));
    if (is_error(line))
        return line;
    size_t last = line->rank - 1;
    int64_t step = line->strides[last];
    rill_dims dims, strides;
    resized(&dims, tensor_shape(line), last, keys);
    dims.at[last - 1] = queries;
    resized(&strides, (rill_shape){line->rank, line->strides}, last - 1, -step);
    return build_view(s, line, dims_shape(&dims), queries * step, strides.at);
}

/* As bools that broadcast to the scores; NULL if every query sees every key. */
static rill_tensor *seen_keys(rill_scope *s, const struct attention *a,
                              const struct attention_operands *in)
{
    rill_tensor *q = in->at[QUERIES], *k = in->at[KEYS], *seen = a->is_masked ? in->at[MASK] : NULL;
    int64_t keys = k->dims[k->rank - 2];
    if (seen && seen->dtype != RILL_BOOL)
        seen = F(not_equal, F(astype, seen, q->dtype), N(-INFINITY));
    if (a->is_causal || a->is_cached) {
        rill_tensor *length = a->is_cached ? checked_length(s, in->at[LENGTH], keys) : WHOLE(0);
        rill_tensor *earlier = a->is_causal ? causal_mask(s, q->dims[q->rank - 2], keys,
                                                          ADD(length, WHOLE(a->diagonal)))
                                            : F(less, build_positions(s, RILL_SHAPE(keys)), length);
        seen = seen ? AND(seen, earlier) : earlier;
    }
    if (seen)
        rill_start(seen); /* it has many uses, and would use up the ops that may be held back */
    return seen;
}

/* ---- The whole ---- */

rill_tensor *attention_weights(rill_scope *s, const struct attention *a,
                               const struct attention_operands *in)
{
    return weights_of(s, a, in, seen_keys(s, a, in));
}

void attention_values(rill_scope *s, const struct attention *a, const struct attention_operands *in,
                      unsigned wanted, rill_tensor *out[])
{
    (void)wanted;
    rill_tensor *seen = seen_keys(s, a, in), *v = F(astype, in->at[VALUES], in->at[QUERIES]->dtype);
    out[RESULT] = is_error(v) ? v : mixture(s, weights_of(s, a, in, seen), v, seen);
}

void attention_gradients(rill_scope *s, const struct attention *a,
                         const struct attention_operands *in, unsigned wanted, rill_tensor *out[])
{
    rill_tensor *g = in->at[RESULT], *seen = seen_keys(s, a, in);
    /* Only a higher derivative records this, and it needs the steps. */
    rill_tensor *weights = s->unrecorded ? attention_kernel(s, RILL_KERNEL_ATTENTION_WEIGHTS, a, in)
                                         : weights_of(s, a, in, seen);
    if (wanted & 1U << VALUES)
        out[VALUES] =
            mixture(s, F(matrix_transpose, weights), g, seen ? F(matrix_transpose, seen) : NULL);
    if (wanted != 1U << VALUES) {
        g = summed_like(s, F(matmul, g, F(matrix_transpose, in->at[VALUES])), weights);
        g = through_weights(s, g, weights, seen);
    }
    if (wanted & 1U << QUERIES)
        out[QUERIES] =
            through_scores(s, g, F(astype, in->at[KEYS], in->at[QUERIES]->dtype), a->scale);
    if (wanted & 1U << KEYS)
        out[KEYS] = through_scores(s, F(matrix_transpose, g), in->at[QUERIES], a->scale);
    if (wanted & 1U << MASK)
        out[MASK] = g;
    for (size_t i = 0; i < RESULT; i++)
        if (wanted & 1U << i)
            out[i] = summed_like(s, out[i], in->at[i]);
}
