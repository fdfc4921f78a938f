/* One real at a time, for the paths that need not be fast. A complex number is two of them. */
#ifndef KERNELS_CPU_REALS_H
#define KERNELS_CPU_REALS_H

#include "base/dtype.h"

static inline bool has_singles(rill_dtype dtype)
{
    return dtype == RILL_FLOAT32 || dtype == RILL_COMPLEX64;
}

static inline double real_at(rill_dtype dtype, const void *reals, int64_t i)
{
    return has_singles(dtype) ? ((const float *)reals)[i] : ((const double *)reals)[i];
}

static inline void set_real(rill_dtype dtype, void *reals, int64_t i, double value)
{
    if (has_singles(dtype))
        ((float *)reals)[i] = (float)value;
    else
        ((double *)reals)[i] = value;
}

#endif
