/* The ends of sums and means, and the second pass of a variance. That sums the differences from the
 * mean as well as their squares, which cancels the mean's own rounding: equal values give 0. */
#ifndef KERNELS_CPU_SIMD_STATISTICS_H
#define KERNELS_CPU_SIMD_STATISTICS_H

#include "kernels/cpu/simd/types.h"

#include <float.h>
#include <math.h>

static bool all_in_range(const double *values, size_t n, double least)
{
    int64_t strays = 0;
    _Pragma("omp simd reduction(| : strays)") for (size_t i = 0; i < n; i++) strays |=
        !((fabs(values[i]) >= least) & (fabs(values[i]) <= DBL_MAX));
    return !strays;
}

/* A square that underflows must still show that the values differ. Those of floats cannot. */
static ALWAYS_INLINE double square_of(double gap, bool may_underflow)
{
    return may_underflow && gap != 0 ? gap * gap + DBL_MIN : gap * gap;
}

/* Whether a sum of squares of doubles, and what is left of it once corrected, can be trusted. */
static ALWAYS_INLINE bool is_trusted(double squares, double left)
{
    return (squares == 0) | ((squares > 0x1p-800) & (squares < 0x1p900) &
                             ((left == 0) | (left > squares * 0x1p-20)));
}

/* clang-format off */
#define IS_FINITE(x) ((x) - (x) == 0)
#define STORE_EACH(T, value) \
    _Pragma("omp simd reduction(| : strays)") for (size_t i = 0; i < n; i++) { \
        T y = ((T *)out)[i] = (T)(value); \
        strays |= !IS_FINITE(y); \
    }

#define STATISTICS(dtype, is_double) \
    static bool QUOTIENTS_##dtype(void *out, const double *totals, double divisor, size_t n) \
    { \
        WORD_OF(dtype) strays = 0; \
        if (divisor == 1) { \
            STORE_EACH(dtype##_T, totals[i]) \
        } else { /* a float cannot tell that the reciprocal was rounded */ \
            STORE_EACH(dtype##_T, is_double ? totals[i] / divisor : totals[i] * (1 / divisor)) \
        } \
        return !strays; \
    } \
    static bool ALL_FINITE_##dtype(const void *values, size_t n) \
    { \
        WORD_OF(dtype) strays = 0; \
        _Pragma("omp simd reduction(| : strays)") for (size_t i = 0; i < n; i++) \
            strays |= !IS_FINITE(((const dtype##_T *)values)[i]); \
        return !strays; \
    } \
    static void GAPS_ACROSS_##dtype(double *sums, double *squares, const double *means, const void *in, size_t n) \
    { \
        SIMD for (size_t i = 0; i < n; i++) { \
            double gap = ((const dtype##_T *)in)[i] - means[i]; \
            sums[i] += gap; \
            squares[i] += square_of(gap, is_double); \
        } \
    } \
    static void GAPS_ALONG_##dtype(double *sum, double *squares, double mean, const void *from, size_t n) \
    { \
        enum { WIDTH = LANES_OF(float), CHAINS = 2 * WIDTH }; \
        const dtype##_T *in = from; \
        double plain[CHAINS] = {0}, squared[CHAINS] = {0}; \
        size_t done = 0; \
        for (; done + CHAINS <= n; done += CHAINS) { \
            UNROLLED for (size_t first = 0; first < CHAINS; first += LANES_OF(dtype##_T)) { \
                SIMD for (size_t i = 0; i < LANES_OF(dtype##_T); i++) { \
                    double gap = (in + done + first)[i] - mean; \
                    (plain + first)[i] += gap; \
                    (squared + first)[i] += square_of(gap, is_double); \
                } \
            } \
        } \
        UNROLLED for (int level = __builtin_ctz(CHAINS) - 1; level >= 0; level--) { \
            SIMD for (int i = 0; i < 1 << level; i++) { \
                plain[i] += plain[i + (1 << level)]; \
                squared[i] += squared[i + (1 << level)]; \
            } \
        } \
        for (; done < n; done++) { \
            plain[0] += in[done] - mean; \
            squared[0] += square_of(in[done] - mean, is_double); \
        } \
        *sum += plain[0]; \
        *squares += squared[0]; \
    } \
    static ALWAYS_INLINE bool SPREADS_##dtype(dtype##_T *out, const double *sums, const double *squares, \
                                              size_t n, const rill_kernel *kernel, bool is_root) \
    { \
        const double count = (double)kernel->extent, divisor = count - kernel->epsilon; \
        int64_t doubts = 0; \
        _Pragma("omp simd reduction(| : doubts)") for (size_t i = 0; i < n; i++) { \
            double left = squares[i] - sums[i] * (sums[i] / count); \
            bool is_doubted = is_double & IS_FINITE(out[i]) & !is_trusted(squares[i], left); \
            left = left < 0 ? 0 : left; \
            left = is_double ? left / divisor : left * (1 / divisor); \
            out[i] = (dtype##_T)(is_doubted ? NAN : is_root ? sqrt(left) : left); \
            doubts |= is_doubted; \
        } \
        return !doubts; \
    } \
    static bool VARIANCES_##dtype(void *out, const double *sums, const double *squares, size_t n, \
                                  const rill_kernel *kernel) \
    { \
        return kernel->kind == RILL_KERNEL_DEVIATION ? SPREADS_##dtype(out, sums, squares, n, kernel, true) \
                                                     : SPREADS_##dtype(out, sums, squares, n, kernel, false); \
    }
#define STATISTICS_ENTRY(dtype, unused) \
    [RILL_##dtype] = {QUOTIENTS_##dtype, ALL_FINITE_##dtype, \
                      GAPS_ALONG_##dtype, GAPS_ACROSS_##dtype, VARIANCES_##dtype},

STATISTICS(FLOAT32, false)
STATISTICS(FLOAT64, true)
/* clang-format on */

#endif
