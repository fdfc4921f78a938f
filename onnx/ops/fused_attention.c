/* The forms of attention that ONNX Runtime's tools put into models. */
#include "onnx/ops/shared.h"

/* ---- Attention and MultiHeadAttention ---- */

/* A mask is ones and zeros, or each row's length, and then perhaps each row's start. It lowers the
 * scores by a finite amount. */
static rill_tensor *mask_as_bias(struct onnx_call *c, rill_tensor *mask,
                                 const struct onnx_attention *a)
{
    int64_t rows = DIM(a->q, 0), keys = DIM(a->k, 2);
    rill_tensor *seen;
    if (!HAS_RANK(mask, 1, 3))
        return c->error;
    if (RANK(mask) > 1) {
        seen =
            F(greater, VIEW(mask, DIM(mask, 0), 1, onnx_span(mask, 1, RANK(mask) - 1), keys), N(0));
    } else {
        rill_tensor *ends = onnx_along(c, mask, 0, 4);
        seen = F(less, POSITIONS(keys), F(narrow, ends, 0, 0, rows));
        if (DIM(mask, 0) == 2 * rows)
            seen = AND(seen, F(greater_equal, POSITIONS(keys), F(narrow, ends, 0, rows, 2 * rows)));
        else if (DIM(mask, 0) != rows)
            return REFUSE("a mask of %" PRId64 " numbers is not supported", DIM(mask, 0));
    }
    return IF(seen, F(zeros, DTYPE(a->q), RILL_SHAPE_SCALAR), N(REAL("mask_filter_value")));
}

/* `a` has the new keys and values, and gets all of them. */
static rill_tensor *attend_with_past(struct onnx_call *c, struct onnx_attention *a,
                                     rill_tensor *past_k, rill_tensor *past_v, rill_tensor *mask)
{
    a->is_causal = INT("unidirectional") && DIM(a->q, 2) > 1;
    a->scale = REAL("scale");
    if (past_k) {
        a->ends_together = DIM(a->q, 2) == DIM(a->k, 2);
        a->first = F(full, RILL_INT64, RILL_SHAPE_SCALAR, DIM(past_k, 2));
        a->k = JOINED(2, past_k, a->k);
        a->v = JOINED(2, past_v, a->v);
    }
    if (mask)
        a->bias = onnx_plus(c, mask_as_bias(c, mask, a), a->bias);
    return onnx_merged_heads(c, onnx_attend(c, *a));
}

static rill_tensor *attend_to_projection(struct onnx_call *c, rill_tensor *all, rill_tensor *mask,
                                         rill_tensor *past, rill_tensor *bias)
{
    struct onnx_list sizes = LIST("qkv_hidden_sizes");
    rill_tensor *parts[3];
    if (sizes.n && sizes.n != 3)
        return REFUSE("its qkv_hidden_sizes should have 3 sizes");
    for (int64_t i = 0, start = 0; i < 3; i++) {
        int64_t size = sizes.n ? sizes.at[i] : DIM(all, -1) / 3;
        parts[i] = onnx_heads(c, F(narrow, all, 2, start, start + size), INT("num_heads"));
        start += size;
    }
    struct onnx_attention a = {parts[0], parts[1], parts[2], bias};
    rill_tensor *y = attend_with_past(c, &a, past ? F(select, past, 0, 0) : NULL,
                                      past ? F(select, past, 0, 1) : NULL, mask);
    c->out[1] = WANTS(1) ? F(stack, (rill_tensor *[]){a.k, a.v}, 2, 0) : NULL;
    return y;
}

static rill_tensor *attention(struct onnx_call *c)
{
    return attend_to_projection(c, onnx_plus(c, F(matmul, X, IN(1)), IN(2)), IN(3), IN(4), IN(5));
}

static rill_tensor *quantized_attention(struct onnx_call *c)
{
    enum { MATRIX = 1, BIAS, SCALE, WEIGHT_SCALE, MASK, ZERO, WEIGHT_ZERO, PAST };
    rill_tensor *sums =
        AS(F(integer_matmul, X, IN(ZERO), IN(MATRIX), IN(WEIGHT_ZERO)), RILL_FLOAT32);
    rill_tensor *all = ADD(MUL(sums, MUL(IN(SCALE), IN(WEIGHT_SCALE))), IN(BIAS));
    return attend_to_projection(c, AS(all, DTYPE(IN(BIAS))), IN(MASK), IN(PAST), NULL);
}

/* One of the queries, keys and values. They may be packed together, along a fourth axis of five. */
static rill_tensor *unpacked(struct onnx_call *c, int64_t which)
{
    rill_tensor *x = IN(which) ? IN(which) : IN(1) ? IN(1) : X;
    if (RANK(x) == 5)
        x = F(select, x, 3, x == X ? which : which - 1);
    else if (!IN(which))
        return REFUSE("it needs keys and values");
    else if (RANK(x) == 4) /* projected already, with their bias */
        return x;
    x = VIEW(x, DIM(x, 0), DIM(x, 1), onnx_span(x, 2, RANK(x)));
    int64_t width = DIM(x, 2), start = which < 2 ? which * width : IN(3) ? COUNT(IN(3)) - width : 0;
    return onnx_heads(c, IN(3) ? ADD(x, F(narrow, IN(3), 0, start, start + width)) : x,
                      INT("num_heads"));
}

static rill_tensor *multi_head_attention(struct onnx_call *c)
{
    enum { MASK = 4, BIAS, PAST_K, PAST_V };
    struct onnx_attention a = {unpacked(c, 0),
                               unpacked(c, 1),
                               unpacked(c, 2),
                               IN(BIAS),
                               .shows = WANTS(3) ? MASKED_SCORES : NO_SCORES,
                               .shown = &c->out[3]};
    if (!IN(PAST_K) != !IN(PAST_V))
        return REFUSE("it needs both past inputs, or neither");
    rill_tensor *y = attend_with_past(c, &a, IN(PAST_K), IN(PAST_V), IN(MASK));
    c->out[1] = a.k;
    c->out[2] = a.v;
    return y;
}

/* ---- GroupQueryAttention ---- */

enum { PAST_K = 3, PAST_V, LAST, TOTAL, COSINES, SINES, PLACES, BIAS, SINK, Q_GAIN = 14, K_GAIN };

/* Unsigned, so that a negative place is out of range. */
static rill_tensor *unsigned_places(struct onnx_call *c, rill_tensor *places)
{
    return F(bitcast, AS(places, RILL_INT64), RILL_UINT64, SHAPE(places));
}

/* If it is long enough already, and is given up, it is updated in place. */
static rill_tensor *cached(struct onnx_call *c, rill_tensor *past, rill_tensor *new,
                           rill_tensor *places)
{
    past = past ? past : F(narrow, new, 2, 0, 0);
    past = onnx_padded(c, past, 2, 0, MAX(MAX(INTEGER(IN(TOTAL), 0), 0) - DIM(past, 2), 0), 0);
    return F(scatter, past, VIEW(unsigned_places(c, places), DIM(places, 0), 1, DIM(places, 1), 1),
             new, 2);
}

static void split_heads(struct onnx_call *c, struct onnx_attention *a)
{
    int64_t heads = INT("num_heads"), groups = INT("kv_num_heads");
    if (IN(1) && IN(2)) {
        a->q = onnx_heads(c, X, heads);
        a->k = onnx_heads(c, IN(1), groups);
        a->v = onnx_heads(c, IN(2), groups);
        return;
    }
    rill_tensor *all = onnx_heads(c, X, heads + 2 * groups);
    a->q = F(narrow, all, 1, 0, heads);
    a->k = F(narrow, all, 1, heads, heads + groups);
    a->v = F(narrow, all, 1, heads + groups, heads + 2 * groups);
}

static rill_tensor *prepared(struct onnx_call *c, rill_tensor *x, rill_tensor *gain,
                             const char *epsilon, rill_tensor *places)
{
    x = gain ? F(rms_norm, x, gain, REAL(HAS(epsilon) ? epsilon : "qk_norm_epsilon")) : x;
    if (!INT("do_rotary"))
        return x;
    if (!IN(COSINES) || !IN(SINES))
        return REFUSE("it needs tables of cosines and sines");
    places = unsigned_places(c, IN(PLACES) ? IN(PLACES) : places);
    return onnx_rotated(c, x, F(take, IN(COSINES), places, 0), F(take, IN(SINES), places, 0),
                        INT("rotary_interleaved"));
}

/* Each row's new tokens end at its last place, unless that would start them before the cache: then
 * they are a first prompt, with padding after it. */
static rill_tensor *group_query_attention(struct onnx_call *c)
{
    struct onnx_attention a = {.is_causal = INT("causal"),
                               .ends_together = true,
                               .left = MAX(INT("local_window_size"), 0),
                               .scale = REAL("scale"),
                               .softcap = REAL("softcap"),
                               .shown = &c->out[3],
                               .shows = !WANTS(3)               ? NO_SCORES
                                        : INT("qk_output") == 1 ? MASKED_SCORES
                                                                : WEIGHTS};
    split_heads(c, &a);
    rill_tensor *total = ADD(VIEW(AS(IN(LAST), RILL_INT64), DIM(X, 0)), N(1)),
                *count = N(DIM(a.q, 2));
    a.first = F(maximum, SUB(total, count), N(0));
    a.length = a.is_causal ? ADD(a.first, count) : total;
    rill_tensor *places = ADD(F(expand_dims, a.first, 1), POSITIONS(DIM(a.q, 2)));
    a.q = prepared(c, a.q, IN(Q_GAIN), "q_norm_epsilon", places);
    if (DIM(a.k, 2)) { /* a layer may have no keys of its own, and share another's */
        a.k = cached(c, IN(PAST_K), prepared(c, a.k, IN(K_GAIN), "k_norm_epsilon", places), places);
        a.v = cached(c, IN(PAST_V), a.v, places);
    } else if (IN(PAST_K) && IN(PAST_V)) {
        a.k = IN(PAST_K);
        a.v = IN(PAST_V);
    }
    c->out[1] = a.k;
    c->out[2] = a.v;
    a.bias = IN(BIAS) ? onnx_padded(c, IN(BIAS), -1, 0, DIM(a.k, 2) - DIM(IN(BIAS), -1), 0) : NULL;
    a.sink = IN(SINK) || INT("smooth_softmax") != 1 ? IN(SINK) : F(zeros, DTYPE(X), RILL_SHAPE(1));
    return onnx_merged_heads(c, onnx_attend(c, a));
}

/* ---- RotaryEmbedding ---- */

/* One position is that of the first token. */
static rill_tensor *rotary_embedding(struct onnx_call *c)
{
    int64_t heads = INT("num_heads"), width = INT("rotary_embedding_dim");
    if (!heads && RANK(X) == 3)
        heads = onnx_share(c, DIM(X, 2), 2 * DIM(IN(2), -1), "columns of a head");
    rill_tensor *x = onnx_heads(c, X, heads), *places = IN(1), *tables[2];
    if (RANK(places) < 2)
        places = ADD(VIEW(places, 1, 1), POSITIONS(DIM(x, 2)));
    for (size_t i = 0; i < 2; i++)
        tables[i] = F(narrow, F(take, IN(2 + i), unsigned_places(c, places), 0), 2, 0,
                      (width ? width : DIM(x, 3)) / 2);
    x = onnx_rotated(c, x, tables[0], tables[1], INT("interleaved"));
    return RANK(X) == 3 ? onnx_merged_heads(c, x) : x;
}

#define MULTI_HEAD                                                                              \
    REQUIRED("num_heads", ONNX_INT), A_FLOAT("scale", 0), A_FLOAT("mask_filter_value", -10000), \
        A_FLAG("unidirectional", 0)
#define PROJECTING                                                      \
    RULES(MULTI_HEAD, A_LIST("qkv_hidden_sizes"), ONLY("do_rotary", 0), \
          AN_INT("rotary_embedding_dim", 0), ONLY("past_present_share_buffer", 0))

/* clang-format off */
const struct onnx_op onnx_fused_attention_ops[] = {
    {MS "Attention", 1, "TTtttt", 2, attention, BATCHED, PROJECTING},
    {MS "GroupQueryAttention", 1, "TttttTVttttt--tt", 4, group_query_attention, BATCHED,
     RULES(REQUIRED("num_heads", ONNX_INT), REQUIRED("kv_num_heads", ONNX_INT), A_FLOAT("scale", 0),
           A_FLOAT("softcap", 0), A_FLAG("causal", 1), AN_INT("local_window_size", -1),
           A_FLAG("do_rotary", 0), A_FLAG("rotary_interleaved", 0), AN_INT("smooth_softmax", 0),
           AN_INT("qk_output", 0), A_FLOAT("qk_norm_epsilon", 1e-6), A_FLOAT("q_norm_epsilon", 0),
           A_FLOAT("k_norm_epsilon", 0), ONLY("sliding_window_cache", 0), ONLY("kv_cache_bit_width", 0),
           A_CHOICE("k_quant_type", "NONE"), A_CHOICE("v_quant_type", "NONE"))},
    {MS "MultiHeadAttention", 1, "Tttttttt", 4, multi_head_attention, BATCHED, RULES(MULTI_HEAD)},
    {MS "QAttention", 1, "TTTTTtttt", 2, quantized_attention, BATCHED, PROJECTING},
    {MS "RotaryEmbedding", 1, "TTTT", 1, rotary_embedding, BATCHED,
     RULES(AN_INT("num_heads", 0), AN_INT("rotary_embedding_dim", 0), A_FLAG("interleaved", 0),
           ONLY("is_packed_batching", 0), {"scale", ONNX_FLOAT, RULE_FIXED, 1})},
    {0},
};
/* clang-format on */
