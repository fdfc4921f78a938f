#include "kernels/opencl/blas/precisions.h"

const struct precision precisions[N_PRECISIONS] = {
    {RILL_FLOAT32, "sgemm", sizeof(float), 1},
    {RILL_FLOAT64, "dgemm", sizeof(double), 1},
    {RILL_COMPLEX64, "cgemm", sizeof(float), 2},
    {RILL_COMPLEX128, "zgemm", sizeof(double), 2},
};
