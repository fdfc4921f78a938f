/* pow and hypot. Only maths.h includes this. */

/* ln x with a dozen extra bits, which pow's exponent magnifies. It is n ln 2 + 2s + 2s^3 / 3 + ...
 * for s = f / (2 + f), and FMA recovers the rounding errors of those three terms. */
static ALWAYS_INLINE struct OWN(wide) OWN(wide_log)(real x)
{
    /* (2 atanh(s) / s - 2 - 2z / 3) / z^2 for z = s^2, fitted on [0, 0.0295]. */
    static const real terms[] =
        TERMS((0.40000153, 0.28547075, 0.23420282),
              (0.4000000000000229, 0.285714285700828, 0.2222222252305587, 0.18181784081742478,
               0.1538677095754212, 0.1325649003296823, 0.1319946066476936));
    const real two_thirds = (real)2 / 3, two_thirds_low = mad(two_thirds, -3, 2) / 3;
    struct OWN(split) parts = OWN(split)(x);
    real f = parts.f, inverse = 1 / (2 + f), s = f * inverse, z = s * s, cube = s * z;
    real twice_s_low = mad(-s, f, f - (s + s)) * (inverse + inverse);
    real cube_low = mad(s, product_error(s, s), product_error(s, z));
    real series = mad(two_thirds, cube, s + s);
    real low = mad(two_thirds, cube_low, mad(two_thirds, cube, s + s - series));
    low = mad(twice_s_low, mad(z, z, z + 1), mad(parts.n, LN2_LOW, low));
    low = mad(cube, mad(z, POLYNOMIAL(z, terms), two_thirds_low), low);
    struct OWN(wide) sum = OWN(wide_sum)(parts.n * LN2_HIGH, series);
    return OWN(wide_sum)(sum.high, sum.low + low);
}

/* The error is under half an ulp until the last addition, so a representable result is exact. */
static ALWAYS_INLINE real OWN(wide_exp)(real x, real rest)
{
    real bounded = OWN(exp_bounded)(x);
    struct OWN(reduced) r = OWN(reduce)(bounded, bounded == x ? rest : 0);
    struct OWN(wide) t = OWN(wide_sum)(r.high, r.low), line = OWN(wide_sum)(1, t.high);
    real low = mad(OWN(exp_curve)(t.high), t.high * t.high, mad(t.low, line.high, line.low));
    return OWN(scaled)(line.high + low, r.n);
}

/* pow is in two stages, with ln |x| between them. Without FMA its extra digits would cost more than
 * the C library does. */
static ALWAYS_INLINE void OWN(start_pow)(real x, real *high, real *low)
{
    struct OWN(wide) ln = HAS_FMA ? OWN(wide_log)(magnitude(x)) : (struct OWN(wide)){0, 0};
    *high = ln.high;
    *low = ln.low;
}

static ALWAYS_INLINE real OWN(finish_pow)(real x, real y, real high, real low)
{
    if (!HAS_FMA)
        return PICK(powf, pow)(x, y);
    real a = magnitude(x);
    high = a == 0 ? -INFINITY : a < INFINITY ? high : a;
    real result = OWN(wide_exp)(y * high, mad(y, low, product_error(y, high)));
    result = y == 0 || a == 1 ? 1 : result;
    real whole = PICK(truncf, trunc)(y), even = 2 * PICK(truncf, trunc)(y / 2);
    result = with_sign(result, magnitude(y - even) == 1 ? x : 1);
    return x < 0 && a < INFINITY && whole != y ? NAN : result;
}

/* The operands are scaled by the larger one's exponent, so that their squares stay in range. */
static ALWAYS_INLINE real OWN(hypot)(real x, real y)
{
    real a = magnitude(x), b = magnitude(y);
    real size = at_most(1 / LEAST_NORMAL, at_least(LEAST_NORMAL, at_least(a, b)));
    word exponent = to_bits(size) & to_bits(INFINITY);
    real scale = from_bits(2 * to_bits(1) - exponent), p = a * scale, q = b * scale;
    real result = root(mad(p, p, q * q)) * from_bits(exponent);
    return a == INFINITY || b == INFINITY ? INFINITY : result;
}
