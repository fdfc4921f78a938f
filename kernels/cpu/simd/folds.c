/* Loops that combine elements: reductions, scans, and the row normalisations built on them.
 *
 * A run is folded into LANES interleaved totals, which are then folded pairwise. That order depends
 * on nothing but the length, and gives the processor independent chains to work on.
 */
#include "kernels/cpu/simd/maths.h"
#include "kernels/cpu/simd/streaming.h"

enum { LANES = 32, STRETCH = 1024, PIECE = 64 };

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
 * is of differences from the first element, which a large offset cannot drown. A later pass,
 * which would leave memory idle, fetches the next row. */
#define ROWS(dtype, unused) \
    RUN(OFFSETS_RUN_##dtype, dtype##_T, dtype##_T, PLUS, x - shift) \
    RUN(SQUARES_RUN_##dtype, dtype##_T, dtype##_T, PLUS, (x - shift) * (x - shift)) \
    RUN(PEAK_RUN_##dtype, dtype##_T, dtype##_T, MAX, x) /* a NaN shows in the sum anyway */ \
    static ALWAYS_INLINE void FINISH_##dtype(dtype##_T *out, const dtype##_T *in, dtype##_T shift, dtype##_T scale, \
                                             const struct row_form *form, bool fetches) \
    { \
        const dtype##_T *gain = form->gain, *bias = form->bias; \
        const size_t n = form->n, whole = n - n % LANES_OF(dtype##_T); \
        const bool streams = form->streams && ((uintptr_t)out | n * sizeof *out) % CACHE_LINE == 0; \
        for (size_t i = 0; i < whole; i += LANES_OF(dtype##_T)) { \
            dtype##_T __attribute__((vector_size(VECTOR))) y, other; \
            if (fetches) \
                fetch(in + i, (ptrdiff_t)(n * sizeof *in)); \
            memcpy(&y, in + i, VECTOR); \
            y = (y - shift) * scale; \
            if (gain) \
                memcpy(&other, gain + i, VECTOR), y *= other; \
            if (bias) \
                memcpy(&other, bias + i, VECTOR), y += other; \
            if (streams) \
                stream_vector(out + i, &y); \
            else \
                memcpy(out + i, &y, VECTOR); \
        } \
        for (size_t i = whole; i < n; i++) { \
            dtype##_T y = (in[i] - shift) * scale; \
            y = gain ? y * gain[i] : y; \
            out[i] = bias ? y + bias[i] : y; \
        } \
    } \
    static void SOFTMAX_##dtype(void *out, const void *from, void *room, const struct row_form *form) \
    { \
        const size_t n = form->n; \
        dtype##_T *powers = room; \
        const dtype##_T *in = from, most = PEAK_RUN_##dtype(in, n, 0); \
        double sum = 0; \
        for (size_t start = 0; start < n; start += STRETCH) { \
            size_t end = MIN(start + STRETCH, n); \
            for (size_t first = start; first < end; first += PIECE) { \
                for (size_t i = first; i < MIN(first + PIECE, end); i += CACHE_LINE / sizeof *in) \
                    fetch(in + i, (ptrdiff_t)(n * sizeof *in)); \
                SIMD for (size_t i = first; i < MIN(first + PIECE, end); i++) \
                    powers[i] = MATHS(falling_exp, most)(in[i] - most); \
            } \
            sum += SUM_RUN_##dtype(powers + start, end - start, 0); \
        } \
        FINISH_##dtype(out, powers, 0, (dtype##_T)(1 / sum), form, false); \
    } \
    static void STANDARDIZE_##dtype(void *out, const void *from, void *room, const struct row_form *form) \
    { \
        (void)room; \
        const size_t n = form->n; \
        const dtype##_T *in = from; \
        double sum = 0, squares = 0; \
        for (size_t start = 0; start < n; start += STRETCH) \
            sum += OFFSETS_RUN_##dtype(in + start, MIN(STRETCH, n - start), in[0]); \
        const dtype##_T mean = (dtype##_T)(in[0] + sum / (double)n); \
        for (size_t start = 0; start < n; start += STRETCH) \
            squares += SQUARES_RUN_##dtype(in + start, MIN(STRETCH, n - start), mean); \
        FINISH_##dtype(out, in, mean, (dtype##_T)(1 / sqrt(squares / (double)n + form->epsilon)), form, true); \
    }
#define ROW_ENTRIES(dtype, unused) \
    [RILL_KERNEL_SOFTMAX][RILL_##dtype] = SOFTMAX_##dtype, \
    [RILL_KERNEL_STANDARDIZE][RILL_##dtype] = STANDARDIZE_##dtype,

TOTALS(LANED_RUN)
FLOATS(IN_OWN_TYPE, LANED_RUN, MAX, LARGER)
FLOATS(IN_OWN_TYPE, LANED_RUN, MIN, SMALLER)
BITS(EXTREME_RUN, MAX, max, >)
BITS(EXTREME_RUN, MIN, min, <)
FOLDS(FOLD)
TOTALS(SCAN)
SEARCHES(SEARCH)
FLOATS(SUMS, 0)
FLOATS(ROWS, 0)

const struct fold_loops FOR_THIS_ISA(folds) = {
    .folds = {FOLDS(FOLD_ENTRY) TOTALS(SCAN_ENTRY) SEARCHES(SEARCH_ENTRY)},
    .rows = {FLOATS(ROW_ENTRIES, 0)},
    .sums_along = {FLOATS(SUMS_ENTRY, ALONG)},
    .sums_across = {FLOATS(SUMS_ENTRY, ACROSS)},
};
/* clang-format on */
