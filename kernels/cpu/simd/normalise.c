/* Softmax, layer norm and RMS norm. Each of a row's passes waits for the last, so a few short rows
 * go through each pass together. Rows are summed a stretch at a time into a double, so that long
 * ones lose no accuracy. A later pass, which would leave memory idle, fetches the next rows. */
#include "kernels/cpu/simd/maths.h"
#include "kernels/cpu/simd/runs.h"
#include "kernels/cpu/simd/streaming.h"

#include <float.h>

enum { PIECE = 64, MOST_TOGETHER = 32 };

static size_t together(size_t n)
{
    return MAX(MIN(STRETCH / n, MOST_TOGETHER), 1);
}

/* clang-format off */
#define FINISH(dtype) \
    static ALWAYS_INLINE void FINISH_##dtype(dtype##_T *out, const dtype##_T *in, dtype##_T shift, dtype##_T scale, \
                                             const struct row_form *form, size_t ahead) \
    { \
        const dtype##_T *gain = form->gain, *bias = form->bias; \
        const size_t n = form->n, whole = n - n % LANES_OF(dtype##_T); \
        const bool streams = form->streams && ((uintptr_t)out | n * sizeof *out) % CACHE_LINE == 0; \
        for (size_t i = 0; i < whole; i += LANES_OF(dtype##_T)) { \
            dtype##_T __attribute__((vector_size(VECTOR))) y, other; \
            if (ahead) \
                fetch(in + i, (ptrdiff_t)(ahead * sizeof *in)); \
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
    }

#define SOFTMAX(dtype) \
    RUN(PEAK_##dtype, dtype##_T, dtype##_T, MAX, x) /* a NaN shows in the sum anyway */ \
    RUN(SUM_##dtype, dtype##_T, dtype##_T, PLUS, x) \
    /* e^(in - most), while `coming` is fetched. */ \
    static void POWERS_##dtype(dtype##_T *out, const dtype##_T *in, size_t n, dtype##_T most, const char *coming) \
    { \
        size_t first = 0; \
        for (; first + PIECE <= n; first += PIECE) { \
            UNROLLED for (size_t at = 0; at < PIECE * sizeof *in; at += CACHE_LINE) \
                fetch(coming, (ptrdiff_t)(first * sizeof *in + at)); \
            SIMD for (size_t i = 0; i < PIECE; i++) \
                (out + first)[i] = MATHS(falling_exp, most)((in + first)[i] - most); \
        } \
        SIMD for (size_t i = first; i < n; i++) \
            out[i] = MATHS(falling_exp, most)(in[i] - most); \
    } \
    static void LONG_SOFTMAX_##dtype(dtype##_T *out, const dtype##_T *in, dtype##_T *powers, const struct row_form *form) \
    { \
        const size_t n = form->n; \
        const dtype##_T most = PEAK_##dtype(in, n, 0); \
        double sum = 0; \
        for (size_t at = 0; at < n; at += STRETCH) { \
            POWERS_##dtype(powers + at, in + at, MIN(STRETCH, n - at), most, beyond(in + at, (ptrdiff_t)(n * sizeof *in))); \
            sum += SUM_##dtype(powers + at, MIN(STRETCH, n - at), 0); \
        } \
        FINISH_##dtype(out, powers, 0, (dtype##_T)(1 / sum), form, 0); \
    } \
    static void SOFTMAX_##dtype(dtype##_T *out, const dtype##_T *in, dtype##_T *powers, size_t rows, const struct row_form *form) \
    { \
        const size_t n = form->n; \
        if (n > STRETCH / 4) { \
            for (size_t at = 0; at < rows * n; at += n) \
                LONG_SOFTMAX_##dtype(out + at, in + at, powers + at, form); \
            return; \
        } \
        dtype##_T each[MOST_TOGETHER]; \
        for (size_t row = 0; row < rows; row++) \
            each[row] = PEAK_##dtype(in + row * n, n, 0); \
        for (size_t row = 0; row < rows; row++) { \
            SIMD for (size_t i = 0; i < n; i++) \
                (powers + row * n)[i] = (in + row * n)[i] - each[row]; \
        } \
        POWERS_##dtype(powers, powers, rows * n, 0, beyond(in, (ptrdiff_t)(rows * n * sizeof *in))); \
        for (size_t row = 0; row < rows; row++) \
            each[row] = (dtype##_T)(1 / (double)SUM_##dtype(powers + row * n, n, 0)); \
        for (size_t row = 0; row < rows; row++) \
            FINISH_##dtype(out + row * n, powers + row * n, 0, each[row], form, 0); \
    }

/* The mean is of differences from the first element, which a large offset cannot drown. A variance
 * below `least` may have lost squares that underflowed. */
#define NORMS(dtype, LIMITS, least) \
    RUN(OFFSETS_##dtype, dtype##_T, dtype##_T, PLUS, x - shift) \
    RUN(SQUARES_##dtype, dtype##_T, dtype##_T, PLUS, (x - shift) * (x - shift)) \
    RUN(SIZE_##dtype, dtype##_T, dtype##_T, MAX, x < 0 ? -x : x) \
    static ALWAYS_INLINE dtype##_T MEAN_##dtype(const dtype##_T *in, size_t n) \
    { \
        double sum = 0; \
        for (size_t at = 0; at < n; at += STRETCH) \
            sum += OFFSETS_##dtype(in + at, MIN(STRETCH, n - at), in[0]); \
        return (dtype##_T)(in[0] + sum / (double)n); \
    } \
    static ALWAYS_INLINE double SUM_OF_SQUARES_##dtype(const dtype##_T *in, size_t n, dtype##_T mean) \
    { \
        double squares = 0; \
        for (size_t at = 0; at < n; at += STRETCH) \
            squares += SQUARES_##dtype(in + at, MIN(STRETCH, n - at), mean); \
        return squares; \
    } \
    /* For a row that is huge, tiny, or so far from 0 that its mean's rounding would show. */ \
    static void RESCALED_##dtype(dtype##_T *out, const dtype##_T *in, const struct row_form *form, bool centres) \
    { \
        const size_t n = form->n; \
        const double size = MAX(MAX(SIZE_##dtype(in, n, 0), sqrt(form->epsilon)), LIMITS##_MIN); \
        const dtype##_T factor = size <= LIMITS##_MAX ? (dtype##_T)scalbn(1, -ilogb(size)) : 1; \
        const dtype##_T origin = centres ? in[0] * factor : 0; \
        SIMD for (size_t i = 0; i < n; i++) \
            out[i] = in[i] * factor - origin; \
        const dtype##_T mean = centres ? MEAN_##dtype(out, n) : 0; \
        double variance = SUM_OF_SQUARES_##dtype(out, n, mean) / (double)n + form->epsilon * factor * factor; \
        variance = form->epsilon > 0 && variance < LIMITS##_MIN ? 1 : variance; /* all are equal */ \
        FINISH_##dtype(out, out, mean, (dtype##_T)(1 / sqrt(variance)), form, 0); \
    } \
    static ALWAYS_INLINE dtype##_T SCALE_##dtype(double squares, dtype##_T mean, const struct row_form *form) \
    { \
        double variance = squares / (double)form->n + form->epsilon; \
        bool is_plain = (variance > (squares > 0 ? (double)mean * mean * 0x1p-16 : 0) + (least)) & (variance <= DBL_MAX); \
        return (dtype##_T)(is_plain ? 1 / sqrt(variance) : 0); \
    } \
    static ALWAYS_INLINE void NORM_##dtype(dtype##_T *out, const dtype##_T *in, size_t rows, const struct row_form *form, bool centres) \
    { \
        const size_t n = form->n; \
        dtype##_T means[MOST_TOGETHER], scales[MOST_TOGETHER]; \
        double squares[MOST_TOGETHER]; \
        for (size_t row = 0; row < rows; row++) \
            means[row] = centres ? MEAN_##dtype(in + row * n, n) : 0; \
        for (size_t row = 0; row < rows; row++) \
            squares[row] = SUM_OF_SQUARES_##dtype(in + row * n, n, means[row]); \
        SIMD for (size_t row = 0; row < rows; row++) \
            scales[row] = SCALE_##dtype(squares[row], means[row], form); \
        for (size_t row = 0; row < rows; row++) { \
            if (scales[row] > 0) \
                FINISH_##dtype(out + row * n, in + row * n, means[row], scales[row], form, rows * n); \
            else \
                RESCALED_##dtype(out + row * n, in + row * n, form, centres); \
        } \
    }
#define NORM(dtype, kind, centres) \
    static void kind##_##dtype(dtype##_T *out, const dtype##_T *in, dtype##_T *room, size_t rows, const struct row_form *form) \
    { \
        (void)room; \
        NORM_##dtype(out, in, rows, form, centres); \
    }
#define STANDARDIZE(dtype) NORM(dtype, STANDARDIZE, true)
#define RMS_NORM(dtype) NORM(dtype, RMS_NORM, false)

#define ROWS(dtype, kind) \
    kind(dtype) \
    static void kind##_ROWS_##dtype(void *out, const void *in, void *room, size_t rows, const struct row_form *form) \
    { \
        for (size_t row = 0, most = together(form->n); row < rows; row += most) { \
            size_t at = row * form->n; \
            kind##_##dtype((dtype##_T *)out + at, (const dtype##_T *)in + at, (dtype##_T *)room + at, \
                           MIN(most, rows - row), form); \
        } \
    }
#define ROWS_ENTRY(dtype, kind) [RILL_KERNEL_##kind][RILL_##dtype] = kind##_ROWS_##dtype,

#define STRETCHES(dtype, name, sum) \
    static void name##_PASS_##dtype(double *sums, void *out, const void *values, size_t count, double number) \
    { \
        (void)out; \
        for (size_t at = 0; at < count; at += STRETCH) { \
            const dtype##_T *in = (const dtype##_T *)values + at, x = (dtype##_T)number; \
            const size_t n = MIN(STRETCH, count - at); \
            *sums++ = sum; \
        } \
    }
#define PASSES(dtype, unused) \
    STRETCHES(dtype, POWERS, (POWERS_##dtype((dtype##_T *)out + at, in, n, x, beyond(in, STRETCH * sizeof x)), \
                              SUM_##dtype((dtype##_T *)out + at, n, 0))) \
    STRETCHES(dtype, OFFSETS, OFFSETS_##dtype(in, n, x)) \
    STRETCHES(dtype, SQUARES, SQUARES_##dtype(in, n, x)) \
    static double PEAK_PASS_##dtype(const void *in, size_t n) \
    { \
        return PEAK_##dtype(in, n, 0); \
    } \
    static double SCALE_PASS_##dtype(double squares, double mean, const struct row_form *form) \
    { \
        return SCALE_##dtype(squares, (dtype##_T)mean, form); \
    } \
    static void FINISH_PASS_##dtype(void *out, const void *in, double shift, double scale, const struct row_form *form) \
    { \
        FINISH_##dtype(out, in, (dtype##_T)shift, (dtype##_T)scale, form, 0); \
    }
#define PASSES_ENTRY(dtype, unused) \
    [RILL_##dtype] = {PEAK_PASS_##dtype, POWERS_PASS_##dtype, OFFSETS_PASS_##dtype, SQUARES_PASS_##dtype, \
                      SCALE_PASS_##dtype, FINISH_PASS_##dtype},

FINISH(FLOAT32)
FINISH(FLOAT64)
NORMS(FLOAT32, FLT, 0x1p-64)
NORMS(FLOAT64, DBL, 0x1p-800)
FLOATS(ROWS, SOFTMAX)
FLOATS(ROWS, STANDARDIZE)
FLOATS(ROWS, RMS_NORM)
FLOATS(PASSES, 0)

const struct row_loops FOR_THIS_ISA(rows) = {
    {FLOATS(ROWS_ENTRY, SOFTMAX) FLOATS(ROWS_ENTRY, STANDARDIZE) FLOATS(ROWS_ENTRY, RMS_NORM)},
    {FLOATS(PASSES_ENTRY, 0)},
};
/* clang-format on */
