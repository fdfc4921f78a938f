/* The logarithms and the inverse hyperbolic functions. Only maths.h includes this. */

/* A positive number written as 2^n (1 + f), where 1 + f is within a factor of sqrt 2 of 1. */
struct OWN(split) {
    real n, f;
};

/* The bits of x sqrt 2, as far as the exponent goes. */
static ALWAYS_INLINE word OWN(centred)(real x)
{
    return to_bits(x) + (to_bits(1) - to_bits((real)M_SQRT1_2));
}

/* Most instruction sets cannot convert a vector of 64-bit integers, so this goes by the bits. */
static ALWAYS_INLINE real OWN(exponent)(word bits, real bias)
{
    return from_bits(bits >> FRACTION_BITS | to_bits(ROUNDER)) - (ROUNDER + bias);
}

static ALWAYS_INLINE struct OWN(split) OWN(split)(real x)
{
    real scale = x < LEAST_NORMAL ? 1 / EPSILON : 1;
    word bits = OWN(centred)(x * scale);
    word fraction = bits & (to_bits(LEAST_NORMAL) - 1);
    return (struct OWN(split)){OWN(exponent)(bits, x < LEAST_NORMAL ? BIAS + FRACTION_BITS : BIAS),
                               from_bits(fraction + to_bits((real)M_SQRT1_2)) - 1};
}

/* Split 1 + x without rounding it first. The scale is 4 / 2^n, which is always normal. */
static ALWAYS_INLINE struct OWN(split) OWN(split_successor)(real x)
{
    word bits = OWN(centred)(1 + x);
    real scale = from_bits(to_bits(4) + to_bits(1) - (bits & to_bits(INFINITY)));
    return (struct OWN(split)){OWN(exponent)(bits, BIAS), mad(x, scale, scale - 4) / 4};
}

/* rest + ln(1 + f) - f, from ln(1 + f) = 2 atanh s for s = f / (2 + f). */
static ALWAYS_INLINE real OWN(log_curve)(real f, real rest)
{
    /* (2 atanh(s) / s - 2) / z for z = s^2, fitted on [0, 0.0295]. */
    static const real terms[] =
        TERMS((0.66666776, 0.39977553, 0.29872128),
              (0.6666666666666735, 0.399999999994086, 0.28571428743986194, 0.2222219838615081,
               0.18183575164860838, 0.15313746099377937, 0.147992556422057));
    real s = f / (2 + f), z = s * s;
    return mad(s, mad(z, POLYNOMIAL(z, terms), -f), rest);
}

static ALWAYS_INLINE real OWN(natural_log)(struct OWN(split) x)
{
    return mad(x.n, LN2_HIGH, x.f + OWN(log_curve)(x.f, x.n * LN2_LOW));
}

/* `result` if x is positive and finite, and otherwise the logarithm of x. */
static ALWAYS_INLINE real OWN(log_or_special)(real result, real x)
{
    result = x < INFINITY ? result : x;
    result = x == 0 ? -INFINITY : result;
    return x < 0 ? NAN : result;
}

static ALWAYS_INLINE real OWN(log)(real x)
{
    return OWN(log_or_special)(OWN(natural_log)(OWN(split)(x)), x);
}

/* rest + ln(1 + f) (high + low). */
static ALWAYS_INLINE real OWN(scaled_log)(real f, real high, real low, real rest)
{
    if (!HAS_FMA)
        rest += product_error(f, high);
    return mad(f, high, mad(OWN(log_curve)(f, -0.0F), high, mad(f, low, rest)));
}

static ALWAYS_INLINE real OWN(log2)(real x)
{
    const real log2e_low = PICK(0x1.4ae0cp-26F, 0x1.777d0ffda0d24p-56);
    struct OWN(split) parts = OWN(split)(x);
    real fraction = OWN(scaled_log)(parts.f, (real)M_LOG2E, log2e_low, -0.0F);
    return OWN(log_or_special)(parts.n + fraction, x);
}

static ALWAYS_INLINE real OWN(log10)(real x)
{
    const real log10e_low = PICK(-0x1.5b235ep-27F, 0x1.95355baaafad3p-57);
    const real two_high = PICK(0x1.3442p-2F, 0x1.34413509f78p-2); /* log10 2, split as ln 2 is */
    const real two_low = PICK(-0x1.95ec1p-19F, 0x1.fef311f12b358p-46);
    struct OWN(split) parts = OWN(split)(x);
    real fraction = OWN(scaled_log)(parts.f, (real)M_LOG10E, log10e_low, parts.n * two_low);
    return OWN(log_or_special)(mad(parts.n, two_high, fraction), x);
}

static ALWAYS_INLINE real OWN(log1p)(real x)
{
    return OWN(log_or_special)(with_sign(OWN(natural_log)(OWN(split_successor)(x)), x), 1 + x);
}

/* ln(1 + near). For a large x, `near` may have overflowed, and ln 2x is as good. */
static ALWAYS_INLINE real OWN(area)(real x, real near)
{
    bool large = x > 1 / EPSILON;
    struct OWN(split) parts = OWN(split_successor)(large ? x : near);
    parts.n += large ? 1.0F : 0.0F;
    real result = OWN(natural_log)(parts);
    return x < INFINITY ? result : x;
}

static ALWAYS_INLINE real OWN(asinh)(real x)
{
    real a = magnitude(x);
    return with_sign(OWN(area)(a, mad(a, a / (1 + root(mad(a, a, 1))), a)), x);
}

static ALWAYS_INLINE real OWN(acosh)(real x)
{
    real t = x - 1, result = OWN(area)(x, t + root(mad(t, t, t + t)));
    return x < 1 ? NAN : result;
}

/* atanh a = ln(1 + 2a / (1 - a)) / 2. */
static ALWAYS_INLINE real OWN(atanh)(real x)
{
    real a = magnitude(x), ratio = mad(a + a, a / (1 - a), a + a);
    real result = OWN(natural_log)(OWN(split_successor)(ratio)) / 2;
    return with_sign(a < 1 ? result : a == 1 ? INFINITY : NAN, x);
}
