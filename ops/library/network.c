/* Cross-entropy and attention. */
#include "ops/library/indexing.h"
#include "ops/library/views.h"

rill_tensor *rill_cross_entropy(rill_scope *s, rill_tensor *logits, rill_tensor *labels)
{
    if (OP_BEGIN(s, cross_entropy, logits, labels) || check_rank(s, logits, 1, MAX_RANK) ||
        check_dtype(s, "the labels", labels->dtype, KIND_REAL))
        return op_fail(s);
    bool are_classes = dtype_is(labels->dtype, KIND_INTEGER);
    rill_shape wanted = {logits->rank - are_classes, logits->dims};
    rill_dtype dtype = logits->dtype;
    if (!shape_equal(tensor_shape(labels), wanted))
        return op_refuse(s, "logits of shape %s need %s labels of shape %s, not %s",
                         SHAPE_OF(logits), dtypes[labels->dtype].name, SHAPE_TEXT(wanted),
                         SHAPE_OF(labels));
    if (!are_classes && check_promotion(s, TENSORS(logits, labels), &dtype))
        return op_fail(s);
    rill_tensor *logs = F(log_softmax, WIDENED(logits, dtype), -1);
    rill_tensor *likelihood =
        are_classes ? picked(s, logs, labels) : F(sum, MUL(logs, labels), RILL_AXES(-1), false);
    return op_end(s, F(astype, SUB(N(0), likelihood), dtype));
}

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

/* What to add to the scores: 0 or the mask where a query may look, and -infinity elsewhere. */
static rill_tensor *bias_for(rill_scope *s, const rill_tensor *scores, rill_tensor *mask,
                             bool causal)
{
    rill_tensor *zero = F(zeros, scores->dtype, RILL_SHAPE_SCALAR);
    rill_tensor *bias = !mask                      ? zero
                        : mask->dtype == RILL_BOOL ? IF(mask, zero, N(-INFINITY))
                                                   : F(astype, mask, scores->dtype);
    if (!causal)
        return bias;
    rill_tensor *earlier =
        F(tril, F(ones, RILL_BOOL, (rill_shape){2, scores->dims + scores->rank - 2}), 0);
    return IF(earlier, bias, N(-INFINITY));
}

/* A query that sees nothing is let see everything, and its result is dropped, so that no NaN is
 * made on the way there or back. */
static rill_tensor *attend(rill_scope *s, rill_tensor *scores, rill_tensor *bias, rill_tensor *v)
{
    rill_tensor *barred = EQ(bias, N(-INFINITY));
    rill_tensor *blind = barred->rank ? F(all, barred, RILL_AXES(-1), true) : barred;
    return IF(blind, N(0), F(matmul, F(softmax, ADD(scores, IF(blind, N(0), bias)), -1), v));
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
    scale = scale != 0 ? scale : 1 / sqrt((double)MAX(q->dims[q->rank - 1], 1));
    rill_tensor *scores =
        MUL(F(matmul, WIDENED(q, dtype), F(matrix_transpose, WIDENED(k, dtype))), N(scale));
    if (is_error(scores))
        return op_end(s, scores);
    if (mask && check_broadcasts_to(s, "a mask", mask, tensor_shape(scores)))
        return op_fail(s);
    v = WIDENED(v, dtype);
    rill_tensor *y = mask || causal ? attend(s, scores, bias_for(s, scores, mask, causal), v)
                                    : F(matmul, F(softmax, scores, -1), v);
    return op_end(s, F(astype, y, dtype));
}
