/* Exact element-wise loops: arithmetic, logic and casts. Integers wrap, because this file
 * is compiled with -fwrapv. */
#include "base/half.h"
#include "base/util.h"
#include "kernels/cpu/simd/loops.h"

#include <string.h>
#include <tgmath.h>

/* clang-format off */
#define OPS(X) \
    /* opcode              dtypes    form     expression */ \
    X(WHERE,               COMPUTED, SELECT,  a ? b : c) \
    X(NEGATIVE,            NUMBERS,  UNARY,   -a) \
    X(ABS,                 SIGNED,   UNARY,   a < 0 ? -a : a) \
    X(ABS,                 UNSIGNED, UNARY,   a) \
    X(ABS,                 FLOATS,   UNARY,   fabs(a)) \
    X(SIGN,                SIGNED,   UNARY,   (a > 0) - (a < 0)) \
    X(SIGN,                UNSIGNED, UNARY,   a > 0) \
    X(SIGN,                FLOATS,   UNARY,   a > 0 ? 1 : a < 0 ? -1 : a == 0 ? 0 : a) \
    X(SQUARE,              NUMBERS,  UNARY,   a * a) \
    X(ADD,                 NUMBERS,  BINARY,  a + b) \
    X(SUBTRACT,            NUMBERS,  BINARY,  a - b) \
    X(MULTIPLY,            NUMBERS,  BINARY,  a * b) \
    X(MAXIMUM,             NUMBERS,  BINARY,  LARGER(a, b)) \
    X(MINIMUM,             NUMBERS,  BINARY,  SMALLER(a, b)) \
    X(DIVIDE,              FLOATS,   BINARY,  a / b) \
    X(SQRT,                FLOATS,   UNARY,   sqrt(a)) \
    X(FLOOR,               FLOATS,   UNARY,   floor(a)) \
    X(CEIL,                FLOATS,   UNARY,   ceil(a)) \
    X(TRUNC,               FLOATS,   UNARY,   trunc(a)) \
    X(ROUND,               FLOATS,   UNARY,   rint(a)) \
    X(COPYSIGN,            FLOATS,   BINARY,  copysign(a, b)) \
    X(SIGNBIT,             FLOATS,   TEST,    copysign(1.0F, a) < 0) \
    X(EQUAL,               COMPUTED, COMPARE, a == b) \
    X(NOT_EQUAL,           COMPUTED, COMPARE, a != b) \
    X(LESS,                NUMBERS,  COMPARE, a < b) \
    X(LESS_EQUAL,          NUMBERS,  COMPARE, a <= b) \
    X(GREATER,             NUMBERS,  COMPARE, a > b) \
    X(GREATER_EQUAL,       NUMBERS,  COMPARE, a >= b) \
    X(LOGICAL_AND,         BOOLS,    BINARY,  a & b) \
    X(LOGICAL_OR,          BOOLS,    BINARY,  a | b) \
    X(LOGICAL_NOT,         BOOLS,    UNARY,   a ^ 1) \
    X(BITWISE_AND,         BITS,     BINARY,  a & b) \
    X(BITWISE_OR,          BITS,     BINARY,  a | b) \
    X(BITWISE_XOR,         BITS,     BINARY,  a ^ b) \
    X(BITWISE_INVERT,      BOOLS,    UNARY,   a ^ 1) \
    X(BITWISE_INVERT,      INTEGERS, UNARY,   ~a) \
    X(BITWISE_LEFT_SHIFT,  INTEGERS, BINARY,  WITHIN(b) ? (uint64_t)a << b : 0) \
    X(BITWISE_RIGHT_SHIFT, UNSIGNED, BINARY,  WITHIN(b) ? a >> b : 0) \
    X(BITWISE_RIGHT_SHIFT, SIGNED,   BINARY,  a >> (WITHIN(b) ? b : 8 * (int)sizeof a - 1)) \
    X(RANDOM,              UINT64S,  BINARY,  threefry(a, b))

#define UINT64S(X, ...) X(UINT64, __VA_ARGS__)
#define WITHIN(shift) ((uint64_t)(shift) < 8 * sizeof(shift))

static ALWAYS_INLINE uint64_t threefry(uint64_t counter, uint64_t key)
{
    static const int turns[8] = {13, 15, 26, 6, 17, 29, 16, 24};
    uint32_t k0 = (uint32_t)key, k1 = (uint32_t)(key >> 32), k2 = k0 ^ k1 ^ 0x1bd11bda;
    uint32_t x = (uint32_t)counter + k0, y = (uint32_t)(counter >> 32) + k1;
    _Pragma("GCC unroll 20") for (uint32_t round = 0; round < 20; round++) {
        x += y;
        y = (y << turns[round % 8] | y >> (32 - turns[round % 8])) ^ x;
        if (round % 4 == 3) {
            uint32_t oldest = k0;
            k0 = k1, k1 = k2, k2 = oldest;
            x += k0;
            y += k1 + round / 4 + 1;
        }
    }
    return (uint64_t)y << 32 | x;
}

/* `to` is each dtype, and `from` is one of the lists that have a rule for it. */
#define CASTS(X) \
    /* to       from      expression */ \
    X(BOOL,     COMPUTED, a != 0) \
    X(FLOAT32,  COMPUTED, a) \
    X(FLOAT64,  COMPUTED, a) \
    X(FLOAT16,  COMPUTED, NARROW(half, a)) \
    X(BFLOAT16, COMPUTED, NARROW(bfloat, a)) \
    X(FLOAT32,  HALVES,   half_to_float(a)) \
    X(FLOAT32,  BFLOATS,  bfloat_to_float(a)) \
    TO_INTEGER(X, INT8,   INT8_MIN,  INT8_MAX,   0x1p7F) \
    TO_INTEGER(X, INT16,  INT16_MIN, INT16_MAX,  0x1p15F) \
    TO_INTEGER(X, INT32,  INT32_MIN, INT32_MAX,  0x1p31F) \
    TO_INTEGER(X, INT64,  INT64_MIN, INT64_MAX,  0x1p63F) \
    TO_INTEGER(X, UINT8,  0,         UINT8_MAX,  0x1p8F) \
    TO_INTEGER(X, UINT16, 0,         UINT16_MAX, 0x1p16F) \
    TO_INTEGER(X, UINT32, 0,         UINT32_MAX, 0x1p32F) \
    TO_INTEGER(X, UINT64, 0,         UINT64_MAX, 0x1p64F)

#define TO_INTEGER(X, to, least, most, past) \
    X(to, BOOLS,    a) \
    X(to, INTEGERS, a) \
    X(to, FLOATS,   a >= (past) ? (most) : (to##_T)(a > (least) ? a : IS_NAN(a) ? 0 : (least)))
#define HALVES(X, ...) X(FLOAT16, __VA_ARGS__)
#define BFLOATS(X, ...) X(BFLOAT16, __VA_ARGS__)
#define NARROW(to, a) \
    _Generic((a), float: to##_from_float((float)(a)), default: to##_from_double(AS_DOUBLE(a)))
#define AS_DOUBLE(a) \
    _Generic((a), int64_t: (double)(int64_t)shortened((uint64_t)(a), (double)(a)), \
                  uint64_t: (double)shortened((uint64_t)(a), (double)(a)), default: (double)(a))

/* Round a 64-bit integer to odd where a double would have to round it. */
static ALWAYS_INLINE uint64_t shortened(uint64_t bits, double value)
{
    return fabs(value) < 0x1p53 ? bits : (bits | ((bits & 0x7ff) + 0x7ff)) & ~UINT64_C(0x7ff);
}

static void count(int64_t *out, int64_t first, int64_t step, size_t n)
{
    SIMD for (size_t i = 0; i < n; i++)
        out[i] = first + (int64_t)i * step;
}

/* Floats hold the bounds exactly, so they can be applied before the cast, which gives 0 for NaN. */
static void quantize(void *out, const void *in, const void *numbers, const void *unused, size_t n)
{
    (void)unused;
    float divisor;
    memcpy(&divisor, numbers, sizeof divisor);
    const int32_t *whole = numbers, zero = whole[3];
    const float scale = divisor, least = (float)whole[1], most = (float)whole[2];
    SIMD for (size_t i = 0; i < n; i++) {
        float a = ((const float *)in)[i] / scale;
        a = IS_NAN(a) ? 0 : a;
        a = a > least ? a : least;
        a = a < most ? a : most;
        ((uint8_t *)out)[i] = (uint8_t)((int32_t)(a + 0x1.8p23F - 0x1.8p23F) + zero);
    }
}

#define DEQUANTIZE(T) \
    static void dequantize_##T(void *out, const void *in, const void *numbers, const void *unused, size_t n) \
    { \
        float all[4]; \
        (void)unused; \
        memcpy(all, numbers, sizeof all); \
        const float zero = all[2], scale = all[3]; \
        SIMD for (size_t i = 0; i < n; i++) \
            ((float *)out)[i] = ((float)((const T *)in)[i] - zero) * scale; \
    }

DEQUANTIZE(uint8_t)
DEQUANTIZE(int8_t)
OPS(OP_LOOPS)
CASTS(CAST_LOOPS)

const struct elementwise_loops FOR_THIS_ISA(elementwise) = {
    .phrases = {quantize, quantize, dequantize_uint8_t, dequantize_int8_t},
    .ops = {OPS(OP_ENTRIES)},
    .casts = {CASTS(CAST_ENTRIES)},
    .count = count,
};
/* clang-format on */
