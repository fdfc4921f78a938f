/* Loops that combine elements: reductions and scans. */
#include "kernels/cpu/simd/runs.h"

#include <string.h>

#include "kernels/cpu/simd/extremes.h"
#include "kernels/cpu/simd/statistics.h"

/* clang-format off */

#define FOLD_FUNCTION(name) \
    static void name(void *total, int64_t *where, const void *in, size_t n, int64_t index, bool fresh)

#define LANED_RUN(dtype, kind, COMBINE, Run, Total) RUN(kind##_RUN_##dtype, dtype##_T, Run##_T, COMBINE, x)

/* Runs are folded in `Run`, and totals are kept in `Total`. */
#define FOLD(dtype, kind, COMBINE, Run, Total) \
    FOLD_FUNCTION(kind##_ALONG_##dtype) \
    { \
        (void)where, (void)index; \
        Total##_T *sum = total, x = kind##_RUN_##dtype(in, n, 0); \
        *sum = fresh ? x : (Total##_T)COMBINE(*sum, x); \
    } \
    FOLD_FUNCTION(kind##_ACROSS_##dtype) \
    { \
        (void)where, (void)index; \
        Total##_T *sums = total; \
        if (fresh) { \
            SIMD for (size_t i = 0; i < n; i++) \
                sums[i] = ((const dtype##_T *)in)[i]; \
            return; \
        } \
        SIMD for (size_t i = 0; i < n; i++) { \
            Total##_T x = ((const dtype##_T *)in)[i]; \
            sums[i] = (Total##_T)COMBINE(sums[i], x); \
        } \
    }
#define FOLD_ENTRY(dtype, kind, COMBINE, Run, Total) \
    [RILL_KERNEL_##kind][RILL_##dtype] = {kind##_ALONG_##dtype, kind##_ACROSS_##dtype, RILL_##Total},

/* These add in the same order as the single ones. */
#define SUMS(dtype, unused) \
    static void SUMS_ALONG_##dtype(void *totals, const void *from, ptrdiff_t lead, size_t n, bool fresh) \
    { \
        typedef dtype##_T vector __attribute__((vector_size(VECTOR))); \
        enum { WIDTH = LANES_OF(dtype##_T), VECTORS = LANES / WIDTH }; \
        const dtype##_T *in = from; \
        vector lanes[FOLDED_TOGETHER][VECTORS], x; \
        UNROLLED for (ptrdiff_t run = 0; run < FOLDED_TOGETHER; run++) { \
            UNROLLED for (ptrdiff_t i = 0; i < VECTORS; i++) \
                lanes[run][i] = -(vector){0}; \
        } \
        for (const dtype##_T *end = in + n; in < end; in += LANES) { \
            UNROLLED for (ptrdiff_t run = 0; run < FOLDED_TOGETHER; run++) { \
                UNROLLED for (ptrdiff_t i = 0; i < VECTORS; i++) { \
                    memcpy(&x, in + run * lead + i * WIDTH, VECTOR); \
                    lanes[run][i] += x; \
                } \
            } \
        } \
        UNROLLED for (ptrdiff_t run = 0; run < FOLDED_TOGETHER; run++) { \
            UNROLLED for (int level = __builtin_ctz(VECTORS) - 1; level >= 0; level--) { \
                UNROLLED for (int i = 0; i < VECTORS / 2; i++) \
                    if (i < 1 << level) \
                        lanes[run][i] += lanes[run][i + (1 << level)]; \
            } \
            x = lanes[run][0]; \
            UNROLLED for (int level = __builtin_ctz(WIDTH) - 1; level >= 0; level--) \
                x += (vector)brought_down((words)x, sizeof *in << level); \
            ((double *)totals)[run] = fresh ? x[0] : ((double *)totals)[run] + x[0]; \
        } \
    } \
    static void SUMS_ACROSS_##dtype(void *totals, const void *from, ptrdiff_t lead, size_t n, bool fresh) \
    { \
        enum { LINE = CACHE_LINE / sizeof(dtype##_T) }; \
        const dtype##_T *a = from, *b = a + lead, *c = b + lead, *d = c + lead; \
        double *sums = totals; \
        for (size_t i = 0; fresh && i < n; i++) \
            sums[i] = -0.0; \
        size_t at = 0; \
        for (; at + LINE <= n; at += LINE) { \
            UNROLLED for (ptrdiff_t row = FOLDED_TOGETHER; row < 2 * FOLDED_TOGETHER; row++) \
                fetch(a + at, row * lead * (ptrdiff_t)sizeof *a); \
            SIMD for (size_t i = 0; i < LINE; i++) \
                sums[at + i] = sums[at + i] + a[at + i] + b[at + i] + c[at + i] + d[at + i]; \
        } \
        for (; at < n; at++) \
            sums[at] = sums[at] + a[at] + b[at] + c[at] + d[at]; \
    }
#define SUMS_ENTRY(dtype, way) [RILL_##dtype] = SUMS_##way##_##dtype,

#define SCAN_FUNCTION(name) \
    static void name(void *total, const void *carry, void *out, const void *in, size_t n, bool fresh)
#define SCAN_ALONG(COMBINE, Total, statement) \
    size_t i = 0; \
    statement; \
    for (i = 1; i < n; i++) { \
        sum = (Total##_T)COMBINE(sum, values[i]); \
        statement; \
    }
#define SCAN_ACROSS(dtype, Total, next, stored) \
    SIMD for (size_t i = 0; i < n; i++) { \
        Total##_T x = values[i], sum = sums[i] = (Total##_T)(next); \
        ((dtype##_T *)out)[i] = (dtype##_T)(stored); \
    }
#define SCAN(dtype, kind, COMBINE, Run, Total) \
    /* Narrowing is quicker in vectors. */ \
    static __attribute__((noinline)) Total##_T kind##_NARROWED_##dtype(Total##_T sum, Total##_T before, void *out, \
                                                                       const dtype##_T *values, size_t n) \
    { \
        Total##_T wide[LONGEST_SCAN]; \
        SCAN_ALONG(COMBINE, Total, wide[i] = sum) \
        SIMD for (size_t j = 0; j < n; j++) \
            ((dtype##_T *)out)[j] = (dtype##_T)COMBINE(wide[j], before); \
        return sum; \
    } \
    SCAN_FUNCTION(kind##_SCAN_ALONG_##dtype) \
    { \
        const dtype##_T *values = in; \
        const Total##_T before = carry ? *(const Total##_T *)carry : -(Total##_T)0; \
        Total##_T sum = fresh ? values[0] : (Total##_T)COMBINE(*(Total##_T *)total, values[0]); \
        if (!out) { \
            SCAN_ALONG(COMBINE, Total, (void)0) \
        } else if (sizeof sum > sizeof *values && RILL_KERNEL_##kind == RILL_KERNEL_SUM && n >= 2 * LANES) { \
            sum = kind##_NARROWED_##dtype(sum, before, out, values, n); \
        } else if (!carry) { \
            SCAN_ALONG(COMBINE, Total, ((dtype##_T *)out)[i] = (dtype##_T)sum) \
        } else { \
            SCAN_ALONG(COMBINE, Total, ((dtype##_T *)out)[i] = (dtype##_T)COMBINE(sum, before)) \
        } \
        *(Total##_T *)total = sum; \
    } \
    SCAN_FUNCTION(kind##_SCAN_ACROSS_##dtype) \
    { \
        const dtype##_T *values = in; \
        const Total##_T *before = carry; \
        Total##_T *sums = total; \
        if (fresh && !carry) { \
            SCAN_ACROSS(dtype, Total, x, sum) \
        } else if (fresh) { \
            SCAN_ACROSS(dtype, Total, x, COMBINE(sum, before[i])) \
        } else if (!carry) { \
            SCAN_ACROSS(dtype, Total, COMBINE(sums[i], x), sum) \
        } else { \
            SCAN_ACROSS(dtype, Total, COMBINE(sums[i], x), COMBINE(sum, before[i])) \
        } \
    }
#define SCAN_ENTRY(dtype, kind, COMBINE, Run, Total) \
    [RILL_KERNEL_CUMULATIVE_##kind][RILL_##dtype] = \
        {NULL, kind##_ACROSS_##dtype, RILL_##Total, kind##_SCAN_ALONG_##dtype, kind##_SCAN_ACROSS_##dtype},

/* The first NaN is the best, and then the first extreme. Along a run, the extreme is found first,
 * at full speed, and its place is looked for only if it is a new best. */
#define BEATS(x, ORDER, best) ((IS_NAN(best) == 0) & (((x) ORDER (best)) | IS_NAN(x)))
#define SEARCH(dtype, kind, extreme, ORDER) \
    FOLD_FUNCTION(kind##_ALONG_##dtype) \
    { \
        const dtype##_T *values = in, x = extreme##_RUN_##dtype(values, n, 0); \
        if (!fresh && !BEATS(x, ORDER, *(dtype##_T *)total)) \
            return; \
        *(dtype##_T *)total = x; \
        *where = index + (int64_t)PLACE_OF_##dtype(values, n, x); \
    } \
    FOLD_FUNCTION(kind##_ACROSS_##dtype) \
    { \
        dtype##_T *best = total; \
        if (fresh) { \
            extreme##_ACROSS_##dtype(total, where, in, n, index, true); \
            SIMD for (size_t i = 0; i < n; i++) \
                where[i] = index; \
            return; \
        } \
        SIMD for (size_t i = 0; i < n; i++) { \
            dtype##_T x = ((const dtype##_T *)in)[i], old = best[i]; \
            int64_t old_index = where[i]; \
            best[i] = BEATS(x, ORDER, old) ? x : old; \
            where[i] = BEATS(x, ORDER, old) ? index : old_index; \
        } \
    }
#define SEARCH_ENTRY(dtype, kind, extreme, ORDER) FOLD_ENTRY(dtype, kind, , , dtype)

#define IN_OWN_TYPE(dtype, X, kind, COMBINE) X(dtype, kind, COMBINE, dtype, dtype)
#define TOTALS(X) \
    X(FLOAT32,   SUM,  PLUS,  FLOAT32,    FLOAT64) \
    X(FLOAT32,   PROD, TIMES, FLOAT64,    FLOAT64) \
    X(COMPLEX64, SUM,  PLUS,  COMPLEX64,  COMPLEX128) \
    X(COMPLEX64, PROD, TIMES, COMPLEX128, COMPLEX128) \
    WIDEST(IN_OWN_TYPE, X, SUM, PLUS) \
    WIDEST(IN_OWN_TYPE, X, PROD, TIMES)
#define FOLDS(X) \
    TOTALS(X) COMPUTED(IN_OWN_TYPE, X, MAX, LARGER) COMPUTED(IN_OWN_TYPE, X, MIN, SMALLER)
#define WIDEST(X, ...) \
    X(INT64, __VA_ARGS__) X(UINT64, __VA_ARGS__) X(FLOAT64, __VA_ARGS__) X(COMPLEX128, __VA_ARGS__)
#define SEARCHES(X) COMPUTED(X, ARGMAX, MAX, >) COMPUTED(X, ARGMIN, MIN, <)

TOTALS(LANED_RUN)
FOLDS(FOLD)
TOTALS(SCAN) /* NOLINT(bugprone-branch-clone): it does not look within `omp simd` */
SEARCHES(SEARCH)
FLOATS(SUMS, 0)

const struct fold_loops FOR_THIS_ISA(folds) = {
    .folds = {FOLDS(FOLD_ENTRY) TOTALS(SCAN_ENTRY) SEARCHES(SEARCH_ENTRY)},
    .sums_along = {FLOATS(SUMS_ENTRY, ALONG)},
    .sums_across = {FLOATS(SUMS_ENTRY, ACROSS)},
    .statistics = {FLOATS(STATISTICS_ENTRY, 0)},
    .all_in_range = all_in_range,
};
/* clang-format on */
