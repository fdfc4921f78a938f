/* The microkernels of real floats; see products/microkernels.h. */
#include "kernels/cpu/simd/registers.h"

#include <math.h>

#include "kernels/cpu/simd/blocks.h"
#include "kernels/cpu/simd/filters.h"
#include "kernels/cpu/simd/flash.h"
#include "kernels/cpu/simd/winograd.h"

#define OWN(name) float_##name
#define term float
#define vector floats
#define B_VECTOR VECTOR
#define LOAD_B(at) (*(const floats *)(at))
#define ADD_TERM(a, b, sums) ACCUMULATE(ps, 32, a, b, sums)
#define STORE_SUMS store_floats
#define OWN_WIDTHS WIDTHS
#include "kernels/cpu/simd/strips.h"

#if defined(__AVX512F__)
#define LOAD_B(at) _mm512_cvtph_ps(_mm256_loadu_si256((const void *)(at)))
#elif defined(__AVX2__)
#define LOAD_B(at) _mm256_cvtph_ps(_mm_loadu_si128((const void *)(at)))
#elif defined(__aarch64__)
#define LOAD_B(at) vcvt_f32_f16(vld1_f16((const void *)(at)))
#endif

#ifdef LOAD_B
#define OWN(name) half_##name
#define term float
#define vector floats
#define B_VECTOR (VECTOR / 2)
#define ADD_TERM(a, b, sums) ACCUMULATE(ps, 32, a, b, sums)
#define STORE_SUMS store_floats
#define OWN_WIDTHS(X, height) X(PANEL, height)
#include "kernels/cpu/simd/strips.h"
#else
#define half_patch NULL
#endif

/* clang-format off */
static ALWAYS_INLINE void store_doubles(doubles y[], const int height, const int width,
                                        const struct target *to, const int64_t rows[], int64_t column, unsigned last)
{
    double *c = (double *)to->c + column;
    const ptrdiff_t lead = to->lead;
    FOR_EACH_SUM(STORE_SOME((doubles *)(c + rows[i] * lead) + j, MASK_OF(j), y[i * width + j]))
}
/* clang-format on */

#define OWN(name) double_##name
#define term double
#define vector doubles
#define B_VECTOR VECTOR
#define LOAD_B(at) (*(const doubles *)(at))
#define ADD_TERM(a, b, sums) ACCUMULATE(pd, 64, a, b, sums)
#define STORE_SUMS store_doubles
#define OWN_WIDTHS WIDTHS
#include "kernels/cpu/simd/strips.h"

/* ---- One row ---- */

/* clang-format off */
#define ROW_TIMES(T, fma) \
    static ALWAYS_INLINE void add_rows_##T(T *c, const T *a, const T *b, ptrdiff_t lead, const int rows, ptrdiff_t n) \
    { \
        T factors[8]; \
        memcpy(factors, a, (size_t)rows * sizeof *a); \
        SIMD for (ptrdiff_t j = 0; j < n; j++) { \
            T sum = c[j]; \
            UNROLLED for (int i = 0; i < rows; i++) \
                sum = HAS_FMA ? fma(factors[i], b[i * lead + j], sum) : factors[i] * b[i * lead + j] + sum; \
            c[j] = sum; \
        } \
    } \
    static void T##_row(void *c, const void *a, const void *b, ptrdiff_t lead, ptrdiff_t k, ptrdiff_t n) \
    { \
        memset(c, 0, (size_t)n * sizeof(T)); \
        ptrdiff_t i = 0; \
        for (; i + 8 <= k; i += 8) \
            add_rows_##T(c, (const T *)a + i, (const T *)b + i * lead, lead, 8, n); \
        for (; i < k; i++) \
            add_rows_##T(c, (const T *)a + i, (const T *)b + i * lead, lead, 1, n); \
    }

ROW_TIMES(float, fmaf)
ROW_TIMES(double, fma)
/* clang-format on */

/* ---- Windows that take each channel by itself ---- */

/* clang-format off */
static ALWAYS_INLINE void channels_strip(const struct patch *p, const int width, const bool multiplies,
                                         const int64_t rows[], ptrdiff_t column)
{
    const int height = STRIP_ROWS;
    floats y[STRIP_ROWS * 2];
    FOR_EACH_SUM(y[i * width + j] = REPEATED(floats, multiplies ? 0 : -INFINITY))
    for (ptrdiff_t tap = 0; tap < p->runs; tap++) {
        const char *const *a = p->a + tap * p->rows;
        floats weights[2];
        UNROLLED for (int j = 0; j < width * multiplies; j++)
            weights[j] = *((const floats *)((const float *)(p->b + tap * p->b_lead) + column) + j);
        FOR_EACH_SUM(const floats x = *((const floats *)((const float *)a[rows[i]] + column) + j);
                     floats *to = &y[i * width + j];
                     *to = multiplies ? fused(x, weights[j], *to) : chosen(x != x, x, GREATER_OF(x, *to)))
    }
    store_floats(y, height, width, &p->to, rows, column, WHOLE);
}

/* The last strip and the last vector may go over some elements again. */
static ALWAYS_INLINE void channels_patch(const struct patch *p, const bool multiplies)
{
    for (ptrdiff_t top = 0; top < p->rows; top += STRIP_ROWS) {
        int64_t rows[STRIP_ROWS];
        UNROLLED for (int i = 0; i < STRIP_ROWS; i++)
            rows[i] = MIN(top + i, p->rows - 1);
        ptrdiff_t column = 0;
        for (; column + 2 * FLOAT_LANES <= p->columns; column += 2 * FLOAT_LANES)
            channels_strip(p, 2, multiplies, rows, column);
        for (; column < p->columns; column += FLOAT_LANES)
            channels_strip(p, 1, multiplies, rows, MIN(column, p->columns - FLOAT_LANES));
    }
}
/* clang-format on */

static void depthwise_patch(const struct patch *p)
{
    channels_patch(p, true);
}

static void maxima_patch(const struct patch *p)
{
    channels_patch(p, false);
}

#define MICROKERNEL(T)                                                            \
    {                                                                             \
        T##_patch, sizeof(T), sizeof(T), LANES_OF(T), PANEL *LANES_OF(T), T##_row \
    }

const struct product_loops FOR_THIS_ISA(products) = {
    MICROKERNEL(float),
    MICROKERNEL(double),
    {half_patch, sizeof(float), sizeof(uint16_t), FLOAT_LANES, PANEL *FLOAT_LANES},
    depthwise_patch,
    maxima_patch,
    {winograd_weights, winograd_inputs, winograd_results},
    {arrange_values, block_dots, expand_words},
    {flash_take, flash_finish, flash_biases_of},
    {filter_add_row, filter_row},
};
