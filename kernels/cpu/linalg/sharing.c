/* LAPACK's calls of BLAS, which the linker sends here. */
#include "kernels/cpu/linalg/sharing.h"

#include "kernels/cpu/blas.h"
#include "kernels/cpu/linalg/products.h"

rill_status lapack_begin_shared(struct lapack_call *call, const struct cpu *cpu)
{
    *call = (struct lapack_call){cpu, .is_shared = true};
    return lapack_begin(call);
}

static struct matrix operand(rill_dtype dtype, const void *at, integer lead, integer rows,
                             integer columns, letter operation)
{
    char code = (char)(*operation | ' ');
    return (struct matrix){(char *)at, dtype, *rows, *columns, *lead, code == 'n', code == 'c'};
}

#define GEMM(name, dtype)                                                                         \
    BLAS_HOOK(void, name,                                                                         \
              (letter ta, letter tb, integer m, integer n, integer k, const void *alpha,          \
               const void *a, integer lda, const void *b, integer ldb, const void *beta, void *c, \
               integer ldc))                                                                      \
    {                                                                                             \
        multiply(operand(dtype, c, ldc, m, n, "N"), number_at(alpha, dtype),                      \
                 operand(dtype, a, lda, m, k, ta), operand(dtype, b, ldb, k, n, tb),              \
                 number_at(beta, dtype));                                                         \
    }
GEMM(sgemm_, RILL_FLOAT32)
GEMM(dgemm_, RILL_FLOAT64)
GEMM(cgemm_, RILL_COMPLEX64)
GEMM(zgemm_, RILL_COMPLEX128)
