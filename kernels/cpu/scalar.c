/* Element-wise loops that gain nothing from wider vectors: whole-number division and powers,
 * complex numbers, and the dtypes that are only stored. */
#include "base/float8.h"
#include "base/util.h"
#include "kernels/cpu/simd/loops.h"

#include <tgmath.h>

/* ---- Division that rounds down. No integer divisor raises a signal. ---- */

static int64_t remainder_signed(int64_t a, int64_t b)
{
    int64_t rest = b == 0 || b == -1 ? 0 : a % b;
    return rest && (rest < 0) != (b < 0) ? rest + b : rest;
}

static int64_t quotient_signed(int64_t a, int64_t b)
{
    if (b == 0 || b == -1)
        return b ? (int64_t)(0 - (uint64_t)a) : 0;
    return a / b - (a % b && (a < 0) != (b < 0));
}

/* fmod() is slow. A modest quotient is at most 1 too large, and leaves an exact residue. */
static double remainder_real(double a, double b)
{
    double quotient = trunc(a / b);
    double rest = fabs(quotient) < 0x1p52 && !isinf(b) ? fma(-quotient, b, a) : fmod(a, b);
    return rest == 0 ? copysign(0.0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

/* The exact residue shows whether the division rounded up to a whole number. With an infinity, the
 * standard asks for the plain quotient. */
static double quotient_real(double a, double b)
{
    double quotient = floor(a / b);
    if (isinf(b) || !(fabs(quotient) < 0x1p53))
        return quotient;
    double residue = fma(-quotient, b, a);
    return residue != 0 && (residue < 0) != (b < 0) ? quotient - 1 : quotient;
}

static uint64_t power_unsigned(uint64_t base, uint64_t exponent)
{
    uint64_t power = 1;
    for (; exponent; exponent >>= 1, base *= base)
        power *= exponent & 1 ? base : 1;
    return power;
}

/* ---- Complex functions that C lacks, or gives other special cases ---- */

/* complex64 is computed in this too. */
typedef double complex pair;
#define PAIR(real, imaginary) __builtin_complex((double)(real), (double)(imaginary))

static bool is_finite(pair z)
{
    return isfinite(creal(z)) && isfinite(cimag(z));
}

/* The products of the parts may overflow where the result would not. */
static COLD pair product_extended(pair a, pair b)
{
    return is_finite(a) && is_finite(b) ? (pair)((long double complex)a * b) : a * b;
}

static pair quotient_complex(pair a, pair b)
{
    pair z = a / b;
    return is_finite(z) || !is_finite(a) || !is_finite(b) ? z : (pair)((long double complex)a / b);
}

/* clang-format off */
#define PRODUCT_OF(T) \
    static ALWAYS_INLINE T complex product_##T(T complex a, T complex b) \
    { \
        T x = creal(a) * creal(b) - cimag(a) * cimag(b); \
        T y = creal(a) * cimag(b) + cimag(a) * creal(b); \
        return isfinite(x + y) ? __builtin_complex(x, y) : (T complex)product_extended(a, b); \
    }
PRODUCT_OF(float)
PRODUCT_OF(double)
#define PRODUCT(a, b) _Generic((a), float complex: product_float, default: product_double)(a, b)
#define QUOTIENT(a, b) _Generic((a), float complex: (a) / (b), default: quotient_complex(a, b))
/* clang-format on */

static pair sign_complex(pair z)
{
    if (isnan(creal(z)) || isnan(cimag(z)))
        return PAIR(NAN, NAN);
    double scale = fmax(fabs(creal(z)), fabs(cimag(z))); /* so that the size cannot overflow */
    return scale == 0 ? 0 : isinf(scale) ? z / scale : z / scale / fabs(z / scale);
}

static pair expm1_complex(pair z)
{
    double x = creal(z), y = cimag(z), half = sin(y / 2);
    if (!(fabs(x) < 1) || !isfinite(y))
        return exp(z) - 1.0;
    return PAIR(expm1(x) * cos(y) - 2 * half * half + 0.0, exp(x) * sin(y));
}

static pair log1p_complex(pair z)
{
    double x = creal(z), y = cimag(z);
    if (!(fabs(z) < 0.5))
        return log(z + 1.0);
    return PAIR(log1p(fma(y, y, fma(x, x, 2 * x))) / 2, atan2(y, x + 1));
}

/* The same as below, with the exponent apart, for a power that leaves the range of doubles. */
static COLD pair power_extended(pair base, int n)
{
    int exponent = ilogb(fmax(fabs(creal(base)), fabs(cimag(base))));
    pair factor = PAIR(scalbn(creal(base), -exponent), scalbn(cimag(base), -exponent)), power = 1;
    for (int left = n < 0 ? -n : n; left > 0; left--)
        power *= factor;
    power = n < 0 ? 1 / power : power;
    return PAIR(scalbn(creal(power), exponent * n), scalbn(cimag(power), exponent * n));
}

/* Small whole powers multiply, so that they are exact where they can be. */
static pair power_complex(pair base, pair exponent)
{
    double n = creal(exponent);
    if (cimag(exponent) != 0 || n != rint(n) || fabs(n) >= 100)
        return base == 0 && n > 0 ? 0 : pow(base, exponent);
    pair power = 1, factor = base;
    for (int left = (int)fabs(n); left; left >>= 1, factor *= factor)
        power = left & 1 ? power * factor : power;
    double size = fabs(creal(power)) + fabs(cimag(power));
    if (!isnormal(size) && is_finite(base) && base != 0)
        return power_extended(base, (int)n);
    return n < 0 ? 1 / power : power;
}

/* clang-format off */
#define OPS(X) \
    /* opcode        dtypes     form     expression */ \
    X(FLOOR_DIVIDE,  SIGNED,    BINARY,  quotient_signed(a, b)) \
    X(FLOOR_DIVIDE,  UNSIGNED,  BINARY,  b ? a / b : 0) \
    X(FLOOR_DIVIDE,  FLOATS,    BINARY,  quotient_real(a, b)) \
    X(REMAINDER,     SIGNED,    BINARY,  remainder_signed(a, b)) \
    X(REMAINDER,     UNSIGNED,  BINARY,  b ? a % b : 0) \
    X(REMAINDER,     FLOATS,    BINARY,  remainder_real(a, b)) \
    X(POW,           INTEGERS,  BINARY,  power_unsigned((uint64_t)a, (uint64_t)b)) \
    X(COMPLEX,       FLOATS,    UNITE,   __builtin_complex(a, b)) \
    X(REAL,          COMPLEXES, PART,    creal(a)) \
    X(IMAG,          COMPLEXES, PART,    cimag(a)) \
    X(ABS,           COMPLEXES, PART,    fabs(a)) \
    X(WHERE,         COMPLEXES, SELECT,  a ? b : c) \
    X(EQUAL,         COMPLEXES, COMPARE, a == b) \
    X(NOT_EQUAL,     COMPLEXES, COMPARE, a != b) \
    X(NEGATIVE,      COMPLEXES, UNARY,   -a) \
    X(SIGN,          COMPLEXES, UNARY,   sign_complex(a)) \
    X(ROUND,         COMPLEXES, UNARY,   PAIR(rint(creal(a)), rint(cimag(a)))) \
    X(ADD,           COMPLEXES, BINARY,  a + b) \
    X(SUBTRACT,      COMPLEXES, BINARY,  a - b) \
    X(MULTIPLY,      COMPLEXES, BINARY,  PRODUCT(a, b)) \
    X(SQUARE,        COMPLEXES, UNARY,   PRODUCT(a, a)) \
    X(DIVIDE,        COMPLEXES, BINARY,  QUOTIENT(a, b)) \
    X(POW,           COMPLEXES, BINARY,  power_complex(a, b)) \
    X(SQRT,          COMPLEXES, UNARY,   sqrt(a)) \
    X(EXP,           COMPLEXES, UNARY,   exp(a)) \
    X(EXPM1,         COMPLEXES, UNARY,   expm1_complex(a)) \
    X(LOG,           COMPLEXES, UNARY,   log(a)) \
    X(LOG1P,         COMPLEXES, UNARY,   log1p_complex(a)) \
    X(LOG2,          COMPLEXES, UNARY,   log(a) * M_LOG2E) \
    X(LOG10,         COMPLEXES, UNARY,   log(a) * M_LOG10E) \
    X(SIN,           COMPLEXES, UNARY,   sin(a)) \
    X(COS,           COMPLEXES, UNARY,   cos(a)) \
    X(TAN,           COMPLEXES, UNARY,   tan(a)) \
    X(ASIN,          COMPLEXES, UNARY,   asin(a)) \
    X(ACOS,          COMPLEXES, UNARY,   acos(a)) \
    X(ATAN,          COMPLEXES, UNARY,   atan(a)) \
    X(SINH,          COMPLEXES, UNARY,   sinh(a)) \
    X(COSH,          COMPLEXES, UNARY,   cosh(a)) \
    X(TANH,          COMPLEXES, UNARY,   tanh(a)) \
    X(ASINH,         COMPLEXES, UNARY,   asinh(a)) \
    X(ACOSH,         COMPLEXES, UNARY,   acosh(a)) \
    X(ATANH,         COMPLEXES, UNARY,   atanh(a))

#define PART(T) UNARY(T)
#define PART_RESULT(T) __typeof__(creal((T)0))
#define UNITE_RESULT(T) __typeof__((T)0 * _Complex_I)
#define UNITE(T) BINARY(T)

/* Any other cast to or from these dtypes goes by way of one that is here. */
#define CASTS(X) \
    /* to         from          expression */ \
    X(BOOL,       COMPLEXES,    a != 0) \
    X(COMPLEX64,  COMPLEXES,    a) \
    X(COMPLEX128, COMPLEXES,    a) \
    X(COMPLEX64,  ONLY_FLOAT32, a) \
    X(COMPLEX128, ONLY_FLOAT64, a) \
    X(INT8,       ONLY_INT4,    ((a & 15) ^ 8) - 8) \
    X(UINT8,      ONLY_UINT4,   a & 15) \
    X(INT4,       ONLY_INT8,    a & 15) \
    X(UINT4,      ONLY_UINT8,   a & 15) \
    X(INT4,       WIDE_FLOATS,  isnan(a) ? 0 : (int)fmin(fmax(a, -8), 7) & 15) \
    X(UINT4,      WIDE_FLOATS,  isnan(a) ? 0 : (int)fmin(fmax(a, 0), 15))
#define ONLY_FLOAT32(X, ...) X(FLOAT32, __VA_ARGS__)
#define ONLY_FLOAT64(X, ...) X(FLOAT64, __VA_ARGS__)
#define WIDE_FLOATS(X, ...) X(FLOAT32, __VA_ARGS__) X(FLOAT64, __VA_ARGS__)
#define ONLY_INT8(X, ...) X(INT8, __VA_ARGS__)
#define ONLY_UINT8(X, ...) X(UINT8, __VA_ARGS__)
#define ONLY_INT4(X, ...) X(INT4, __VA_ARGS__)
#define ONLY_UINT4(X, ...) X(UINT4, __VA_ARGS__)
typedef uint8_t INT4_T, UINT4_T;

#define FLOAT8S(X) \
    X(FLOAT8_E5M2) X(FLOAT8_E4M3FN) X(FLOAT8_E4M3FNUZ) X(FLOAT8_E4M3B11FNUZ) X(FLOAT8_E5M2FNUZ)
#define FLOAT8_LOOPS(dtype) \
    LOOP(dtype##_TO_FLOAT32, float, UNARY(uint8_t), float8_to_float(RILL_##dtype, a)) \
    LOOP(FLOAT32_TO_##dtype, uint8_t, UNARY(float), float8_from_double(RILL_##dtype, a)) \
    LOOP(FLOAT64_TO_##dtype, uint8_t, UNARY(double), float8_from_double(RILL_##dtype, a))
#define FLOAT8_ENTRIES(dtype) \
    CAST_ENTRY(dtype, FLOAT32) CAST_ENTRY(FLOAT32, dtype) CAST_ENTRY(FLOAT64, dtype)

OPS(OP_LOOPS)
CASTS(CAST_LOOPS)
FLOAT8S(FLOAT8_LOOPS)

op_loops scalar_ops = {OPS(OP_ENTRIES)};
cast_loops scalar_casts = {CASTS(CAST_ENTRIES) FLOAT8S(FLOAT8_ENTRIES)};
/* clang-format on */
