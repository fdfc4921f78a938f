/* exp, expm1 and the hyperbolic functions. Only maths.h includes this. */

#define EXP_HIGHEST PICK(89, 710) /* e^x is infinite from here on */

/* Bring x in to where e^x is just as infinite, or just as 0. */
static ALWAYS_INLINE real OWN(exp_bounded)(real x)
{
    const real limit = PICK(104, 746);
    return magnitude(x) > limit ? with_sign(limit, x) : x;
}

/* A number written as n ln 2 + high + low, where |high + low| <= ln 2 / 2. */
struct OWN(reduced) {
    word n; /* in the low bits, plus twice the bias to keep it positive */
    real high, low, sum;
};

/* `rest` is a correction to x, or -0.0, which costs nothing. */
static ALWAYS_INLINE struct OWN(reduced) OWN(reduce)(real x, real rest)
{
    real shifted = mad(x, (real)M_LOG2E, ROUNDER + 2 * BIAS), n = shifted - (ROUNDER + 2 * BIAS);
    real high = mad(n, -LN2_HIGH, x), low = mad(n, -LN2_LOW, rest);
    return (struct OWN(reduced)){to_bits(shifted), high, low, mad(n, -LN2_LOW, high + rest)};
}

/* 2^(n + offset), which must be normal. */
static ALWAYS_INLINE real OWN(power_of_two)(word n, int offset)
{
    return from_bits((n + (word)(offset - BIAS)) << FRACTION_BITS);
}

/* x 2^n in two steps, so that it may overflow or be denormal. */
static ALWAYS_INLINE real OWN(scaled)(real x, word n)
{
    return x * from_bits(n >> 1 << FRACTION_BITS) * from_bits((n - (n >> 1)) << FRACTION_BITS);
}

/* (e^r - 1 - r) / r^2, fitted on [-0.347, 0.347]. */
static const real OWN(exp_terms)[] =
    TERMS((0.49999997, 0.16666543, 0.041667204, 0.008366595, 0.0013882491),
          (0.5000000000000006, 0.1666666666666659, 0.04166666666657579, 0.008333333333388978,
           0.0013888888931911192, 0.00019841269720780134, 2.480150483400382e-05,
           2.7557405521922857e-06, 2.762621970966854e-07, 2.505455537217981e-08));

static ALWAYS_INLINE real OWN(exp_curve)(real r)
{
    return POLYNOMIAL(r, OWN(exp_terms));
}

static ALWAYS_INLINE real OWN(small_expm1)(real r)
{
    return mad(OWN(exp_curve)(r), r * r, r);
}

static ALWAYS_INLINE real OWN(exp)(real x)
{
    struct OWN(reduced) r = OWN(reduce)(OWN(exp_bounded)(x), -0.0F);
    return OWN(scaled)(OWN(small_expm1)(r.sum) + 1, r.n);
}

/* The same for x <= 0, in fewer steps: 2^(n + 64) is normal, and only the last product rounds. */
static ALWAYS_INLINE real OWN(falling_exp)(real x)
{
    struct OWN(reduced) r = OWN(reduce)(at_least(PICK(-104, -746), x), -0.0F);
    real scale = OWN(power_of_two)(r.n, 64);
    return mad(OWN(small_expm1)(r.sum), scale, scale) * (real)0x1p-64;
}

/* Half of it is computed, because 2^n may overflow when the result does not. */
static ALWAYS_INLINE real OWN(expm1)(real x)
{
    struct OWN(reduced) r = OWN(reduce)(at_least(-40, at_most(EXP_HIGHEST, x)), -0.0F);
    real scale = OWN(power_of_two)(r.n, -1);
    real curve = mad(OWN(exp_curve)(r.sum), r.sum * r.sum, r.low);
    real half = mad(scale, curve, mad(scale, r.high, scale - 0.5F));
    return magnitude(x) < EPSILON / 4 ? x : half + half;
}

/* tanh |x| = -m / (2 + m) for m = e^(-2 |x|) - 1. */
static ALWAYS_INLINE real OWN(tanh)(real x)
{
    struct OWN(reduced) r = OWN(reduce)(at_least(-40, -2 * magnitude(x)), -0.0F);
    real scale = OWN(power_of_two)(r.n, 0), part = OWN(small_expm1)(r.sum);
    return with_sign(mad(scale, part, scale - 1) / mad(scale, part, scale + 1), x);
}

/* (e^|x| + sign e^-|x|) / 2. The large terms cancel first, and the series is split by parity. */
static ALWAYS_INLINE real OWN(hyperbolic)(real x, real sign)
{
    struct OWN(reduced) r = OWN(reduce)(at_most(EXP_HIGHEST + 0.5F, magnitude(x)), -0.0F);
    real up = OWN(power_of_two)(r.n, -2), down = sign / 16 / up;
    struct OWN(wide) level = OWN(wide_sum)(up, down);
    real slope = up - down, z = r.sum * r.sum;
    const int n = COUNT_OF(OWN(exp_terms));
    real even = OWN(polynomial)(z, OWN(exp_terms), n - n / 2, 2);
    real odd = OWN(polynomial)(z, OWN(exp_terms) + 1, n / 2, 2);
    real small = mad(level.high * z, even, mad(slope, mad(r.sum * z, odd, r.low), level.low));
    return 2 * (level.high + mad(slope, r.high, small));
}

static ALWAYS_INLINE real OWN(sinh)(real x)
{
    real result = with_sign(OWN(hyperbolic)(x, -1), x);
    return magnitude(x) < EPSILON ? x : result;
}

static ALWAYS_INLINE real OWN(cosh)(real x)
{
    return OWN(hyperbolic)(x, 1);
}
