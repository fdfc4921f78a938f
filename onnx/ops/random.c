/* Each draw of a model has a stream of its own, so every run gives new numbers, and a model that is
 * loaded again gives the same ones again. */
#include "onnx/ops/shared.h"

static rill_random new_stream(struct onnx_call *c)
{
    const struct onnx_attribute *own = onnx_attribute(c->node, "seed");
    uint64_t seed = c->model->options.seed;
    if (own && own->type == ONNX_FLOAT)
        memcpy(&seed, &own->real, sizeof seed);
    else if (own)
        seed = (uint64_t)own->integer;
    return (rill_random){seed +
                         atomic_fetch_add(&c->model->draws, 1) * UINT64_C(0x9e3779b97f4a7c15)};
}

static rill_tensor *uniform(struct onnx_call *c, rill_dtype dtype, rill_shape shape)
{
    rill_random stream = new_stream(c);
    return F(random_uniform, &stream, dtype, shape);
}

enum { UNIFORM, NORMAL };

static rill_tensor *draw(struct onnx_call *c)
{
    struct onnx_list sizes = LIST("shape");
    rill_shape shape = X ? SHAPE(X) : AS_SHAPE(sizes);
    rill_dtype dtype = DTYPE_OR("dtype", X ? DTYPE(X) : RILL_FLOAT32);
    if (c->node->op->variant == UNIFORM)
        return ADD(MUL(uniform(c, dtype, shape), N(REAL("high") - REAL("low"))), N(REAL("low")));
    rill_random stream = new_stream(c);
    return ADD(MUL(F(random_normal, &stream, dtype, shape), N(REAL("scale"))), N(REAL("mean")));
}

static rill_tensor *bernoulli(struct onnx_call *c)
{
    rill_tensor *chances = onnx_wide(c->s, X);
    return AS(F(less, uniform(c, DTYPE(chances), SHAPE(X)), chances), DTYPE_OR("dtype", DTYPE(X)));
}

/* A sample's class is the number of running totals that do not exceed it. */
static rill_tensor *multinomial(struct onnx_call *c)
{
    if (!HAS_RANK(X, 2, 2))
        return c->error;
    rill_tensor *totals =
        F(expand_dims, F(cumulative_sum, F(softmax, onnx_wide(c->s, X), 1), 1, false), 1);
    rill_tensor *samples = uniform(c, DTYPE(totals), RILL_SHAPE(DIM(X, 0), INT("sample_size"), 1));
    rill_tensor *passed = F(less_equal, F(slice, totals, 2, 0, -1, 1),
                            MUL(samples, F(slice, totals, 2, -1, RILL_OPEN, 1)));
    return AS(F(count_nonzero, passed, RILL_AXES(2), false), DTYPE_OR("dtype", 0));
}

static rill_tensor *dropout(struct onnx_call *c)
{
    double ratio = INTEGER(IN(2), 0) ? NUMBER(IN(1), 0.5) : 0;
    rill_tensor *stays = ratio == 0
                             ? F(ones, RILL_BOOL, SHAPE(X))
                             : F(greater_equal, uniform(c, RILL_FLOAT32, SHAPE(X)), N(ratio));
    c->out[1] = c->node->opset < 10 ? AS(stays, DTYPE(X)) : stays;
    return ratio == 0 ? X : IF(stays, MUL(X, N(1 / (1 - ratio))), N(0));
}

#define SEED A_FLOAT("seed", 0)
#define BOUNDS SEED, A_DTYPE("dtype", 0), A_FLOAT("low", 0), A_FLOAT("high", 1)
#define MOMENTS SEED, A_DTYPE("dtype", 0), A_FLOAT("mean", 0), A_FLOAT("scale", 1)

/* clang-format off */
const struct onnx_op onnx_random_ops[] = {
    {"Bernoulli", 15, "T", 1, bernoulli, EAGER, RULES(SEED, A_DTYPE("dtype", 0))},
    {"Dropout", 7, "Tvv", 2, dropout, ROWWISE | MAY_DRAW, RULES(A_FLOAT("ratio", 0.5), {"seed", ONNX_INT, RULE_WIDE})},
    {"Multinomial", 7, "T", 1, multinomial, EAGER, RULES(SEED, A_DTYPE("dtype", 6), AN_INT("sample_size", 1))},
    {"RandomNormal", 1, "", 1, draw, EAGER, RULES(MOMENTS, REQUIRED("shape", ONNX_INTS)), .variant = NORMAL},
    {"RandomNormalLike", 1, "S", 1, draw, EAGER, RULES(MOMENTS), .variant = NORMAL},
    {"RandomUniform", 1, "", 1, draw, EAGER, RULES(BOUNDS, REQUIRED("shape", ONNX_INTS))},
    {"RandomUniformLike", 1, "S", 1, draw, EAGER, RULES(BOUNDS)},
    {0},
};
/* clang-format on */
