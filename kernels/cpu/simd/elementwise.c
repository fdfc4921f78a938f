/* Element-wise loops: one expression for each op, in the operands a, b and c. Integers wrap,
 * because this file is compiled with -fwrapv. */
#include "kernels/cpu/simd/maths.h"
#include "kernels/cpu/simd/types.h"

/* clang-format off */
#define OPS(X) \
    /* opcode        dtypes    form     expression */ \
    X(WHERE,         COMPUTED, SELECT,  a ? b : c) \
    X(NEGATIVE,      NUMBERS,  UNARY,   -a) \
    X(ABS,           SIGNED,   UNARY,   a < 0 ? -a : a) \
    X(ABS,           UNSIGNED, UNARY,   a) \
    X(ABS,           FLOATS,   UNARY,   FABS(a)) \
    X(SQUARE,        NUMBERS,  UNARY,   a * a) \
    X(ADD,           NUMBERS,  BINARY,  a + b) \
    X(SUBTRACT,      NUMBERS,  BINARY,  a - b) \
    X(MULTIPLY,      NUMBERS,  BINARY,  a * b) \
    X(MAXIMUM,       NUMBERS,  BINARY,  LARGER(a, b)) \
    X(MINIMUM,       NUMBERS,  BINARY,  SMALLER(a, b)) \
    X(DIVIDE,        FLOATS,   BINARY,  a / b) \
    X(SQRT,          FLOATS,   UNARY,   SQRT(a)) \
    X(EXP,           FLOATS,   UNARY,   EXP(a)) \
    X(LOG,           FLOATS,   UNARY,   LOG(a)) \
    X(TANH,          FLOATS,   UNARY,   TANH(a)) \
    X(EQUAL,         COMPUTED, COMPARE, a == b) \
    X(NOT_EQUAL,     COMPUTED, COMPARE, a != b) \
    X(LESS,          NUMBERS,  COMPARE, a < b) \
    X(LESS_EQUAL,    NUMBERS,  COMPARE, a <= b) \
    X(GREATER,       NUMBERS,  COMPARE, a > b) \
    X(GREATER_EQUAL, NUMBERS,  COMPARE, a >= b) \
    X(LOGICAL_AND,   BOOLS,    BINARY,  a & b) \
    X(LOGICAL_OR,    BOOLS,    BINARY,  a | b) \
    X(LOGICAL_NOT,   BOOLS,    UNARY,   a ^ 1)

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

/* Each form gives the result's type, and reads the operands. */
#define UNARY_RESULT(T) T
#define BINARY_RESULT(T) T
#define SELECT_RESULT(T) T
#define COMPARE_RESULT(T) BOOL_T
#define UNARY(T) const T a = ((const T *)first)[i]
#define BINARY(T) UNARY(T), b = ((const T *)second)[i]
#define COMPARE(T) BINARY(T)
#define SELECT(T) UNARY(BOOL_T); const T b = ((const T *)second)[i], c = ((const T *)third)[i]

#define LOOP(name, Result, operands, expression) \
    static void name(void *out, const void *first, const void *second, const void *third, size_t n) \
    { \
        (void)second, (void)third; \
        SIMD for (size_t i = 0; i < n; i++) { \
            operands; \
            ((Result *)out)[i] = (Result)(expression); \
        } \
    }

#define OP_LOOP(dtype, op, form, expression) \
    LOOP(op##_##dtype, form##_RESULT(dtype##_T), form(dtype##_T), expression)
#define OP_LOOPS(op, list, form, expression) list(OP_LOOP, op, form, expression)
#define OP_ENTRY(dtype, op) [RILL_OP_##op][RILL_##dtype] = op##_##dtype,
#define OP_ENTRIES(op, list, form, expression) list(OP_ENTRY, op)

#define CAST_LOOP(from, to, expression) LOOP(from##_TO_##to, to##_T, UNARY(from##_T), expression)
#define CAST_LOOPS(to, list, expression) list(CAST_LOOP, to, expression)
#define CAST_ENTRY(from, to) [RILL_##from][RILL_##to] = from##_TO_##to,
#define CAST_ENTRIES(to, list, expression) list(CAST_ENTRY, to)

#define GATHER_LOOP(dtype, unused) \
    static void GATHER_##dtype(void *out, const void *in, ptrdiff_t stride, size_t n) \
    { \
        typedef dtype##_T __attribute__((may_alias)) bits; \
        const bits *from = in, first = *from; \
        if (stride == 0) { \
            SIMD for (size_t i = 0; i < n; i++) \
                ((bits *)out)[i] = first; \
        } else { \
            for (size_t i = 0; i < n; i++) \
                ((bits *)out)[i] = from[(ptrdiff_t)i * stride]; \
        } \
    }
#define GATHER_ENTRY(dtype, unused) [sizeof(dtype##_T)] = GATHER_##dtype,

OPS(OP_LOOPS)
CASTS(CAST_LOOPS)
UNSIGNED(GATHER_LOOP, 0)

const struct elementwise_loops FOR_THIS_ISA(elementwise) = {
    .ops = {OPS(OP_ENTRIES)},
    .casts = {CASTS(CAST_ENTRIES)},
    .gathers = {UNSIGNED(GATHER_ENTRY, 0)},
};
/* clang-format on */
