/* The dtypes that CLBlast multiplies. */
#ifndef KERNELS_OPENCL_BLAS_PRECISIONS_H
#define KERNELS_OPENCL_BLAS_PRECISIONS_H

#include "kernels/opencl/opencl.h"

#include <stdio.h>

enum { N_PRECISIONS = 4 };

struct precision {
    rill_dtype dtype;
    const char *routine; /* its name in BLAS */
    size_t real_size, parts;
};

extern const struct precision precisions[N_PRECISIONS];
#define SINGLE (&precisions[0]) /* the one that is tuned */
#define DOUBLE (&precisions[1])

static inline size_t element_size(const struct precision *precision)
{
    return precision->real_size * precision->parts;
}

#endif
