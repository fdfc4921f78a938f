/* The maths functions of real floats. */
#include "kernels/cpu/simd/loops.h"
#include "kernels/cpu/simd/maths.h"

/* clang-format off */
#define OPS(X) \
    X(EXP,   FLOATS, UNARY,  EXP(a)) \
    X(LOG,   FLOATS, UNARY,  LOG(a)) \
    X(TANH,  FLOATS, UNARY,  TANH(a)) \
    X(EXPM1, FLOATS, UNARY,  expm1(a)) \
    X(LOG1P, FLOATS, UNARY,  log1p(a)) \
    X(LOG2,  FLOATS, UNARY,  log2(a)) \
    X(LOG10, FLOATS, UNARY,  log10(a)) \
    X(SIN,   FLOATS, UNARY,  sin(a)) \
    X(COS,   FLOATS, UNARY,  cos(a)) \
    X(TAN,   FLOATS, UNARY,  tan(a)) \
    X(ASIN,  FLOATS, UNARY,  asin(a)) \
    X(ACOS,  FLOATS, UNARY,  acos(a)) \
    X(ATAN,  FLOATS, UNARY,  atan(a)) \
    X(SINH,  FLOATS, UNARY,  sinh(a)) \
    X(COSH,  FLOATS, UNARY,  cosh(a)) \
    X(ASINH, FLOATS, UNARY,  asinh(a)) \
    X(ACOSH, FLOATS, UNARY,  acosh(a)) \
    X(ATANH, FLOATS, UNARY,  atanh(a)) \
    X(ERF,   FLOATS, UNARY,  erf(a)) \
    X(GELU,  FLOATS, UNARY,  a < -40 ? -0.0 : a * (erfc(a * -M_SQRT1_2) / 2)) \
    X(POW,   FLOATS, BINARY, pow(a, b)) \
    X(HYPOT, FLOATS, BINARY, hypot(a, b)) \
    X(ATAN2, FLOATS, BINARY, atan2(a, b))

OPS(OP_LOOPS)

op_loops FOR_THIS_ISA(functions) = {OPS(OP_ENTRIES)};
/* clang-format on */
