/* The maths functions of real floats. */
#include "kernels/cpu/simd/vectors.h"

/* clang-format off */
#define OPS(X) \
    X(EXP,   FLOATS, UNARY,    exp) \
    X(LOG,   FLOATS, UNARY,    log) \
    X(TANH,  FLOATS, UNARY,    tanh) \
    X(EXPM1, FLOATS, UNARY,    expm1) \
    X(LOG1P, FLOATS, UNARY,    log1p) \
    X(LOG2,  FLOATS, UNARY,    log2) \
    X(LOG10, FLOATS, UNARY,    log10) \
    X(SIN,   FLOATS, PERIODIC, sin) \
    X(COS,   FLOATS, PERIODIC, cos) \
    X(TAN,   FLOATS, PERIODIC, tan) \
    X(ASIN,  FLOATS, UNARY,    asin) \
    X(ACOS,  FLOATS, UNARY,    acos) \
    X(ATAN,  FLOATS, UNARY,    atan) \
    X(SINH,  FLOATS, UNARY,    sinh) \
    X(COSH,  FLOATS, UNARY,    cosh) \
    X(ASINH, FLOATS, UNARY,    asinh) \
    X(ACOSH, FLOATS, UNARY,    acosh) \
    X(ATANH, FLOATS, UNARY,    atanh) \
    X(ERF,   FLOATS, UNARY,    erf) \
    X(GELU,  FLOATS, UNARY,    gelu) \
    X(POW,   FLOATS, STAGED,   pow) \
    X(HYPOT, FLOATS, BINARY,   hypot) \
    X(ATAN2, FLOATS, BINARY,   atan2)

OPS(OP_FUNCTIONS)

const struct function_loops FOR_THIS_ISA(functions) = {{OPS(OP_ENTRIES)}, {OPS(FETCHING_ENTRIES)}};
/* clang-format on */
