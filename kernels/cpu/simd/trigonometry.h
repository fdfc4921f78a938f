/* The trigonometric functions and their inverses. Only maths.h includes this. */

/* pi / 2 is the sum of these. */
#define RIGHT_ANGLE ((real)M_PI_2)
#define RIGHT_ANGLE_LOW PICK(-0x1.777a5cp-25F, 0x1.1a62633145c07p-54)
#define RIGHT_ANGLE_LOWEST PICK(-0x1.ee59dap-50F, -0x1.f1976b7ed8fbcp-110)

/* Whether x needs more digits of pi than that, so that sin, cos and tan below are wrong. */
static ALWAYS_INLINE bool OWN(is_huge_angle)(real x)
{
    return magnitude(x) > PICK(0x1p17F, 0x1p40);
}

static inline bool OWN(has_huge_angle)(const real *x, size_t n)
{
    word found = 0;
#pragma omp simd reduction(| : found)
    for (size_t i = 0; i < n; i++)
        found |= to_bits(OWN(is_huge_angle)(x[i]) ? x[i] : 0);
    return found;
}

/* Run `loop`, and leave the huge angles to `exact`. They are rare, so that can be slow. */
static inline void OWN(periodic)(block_fn *loop, double (*exact)(double), real *out, const real *in,
                                 size_t n)
{
    if (!OWN(has_huge_angle)(in, n)) {
        loop(out, in, NULL, NULL, n);
        return;
    }
    real results[64]; /* `out` may be `in` */
    for (size_t start = 0; start < n; start += COUNT_OF(results)) {
        size_t end = MIN(start + COUNT_OF(results), n);
        loop(results, in + start, NULL, NULL, end - start);
        for (size_t i = start; i < end; i++)
            out[i] = OWN(is_huge_angle)(in[i]) ? (real)exact(in[i]) : results[i - start];
    }
}

/* An angle written as a whole number of right angles plus r + low, where z = r^2. Below, the fits
 * in z are on [0, 0.64] for float and [0, 0.62] for double. */
struct OWN(turned) {
    word quarters; /* in the low bits */
    real r, low, z;
};

static ALWAYS_INLINE struct OWN(turned) OWN(turn)(real x)
{
    real shifted = mad(x, (real)M_2_PI, ROUNDER), n = ROUNDER - shifted;
    real first = mad(n, RIGHT_ANGLE, x), second = n * RIGHT_ANGLE_LOW;
    if (!HAS_FMA)
        first += product_error(n, RIGHT_ANGLE);
    real r = first + second;
    real low = second - (r - first) + mad(n, RIGHT_ANGLE_LOWEST, product_error(n, RIGHT_ANGLE_LOW));
    return (struct OWN(turned)){to_bits(shifted), r, low, r * r};
}

/* Choose by the bits, because SSE2 cannot compare 64-bit integers. */
static ALWAYS_INLINE real OWN(by_parity)(word n, real even, real odd)
{
    return from_bits(to_bits(even) ^ ((to_bits(even) ^ to_bits(odd)) & -(n & 1)));
}

/* Negate x if the top bit of `bits` is set. */
static ALWAYS_INLINE real OWN(flipped)(real x, word bits)
{
    return from_bits(to_bits(x) ^ (bits & to_bits(-0.0F)));
}

/* The sine of an angle that is `more` right angles past t. */
static ALWAYS_INLINE real OWN(sine)(struct OWN(turned) t, word more)
{
    /* (sin(r) / r - 1) / z and (cos r - 1) / z. */
    static const real sine_terms[] =
        TERMS((-0.16666654, 0.008332098, -0.00019506026),
              (-0.1666666666666663, 0.008333333333321787, -0.00019841269829280972,
               2.755731350156781e-06, -2.505072725182557e-08, 1.5894950945797943e-10));
    static const real cosine_terms[] =
        TERMS((-0.5, 0.04166664, -0.001388713, 2.4412004e-05),
              (-0.5, 0.04166666666666659, -0.0013888888888872186, 2.480158728829544e-05,
               -2.755731401511497e-07, 2.0875678078561472e-09, -1.1357336019890948e-11));
    real sine = t.r + mad(t.r * t.z, POLYNOMIAL(t.z, sine_terms), t.low);
    real cosine = 1 + mad(t.z, POLYNOMIAL(t.z, cosine_terms), -t.r * t.low);
    word quarters = t.quarters + more;
    return OWN(flipped)(OWN(by_parity)(quarters, sine, cosine), quarters << PICK(30, 62));
}

static ALWAYS_INLINE real OWN(sin)(real x)
{
    return OWN(flipped)(OWN(sine)(OWN(turn)(magnitude(x)), 0), to_bits(x));
}

static ALWAYS_INLINE real OWN(cos)(real x)
{
    return OWN(sine)(OWN(turn)(x), 1);
}

static ALWAYS_INLINE real OWN(tan)(real x)
{
    /* (tan(r) / r - 1) / z. */
    static const real terms[] =
        TERMS((0.33333355, 0.13332468, 0.054082673, 0.02116204, 0.011152881, -0.00031837454,
               0.0045799594),
              (0.3333333333333338, 0.13333333333325284, 0.053968253972951186, 0.021869488397730927,
               0.008863237950961387, 0.0035921005608929744, 0.0014560479438125195,
               0.0005888520773076622, 0.00024379759828148704, 8.343509266809752e-05,
               6.745564858971234e-05, -2.593922877665847e-05, 4.88986138692392e-05,
               -2.4407646272096164e-05, 9.829565157981659e-06));
    struct OWN(turned) t = OWN(turn)(magnitude(x));
    real tangent = t.r + mad(t.z, mad(t.r, POLYNOMIAL(t.z, terms), t.low), t.low);
    return OWN(flipped)(OWN(by_parity)(t.quarters, tangent, -1 / tangent), to_bits(x));
}

/* quarters pi / 2 + t (1 + curve). */
static ALWAYS_INLINE real OWN(angle)(real quarters, real t, real curve)
{
    struct OWN(wide) sum = OWN(wide_sum)(quarters * RIGHT_ANGLE, t);
    return sum.high + mad(t, curve, mad(quarters, RIGHT_ANGLE_LOW, sum.low));
}

/* asin(s) / s - 1 for z = s^2. Above 1/2, acos a = 2 asin s for z = (1 - a) / 2. */
static ALWAYS_INLINE real OWN(asin_curve)(real z)
{
    /* The result over z, fitted on [0, 0.25]. */
    static const real terms[] = TERMS(
        (0.16666754, 0.07495254, 0.045475762, 0.024153091, 0.042211),
        (0.16666666666665383, 0.07500000000342916, 0.04464285682358724, 0.03038195932679096,
         0.022371753634884205, 0.017359769356780692, 0.013884616353247834, 0.01217315843202668,
         0.0065113898774808365, 0.019572401963592747, -0.01629165829953738, 0.031957272972535096));
    return z * POLYNOMIAL(z, terms);
}

static ALWAYS_INLINE real OWN(asin)(real x)
{
    real a = magnitude(x), z = at_most(a * a, (1 - a) / 2), t = -2 * root(z);
    bool near = a < 0.5F;
    return with_sign(OWN(angle)(near ? 0.0F : 1.0F, near ? a : t, OWN(asin_curve)(z)), x);
}

static ALWAYS_INLINE real OWN(acos)(real x)
{
    real a = magnitude(x), z = at_most(a * a, (1 - a) / 2), t = with_sign(2 * root(z), x);
    bool near = a < 0.5F;
    return OWN(angle)(near ? 1 : 1 - with_sign(1, x), near ? -x : t, OWN(asin_curve)(z));
}

/* quarters pi / 2 + atan t, for |t| <= 1. */
static ALWAYS_INLINE real OWN(arc)(real quarters, real t)
{
    /* (atan(t) / t - 1) / z for z = t^2, fitted on [0, 1]. */
    static const real terms[] =
        TERMS((-0.33333156, 0.19993827, -0.14211446, 0.10667415, -0.07555033, 0.043243483,
               -0.01638659, 0.002925202),
              (-0.3333333333333307, 0.19999999999951756, -0.14285714282588588, 0.11111111007357741,
               -0.09090907008090064, 0.07692279892479494, -0.06666404453981306,
               0.058805300004133775, -0.05253527686615844, 0.047223516163431574,
               -0.04219252605589436, 0.03664335435003734, -0.029906072268389233, 0.0219874969958225,
               -0.01390299026887449, 0.007198188368099854, -0.0028857705748870257,
               0.0008316181998356552, -0.0001522242162488458, 1.3231348580401385e-05));
    return OWN(angle)(quarters, t, t * t * POLYNOMIAL(t * t, terms));
}

static ALWAYS_INLINE real OWN(atan)(real x)
{
    real a = magnitude(x), inverse = -1 / a;
    return with_sign(OWN(arc)(a > 1 ? 1.0F : 0.0F, a > 1 ? inverse : a), x);
}

static ALWAYS_INLINE real OWN(atan2)(real y, real x)
{
    real a = magnitude(y), b = magnitude(x), side = with_sign(1, x);
    bool steep = a > b;
    real t = (steep ? -b : a) / (steep ? a : b) * side;
    /* Equal sides are apart because they may be 0 / 0 or infinity / infinity. */
    real share = steep ? 0.0F : a == b && a != 0 ? 0.5F : 1.0F;
    return with_sign(OWN(arc)(mad(share, -side, 1), a == b ? 0 : t), y);
}
