#include "kernels/opencl/expressions.h"

#include <string.h>

static const struct type types[] = {
    [RILL_BOOL] = {"uchar", 1, UNSIGNED, "0", "1"},
    [RILL_INT8] = {"char", 1, SIGNED, "CHAR_MIN", "CHAR_MAX"},
    [RILL_INT16] = {"short", 2, SIGNED, "SHRT_MIN", "SHRT_MAX"},
    [RILL_INT32] = {"int", 4, SIGNED, "INT_MIN", "INT_MAX"},
    [RILL_INT64] = {"long", 8, SIGNED, "LONG_MIN", "LONG_MAX"},
    [RILL_UINT8] = {"uchar", 1, UNSIGNED, "0", "UCHAR_MAX"},
    [RILL_UINT16] = {"ushort", 2, UNSIGNED, "0", "USHRT_MAX"},
    [RILL_UINT32] = {"uint", 4, UNSIGNED, "0", "UINT_MAX"},
    [RILL_UINT64] = {"ulong", 8, UNSIGNED, "0", "ULONG_MAX"},
    [RILL_FLOAT16] = {"ushort", 2, NARROW, .stem = "half"},
    [RILL_BFLOAT16] = {"ushort", 2, NARROW, .stem = "bfloat"},
    [RILL_FLOAT32] = {"float", 4, FLOATING, "-INFINITY", "INFINITY"},
    [RILL_FLOAT64] = {"double", 8, FLOATING, "-INFINITY", "INFINITY"},
    [RILL_COMPLEX64] = {"float2", 8, COMPLEX},
    [RILL_COMPLEX128] = {"double2", 16, COMPLEX},
    [RILL_FLOAT8_E5M2] = {"uchar", 1, NARROW, .stem = "e5m2"},
    [RILL_FLOAT8_E4M3FN] = {"uchar", 1, NARROW, .stem = "e4m3fn"},
    [RILL_FLOAT8_E4M3FNUZ] = {"uchar", 1, NARROW, .stem = "e4m3fnuz"},
    [RILL_FLOAT8_E4M3B11FNUZ] = {"uchar", 1, NARROW, .stem = "e4m3b11fnuz"},
    [RILL_FLOAT8_E5M2FNUZ] = {"uchar", 1, NARROW, .stem = "e5m2fnuz"},
    [RILL_INT4] = {"uchar", 1, NARROW, .stem = "int4"},
    [RILL_UINT4] = {"uchar", 1, NARROW, .stem = "uint4"},
};

/* In the operands a, b and c. A complex expression that is only a name calls that helper. */
/* clang-format off */
static const struct expression {
    const char *real;
    const char *integer; /* if that differs */
    const char *complex;
    unsigned uses;       /* for a real or an integer */
    bool wraps;
} expressions[] = {
    [RILL_OP_WHERE]         = {"a ? b : c", NULL, "a ? b : c"},
    [RILL_OP_NEGATIVE]      = {"-a", NULL, "-a", .wraps = true},
    [RILL_OP_ABS]           = {"fabs(a)", "abs(a)", "hypot(a.x, a.y)"},
    [RILL_OP_SQUARE]        = {"a * a", NULL, "multiply", .wraps = true},
    [RILL_OP_ADD]           = {"a + b", NULL, "a + b", .wraps = true},
    [RILL_OP_SUBTRACT]      = {"a - b", NULL, "a - b", .wraps = true},
    [RILL_OP_MULTIPLY]      = {"a * b", NULL, "multiply", .wraps = true},
    [RILL_OP_MAXIMUM]       = {"LARGER(a, b)"},
    [RILL_OP_MINIMUM]       = {"SMALLER(a, b)"},
    [RILL_OP_DIVIDE]        = {"a / b", NULL, "divide"},
    [RILL_OP_EQUAL]         = {"a == b", NULL, "a.x == b.x && a.y == b.y"},
    [RILL_OP_NOT_EQUAL]     = {"a != b", NULL, "a.x != b.x || a.y != b.y"},
    [RILL_OP_LESS]          = {"a < b"},
    [RILL_OP_LESS_EQUAL]    = {"a <= b"},
    [RILL_OP_GREATER]       = {"a > b"},
    [RILL_OP_GREATER_EQUAL] = {"a >= b"},
    [RILL_OP_LOGICAL_AND]   = {"a & b"},
    [RILL_OP_LOGICAL_OR]    = {"a | b"},
    [RILL_OP_LOGICAL_NOT]   = {"!a"},
    [RILL_OP_FLOOR_DIVIDE]  = {"QUOTIENT(a, b)", "WHOLE_QUOTIENT(a, b)", NULL, USES_DIVISION},
    [RILL_OP_REMAINDER]     = {"REMAINDER(a, b)", "WHOLE_REMAINDER(a, b)", NULL, USES_DIVISION},
    [RILL_OP_POW]           = {"pow(a, b)", "whole_power(a, b)", "pow", USES_DIVISION},
    /* llvmpipe crashes on the first form for an int8. */
    [RILL_OP_SIGN]          = {"a > 0 ? 1 : a < 0 ? -1 : a == 0 ? 0 : a", "a < 0 ? -1 : a != 0",
                               "sign"},
    [RILL_OP_FLOOR]         = {"floor(a)"},
    [RILL_OP_CEIL]          = {"ceil(a)"},
    [RILL_OP_TRUNC]         = {"trunc(a)"},
    [RILL_OP_ROUND]         = {"rint(a)", NULL, "rint(a)"},
    [RILL_OP_BITWISE_AND]   = {"a & b"},
    [RILL_OP_BITWISE_OR]    = {"a | b"},
    [RILL_OP_BITWISE_XOR]   = {"a ^ b"},
    [RILL_OP_BITWISE_INVERT]      = {"~a"},
    [RILL_OP_BITWISE_LEFT_SHIFT]  = {"(ulong)b < 8 * sizeof b ? (ulong)a << b : 0"},
    [RILL_OP_BITWISE_RIGHT_SHIFT] = {"(ulong)b < 8 * sizeof b ? a >> b : a < 0 ? -1 : 0"},
    [RILL_OP_SIGNBIT]       = {"signbit(a) != 0"},
    [RILL_OP_COPYSIGN]      = {"copysign(a, b)"},
    [RILL_OP_HYPOT]         = {"hypot(a, b)"},
    [RILL_OP_ATAN2]         = {"atan2(a, b)"},
    [RILL_OP_SQRT]          = {"sqrt(a)", NULL, "sqrt"},
    [RILL_OP_EXP]           = {"EXP(a)", NULL, "exp", USES_EXPONENTIALS},
    [RILL_OP_EXPM1]         = {"expm1(a)", NULL, "expm1"},
    [RILL_OP_LOG]           = {"log(a)", NULL, "log"},
    [RILL_OP_LOG1P]         = {"log1p(a)", NULL, "log1p"},
    [RILL_OP_LOG2]          = {"log2(a)", NULL, "log2"},
    [RILL_OP_LOG10]         = {"log10(a)", NULL, "log10"},
    [RILL_OP_SIN]           = {"sin(a)", NULL, "sin"},
    [RILL_OP_COS]           = {"cos(a)", NULL, "cos"},
    [RILL_OP_TAN]           = {"tan(a)", NULL, "tan"},
    [RILL_OP_ASIN]          = {"asin(a)", NULL, "asin"},
    [RILL_OP_ACOS]          = {"acos(a)", NULL, "acos"},
    [RILL_OP_ATAN]          = {"atan(a)", NULL, "atan"},
    [RILL_OP_SINH]          = {"sinh(a)", NULL, "sinh"},
    [RILL_OP_COSH]          = {"cosh(a)", NULL, "cosh"},
    [RILL_OP_TANH]          = {"TANH(a)", NULL, "tanh", USES_EXPONENTIALS},
    [RILL_OP_ASINH]         = {"asinh(a)", NULL, "asinh"},
    [RILL_OP_ACOSH]         = {"acosh(a)", NULL, "acosh"},
    [RILL_OP_ATANH]         = {"atanh(a)", NULL, "atanh"},
    [RILL_OP_ERF]           = {"erf(a)"},
    [RILL_OP_GELU]          = {"GELU(a)", NULL, NULL, USES_GELU | USES_EXPONENTIALS},
    [RILL_OP_REAL]          = {NULL, NULL, "a.x"},
    [RILL_OP_IMAG]          = {NULL, NULL, "a.y"},
    [RILL_OP_COMPLEX]       = {"a, b"},
    [RILL_OP_RANDOM]        = {"threefry(a, b)", NULL, NULL, USES_RANDOM},
};
/* clang-format on */

size_t type_size(rill_dtype dtype)
{
    return (size_t)dtype < COUNT_OF(types) ? types[dtype].size : 0;
}

const struct type *type_of(const struct device *device, rill_dtype dtype)
{
    static const struct type one = {"ulong", 8}, two = {"ulong2", 16};
    if (!device->has_double && (dtype == RILL_FLOAT64 || dtype == RILL_COMPLEX128))
        return dtype == RILL_FLOAT64 ? &one : &two;
    return &types[dtype];
}

static bool is_integer(const struct type *type)
{
    return type->family == SIGNED || type->family == UNSIGNED;
}

const struct type *type_wrapping(const struct type *type)
{
    return is_integer(type) ? &types[type->size == 8 ? RILL_UINT64 : RILL_UINT32] : type;
}

bool type_computes(const struct device *device, rill_dtype dtype)
{
    enum family family = type_size(dtype) ? type_of(device, dtype)->family : OPAQUE;
    return family != OPAQUE && family != NARROW;
}

static rill_dtype operand_of(const rill_map *map, const rill_step *step)
{
    return map->steps[step->args[step->n_args - 1]].dtype;
}

/* NULL if there is none. */
static const char *expression_of(const struct type *operand, const rill_step *step)
{
    const struct expression *e = &expressions[step->opcode];
    if (step->opcode != RILL_OP_WHERE && (operand->family == OPAQUE || operand->family == NARROW))
        return NULL;
    if (operand->family == COMPLEX)
        return e->complex;
    return is_integer(operand) && e->integer ? e->integer : e->real;
}

static bool is_helper(const char *expression)
{
    return !strpbrk(expression, " (.-");
}

static bool is_nibble(const struct type *type)
{
    return type == &types[RILL_INT4] || type == &types[RILL_UINT4];
}

static bool knows_cast(const struct type *from, const struct type *to, rill_dtype dtype)
{
    if (from->family == NARROW)
        return is_nibble(from) ? is_integer(to) && dtype != RILL_BOOL : dtype == RILL_FLOAT32;
    return from->family != OPAQUE && to->family != OPAQUE &&
           (from->family != COMPLEX || to->family == COMPLEX || dtype == RILL_BOOL);
}

static bool knows_step(const struct device *device, const rill_map *map, const rill_step *step)
{
    if (!type_size(step->dtype) || step->opcode >= COUNT_OF(expressions))
        return false;
    if (step->n_args == 0)
        return step->opcode <= RILL_OP_RESULT || step->opcode == RILL_OP_INDEX;
    const struct type *operand = type_of(device, operand_of(map, step));
    return step->opcode == RILL_OP_CAST
               ? knows_cast(operand, type_of(device, step->dtype), step->dtype)
               : expression_of(operand, step) != NULL;
}

bool steps_are_known(const struct device *device, const rill_map *map)
{
    for (size_t i = 0; map && i < map->n_steps; i++)
        if (!knows_step(device, map, &map->steps[i]))
            return false;
    return true;
}

unsigned step_uses(const struct device *device, const rill_map *map, const rill_step *step)
{
    if (step->n_args == 0)
        return 0;
    const struct type *operand = type_of(device, operand_of(map, step));
    if (step->opcode == RILL_OP_CAST)
        return operand->family == NARROW || types[step->dtype].family == NARROW ? USES_NARROW : 0;
    if (operand->family != COMPLEX)
        return expressions[step->opcode].uses;
    if (!is_helper(expression_of(operand, step)))
        return 0;
    unsigned uses = USES_COMPLEX | (step->opcode > RILL_OP_DIVIDE ? USES_COMPLEX_FUNCTIONS : 0);
    return operand->size == 16 ? 2 * uses : uses;
}

static void write_cast(FILE *text, rill_dtype from, rill_dtype to)
{
    if (to == RILL_BOOL)
        fputs(types[from].family == COMPLEX ? "a.x != 0 || a.y != 0" : "a != 0", text);
    else if (types[from].family == COMPLEX)
        fprintf(text, "convert_%s(a)", types[to].name);
    else if (types[to].family == COMPLEX)
        fputs(to == RILL_COMPLEX64 ? "(float)a, 0.0f" : "(double)a, 0.0", text);
    else if (types[from].family == NARROW)
        fprintf(text, "from_%s(a)", types[from].stem);
    else if (is_nibble(&types[to]) && is_integer(&types[from]))
        fputs("a & 15", text);
    else if (types[to].family == NARROW)
        fprintf(text, "to_%s(%s(a))", types[to].stem,
                from == RILL_FLOAT32 || types[from].size < 4 ? "(float)" : "ROUNDED_TO_ODD");
    else if (is_integer(&types[to]) && !is_integer(&types[from]))
        fprintf(text, "a != a ? 0 : a >= (Operand)%s ? %s : a <= (Operand)%s ? %s : (%s)a",
                types[to].highest, types[to].highest, types[to].lowest, types[to].lowest,
                types[to].name);
    else
        fputs("a", text);
}

void step_write(FILE *text, const struct device *device, const rill_map *map, size_t index)
{
    const rill_step *step = &map->steps[index];
    const struct type *operand = type_of(device, operand_of(map, step));
    fprintf(text, "{ typedef %s Operand;",
            (expressions[step->opcode].wraps ? type_wrapping(operand) : operand)->name);
    for (size_t i = 0; i < step->n_args; i++)
        fprintf(text, " %s %c = v%d;", step->opcode == RILL_OP_WHERE && i == 0 ? "bool" : "Operand",
                (int)('a' + i), step->args[i]);
    fprintf(text, " v%zu = (%s)(", index, type_of(device, step->dtype)->name);
    const char *expression = expression_of(operand, step);
    if (step->opcode == RILL_OP_CAST)
        write_cast(text, operand_of(map, step), step->dtype);
    else if (operand->family == COMPLEX && is_helper(expression))
        fprintf(text, "%s_%s(a%s)", expression, operand->name,
                step->opcode == RILL_OP_SQUARE ? ", a"
                : step->n_args == 2            ? ", b"
                                               : "");
    else
        fputs(expression, text);
    fputs(step->dtype == RILL_BOOL ? ") & 1; }\n" : "); }\n", text);
}
