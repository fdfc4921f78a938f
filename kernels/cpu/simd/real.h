/* Arithmetic on a `real` and its bits. Only maths.h includes this. */

#define word PICK(uint32_t, uint64_t)
#define FRACTION_BITS PICK(23, 52)
#define BIAS PICK(127, 1023)
#define EPSILON PICK(FLT_EPSILON, DBL_EPSILON)
#define LEAST_NORMAL PICK(FLT_MIN, DBL_MIN)
#define ROUNDER PICK(0x1.8p23F, 0x1.8p52) /* adding it leaves a whole number in the low bits */

/* ln 2 in two parts; the first has few enough bits for its product with an exponent to be exact. */
#define LN2_HIGH PICK(0x1.62e4p-1F, 0x1.62e42fefa38p-1)
#define LN2_LOW PICK(0x1.7f7d1cp-20F, 0x1.ef35793c7673p-45)

#define magnitude PICK(fabsf, fabs)
#define with_sign PICK(copysignf, copysign)
#define root PICK(sqrtf, sqrt)
#define to_bits OWN(to_bits)
#define from_bits OWN(from_bits)
#define at_most OWN(at_most)
#define at_least OWN(at_least)
#define mad OWN(mad)
#define product_error OWN(product_error)
#define POLYNOMIAL(x, terms) OWN(polynomial)(x, terms, COUNT_OF(terms), 1)

union OWN(pun) {
    real value;
    word bits;
};

static ALWAYS_INLINE word to_bits(real x)
{
    return (union OWN(pun)){.value = x}.bits;
}

static ALWAYS_INLINE real from_bits(word bits)
{
    return (union OWN(pun)){.bits = bits}.value;
}

/* Both pass on a NaN in x. */
static ALWAYS_INLINE real at_most(real limit, real x)
{
    return limit < x ? limit : x;
}

static ALWAYS_INLINE real at_least(real limit, real x)
{
    return limit > x ? limit : x;
}

/* Contraction is off, so this is the only place where a multiply and an add share a rounding. */
static ALWAYS_INLINE real mad(real a, real b, real c)
{
    return HAS_FMA ? PICK(fmaf, fma)(a, b, c) : a * b + c;
}

/* high + low, with about twice the digits of a real. */
struct OWN(wide) {
    real high, low;
};

/* Exact if a has the larger exponent, or is 0. */
static ALWAYS_INLINE struct OWN(wide) OWN(wide_sum)(real a, real b)
{
    return (struct OWN(wide)){a + b, b - (a + b - a)};
}

/* The first half of the digits of x, rounded so that the rest fit in half too. */
static ALWAYS_INLINE real OWN(high_half)(real x)
{
    real spread = x * (PICK(0x1p12F, 0x1p27) + 1);
    return spread - (spread - x);
}

/* What a * b loses to rounding. Without FMA it is Dekker's product, which must not overflow. */
static ALWAYS_INLINE real product_error(real a, real b)
{
    if (HAS_FMA)
        return mad(a, b, -(a * b));
    real a1 = OWN(high_half)(a), a2 = a - a1, b1 = OWN(high_half)(b), b2 = b - b1;
    return a1 * b1 - a * b + a1 * b2 + a2 * b1 + a2 * b2;
}

/* Horner's rule on pairs of terms, which halves the chain of dependent steps. The first term, whose
 * rounding matters most, is added alone. There may be 2 to 26 terms, `stride` apart. */
static ALWAYS_INLINE real OWN(polynomial)(real x, const real *terms, int n, int stride)
{
    real sum = terms[(n - 1) * stride];
    if (n % 2)
        sum = mad(sum, x, terms[(n - 2) * stride]);
#pragma GCC unroll 12
    for (int i = 23; i > 0; i -= 2) /* a fixed count, or Clang does not unroll it all */
        if (i < n - 2)
            sum = mad(sum, x * x, mad(terms[(i + 1) * stride], x, terms[i * stride]));
    return mad(sum, x, terms[0]);
}
