/* Element-wise ops on every pair of special values. A compile is dear, so a dozen ops share one
 * map: `where` picks another for each index of the first axis. */
#include "tools/check.h"

enum {
    PER_MAP = 12,
    INTEGER = RILL_KIND_SIGNED | RILL_KIND_UNSIGNED,
    FLOAT = RILL_KIND_FLOAT,
    COMPLEX = RILL_KIND_COMPLEX,
    BOOL = RILL_KIND_BOOL,
    REAL = INTEGER | FLOAT,
    INEXACT = FLOAT | COMPLEX,
    NUMBER = REAL | COMPLEX
};

struct op {
    unsigned kinds;
    rill_tensor *(*unary)(rill_scope *s, rill_tensor *x);
    rill_tensor *(*binary)(rill_scope *s, rill_tensor *a, rill_tensor *b);
};
/* clang-format off */
#define UNARY(name, kinds) {kinds, rill_##name, NULL}
#define BINARY(name, kinds) {kinds, NULL, rill_##name}
/* clang-format on */

/* `rest`, which may be NULL, but for `chosen` at index `n` of `count`. */
static rill_tensor *pick(rill_scope *s, size_t n, size_t count, rill_tensor *chosen,
                         rill_tensor *rest)
{
    bool mask[PER_MAP] = {false};
    mask[n] = true;
    rill_tensor *here = rill_from(s, RILL_BOOL, RILL_SHAPE((int64_t)count, 1, 1), mask, count);
    return rest ? rill_where(s, here, chosen, rest) : chosen;
}

static rill_tensor *apply_ops(struct trial *t, const struct op ops[], size_t n_ops)
{
    rill_scope *s = t->s;
    rill_tensor *x = values_special(t), *result = NULL;
    int64_t step = rill_isdtype(t->dtype, COMPLEX) ? -5 : -1;
    rill_tensor *a = rill_expand_dims(s, x, 1);
    rill_tensor *b = rill_slice(s, x, 0, RILL_OPEN, RILL_OPEN, t->small ? 4 * step : step);
    rill_shape shape = RILL_SHAPE(PER_MAP, rill_dim(a, 0), rill_dim(b, 0));
    a = rill_broadcast_to(s, a, shape); /* only ops of one shape are fused */
    b = rill_broadcast_to(s, b, shape);
    size_t n = 0;
    for (const struct op *op = ops; op < ops + n_ops; op++)
        if (rill_isdtype(t->dtype, op->kinds) && n++ / PER_MAP == t->part)
            result = pick(s, (n - 1) % PER_MAP, PER_MAP,
                          op->unary ? op->unary(s, a) : op->binary(s, a, b), result);
    return result;
}

/* A negative exponent would be an error. */
static rill_tensor *whole_power(rill_scope *s, rill_tensor *a, rill_tensor *b)
{
    return rill_pow(s, a, rill_maximum(s, b, rill_bitwise_invert(s, b)));
}

rill_tensor *check_exact(struct trial *t)
{
    static const struct op ops[] = {
        BINARY(add, NUMBER),
        BINARY(subtract, NUMBER),
        BINARY(multiply, REAL),
        BINARY(maximum, REAL),
        BINARY(minimum, REAL),
        UNARY(negative, NUMBER),
        UNARY(abs, REAL),
        UNARY(sign, REAL),
        UNARY(square, REAL),
        UNARY(floor, FLOAT),
        UNARY(ceil, FLOAT),
        UNARY(trunc, FLOAT),
        UNARY(round, INEXACT),
        BINARY(copysign, FLOAT),
        UNARY(conj, COMPLEX),
        BINARY(floor_divide, INTEGER),
        BINARY(remainder, INTEGER),
        {INTEGER, NULL, whole_power},
        BINARY(bitwise_and, INTEGER | BOOL),
        BINARY(bitwise_or, INTEGER | BOOL),
        BINARY(bitwise_xor, INTEGER | BOOL),
        UNARY(bitwise_invert, INTEGER | BOOL),
        BINARY(bitwise_left_shift, INTEGER),
        BINARY(bitwise_right_shift, INTEGER),
        BINARY(logical_and, BOOL),
        BINARY(logical_or, BOOL),
        UNARY(logical_not, BOOL),
    };
    return apply_ops(t, ops, COUNT_OF(ops));
}

rill_tensor *check_comparisons(struct trial *t)
{
    static const struct op ops[] = {
        BINARY(equal, NUMBER | BOOL), BINARY(not_equal, NUMBER | BOOL),
        BINARY(less, REAL),           BINARY(less_equal, REAL),
        BINARY(greater, REAL),        BINARY(greater_equal, REAL),
        UNARY(signbit, FLOAT),        UNARY(isfinite, INEXACT),
    };
    return apply_ops(t, ops, COUNT_OF(ops));
}

static rill_tensor *size_of(rill_scope *s, rill_tensor *z)
{
    return rill_astype(s, rill_abs(s, z), rill_dtype_of(z));
}

/* C leaves the special values of complex powers open, and large ones are ill-conditioned. */
static rill_tensor *modest_power(rill_scope *s, rill_tensor *z)
{
    rill_tensor *base =
        rill_where(s, rill_less(s, rill_abs(s, z), rill_scalar(s, 4)), z, rill_scalar(s, 2));
    return rill_pow(s, rill_add(s, base, rill_scalar(s, 3)), base);
}

rill_tensor *check_functions(struct trial *t)
{
    static const struct op ops[] = {
        BINARY(divide, INEXACT),     BINARY(multiply, COMPLEX),
        BINARY(floor_divide, FLOAT), BINARY(remainder, FLOAT),
        BINARY(pow, FLOAT),          BINARY(hypot, FLOAT),
        BINARY(atan2, FLOAT),        UNARY(sqrt, INEXACT),
        UNARY(exp, INEXACT),         UNARY(expm1, INEXACT),
        UNARY(log, INEXACT),         UNARY(log1p, INEXACT),
        UNARY(log2, INEXACT),        UNARY(log10, INEXACT),
        UNARY(sin, INEXACT),         UNARY(cos, INEXACT),
        UNARY(tan, INEXACT),         UNARY(asin, INEXACT),
        UNARY(acos, INEXACT),        UNARY(atan, INEXACT),
        UNARY(sinh, INEXACT),        UNARY(cosh, INEXACT),
        UNARY(tanh, INEXACT),        UNARY(asinh, INEXACT),
        UNARY(acosh, INEXACT),       UNARY(atanh, INEXACT),
        UNARY(erf, FLOAT),           UNARY(gelu, FLOAT),
        UNARY(sign, COMPLEX),        UNARY(square, COMPLEX),
        {COMPLEX, size_of, NULL},    {COMPLEX, modest_power, NULL},
    };
    return apply_ops(t, ops, COUNT_OF(ops));
}

/* There and back. */
rill_tensor *check_casts(struct trial *t)
{
    static const rill_dtype others[] = {
        RILL_FLOAT32, RILL_BOOL,   RILL_INT8,   RILL_INT16,  RILL_INT32,   RILL_INT64,
        RILL_UINT8,   RILL_UINT16, RILL_UINT32, RILL_UINT64, RILL_FLOAT16, RILL_BFLOAT16,
    };
    rill_scope *s = t->s;
    rill_tensor *x = values_special(t), *result = NULL;
    if (rill_isdtype(t->dtype, COMPLEX))
        return t->part > 1 ? NULL : rill_astype(s, x, t->part ? RILL_BOOL : RILL_COMPLEX64);
    enum { CASTS_PER_MAP = COUNT_OF(others) / 2 };
    x = rill_broadcast_to(s, x, RILL_SHAPE(CASTS_PER_MAP, 1, rill_dim(x, 0)));
    for (size_t i = t->part; t->part < 2 && i < COUNT_OF(others); i += 2)
        result = pick(s, i / 2, CASTS_PER_MAP,
                      rill_astype(s, rill_astype(s, x, others[i]), t->dtype), result);
    return result;
}
