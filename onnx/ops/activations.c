#include "onnx/ops/shared.h"

#include <strings.h>

#define ACTIVATION(name)                                           \
    static rill_tensor *name(struct onnx_call *c, rill_tensor *x,  \
                             __attribute__((unused)) double alpha, \
                             __attribute__((unused)) double beta)

#define IS_NEGATIVE(x) F(less, x, N(0))

ACTIVATION(affine)
{
    return ADD(MUL(x, N(alpha)), N(beta));
}

ACTIVATION(celu)
{
    return IF(IS_NEGATIVE(x), MUL(N(alpha), F(expm1, DIV(x, N(alpha)))), x);
}

ACTIVATION(elu)
{
    return IF(IS_NEGATIVE(x), MUL(N(alpha), F(expm1, x)), x);
}

ACTIVATION(hard_sigmoid)
{
    return F(clip, affine(c, x, alpha, beta), N(0), N(1));
}

ACTIVATION(hard_swish)
{
    return MUL(x, hard_sigmoid(c, x, 1.0 / 6, 0.5));
}

ACTIVATION(leaky_relu)
{
    return IF(IS_NEGATIVE(x), MUL(x, N(alpha)), x);
}

ACTIVATION(relu)
{
    return dtype_is(DTYPE(x), KIND_FLOAT) ? F(relu, x) : F(maximum, x, N(0));
}

ACTIVATION(scaled_tanh)
{
    return onnx_scaled(c, F(tanh, onnx_scaled(c, x, beta)), alpha);
}

ACTIVATION(plain_tanh)
{
    return F(tanh, x);
}

ACTIVATION(selu)
{
    return MUL(elu(c, x, alpha, 0), N(beta));
}

ACTIVATION(shrink)
{
    rill_tensor *real = onnx_inexact(c->s, x);
    rill_tensor *above = IF(F(greater, real, N(beta)), SUB(real, N(alpha)), N(0));
    return AS(IF(F(less, real, N(-beta)), ADD(real, N(alpha)), above), DTYPE(x));
}

ACTIVATION(sigmoid)
{
    return F(sigmoid, x);
}

ACTIVATION(softplus)
{
    return F(logaddexp, x, N(0));
}

ACTIVATION(mish)
{
    return MUL(x, F(tanh, softplus(c, x, 0, 0)));
}

ACTIVATION(softsign)
{
    return DIV(x, ADD(F(abs, x), N(1)));
}

ACTIVATION(swish)
{
    return alpha == 1 ? F(silu, x) : MUL(x, F(sigmoid, MUL(x, N(alpha))));
}

ACTIVATION(thresholded_relu)
{
    return IF(F(greater, x, N(alpha)), x, N(0));
}

/* With tanh(u) = 2 sigmoid(2 u) - 1, nothing cancels where x is very negative. */
ACTIVATION(tanh_gelu)
{
    rill_tensor *cubic = MUL(x, affine(c, F(square, x), 0.044715, 1));
    return MUL(x, F(sigmoid, MUL(cubic, N(2 * sqrt(2 / M_PI)))));
}

ACTIVATION(gelu)
{
    return INT("approximate") ? tanh_gelu(c, x, 0, 0) : F(gelu, x);
}

/* ---- As ops ---- */

static double parameter(const struct onnx_call *c, size_t index)
{
    const struct onnx_rule *rules = c->node->op->rules;
    return rules && rules[index].type == ONNX_FLOAT ? REAL(rules[index].name) : 0;
}

/* A second input is a bias. */
static rill_tensor *activate(struct onnx_call *c)
{
    return c->node->op->activate(c, onnx_plus(c, X, IN(1)), parameter(c, 0), parameter(c, 1));
}

static rill_tensor *gate(struct onnx_call *c)
{
    if (!rill_shape_equal(SHAPE(X), SHAPE(IN(1))))
        return REFUSE("its inputs differ in shape");
    return MUL(c->node->op->activate(c, X, parameter(c, 0), 0), IN(1));
}

static rill_tensor *prelu(struct onnx_call *c)
{
    return IF(IS_NEGATIVE(X), MUL(X, IN(1)), X);
}

/* ---- By name ---- */

const struct onnx_op *onnx_activation(const char *name)
{
    for (const struct onnx_op *op = onnx_activation_ops; op->name; op++)
        if (op->run == activate && op->activate != gelu && !strcasecmp(op->name, name))
            return op;
    return NULL;
}

const char *onnx_lacks_activation(const struct onnx_node *node)
{
    const struct onnx_attribute *it = onnx_attribute(node, "activation");
    const char *name = it ? it->strings->bytes : NULL;
    return !name || onnx_activation(name) || !strcmp(name, "Clip") ? NULL : name;
}

rill_tensor *onnx_then_activate(struct onnx_call *c, rill_tensor *x, double alpha, double beta)
{
    const struct onnx_attribute *name = onnx_attribute(c->node, "activation");
    const struct onnx_op *op = name ? onnx_activation(name->strings->bytes) : NULL;
    if (!op)
        return name ? F(clip, x, isnan(alpha) ? NULL : N(alpha), isnan(beta) ? NULL : N(beta)) : x;
    return op->activate(c, x, isnan(alpha) && op->rules ? op->rules[0].fallback : alpha,
                        isnan(beta) && op->rules ? op->rules[1].fallback : beta);
}

#define APPROXIMATE RULES(A_CHOICE("approximate", "none|tanh"))
#define ALPHA(value) RULES(A_FLOAT("alpha", value))
#define BOTH(alpha, beta) RULES(A_FLOAT("alpha", alpha), A_FLOAT("beta", beta))

/* clang-format off */
#define ROW(name, since, function, rules) \
    {name, since, "T", 1, activate, ROWWISE | WIDENS, rules, .activate = function}

const struct onnx_op onnx_activation_ops[] = {
    ROW("Affine", 1, affine, BOTH(1, 0)),
    ROW("Celu", 12, celu, ALPHA(1)),
    ROW("Elu", 1, elu, ALPHA(1)),
    ROW("Gelu", 20, gelu, APPROXIMATE),
    ROW("HardSigmoid", 1, hard_sigmoid, BOTH(0.2, 0.5)),
    ROW("HardSwish", 14, hard_swish, NULL),
    ROW("LeakyRelu", 1, leaky_relu, ALPHA(0.01)),
    ROW("Mish", 18, mish, NULL),
    ROW("Relu", 1, relu, NULL),
    ROW("ScaledTanh", 1, scaled_tanh, BOTH(1, 1)),
    ROW("Selu", 6, selu, RULES(A_FLOAT("alpha", 1.6732632423543772), A_FLOAT("gamma", 1.0507009873554805))),
    ROW("Shrink", 9, shrink, RULES(A_FLOAT("bias", 0), A_FLOAT("lambd", 0.5))),
    ROW("Sigmoid", 1, sigmoid, NULL),
    ROW("Softplus", 1, softplus, NULL),
    ROW("Softsign", 1, softsign, NULL),
    ROW("Swish", 24, swish, ALPHA(1)),
    ROW("Tanh", 1, plain_tanh, NULL),
    ROW("ThresholdedRelu", 1, thresholded_relu, ALPHA(1)),
    {"GeGLU", 29, "TT", 1, gate, ROWWISE | WIDENS, APPROXIMATE, .activate = gelu},
    {"PRelu", 7, "TT", 1, prelu, ROWWISE},
    {"SwiGLU", 28, "TT", 1, gate, ROWWISE | WIDENS, ALPHA(1), .activate = swish},
    {MS "BiasGelu", 1, "TT", 1, activate, ROWWISE | WIDENS, .activate = gelu},
    {MS "FastGelu", 1, "Tt", 1, activate, ROWWISE | WIDENS, .activate = tanh_gelu},
    ROW(MS "Gelu", 1, gelu, NULL),
    ROW(MS "QuickGelu", 1, swish, ALPHA(1.702)),
    {0},
};
/* clang-format on */
