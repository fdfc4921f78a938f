#include "kernels/cpu/linalg/loops.h"

#include "kernels/cpu/simd/registers.h"

#include <float.h>
#include <math.h>

/* c - a b. A compiler would not fold the sign into MULTIPLY_ADD. */
#if defined(__AVX2__)
#define MULTIPLY_SUBTRACT(suffix, bits, a, b, c) INTRINSIC(fnmadd, suffix)(a, b, c)
#else
#define MULTIPLY_SUBTRACT(suffix, bits, a, b, c) MULTIPLY_ADD(suffix, bits, -(a), b, c)
#endif

#define OWN(name) float_##name
#define real float
#define word int32_t
#define vector floats
#define FUSED(a, b, c) MULTIPLY_ADD(ps, 32, a, b, c)
#define LESS_PRODUCT(a, b, c) MULTIPLY_SUBTRACT(ps, 32, a, b, c)
#define LIMIT(name) FLT_##name
#include "kernels/cpu/linalg/real_loops.h"

#define OWN(name) double_##name
#define real double
#define word int64_t
#define vector doubles
#define FUSED(a, b, c) MULTIPLY_ADD(pd, 64, a, b, c)
#define LESS_PRODUCT(a, b, c) MULTIPLY_SUBTRACT(pd, 64, a, b, c)
#define LIMIT(name) DBL_##name
#include "kernels/cpu/linalg/real_loops.h"

/* clang-format off */
#define LOOPS(T) \
    {LANES_OF(T), T##_cholesky, T##_solve, T##_solve_lower, T##_determinant, T##_largest, T##_swap, \
     T##_scale, T##_symmetric_product, T##_factorise, T##_solve_band, T##_solve_column}
/* clang-format on */

const struct linalg_loops FOR_THIS_ISA(linalg) = {LOOPS(float), LOOPS(double)};
