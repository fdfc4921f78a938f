/* exp and tanh, and parts for gelu.cl. A GPU has quick ones. A CPU driver's are several times
 * slower than these, which follow kernels/cpu/simd/exponentials.h. */
#pragma OPENCL FP_CONTRACT ON

/* x + rest is n ln 2 + r, where `rest` is small. Gives e^r - 1, and sets n plus twice the
 * exponent's bias. */
INLINE float reduced_expm1(float x, float rest, uint *n)
{
    float shifted = (x + rest) * M_LOG2E_F + (0x1.8p23f + 254), whole = shifted - (0x1.8p23f + 254);
    float r = x - whole * 0x1.62e4p-1f + (rest - whole * 0x1.7f7d1cp-20f);
    float high = 0.041667204f + r * (0.008366595f + r * 0.0013882491f);
    *n = as_uint(shifted);
    return r + r * r * (0.49999997f + r * (0.16666543f + r * high));
}

INLINE float times_power(float x, uint n)
{
    return x * as_float(n >> 1 << 23) * as_float((n - (n >> 1)) << 23);
}

INLINE float float_exp(float x)
{
    uint n;
    float near = reduced_expm1(x < -104 ? -104 : x > 104 ? 104 : x, -0.0f, &n) + 1;
    return times_power(near, n);
}

INLINE float float_tanh(float x)
{
    uint n;
    float part = reduced_expm1(fabs(x) > 20 ? -40 : -2 * fabs(x), -0.0f, &n);
    float scale = as_float((n - 127) << 23);
    return copysign((scale * part + (scale - 1)) / (scale * part + (scale + 1)), x);
}

#pragma OPENCL FP_CONTRACT OFF

#if GROUP == 1
#define EXP(a) (sizeof(a) == 4 ? float_exp(a) : exp(a))
#define TANH(a) (sizeof(a) == 4 ? float_tanh(a) : tanh(a))
#else
#define EXP exp
#define TANH tanh
#endif
