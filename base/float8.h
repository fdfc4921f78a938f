/* The 8-bit floats as bit patterns. Rounding is to nearest, ties to even. Only e5m2 has infinities;
 * in the others, what is too large becomes NaN. The fnuz types have NaN in place of -0. */
#ifndef BASE_FLOAT8_H
#define BASE_FLOAT8_H

#include "base/dtype.h"

#include <math.h>

enum { FLOAT8_SIGN = 0x80, E5M2_INFINITY = 0x7c, E5M2_NAN = 0x7e, E4M3_NAN = 0x7f };

static inline bool float8_is_fnuz(rill_dtype dtype)
{
    return dtype != RILL_FLOAT8_E5M2 && dtype != RILL_FLOAT8_E4M3FN;
}

static inline float float8_to_float(rill_dtype dtype, uint8_t bits)
{
    int fraction = dtypes[dtype].digits - 1, rest = bits & ~FLOAT8_SIGN;
    int below = rest >> fraction ? (rest >> fraction) - 1 : 0; /* binades of normal numbers */
    float size =
        ldexpf((float)(rest - (below << fraction)), below + 1 - dtypes[dtype].bias - fraction);
    if (bits == FLOAT8_SIGN && float8_is_fnuz(dtype))
        return NAN;
    if (size > dtypes[dtype].max)
        size = dtype == RILL_FLOAT8_E5M2 && rest == E5M2_INFINITY ? INFINITY : NAN;
    return bits & FLOAT8_SIGN ? -size : size;
}

static inline uint8_t float8_from_double(rill_dtype dtype, double value)
{
    int fraction = dtypes[dtype].digits - 1, least = 1 - dtypes[dtype].bias;
    int sign = signbit(value) ? FLOAT8_SIGN : 0;
    double size = fmin(fabs(value), 2 * dtypes[dtype].max); /* a NaN becomes too large as well */
    int exponent = size < ldexp(1, least) ? least : ilogb(size);
    double steps = nearbyint(ldexp(size, fraction - exponent));
    int rest = ((exponent - least) << fraction) + (int)steps;
    bool too_large = ldexp(steps, exponent - fraction) > dtypes[dtype].max;
    if (float8_is_fnuz(dtype))
        return (uint8_t)(too_large ? FLOAT8_SIGN : rest ? sign | rest : 0);
    if (too_large)
        rest = dtype == RILL_FLOAT8_E4M3FN ? E4M3_NAN : isnan(value) ? E5M2_NAN : E5M2_INFINITY;
    return (uint8_t)(sign | rest);
}

#endif
