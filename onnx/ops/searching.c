/* Finding extremes, and elements that are true or distinct. */
#include "onnx/ops/shared.h"

#include <stdlib.h>

static rill_tensor *arg_extreme(struct onnx_call *c)
{
    int64_t axis = AXIS(RANK(X), INT("axis"));
    bool wants_last = INT("select_last_index");
    rill_tensor *x = wants_last ? F(flip, X, RILL_AXES(axis)) : X;
    rill_tensor *at = c->node->op->variant > 0 ? F(argmax, x, axis, INT("keepdims"))
                                               : F(argmin, x, axis, INT("keepdims"));
    return wants_last ? SUB(N(DIM(X, axis) - 1), at) : at;
}

static rill_tensor *top_k(struct onnx_call *c)
{
    int64_t axis = AXIS(RANK(X), INT("axis")), k = INTEGER(IN(1), INT("k"));
    if (INT("largest"))
        return F(top_k, X, k, axis, &c->out[1]);
    c->out[1] = F(narrow, F(argsort, X, axis, false), axis, 0, k);
    return F(take_along_axis, X, c->out[1], axis);
}

static rill_tensor *nonzero(struct onnx_call *c)
{
    return F(nonzero, RANK(X) ? X : VIEW(X, 1));
}

static rill_tensor *compress(struct onnx_call *c)
{
    rill_tensor *x = HAS("axis") ? X : VIEW(X, COUNT(X));
    int64_t axis = AXIS(RANK(x), INT("axis"));
    rill_tensor *wanted = F(slice, VIEW(IN(1), COUNT(IN(1))), 0, 0, DIM(x, axis), 1);
    return F(take, x, F(select, F(nonzero, wanted), 0, 0), axis);
}

/* ---- Unique slices, which are compared by their elements' places among all the values ---- */

struct slices {
    const int64_t *codes;
    int64_t width;
};

static int compare_slices(const struct slices *all, int64_t a, int64_t b)
{
    const int64_t *x = all->codes + a * all->width, *y = all->codes + b * all->width;
    for (int64_t i = 0; i < all->width; i++)
        if (x[i] != y[i])
            return ORDER_OF(x[i], y[i]);
    return 0;
}

static int by_slice(const void *a, const void *b, void *all)
{
    int64_t i = *(const int64_t *)a, j = *(const int64_t *)b;
    int order = compare_slices(all, i, j);
    return order ? order : ORDER_OF(i, j);
}

static rill_tensor *unique(struct onnx_call *c)
{
    rill_tensor *x = HAS("axis") ? X : VIEW(X, COUNT(X)), *codes;
    int64_t axis = AXIS(RANK(x), INT("axis")), n = DIM(x, axis), distinct = 0;
    F(unique_inverse, F(moveaxis, x, RILL_AXES(axis), RILL_AXES(0)), &codes);
    struct slices all = {onnx_read_as(c, codes, RILL_INT64), n > 0 ? COUNT(x) / n : 0};
    int64_t *order = onnx_scratch(c, 5 * n, sizeof *order);
    if (!order)
        return c->error;
    int64_t *leader = order + n, *firsts = leader + n, *inverse = firsts + n, *counts = inverse + n;
    for (int64_t i = 0; i < n; i++)
        order[i] = i;
    qsort_r(order, (size_t)n, sizeof *order, by_slice, &all);
    for (int64_t i = 0; i < n; i++)
        leader[order[i]] =
            i && !compare_slices(&all, order[i - 1], order[i]) ? leader[order[i - 1]] : order[i];
    for (int64_t i = 0; i < n; i++) {
        int64_t at = INT("sorted") ? order[i] : i;
        if (leader[at] == at)
            firsts[inverse[at] = distinct++] = at;
        counts[inverse[at] = inverse[leader[at]]]++;
    }
    c->out[1] = onnx_from(c, RILL_INT64, RILL_SHAPE(distinct), RILL_INT64, firsts);
    c->out[2] = onnx_from(c, RILL_INT64, RILL_SHAPE(n), RILL_INT64, inverse);
    c->out[3] = onnx_from(c, RILL_INT64, RILL_SHAPE(distinct), RILL_INT64, counts);
    return F(take, x, c->out[1], axis);
}

#define EXTREME RULES(AN_INT("axis", 0), A_FLAG("keepdims", 1), A_FLAG("select_last_index", 0))

/* clang-format off */
const struct onnx_op onnx_searching_ops[] = {
    {"ArgMax", 1, "T", 1, arg_extreme, ROWWISE, EXTREME, .variant = 1},
    {"ArgMin", 1, "T", 1, arg_extreme, ROWWISE, EXTREME, .variant = -1},
    {"Compress", 9, "TT", 1, compress, EAGER, RULES(AN_INT("axis", 0))},
    {"NonZero", 9, "T", 1, nonzero, EAGER},
    {"TopK", 1, "Tv", 2, top_k, ROWWISE,
     RULES(AN_INT("axis", -1), AN_INT("k", -1), A_FLAG("largest", 1), A_FLAG("sorted", 1))},
    {"Unique", 11, "T", 4, unique, EAGER, RULES(AN_INT("axis", 0), A_FLAG("sorted", 1))},
    {0},
};
/* clang-format on */
