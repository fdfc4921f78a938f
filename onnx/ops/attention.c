/* Attention and rotary embeddings: what all their forms share, and ONNX's own ops. */
#include "onnx/ops/shared.h"

rill_tensor *onnx_heads(struct onnx_call *c, rill_tensor *x, int64_t heads)
{
    if (!HAS_RANK(x, 3, 4))
        return x;
    if (RANK(x) == 4)
        return heads && heads != DIM(x, 1)
                   ? REFUSE("an input does not have %" PRId64 " heads", heads)
                   : x;
    int64_t size = onnx_share(c, DIM(x, 2), heads, "heads");
    return PERMUTED(VIEW(x, DIM(x, 0), DIM(x, 1), heads, size), 0, 2, 1, 3);
}

rill_tensor *onnx_merged_heads(struct onnx_call *c, rill_tensor *x)
{
    return VIEW(PERMUTED(x, 0, 2, 1, 3), DIM(x, 0), DIM(x, 2), onnx_times(DIM(x, 1), DIM(x, 3)));
}

/* ---- Masks ---- */

static void also_hide(struct onnx_call *c, struct onnx_attention *a, rill_tensor *seen)
{
    a->seen = a->seen ? AND(a->seen, seen) : seen;
}

static rill_tensor *per_batch(struct onnx_call *c, rill_tensor *numbers)
{
    return onnx_along(c, AS(numbers, RILL_INT64), 0, 4);
}

/* How far each key is ahead of each query. */
static rill_tensor *leads(struct onnx_call *c, const struct onnx_attention *a)
{
    rill_tensor *queries = onnx_along(c, POSITIONS(DIM(a->q, 2)), 2, 4);
    return SUB(POSITIONS(DIM(a->k, 2)), a->first ? ADD(queries, per_batch(c, a->first)) : queries);
}

/* Leaves as a flag only what Rill's op can do without a mask. */
static void make_masks(struct onnx_call *c, struct onnx_attention *a, bool is_fused)
{
    if (a->left)
        also_hide(c, a, F(greater, leads(c, a), N(-a->left)));
    if (a->right)
        also_hide(c, a, F(less, leads(c, a), N(a->right)));
    if (a->is_causal && !(is_fused && (a->ends_together || (!a->first && !a->length)))) {
        also_hide(c, a, F(less_equal, leads(c, a), N(0)));
        a->is_causal = false;
    }
    if (a->is_causal && a->first && !a->length)
        a->length = F(full, RILL_INT64, RILL_SHAPE_SCALAR, DIM(a->k, 2));
    if (a->length && !is_fused)
        also_hide(c, a, F(less, POSITIONS(DIM(a->k, 2)), per_batch(c, a->length)));
}

/* ---- Attending ---- */

/* [batch, groups, heads in each, ...], where the heads of a group share one of the keys'. */
static rill_tensor *grouped(struct onnx_call *c, rill_tensor *x, int64_t groups)
{
    if (!x || !HAS_RANK(x, 0, 4))
        return x;
    x = RESHAPED(x, {4 - SHAPE(x).rank, (int64_t[]){1, 1, 1, 1}}, SHAPE(x));
    groups = DIM(x, 1) == 1 ? 1 : groups;
    return VIEW(x, DIM(x, 0), groups, onnx_share(c, DIM(x, 1), groups, "heads of keys"), DIM(x, 2),
                DIM(x, 3));
}

static rill_tensor *ungrouped(struct onnx_call *c, rill_tensor *x)
{
    return VIEW(x, DIM(x, 0), onnx_span(x, 1, 3), DIM(x, 3), DIM(x, 4));
}

static rill_tensor *fused(struct onnx_call *c, const struct onnx_attention *a)
{
    rill_tensor *mask = a->bias && a->seen ? IF(a->seen, a->bias, N(-INFINITY))
                        : a->bias          ? a->bias
                                           : a->seen;
    if (!a->length)
        return F(attention, a->q, a->k, a->v, mask, a->is_causal, a->scale);
    return F(cached_attention, a->q, a->k, a->v, onnx_along(c, a->length, 0, 3), mask, a->is_causal,
             a->scale);
}

/* With all the scores stored. A query that sees nothing gives zeros. */
static rill_tensor *spelled_out(struct onnx_call *c, const struct onnx_attention *a)
{
    rill_tensor *steps[WEIGHTS + 1], *v = onnx_wide(c->s, a->v);
    double scale = a->scale != 0 ? a->scale : 1 / sqrt((double)DIM(a->q, -1));
    rill_tensor *y = F(matmul, onnx_wide(c->s, a->q), F(matrix_transpose, onnx_wide(c->s, a->k)));
    y = steps[RAW_SCORES] = MUL(y, N(scale));
    y = steps[CAPPED_SCORES] =
        a->softcap > 0 ? MUL(F(tanh, DIV(y, N(a->softcap))), N(a->softcap)) : y;
    y = onnx_plus(c, y, a->bias);
    y = steps[MASKED_SCORES] = a->seen ? IF(a->seen, y, N(-INFINITY)) : y;
    rill_tensor *total = F(logsumexp, y, RILL_AXES(-1), true);
    rill_tensor *weights = F(softmax, y, -1);
    weights = a->sink ? MUL(weights, F(sigmoid, SUB(total, a->sink))) : weights;
    weights = steps[WEIGHTS] = IF(F(equal, total, N(-INFINITY)), N(0), weights);
    if (a->shows)
        *a->shown = AS(ungrouped(c, steps[a->shows]), DTYPE(a->q));
    if (a->length) /* what is not in use may be NaN */
        v = IF(F(less, VIEW(POSITIONS(DIM(v, 3)), DIM(v, 3), 1), onnx_along(c, a->length, 0, 5)), v,
               N(0));
    return F(matmul, weights, v);
}

rill_tensor *onnx_attend(struct onnx_call *c, struct onnx_attention a)
{
    if (!HAS_RANK(a.q, 4, 4) || !HAS_RANK(a.k, 4, 4) || !HAS_RANK(a.v, 4, 4))
        return c->error;
    bool is_fused = !(a.softcap > 0) && !a.sink && !a.shows;
    int64_t groups = DIM(a.k, 1);
    make_masks(c, &a, is_fused);
    a.sink = a.sink ? onnx_along(c, a.sink, 1, 4) : NULL;
    rill_tensor **all[] = {&a.q, &a.k, &a.v, &a.bias, &a.seen, &a.sink};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        *all[i] = grouped(c, *all[i], groups);
    return AS(ungrouped(c, is_fused ? fused(c, &a) : spelled_out(c, &a)), DTYPE(a.q));
}

static rill_tensor *attention(struct onnx_call *c)
{
    enum { Q, K, V, MASK, PAST_K, PAST_V, LENGTH };
    struct onnx_attention a = {onnx_heads(c, X, INT("q_num_heads")),
                               onnx_heads(c, IN(K), INT("kv_num_heads")),
                               onnx_heads(c, IN(V), INT("kv_num_heads")),
                               .length = IN(LENGTH),
                               .is_causal = INT("is_causal"),
                               .left = MAX(INT("left_window_size") + 1, 0),
                               .right = MAX(INT("right_window_size") + 1, 0),
                               .scale = REAL("scale"),
                               .softcap = REAL("softcap"),
                               .shown = &c->out[3]};
    if (!IN(PAST_K) != !IN(PAST_V) || (uint64_t)INT("qk_matmul_output_mode") > 3)
        return REFUSE("it needs both past inputs or neither, and an output mode from 0 to 3");
    a.shows = WANTS(3) ? RAW_SCORES + (int)INT("qk_matmul_output_mode") : NO_SCORES;
    if (IN(PAST_K)) {
        a.ends_together = DIM(a.q, 2) == DIM(a.k, 2) && !a.length;
        a.first = F(full, RILL_INT64, RILL_SHAPE_SCALAR, DIM(IN(PAST_K), 2));
        a.k = JOINED(2, IN(PAST_K), a.k);
        a.v = JOINED(2, IN(PAST_V), a.v);
    } else if (a.length) {
        a.ends_together = true;
        a.first = SUB(a.length, N(DIM(a.q, 2)));
    }
    c->out[1] = a.k;
    c->out[2] = a.v;
    int64_t missing = IN(MASK) && RANK(IN(MASK)) ? MAX(DIM(a.k, 2) - DIM(IN(MASK), -1), 0) : 0;
    if (IN(MASK) && DTYPE(IN(MASK)) == RILL_BOOL)
        a.seen = onnx_padded(c, IN(MASK), -1, 0, missing, 0);
    else if (IN(MASK))
        a.bias = onnx_padded(c, AS(IN(MASK), DTYPE(X)), -1, 0, missing, -INFINITY);
    if (DTYPE_OR("softmax_precision", 0) == RILL_FLOAT64)
        a.q = AS(a.q, RILL_FLOAT64);
    rill_tensor *y = AS(onnx_attend(c, a), DTYPE(X));
    c->out[3] = c->out[3] ? AS(c->out[3], DTYPE(X)) : NULL;
    return RANK(X) == 3 ? onnx_merged_heads(c, y) : y;
}

/* ---- Rotary embeddings ---- */

rill_tensor *onnx_rotated(struct onnx_call *c, rill_tensor *x, rill_tensor *cosines,
                          rill_tensor *sines, bool is_interleaved)
{
    if (!HAS_RANK(x, 4, 4) || !HAS_RANK(cosines, 3, 3))
        return c->error;
    int64_t pairs = DIM(cosines, 2), side = is_interleaved ? -1 : -2;
    rill_tensor *front = onnx_wide(c->s, F(narrow, x, 3, 0, 2 * pairs));
    rill_tensor *both = RESHAPED(front, onnx_sizes(x, 0, 3),
                                 is_interleaved ? RILL_SHAPE(pairs, 2) : RILL_SHAPE(2, pairs));
    rill_tensor *signs =
        onnx_from(c, DTYPE(front), is_interleaved ? RILL_SHAPE(2) : RILL_SHAPE(2, 1), RILL_FLOAT32,
                  (float[]){-1, 1});
    cosines = F(expand_dims, F(expand_dims, cosines, 1), side);
    sines = MUL(F(expand_dims, F(expand_dims, sines, 1), side), signs);
    rill_tensor *y = ADD(MUL(both, cosines), MUL(F(flip, both, RILL_AXES(side)), sines));
    y = AS(F(reshape, y, SHAPE(front)), DTYPE(x));
    return 2 * pairs == DIM(x, 3) ? y : JOINED(3, y, F(narrow, x, 3, 2 * pairs, DIM(x, 3)));
}

static rill_tensor *rotary_embedding(struct onnx_call *c)
{
    rill_tensor *x = onnx_heads(c, X, INT("num_heads"));
    int64_t width = INT("rotary_embedding_dim") ? INT("rotary_embedding_dim") : DIM(x, 3);
    if (2 * DIM(IN(1), -1) != width)
        return REFUSE("its tables should have a column for each two of %" PRId64 " channels",
                      width);
    x = onnx_rotated(c, x, IN(3) ? F(take, IN(1), IN(3), 0) : IN(1),
                     IN(3) ? F(take, IN(2), IN(3), 0) : IN(2), INT("interleaved"));
    return RANK(X) == 3 ? onnx_merged_heads(c, x) : x;
}

/* clang-format off */
const struct onnx_op onnx_attention_ops[] = {
    {"Attention", 23, "TTTtttt", 4, attention, BATCHED,
     RULES(AN_INT("q_num_heads", 0), AN_INT("kv_num_heads", 0), A_FLAG("is_causal", 0),
           AN_INT("left_window_size", -1), AN_INT("right_window_size", -1), A_FLOAT("scale", 0),
           A_FLOAT("softcap", 0), A_DTYPE("softmax_precision", 0), AN_INT("qk_matmul_output_mode", 0))},
    {"RotaryEmbedding", 23, "TTTt", 1, rotary_embedding, BATCHED,
     RULES(AN_INT("num_heads", 0), AN_INT("rotary_embedding_dim", 0), A_FLAG("interleaved", 0))},
    {0},
};
/* clang-format on */
