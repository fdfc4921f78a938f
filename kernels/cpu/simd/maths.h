/* float32 functions without branches or tables, so that loops over them vectorise. float64 uses
 * the C library's. */
#ifndef KERNELS_CPU_SIMD_MATHS_H
#define KERNELS_CPU_SIMD_MATHS_H

#include "base/half.h"

/* Contraction is off, so this is the only place where a multiply and an add may share a rounding.
 */
static ALWAYS_INLINE float mad(float a, float b, float c)
{
#if defined(__FMA__) || defined(__aarch64__)
    return __builtin_fmaf(a, b, c);
#else
    return a * b + c;
#endif
}

/* ln 2 in two parts; the first has few enough bits for its product with an exponent to be exact. */
#define LN2_HIGH 0x1.62e4p-1F
#define LN2_LOW 0x1.7f7d1cp-20F

static ALWAYS_INLINE float power_of_two(int32_t n)
{
    return float_of((uint32_t)(n + 127) << 23);
}

/* Write x as n ln 2 + r with |r| <= ln 2 / 2, and return e^r - 1 by its Taylor series. */
static ALWAYS_INLINE float reduced_expm1(float x, int32_t *n)
{
    const float rounder = 0x1.8p23F; /* adding it leaves a whole number in the low bits */
    float shifted = mad(x, (float)M_LOG2E, rounder), whole = shifted - rounder;
    *n = (int32_t)(bits_of(shifted) - bits_of(rounder));
    float r = mad(whole, -LN2_LOW, mad(whole, -LN2_HIGH, x));
    float p = mad(r, 1.0F / 5040, 1.0F / 720);
    p = mad(p, r, 1.0F / 120);
    p = mad(p, r, 1.0F / 24);
    p = mad(p, r, 1.0F / 6);
    p = mad(p, r, 1.0F / 2);
    return mad(p, r * r, r);
}

static ALWAYS_INLINE float exp_float(float x)
{
    x = x > 89.0F ? 89.0F : x; /* past these it is infinity or 0; a NaN fails both tests */
    x = x < -104.0F ? -104.0F : x;
    int32_t n;
    float scaled = reduced_expm1(x, &n) + 1.0F;
    return scaled * power_of_two(n >> 1) * power_of_two(n - (n >> 1)); /* in two, for denormals */
}

static ALWAYS_INLINE float tanh_float(float x)
{
    float twice = 2.0F * fabsf(x);
    int32_t n;
    float part = reduced_expm1(twice > 20.0F ? 20.0F : twice, &n);
    float expm1 = mad(part, power_of_two(n), power_of_two(n) - 1.0F);
    return copysignf(expm1 / (expm1 + 2.0F), x);
}

/* Write x as 2^n (1 + f) with 1 + f near 1. Then ln(1 + f) = 2 atanh(s) for s = f / (2 + f). */
static ALWAYS_INLINE float log_float(float x)
{
    uint32_t bits = bits_of(x < 0x1p-126F ? x * 0x1p23F : x);
    int32_t n = (int32_t)(bits - bits_of((float)M_SQRT1_2)) >> 23;
    float f = float_of(bits - ((uint32_t)n << 23)) - 1.0F;
    float whole = (float)n - (x < 0x1p-126F ? 23.0F : 0.0F);
    float s = f / (2.0F + f), z = s * s;
    float series = z * mad(mad(mad(z, 2.0F / 9, 2.0F / 7), z, 2.0F / 5), z, 2.0F / 3);
    float result = mad(whole, LN2_HIGH, f - mad(s, f - series, -whole * LN2_LOW));
    result = x < INFINITY ? result : x;
    result = x == 0 ? -INFINITY : result;
    return x < 0 ? NAN : result;
}

/* clang-format off */
#define BY_FLOAT_TYPE(x, single, twice) _Generic((x), float: (single), double: (twice))(x)
/* clang-format on */
#define EXP(x) BY_FLOAT_TYPE(x, exp_float, exp)
#define LOG(x) BY_FLOAT_TYPE(x, log_float, log)
#define TANH(x) BY_FLOAT_TYPE(x, tanh_float, tanh)

#endif
