/* What a device knows of each of CLBlast's routines. */
#ifndef KERNELS_OPENCL_BLAS_ROUTINES_H
#define KERNELS_OPENCL_BLAS_ROUTINES_H

#include "kernels/opencl/blas/parameters.h"

enum verdict { UNTESTED, RIGHT, WRONG };

struct blas_routine {
    struct parameters parameters;
    bool settled; /* they are known not to corrupt memory */
    bool by_rows; /* its kernel reads the left factor by rows, and not by columns */
    bool built;   /* CLBlast has a program for them */
    enum verdict verdict;
};

struct blas {
    struct hardware *hardware;
    struct blas_routine routines[N_PRECISIONS];
};

static inline struct blas_routine *routine_of(const struct device *device,
                                              const struct precision *precision)
{
    return &device->blas->routines[precision - precisions];
}

#endif
