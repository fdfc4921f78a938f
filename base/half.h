/* float16 and bfloat16 as bit patterns. Rounding is to nearest, ties to even. There are no
 * branches, so that loops over these vectorise. */
#ifndef BASE_HALF_H
#define BASE_HALF_H

#include "base/util.h"

#include <math.h>

union float_bits {
    float value;
    uint32_t bits;
};

static ALWAYS_INLINE uint32_t bits_of(float value)
{
    return (union float_bits){.value = value}.bits;
}

static ALWAYS_INLINE float float_of(uint32_t bits)
{
    return (union float_bits){.bits = bits}.value;
}

static ALWAYS_INLINE float half_to_float(uint16_t half)
{
    uint32_t rest = half & 0x7fffU;
    uint32_t normal = (rest << 13) + (rest >= 0x7c00 ? 224U << 23 : 112U << 23);
    uint32_t tiny = bits_of((float)(int32_t)rest * 0x1p-24F);
    return float_of((half & 0x8000U) << 16 | (rest < 0x400 ? tiny : normal));
}

static ALWAYS_INLINE uint16_t half_from_float(float value)
{
    uint32_t rest = bits_of(value) & 0x7fffffff;
    uint32_t normal = (rest - (112U << 23) + 0xfff + (rest >> 13 & 1)) >> 13;
    /* Beside 0.5, float32's last place is float16's smallest step, so the addition rounds. */
    uint32_t tiny = bits_of(float_of(rest) + 0.5F) - bits_of(0.5F);
    uint32_t finite = rest < (113U << 23) ? tiny : MIN(normal, 0x7c00);
    return (uint16_t)((bits_of(value) >> 16 & 0x8000) | (rest > 0x7f800000 ? 0x7e00 : finite));
}

static ALWAYS_INLINE float bfloat_to_float(uint16_t bfloat)
{
    return float_of((uint32_t)bfloat << 16);
}

static ALWAYS_INLINE uint16_t bfloat_from_float(float value)
{
    uint32_t bits = bits_of(value);
    uint32_t nearest = bits + 0x7fff + (bits >> 16 & 1);
    return (uint16_t)(((bits & 0x7fffffff) > 0x7f800000 ? bits | 0x400000 : nearest) >> 16);
}

/* Truncate, and set the last bit if that lost anything: rounding this again rounds only once. */
static ALWAYS_INLINE float float_rounded_to_odd(double value)
{
    float nearest = (float)value;
    uint32_t truncated = bits_of(nearest) - (fabs((double)nearest) > fabs(value));
    return float_of(truncated | ((double)nearest != value));
}

static ALWAYS_INLINE uint16_t half_from_double(double value)
{
    return half_from_float(float_rounded_to_odd(value));
}

static ALWAYS_INLINE uint16_t bfloat_from_double(double value)
{
    return bfloat_from_float(float_rounded_to_odd(value));
}

#endif
