/* Softmax, and the normalizing layers. */
#include "onnx/ops/shared.h"

/* X with its axes from this one on merged, all of which the op then works along. */
static rill_tensor *merged_from(struct onnx_call *c, rill_tensor *x, int64_t axis)
{
    for (int64_t i = axis; i < RANK(x); i++)
        AXIS(RANK(x), i);
    return RESHAPED(x, onnx_sizes(x, 0, axis), RILL_SHAPE(onnx_span(x, axis, RANK(x))));
}

enum { SOFT, LOG_SOFT, HARD };

/* Before opset 13, it worked on all the axes from its own. */
static rill_tensor *softmax(struct onnx_call *c)
{
    bool merges = c->node->opset < 13;
    int64_t axis = AXIS(RANK(X), HAS("axis") ? INT("axis") : merges ? 1 : -1);
    rill_tensor *x = merges ? merged_from(c, X, axis) : X, *y;
    switch (COUNT(X) ? c->node->op->variant : SOFT) {
    case SOFT: y = F(softmax, x, axis); break;
    case LOG_SOFT: y = F(log_softmax, x, axis); break;
    default:
        y = onnx_along(c, POSITIONS(DIM(x, axis)), axis, RANK(x));
        y = AS(F(equal, y, F(argmax, x, axis, true)), DTYPE(x));
    }
    return F(reshape, y, SHAPE(X));
}

/* ---- Over the last axes ---- */

enum { CENTRED, UNCENTRED };

static rill_tensor *inverse_deviation(struct onnx_call *c, rill_tensor *rows, bool is_centred)
{
    rill_tensor *spread = is_centred ? F(var, rows, RILL_AXES(-1), 0, true)
                                     : F(mean, F(square, rows), RILL_AXES(-1), true);
    return F(reciprocal, F(sqrt, ADD(spread, N(REAL("epsilon")))));
}

/* Rill's op takes the gain and the bias itself if each is one vector for the last axis. */
static rill_tensor *normalised(struct onnx_call *c, rill_tensor *x, int64_t axis, rill_tensor *gain,
                               rill_tensor *bias)
{
    rill_shape width = onnx_sizes(x, axis, RANK(x));
    bool fits = width.rank == 1 && rill_shape_equal(SHAPE(gain), width) &&
                (!bias || rill_shape_equal(SHAPE(bias), width));
    rill_tensor *rows = merged_from(c, x, axis), *y;
    if (c->node->op->variant == CENTRED)
        y = F(layer_norm, rows, fits ? gain : NULL, fits ? bias : NULL, REAL("epsilon"));
    else
        y = F(rms_norm, rows, fits ? gain : NULL, REAL("epsilon"));
    y = F(reshape, y, SHAPE(x));
    return fits ? y : F(broadcast_to, onnx_plus(c, MUL(y, gain), bias), SHAPE(x));
}

/* Its other outputs, the statistics, are in the dtype that it was computed in. */
static rill_tensor *layer_norm(struct onnx_call *c)
{
    int64_t axis = AXIS(RANK(X), INT("axis"));
    bool is_centred = c->node->op->variant == CENTRED;
    rill_dtype stash = DTYPE_OR("stash_type", RILL_FLOAT32);
    rill_tensor *x = stash == RILL_FLOAT64 ? AS(X, stash) : onnx_wide(c->s, X);
    rill_dims kept = onnx_dims(x);
    for (int64_t i = axis; i < RANK(x); i++)
        kept.at[i] = 1;
    rill_tensor *rows = merged_from(c, x, axis);
    if (is_centred && WANTS(1))
        c->out[1] = AS(F(reshape, F(mean, rows, RILL_AXES(-1), true), DIMS(kept)), stash);
    if (WANTS(1 + is_centred))
        c->out[1 + is_centred] =
            AS(F(reshape, inverse_deviation(c, rows, is_centred), DIMS(kept)), stash);
    return AS(normalised(c, x, axis, onnx_wide(c->s, IN(1)), onnx_wide(c->s, IN(2))), DTYPE(IN(1)));
}

static const char *lacks_statistics(const struct onnx_node *node)
{
    for (size_t i = 1; i < MIN(node->outputs.n, 3); i++)
        if (node->outputs.at[i] && node->outputs.at[i]->uses)
            return "its statistics as outputs";
    return NULL;
}

static rill_tensor *skip_layer_norm(struct onnx_call *c)
{
    bool is_centred = c->node->op->variant == CENTRED;
    c->out[3] = onnx_plus(c, ADD(X, IN(1)), IN(3 + is_centred));
    return normalised(c, c->out[3], RANK(X) - 1, IN(2), is_centred ? IN(3) : NULL);
}

static rill_tensor *embed_layer_norm(struct onnx_call *c)
{
    enum { WORDS, SEGMENTS, WORD_TABLE, PLACE_TABLE, SEGMENT_TABLE, GAIN, BIAS, MASK, PLACES };
    if (!HAS_RANK(X, 2, 2) || !IN(SEGMENTS) != !IN(SEGMENT_TABLE))
        return REFUSE("it needs both segments and their embedding, or neither");
    rill_tensor *places = IN(PLACES) ? IN(PLACES) : POSITIONS(DIM(X, 1));
    rill_tensor *sum =
        ADD(onnx_wide(c->s, F(take, IN(WORD_TABLE), X, 0)), F(take, IN(PLACE_TABLE), places, 0));
    if (IN(SEGMENTS))
        sum = ADD(sum, F(take, IN(SEGMENT_TABLE), IN(SEGMENTS), 0));
    c->out[1] = IN(MASK) ? AS(F(count_nonzero, IN(MASK), RILL_AXES(1), false), RILL_INT32)
                         : F(zeros, RILL_INT32, RILL_SHAPE(DIM(X, 0)));
    c->out[2] = AS(sum, DTYPE(IN(GAIN)));
    return AS(normalised(c, sum, 2, IN(GAIN), IN(BIAS)), DTYPE(IN(GAIN)));
}

/* ---- By channel ---- */

static rill_tensor *per_channel(struct onnx_call *c, rill_tensor *vector)
{
    int64_t channels = RANK(X) > 1 ? DIM(X, 1) : 1;
    return onnx_along(c, VIEW(vector, channels), 1, RANK(X));
}

static rill_tensor *running(struct onnx_call *c, rill_tensor *old, rill_tensor *now)
{
    double momentum = REAL("momentum");
    return AS(ADD(MUL(onnx_wide(c->s, old), N(momentum)), MUL(now, N(1 - momentum))), DTYPE(old));
}

static rill_tensor *batch_norm(struct onnx_call *c)
{
    rill_tensor *x = onnx_wide(c->s, X), *mean = IN(3), *variance = IN(4);
    if (INT("training_mode")) {
        rill_tensor *planes = VIEW(x, DIM(X, 0), DIM(X, 1), onnx_span(X, 2, RANK(X)));
        c->flags = 0;
        c->out[1] = running(c, IN(3), mean = F(mean, planes, RILL_AXES(0, 2), false));
        c->out[2] = running(c, IN(4), variance = F(var, planes, RILL_AXES(0, 2), 0, false));
    }
    rill_tensor *gain = DIV(IN(1), F(sqrt, ADD(onnx_wide(c->s, variance), N(REAL("epsilon")))));
    rill_tensor *y = MUL(SUB(x, per_channel(c, mean)), per_channel(c, gain));
    return AS(ADD(y, per_channel(c, IN(2))), DTYPE(X));
}

/* With one group for each channel, this is an instance norm. Opset 18 had a gain for each group. */
static rill_tensor *group_norm(struct onnx_call *c)
{
    if (!HAS_RANK(X, 2, MAX_RANK) || !COUNT(X))
        return X;
    int64_t groups = HAS("num_groups") ? INT("num_groups") : DIM(X, 1);
    int64_t width = onnx_share(c, DIM(X, 1), groups, "groups") * onnx_span(X, 2, RANK(X));
    rill_tensor *y = F(layer_norm, VIEW(X, DIM(X, 0), groups, width), NULL, NULL, REAL("epsilon"));
    if (HAS("num_groups") && c->node->opset < 21 && COUNT(IN(1)) == groups)
        return F(reshape, ADD(MUL(y, VIEW(IN(1), groups, 1)), VIEW(IN(2), groups, 1)), SHAPE(X));
    return ADD(MUL(F(reshape, y, SHAPE(X)), per_channel(c, IN(1))), per_channel(c, IN(2)));
}

static rill_tensor *local_response_norm(struct onnx_call *c)
{
    int64_t size = INT("size");
    if (!HAS_RANK(X, 2, MAX_RANK))
        return c->error;
    rill_tensor *squares = VIEW(F(square, X), DIM(X, 0), DIM(X, 1), onnx_span(X, 2, RANK(X)));
    rill_tensor *means =
        F(avg_pool, squares, RILL_SHAPE(size, 1),
          RILL_POOL(.stride = {1, 1}, .pad_before = {(size - 1) / 2}, .pad_after = {size / 2}));
    rill_tensor *base = ADD(MUL(F(reshape, means, SHAPE(X)), N(REAL("alpha"))), N(REAL("bias")));
    return MUL(X, F(pow, base, N(-REAL("beta"))));
}

/* ---- Along any axes ---- */

static rill_tensor *lp_norm(struct onnx_call *c)
{
    rill_axes axis = RILL_AXES(AXIS(RANK(X), INT("axis")));
    rill_tensor *norm =
        INT("p") == 1 ? F(sum, F(abs, X), axis, true) : F(sqrt, F(sum, F(square, X), axis, true));
    return IF(F(equal, norm, N(0)), N(0), DIV(X, norm));
}

static const char *lacks_order(const struct onnx_node *node)
{
    int64_t p = onnx_integer_attribute(node, "p");
    return p == 1 || p == 2 ? NULL : "a p other than 1 or 2";
}

static rill_tensor *mean_variance_norm(struct onnx_call *c)
{
    struct onnx_list given = LIST("axes");
    rill_axes axes = given.n ? AS_AXES(given) : given.is_given ? RILL_ALL_AXES : RILL_AXES(0, 2, 3);
    return DIV(SUB(X, F(mean, X, axes, true)), ADD(F(std, X, axes, 0, true), N(REAL("epsilon"))));
}

#define EPSILON A_FLOAT("epsilon", 1e-5)
#define OVER_LAST RULES(AN_INT("axis", -1), EPSILON, A_DTYPE("stash_type", 1))
#define FUSED RULES(A_FLOAT("epsilon", 1e-12))

/* clang-format off */
const struct onnx_op onnx_norm_ops[] = {
    {"BatchNormalization", 7, "TTTTT", 1, batch_norm, BATCHED,
     RULES(EPSILON, A_FLOAT("momentum", 0.9), ONLY("spatial", 1), ONLY("training_mode", 0))},
    {"BatchNormalization", 14, "TTTTT", 3, batch_norm, BATCHED,
     RULES(EPSILON, A_FLOAT("momentum", 0.9), A_FLAG("training_mode", 0))},
    {"GroupNormalization", 18, "TTT", 1, group_norm, BATCHED | WIDENS,
     RULES(EPSILON, REQUIRED("num_groups", ONNX_INT), ONLY("stash_type", 1))},
    {"Hardmax", 1, "T", 1, softmax, ROWWISE, RULES(AN_INT("axis", 0)), .variant = HARD},
    {"InstanceNormalization", 6, "TTT", 1, group_norm, BATCHED | WIDENS, RULES(EPSILON)},
    {"LayerNormalization", 1, "TTt", 3, layer_norm, ROWWISE, OVER_LAST},
    {"LogSoftmax", 1, "T", 1, softmax, ROWWISE | WIDENS, RULES(AN_INT("axis", 0)), .variant = LOG_SOFT},
    {"LpNormalization", 1, "T", 1, lp_norm, ROWWISE | WIDENS,
     RULES(AN_INT("axis", -1), AN_INT("p", 2)), lacks_order},
    {"LRN", 1, "T", 1, local_response_norm, BATCHED | WIDENS,
     RULES(A_FLOAT("alpha", 1e-4), A_FLOAT("beta", 0.75), A_FLOAT("bias", 1), REQUIRED("size", ONNX_INT))},
    {"MeanVarianceNormalization", 9, "T", 1, mean_variance_norm, WIDENS,
     RULES(A_LIST("axes"), A_FLOAT("epsilon", 1e-9))},
    {"RMSNormalization", 23, "TT", 1, layer_norm, ROWWISE, OVER_LAST, .variant = UNCENTRED},
    {"SimplifiedLayerNormalization", 1, "TT", 2, layer_norm, ROWWISE, OVER_LAST, .variant = UNCENTRED},
    {"Softmax", 1, "T", 1, softmax, ROWWISE | WIDENS, RULES(AN_INT("axis", 0))},
    {MS "EmbedLayerNormalization", 1, "TtTTtTTtt", 3, embed_layer_norm, BATCHED,
     RULES(A_FLOAT("epsilon", 1e-12), AN_INT("mask_index_type", 0))},
    {MS "SkipLayerNormalization", 1, "TTTtt", 4, skip_layer_norm, ROWWISE | WIDENS, FUSED,
     lacks_statistics},
    {MS "SkipSimplifiedLayerNormalization", 1, "TTTt", 4, skip_layer_norm, ROWWISE | WIDENS, FUSED,
     lacks_statistics, .variant = UNCENTRED},
    {0},
};
/* clang-format on */
