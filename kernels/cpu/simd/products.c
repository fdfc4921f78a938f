/* The microkernels of real floats; see products/microkernels.h. */
#include "kernels/cpu/simd/registers.h"

#include <math.h>

#include "kernels/cpu/simd/blocks.h"
#include "kernels/cpu/simd/flash.h"
#include "kernels/cpu/simd/winograd.h"

#define OWN(name) float_##name
#define term float
#define vector floats
#define B_VECTOR VECTOR
#define LOAD_B(at) (*(const floats *)(at))
#define ADD_TERM(a, b, sums) ACCUMULATE(ps, 32, a, b, sums)
#define STORE_SUMS store_floats
#include "kernels/cpu/simd/strips.h"

/* clang-format off */
static ALWAYS_INLINE void store_doubles(doubles y[], const int height, const int width,
                                        const struct target *to, const int64_t rows[], int64_t column)
{
    double *c = (double *)to->c + column;
    const ptrdiff_t lead = to->lead;
    FOR_EACH_SUM(*((doubles *)(c + rows[i] * lead) + j) = y[i * width + j])
}
/* clang-format on */

#define OWN(name) double_##name
#define term double
#define vector doubles
#define B_VECTOR VECTOR
#define LOAD_B(at) (*(const doubles *)(at))
#define ADD_TERM(a, b, sums) ACCUMULATE(pd, 64, a, b, sums)
#define STORE_SUMS store_doubles
#include "kernels/cpu/simd/strips.h"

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
    store_floats(y, height, width, &p->to, rows, column);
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

#define MICROKERNEL(T)                                                   \
    {                                                                    \
        T##_patch, sizeof(T), sizeof(T), LANES_OF(T), PANEL *LANES_OF(T) \
    }

const struct product_loops FOR_THIS_ISA(products) = {
    MICROKERNEL(float),
    MICROKERNEL(double),
    depthwise_patch,
    maxima_patch,
    {winograd_weights, winograd_inputs, winograd_results},
    {arrange_values, block_dots, expand_words},
    {flash_take, flash_finish, flash_biases_of},
};
