#include "kernels/cpu/linalg/loops.h"
#define J2(a, b) a##b
#define J(a, b) J2(a, b)
const struct linalg_loops J(linalg_, SIMD_ISA);
