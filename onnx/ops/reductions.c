/* Reductions, running totals and losses. */
#include "onnx/ops/shared.h"

#define REDUCER(name) \
    static rill_tensor *name(rill_scope *s, rill_tensor *x, rill_axes axes, bool keepdims)

REDUCER(l1)
{
    return rill_sum(s, rill_abs(s, x), axes, keepdims);
}

REDUCER(sum_square)
{
    return rill_sum(s, rill_square(s, x), axes, keepdims);
}

REDUCER(l2)
{
    return rill_sqrt(s, sum_square(s, onnx_inexact(s, x), axes, keepdims));
}

REDUCER(log_sum)
{
    return rill_log(s, rill_sum(s, onnx_inexact(s, x), axes, keepdims));
}

REDUCER(log_sum_exp)
{
    return rill_logsumexp(s, onnx_inexact(s, x), axes, keepdims);
}

REDUCER(mean)
{
    return rill_mean(s, onnx_inexact(s, x), axes, keepdims);
}

/* Over nothing, these give the far end of the dtype's range. */
static rill_tensor *extreme(rill_scope *s, rill_tensor *x, rill_axes axes, bool keepdims,
                            bool is_max)
{
    rill_integer_info range;
    if (DTYPE(x) == RILL_BOOL)
        return (is_max ? rill_any : rill_all)(s, x, axes, keepdims);
    if (COUNT(x))
        return (is_max ? rill_max : rill_min)(s, x, axes, keepdims);
    rill_shape shape = SHAPE(rill_sum(s, x, axes, keepdims));
    if (rill_iinfo(DTYPE(x), &range))
        return rill_full(s, DTYPE(x), shape, is_max ? -INFINITY : INFINITY);
    return is_max ? rill_full(s, DTYPE(x), shape, range.min)
                  : rill_full(s, DTYPE(x), shape, range.max);
}

REDUCER(maximum)
{
    return extreme(s, x, axes, keepdims, true);
}

REDUCER(minimum)
{
    return extreme(s, x, axes, keepdims, false);
}

static rill_tensor *reduce(struct onnx_call *c)
{
    struct onnx_list axes = LIST_OR("axes", IN(1));
    for (size_t i = 0; i < axes.n; i++)
        AXIS(RANK(X), axes.at[i]);
    rill_axes which = axes.n || INT("noop_with_empty_axes") ? AS_AXES(axes) : RILL_ALL_AXES;
    return AS(c->node->op->reduce(c->s, X, which, INT("keepdims")), DTYPE(X));
}

/* ---- Running totals ---- */

static rill_tensor *accumulate(struct onnx_call *c)
{
    int64_t axis = AXIS(RANK(X), INTEGER(IN(1), 0));
    rill_tensor *x = INT("reverse") ? F(flip, X, RILL_AXES(axis)) : X;
    rill_tensor *y = c->node->op->variant ? F(cumulative_prod, x, axis, INT("exclusive"))
                                          : F(cumulative_sum, x, axis, INT("exclusive"));
    y = AS(F(narrow, y, axis, 0, DIM(X, axis)), DTYPE(X));
    return INT("reverse") ? F(flip, y, RILL_AXES(axis)) : y;
}

/* In log n rounds, each of which doubles how far back an element has looked. */
static rill_tensor *log_cumulative_sum_exp(struct onnx_call *c)
{
    int64_t axis = AXIS(RANK(X), INT("axis"));
    rill_tensor *y = X;
    for (int64_t gap = 1; gap < DIM(X, axis); gap *= 2)
        y = F(logaddexp, y, onnx_padded(c, y, axis, gap, -gap, -INFINITY));
    return y;
}

/* ---- Losses ---- */

static rill_tensor *likelihood_loss(struct onnx_call *c, rill_tensor *logs)
{
    enum { MEAN, SUM, NONE };
    rill_tensor *labels = AS(IN(1), RILL_INT64);
    rill_tensor *counts = HAS("ignore_index") ? F(not_equal, labels, N(INT("ignore_index")))
                                              : F(ones, RILL_BOOL, SHAPE(labels));
    labels = IF(counts, labels, N(0));
    rill_tensor *weights =
        IN(2) ? IF(counts, F(take, IN(2), labels, 0), N(0)) : AS(counts, DTYPE(X));
    rill_tensor *picked = F(take_along_axis, logs, F(expand_dims, labels, 1), 1);
    rill_tensor *losses = IF(counts, MUL(F(negative, F(select, picked, 1, 0)), weights), N(0));
    if (INT("reduction") == NONE)
        return losses;
    rill_tensor *total = F(sum, losses, RILL_ALL_AXES, false);
    return INT("reduction") == SUM ? total : DIV(total, F(sum, weights, RILL_ALL_AXES, false));
}

static rill_tensor *negative_log_likelihood(struct onnx_call *c)
{
    return likelihood_loss(c, X);
}

static rill_tensor *softmax_cross_entropy(struct onnx_call *c)
{
    return likelihood_loss(c, c->out[1] = F(log_softmax, X, 1));
}

/* clang-format off */
static const struct onnx_rule reducing[] = {
    A_LIST("axes"), A_FLAG("keepdims", 1), A_FLAG("noop_with_empty_axes", 0), {0}};

#define REDUCE(name, function) {name, 1, "Tv", 1, reduce, ROWWISE | WIDENS, reducing, .reduce = function}
#define RUNNING RULES(A_FLAG("exclusive", 0), A_FLAG("reverse", 0))
#define LOSS RULES({"ignore_index", ONNX_INT, RULE_WIDE}, A_CHOICE("reduction", "mean|sum|none"))

const struct onnx_op onnx_reduction_ops[] = {
    REDUCE("ReduceL1", l1),
    REDUCE("ReduceL2", l2),
    REDUCE("ReduceLogSum", log_sum),
    REDUCE("ReduceLogSumExp", log_sum_exp),
    REDUCE("ReduceMax", maximum),
    REDUCE("ReduceMean", mean),
    REDUCE("ReduceMin", minimum),
    REDUCE("ReduceProd", rill_prod),
    REDUCE("ReduceSum", rill_sum),
    REDUCE("ReduceSumSquare", sum_square),
    {"CumProd", 26, "TV", 1, accumulate, ROWWISE, RUNNING, .variant = 1},
    {"CumSum", 11, "TV", 1, accumulate, ROWWISE, RUNNING},
    {"LogCumSumExp", 29, "T", 1, log_cumulative_sum_exp, ROWWISE | WIDENS, RULES(AN_INT("axis", 0))},
    {"NegativeLogLikelihoodLoss", 12, "TTt", 1, negative_log_likelihood, BATCHED | WIDENS, LOSS},
    {"SoftmaxCrossEntropyLoss", 12, "TTt", 2, softmax_cross_entropy, BATCHED | WIDENS, LOSS},
    {0},
};
/* clang-format on */
