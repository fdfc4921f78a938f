/* Loops that combine elements: reductions, scans, and the row normalisations built on them.
 *
 * A run is folded into LANES interleaved totals, which are then folded pairwise. That order depends
 * on nothing but the length, and gives the processor independent chains to work on.
 */
#include "kernels/cpu/simd/maths.h"
#include "kernels/cpu/simd/types.h"

enum { LANES = 32, STRETCH = 1024 };

#define PLUS(a, b) ((a) + (b))
#define TIMES(a, b) ((a) * (b))

/* clang-format off */

/* Define `name(in, n, shift)`: the fold, in type T, of `element` for x = in[i], with n > 0. */
#define RUN(name, In, T, COMBINE, element) \
    static ALWAYS_INLINE T name##_element(In x, In shift) \
    { \
        (void)shift; \
        return (T)(element); \
    } \
    static T name(const In *in, size_t n, In shift) \
    { \
        size_t done = 1; \
        T result = name##_element(in[0], shift); \
        if (n >= LANES) { \
            T lanes[LANES]; \
            SIMD for (size_t l = 0; l < LANES; l++) \
                lanes[l] = name##_element(in[l], shift); \
            for (done = LANES; done + LANES <= n; done += LANES) { \
                SIMD for (size_t l = 0; l < LANES; l++) { \
                    T x = name##_element(in[done + l], shift); \
                    lanes[l] = (T)COMBINE(lanes[l], x); \
                } \
            } \
            _Pragma("GCC unroll 8") for (size_t half = LANES / 2; half > 0; half /= 2) { \
                SIMD for (size_t l = 0; l < half; l++) \
                    lanes[l] = (T)COMBINE(lanes[l], lanes[l + half]); \
            } \
            result = lanes[0]; \
        } \
        for (; done < n; done++) { \
            T x = name##_element(in[done], shift); \
            result = (T)COMBINE(result, x); \
        } \
        return result; \
    }

#define FOLD_FUNCTION(name) \
    static void name(void *total, int64_t *where, const void *in, size_t n, int64_t index, bool fresh)

/* Runs are folded in `Run`, and totals are kept in `Total`. */
#define FOLD(dtype, kind, COMBINE, Run, Total) \
    RUN(kind##_RUN_##dtype, dtype##_T, Run##_T, COMBINE, x) \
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

/* Rows are summed a stretch at a time into a double, so that long ones lose no accuracy. The mean
 * is of differences from the first element, which a large offset cannot drown. */
#define ROWS(dtype, unused) \
    RUN(OFFSETS_RUN_##dtype, dtype##_T, dtype##_T, PLUS, x - shift) \
    RUN(SQUARES_RUN_##dtype, dtype##_T, dtype##_T, PLUS, (x - shift) * (x - shift)) \
    static void SOFTMAX_##dtype(void *to, const void *from, size_t n, double epsilon) \
    { \
        (void)epsilon; \
        dtype##_T *out = to; \
        const dtype##_T *in = from, most = MAX_RUN_##dtype(in, n, 0); \
        double sum = 0; \
        for (size_t start = 0; start < n; start += STRETCH) { \
            size_t end = MIN(start + STRETCH, n); \
            SIMD for (size_t i = start; i < end; i++) \
                out[i] = EXP(in[i] - most); \
            sum += SUM_RUN_##dtype(out + start, end - start, 0); \
        } \
        const dtype##_T scale = (dtype##_T)(1 / sum); \
        SIMD for (size_t i = 0; i < n; i++) \
            out[i] *= scale; \
    } \
    static void STANDARDIZE_##dtype(void *to, const void *from, size_t n, double epsilon) \
    { \
        const dtype##_T *in = from; \
        double sum = 0, squares = 0; \
        for (size_t start = 0; start < n; start += STRETCH) \
            sum += OFFSETS_RUN_##dtype(in + start, MIN(STRETCH, n - start), in[0]); \
        const dtype##_T mean = (dtype##_T)(in[0] + sum / (double)n); \
        for (size_t start = 0; start < n; start += STRETCH) \
            squares += SQUARES_RUN_##dtype(in + start, MIN(STRETCH, n - start), mean); \
        const dtype##_T scale = (dtype##_T)(1 / sqrt(squares / (double)n + epsilon)); \
        SIMD for (size_t i = 0; i < n; i++) \
            ((dtype##_T *)to)[i] = (in[i] - mean) * scale; \
    }
#define ROW_ENTRIES(dtype, unused) \
    [RILL_KERNEL_SOFTMAX][RILL_##dtype] = SOFTMAX_##dtype, \
    [RILL_KERNEL_STANDARDIZE][RILL_##dtype] = STANDARDIZE_##dtype,

FOLDS(FOLD)
TOTALS(SCAN)
SEARCHES(SEARCH)
FLOATS(ROWS, 0)

const struct fold_loops FOR_THIS_ISA(folds) = {
    .folds = {FOLDS(FOLD_ENTRY) TOTALS(SCAN_ENTRY) SEARCHES(SEARCH_ENTRY)},
    .rows = {FLOATS(ROW_ENTRIES, 0)},
};
/* clang-format on */
