/* GELU in the type Operand. Three floats make 1 / sqrt(2), so that no double is named. */
#define ROOT_HALF ((Operand)0x1.6a09e6p-1f + 0x1.9fcef4p-27f - 0x1.b7ba68p-52f)
#define ROOT_HALF_REST (0x1.6a09e6p-1f - ROOT_HALF + 0x1.9fcef4p-27f - 0x1.b7ba68p-52f)

/* In its tail erfc() magnifies the rounding of its argument, so that is taken off again. */
#define LOST(x) (fma(x, ROOT_HALF, -((x) * ROOT_HALF)) + (x) * ROOT_HALF_REST)
#define TAIL(x) (erfc((x) * ROOT_HALF) * ((x) > 1 ? 1 - 2 * (x) * ROOT_HALF * LOST(x) : 1))
#define DRIVERS_GELU(a) ((a) < -40 ? -0.0f : (a) * (TAIL(-(a)) / 2))

#pragma OPENCL FP_CONTRACT ON

/* For a divisor from 2 to 64. A GPU's own division is long, and branches for those out of range. */
INLINE float plain_quotient(float dividend, float divisor)
{
#if GROUP == 1
    return dividend / divisor;
#else
    float reciprocal = native_recip(divisor), guess = dividend * reciprocal;
    return guess + reciprocal * (dividend - guess * divisor);
#endif
}

/* A CPU driver's erfc() is not vectorised, and a GPU's has many branches. This follows
 * kernels/cpu/simd/normal.h. */
INLINE float float_gelu(float x)
{
    float a = fabs(x) > 15 ? 15 : fabs(x), t = plain_quotient(a - 4, a + 4);
    float v = -0.0054056696f +
              t * (-0.008302218f + t * (0.0033114713f + t * (0.0016718322f - t * 0.00038967538f)));
    v = 0.14800663f +
        t * (0.48326105f + t * (-0.1251909f + t * (-0.025120897f + t * (0.035242546f + t * v))));
    float high = as_float(as_uint(a) & 0xfffff000); /* its square is exact */
    uint n;
    float part = reduced_expm1(high * high / -2, (high - a) * (high + a) / 2, &n);
    float tail = plain_quotient(a * part + a, a * 2 + (a * v + 2));
    return (x < 0 ? -0.0f : x) - times_power(tail, n);
}
#pragma OPENCL FP_CONTRACT OFF
#define GELU(a) (sizeof(a) == 4 ? float_gelu(a) : DRIVERS_GELU(a))
