/* Arithmetic, comparisons, logic and casts. */
#include "onnx/ops/shared.h"

static rill_tensor *unary(struct onnx_call *c)
{
    return c->node->op->unary(c->s, X);
}

static rill_tensor *identity(struct onnx_call *c)
{
    return X;
}

/* From the left, over any number of inputs. */
static rill_tensor *fold(struct onnx_call *c)
{
    rill_tensor *y = X;
    for (size_t i = 1; i < c->n_in; i++)
        y = c->node->op->binary(c->s, y, IN(i));
    return y;
}

static rill_tensor *mean(struct onnx_call *c)
{
    return DIV(fold(c), N((double)c->n_in));
}

/* Where rounding a quotient down and towards zero differ. */
static rill_tensor *rounds_away(struct onnx_call *c, rill_tensor *a, rill_tensor *b)
{
    return AND(F(not_equal, F(remainder, a, b), N(0)),
               F(logical_xor, F(less, a, N(0)), F(less, b, N(0))));
}

static rill_tensor *divide(struct onnx_call *c)
{
    rill_tensor *a = X, *b = IN(1);
    if (!dtype_is(DTYPE(a), KIND_INTEGER))
        return DIV(a, b);
    rill_tensor *floor = F(floor_divide, a, b);
    return ADD(floor, AS(rounds_away(c, a, b), DTYPE(floor)));
}

static rill_tensor *modulo(struct onnx_call *c)
{
    rill_tensor *a = X, *b = IN(1);
    if (!INT("fmod"))
        return F(remainder, a, b);
    if (dtype_is(DTYPE(a), KIND_FLOAT))
        return F(copysign, F(remainder, F(abs, a), F(abs, b)), a);
    return SUB(F(remainder, a, b), IF(rounds_away(c, a, b), b, N(0)));
}

/* To a negative power, only 1 and -1 give more than a fraction. */
static rill_tensor *whole_power(struct onnx_call *c, rill_tensor *x, rill_tensor *y)
{
    rill_tensor *is_negative = F(less, y, N(0));
    rill_tensor *power = F(pow, x, AS(IF(is_negative, F(bitwise_and, y, N(1)), y), DTYPE(x)));
    return IF(AND(is_negative, F(not_equal, F(abs, x), N(1))), N(0), power);
}

static rill_tensor *power(struct onnx_call *c)
{
    rill_tensor *y = IN(1);
    double fixed = onnx_is_fixed_number(c, 1) && RANK(y) <= RANK(X) ? NUMBER(y, 0) : 0;
    if (fixed == 2 || fixed == 3)
        return fixed == 2 ? F(square, X) : MUL(F(square, X), X);
    if (dtype_is(DTYPE(X), KIND_INTEGER) && dtype_is(DTYPE(y), KIND_INTEGER))
        return whole_power(c, X, y);
    rill_tensor *x = onnx_inexact(c->s, X);
    return AS(F(pow, x, dtype_is(DTYPE(y), KIND_FLOAT) ? y : AS(y, DTYPE(x))), DTYPE(X));
}

static rill_tensor *shift(struct onnx_call *c)
{
    return INT("direction") ? F(bitwise_right_shift, X, IN(1)) : F(bitwise_left_shift, X, IN(1));
}

/* If the bounds cross, the upper one wins. */
static rill_tensor *clip(struct onnx_call *c)
{
    rill_tensor *low = HAS("min") ? N(REAL("min")) : IN(1);
    rill_tensor *high = HAS("max") ? N(REAL("max")) : IN(2);
    rill_tensor *y = low ? F(maximum, X, low) : X;
    return high ? F(minimum, y, high) : y;
}

static rill_tensor *where(struct onnx_call *c)
{
    return IF(X, IN(1), IN(2));
}

static rill_tensor *computable(struct onnx_call *c, rill_tensor *x)
{
    return dtype_is(DTYPE(x), RILL_KIND_FLOAT8) ? AS(x, RILL_FLOAT32) : x;
}

static rill_tensor *is_nan(struct onnx_call *c)
{
    return F(isnan, computable(c, X));
}

static rill_tensor *is_infinite(struct onnx_call *c)
{
    rill_tensor *x = computable(c, X), *y = F(isinf, x);
    y = INT("detect_positive") ? y : AND(y, F(less, x, N(0)));
    return INT("detect_negative") ? y : AND(y, F(greater, x, N(0)));
}

static rill_tensor *cast(struct onnx_call *c)
{
    rill_dtype to = IN(1) ? DTYPE(IN(1)) : DTYPE_OR("to", 0);
    if (DTYPE(X) == to)
        return X;
    if (!dtype_is(to, RILL_KIND_FLOAT8))
        return AS(X, to);
    rill_tensor *x = DTYPE(X) == RILL_FLOAT64 ? X : AS(X, RILL_FLOAT32);
    return F(quantize, x, F(ones, DTYPE(x), RILL_SHAPE_SCALAR), NULL, to,
             RILL_QUANTIZATION(.overflows = !INT("saturate")));
}

static rill_tensor *bit_cast(struct onnx_call *c)
{
    return F(bitcast, X, DTYPE_OR("to", 0), SHAPE(X));
}

#define CASTING A_FLAG("saturate", 1), A_CHOICE("round_mode", "up|down|nearest")

/* clang-format off */
#define UNARY(name, since, f, flags) {name, since, "T", 1, unary, ROWWISE | (flags), .unary = rill_##f}
#define BINARY(name, since, f, flags) {name, since, "TT", 1, fold, ROWWISE | (flags), .binary = rill_##f}

const struct onnx_op onnx_elementwise_ops[] = {
    UNARY("Abs", 1, abs, WIDENS),
    UNARY("Acos", 7, acos, WIDENS),
    UNARY("Acosh", 9, acosh, WIDENS),
    UNARY("Asin", 7, asin, WIDENS),
    UNARY("Asinh", 9, asinh, WIDENS),
    UNARY("Atan", 7, atan, WIDENS),
    UNARY("Atanh", 9, atanh, WIDENS),
    UNARY("BitwiseNot", 18, bitwise_invert, 0),
    UNARY("Ceil", 1, ceil, 0),
    UNARY("Cos", 7, cos, WIDENS),
    UNARY("Cosh", 9, cosh, WIDENS),
    UNARY("Erf", 9, erf, WIDENS),
    UNARY("Exp", 1, exp, WIDENS),
    UNARY("Expm1", 29, expm1, WIDENS),
    UNARY("Floor", 1, floor, 0),
    UNARY("Log", 1, log, WIDENS),
    UNARY("Log1p", 29, log1p, WIDENS),
    UNARY("Neg", 1, negative, WIDENS),
    UNARY("Not", 1, logical_not, 0),
    UNARY("Reciprocal", 1, reciprocal, WIDENS),
    UNARY("Round", 11, round, 0),
    UNARY("Sign", 9, sign, 0),
    UNARY("Sin", 7, sin, WIDENS),
    UNARY("Sinh", 9, sinh, WIDENS),
    UNARY("Sqrt", 1, sqrt, WIDENS),
    UNARY("Tan", 7, tan, WIDENS),
    BINARY("Add", 1, add, WIDENS),
    BINARY("And", 1, logical_and, 0),
    BINARY("BitwiseAnd", 18, bitwise_and, 0),
    BINARY("BitwiseOr", 18, bitwise_or, 0),
    BINARY("BitwiseXor", 18, bitwise_xor, 0),
    BINARY("Equal", 1, equal, 0),
    BINARY("Greater", 1, greater, 0),
    BINARY("GreaterOrEqual", 12, greater_equal, 0),
    BINARY("Less", 1, less, 0),
    BINARY("LessOrEqual", 12, less_equal, 0),
    BINARY("Mul", 1, multiply, WIDENS),
    BINARY("Or", 1, logical_or, 0),
    BINARY("Sub", 1, subtract, WIDENS),
    BINARY("Xor", 1, logical_xor, 0),
    {"Max", 1, "T*", 1, fold, ROWWISE, .binary = rill_maximum},
    {"Mean", 1, "T*", 1, mean, ROWWISE | WIDENS, .binary = rill_add},
    {"Min", 1, "T*", 1, fold, ROWWISE, .binary = rill_minimum},
    {"Sum", 1, "T*", 1, fold, ROWWISE | WIDENS, .binary = rill_add},
    {"BitCast", 26, "T", 1, bit_cast, ROWWISE, RULES({"to", ONNX_INT, RULE_DTYPE | RULE_REQUIRED})},
    {"BitShift", 11, "TT", 1, shift, ROWWISE,
     RULES({"direction", ONNX_STRING, RULE_REQUIRED, .choices = "LEFT|RIGHT"})},
    {"Cast", 6, "T", 1, cast, ROWWISE, RULES({"to", ONNX_INT, RULE_DTYPE | RULE_REQUIRED}, CASTING)},
    {"CastLike", 15, "TS", 1, cast, ROWWISE, RULES(CASTING)},
    {"Clip", 1, "Ttt", 1, clip, ROWWISE, RULES(A_FLOAT("min", 0), A_FLOAT("max", 0))},
    {"Div", 1, "TT", 1, divide, ROWWISE | WIDENS},
    {"Identity", 0, "T", 1, identity, ROWWISE},
    {"IsInf", 10, "T", 1, is_infinite, ROWWISE,
     RULES(A_FLAG("detect_negative", 1), A_FLAG("detect_positive", 1))},
    {"IsNaN", 9, "T", 1, is_nan, ROWWISE},
    {"Mod", 10, "TT", 1, modulo, ROWWISE, RULES(A_FLAG("fmod", 0))},
    {"Pow", 1, "TT", 1, power, ROWWISE | WIDENS},
    {"Where", 9, "TTT", 1, where, ROWWISE | WIDENS},
    {0},
};
/* clang-format on */
