/* Loops that combine elements: reductions and scans. */
#include "kernels/cpu/simd/runs.h"

#ifdef INTRINSIC
#include <immintrin.h>
#endif
#include <string.h>

/* clang-format off */

#define FOLD_FUNCTION(name) \
    static void name(void *total, int64_t *where, const void *in, size_t n, int64_t index, bool fresh)

/* An extreme of integers is the same in any order, so the compiler may choose one. */
#define PRAGMA(text) _Pragma(#text)
#define EXTREME_RUN(dtype, kind, clause, ORDER) \
    static dtype##_T kind##_RUN_##dtype(const dtype##_T *in, size_t n, dtype##_T unused) \
    { \
        (void)unused; \
        dtype##_T best = in[0]; \
        PRAGMA(omp simd reduction(clause:best)) for (size_t i = 0; i < n; i++) \
            best = in[i] ORDER best ? in[i] : best; \
        return best; \
    }
#define LANED_RUN(dtype, kind, COMBINE, Run, Total) RUN(kind##_RUN_##dtype, dtype##_T, Run##_T, COMBINE, x)

/* The processor's own extreme drops a NaN. A sum keeps it, and then the run is folded with care. */
#ifdef INTRINSIC
#define FLOAT_EXTREME_RUN(dtype, suffix, kind, name, COMBINE) \
    RUN(kind##_CAREFUL_##dtype, dtype##_T, dtype##_T, COMBINE, x) \
    static dtype##_T kind##_RUN_##dtype(const dtype##_T *in, size_t n, dtype##_T unused) \
    { \
        enum { WIDTH = LANES_OF(dtype##_T), CHAINS = 4 }; \
        if (n < 2 * WIDTH) \
            return kind##_CAREFUL_##dtype(in, n, unused); \
        dtype##_T __attribute__((vector_size(VECTOR))) best[CHAINS], sums[CHAINS], x; \
        UNROLLED for (size_t i = 0; i < CHAINS; i++) \
            best[i] = sums[i] = INTRINSIC(loadu, suffix)(in + MIN(n % (CHAINS * WIDTH) > i * WIDTH ? i * WIDTH : 0, n - WIDTH)); \
        for (const dtype##_T *at = in + n % (CHAINS * WIDTH); at < in + n; at += CHAINS * WIDTH) { \
            UNROLLED for (size_t i = 0; i < CHAINS; i++) { \
                x = INTRINSIC(loadu, suffix)(at + i * WIDTH); \
                best[i] = INTRINSIC(name, suffix)(best[i], x); \
                sums[i] += x; \
            } \
        } \
        x = sums[0] + sums[1] + (sums[2] + sums[3]); \
        if (ANY_NAN(x, suffix)) \
            return kind##_CAREFUL_##dtype(in, n, unused); \
        x = INTRINSIC(name, suffix)(INTRINSIC(name, suffix)(best[0], best[1]), INTRINSIC(name, suffix)(best[2], best[3])); \
        UNROLLED for (size_t half = WIDTH / 2; half > 0; half /= 2) { \
            UNROLLED for (size_t l = 0; l < WIDTH; l++) \
                best[0][l] = x[l ^ half]; \
            x = INTRINSIC(name, suffix)(x, best[0]); \
        } \
        return x[0]; \
    }
#if VECTOR == 64
#define ANY_NAN(x, suffix) _mm512_cmp_##suffix##_mask(x, x, _CMP_UNORD_Q)
#else
#define ANY_NAN(x, suffix) _mm256_movemask_##suffix(_mm256_cmp_##suffix(x, x, _CMP_UNORD_Q))
#endif
#else
#define FLOAT_EXTREME_RUN(dtype, suffix, kind, name, COMBINE) LANED_RUN(dtype, kind, COMBINE, dtype, dtype)
#endif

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
        const dtype##_T *in = from; \
        dtype##_T lanes[FOLDED_TOGETHER][LANES]; \
        UNROLLED for (ptrdiff_t run = 0; run < FOLDED_TOGETHER; run++) \
            memcpy(lanes[run], in + run * lead, sizeof *lanes); \
        for (size_t done = LANES; done < n; done += LANES) { \
            UNROLLED for (ptrdiff_t run = 0; run < FOLDED_TOGETHER; run++) { \
                SIMD for (size_t l = 0; l < LANES; l++) \
                    lanes[run][l] += (in + run * lead)[done + l]; \
            } \
        } \
        for (ptrdiff_t run = 0; run < FOLDED_TOGETHER; run++) \
            SUM_ALONG_##dtype((double *)totals + run, NULL, lanes[run], LANES, 0, fresh); \
    } \
    static void SUMS_ACROSS_##dtype(void *totals, const void *from, ptrdiff_t lead, size_t n, bool fresh) \
    { \
        const dtype##_T *a = from, *b = a + lead, *c = b + lead, *d = c + lead; \
        double *sums = totals; \
        for (size_t i = 0; fresh && i < n; i++) \
            sums[i] = -0.0; \
        SIMD for (size_t i = 0; i < n; i++) \
            sums[i] = sums[i] + a[i] + b[i] + c[i] + d[i]; \
    }
#define SUMS_ENTRY(dtype, way) [RILL_##dtype] = SUMS_##way##_##dtype,

#define SCAN(dtype, kind, COMBINE, Run, Total) \
    static void kind##_SCAN_##dtype(void *total, void *out, const void *in, size_t n, bool fresh) \
    { \
        const dtype##_T *values = in; \
        Total##_T sum = fresh ? values[0] : (Total##_T)COMBINE(*(Total##_T *)total, values[0]); \
        *(dtype##_T *)out = (dtype##_T)sum; \
        for (size_t i = 1; i < n; i++) \
            ((dtype##_T *)out)[i] = (dtype##_T)(sum = (Total##_T)COMBINE(sum, values[i])); \
        *(Total##_T *)total = sum; \
    }
#define SCAN_ENTRY(dtype, kind, COMBINE, Run, Total) \
    [RILL_KERNEL_CUMULATIVE_##kind][RILL_##dtype] = \
        {NULL, kind##_ACROSS_##dtype, RILL_##Total, kind##_SCAN_##dtype},

/* The first NaN is the best, and then the first extreme. Along a run, the extreme is found first,
 * at full speed, and its place is looked for only if it is a new best. */
#define BEATS(x, ORDER, best) ((IS_NAN(best) == 0) & (((x) ORDER (best)) | IS_NAN(x)))
#define SEARCH(dtype, kind, extreme, ORDER) \
    FOLD_FUNCTION(kind##_ALONG_##dtype) \
    { \
        const dtype##_T *values = in, x = extreme##_RUN_##dtype(values, n, 0); \
        if (!fresh && !BEATS(x, ORDER, *(dtype##_T *)total)) \
            return; \
        size_t i = 0; \
        for (; i + 2 * LANES <= n; i += 2 * LANES) { \
            WORD_OF(dtype) found = 0; \
            _Pragma("omp simd reduction(|:found)") for (size_t l = 0; l < 2 * LANES; l++) \
                found |= (values[i + l] == x) | IS_NAN(values[i + l]) ? -1 : 0; \
            if (found) \
                break; \
        } \
        for (WORD_OF(dtype) first = LANES; first == LANES && n >= LANES; i += (size_t)first) { \
            i = MIN(i, n - LANES); \
            _Pragma("omp simd reduction(min:first)") for (int l = 0; l < LANES; l++) { \
                WORD_OF(dtype) place = (values[i + l] == x) | IS_NAN(values[i + l]) ? l : LANES; \
                first = MIN(first, place); \
            } \
        } \
        while (values[i] != x && !IS_NAN(values[i])) \
            i++; \
        *(dtype##_T *)total = x; \
        *where = index + (int64_t)i; \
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
FLOAT_EXTREME_RUN(FLOAT32, ps, MAX, max, LARGER)
FLOAT_EXTREME_RUN(FLOAT64, pd, MAX, max, LARGER)
FLOAT_EXTREME_RUN(FLOAT32, ps, MIN, min, SMALLER)
FLOAT_EXTREME_RUN(FLOAT64, pd, MIN, min, SMALLER)
BITS(EXTREME_RUN, MAX, max, >)
BITS(EXTREME_RUN, MIN, min, <)
FOLDS(FOLD)
TOTALS(SCAN)
SEARCHES(SEARCH)
FLOATS(SUMS, 0)

const struct fold_loops FOR_THIS_ISA(folds) = {
    .folds = {FOLDS(FOLD_ENTRY) TOTALS(SCAN_ENTRY) SEARCHES(SEARCH_ENTRY)},
    .sums_along = {FLOATS(SUMS_ENTRY, ALONG)},
    .sums_across = {FLOATS(SUMS_ENTRY, ACROSS)},
};
/* clang-format on */
