/* Vectors of sums, and the epilogue that they pass through on their way to memory. */
#ifndef KERNELS_CPU_SIMD_REGISTERS_H
#define KERNELS_CPU_SIMD_REGISTERS_H

#include "base/util.h"
#include "kernels/cpu/products/microkernels.h"
#include "kernels/cpu/simd/types.h"

#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

/* The vectors in a panel's row: as many as there are registers for. */
#if VECTOR == 64 || defined(__aarch64__)
#define WIDTHS(X, ...) X(1, __VA_ARGS__) X(2, __VA_ARGS__) X(3, __VA_ARGS__) X(4, __VA_ARGS__)
#define PANEL 4
#else
#define WIDTHS(X, ...) X(1, __VA_ARGS__) X(2, __VA_ARGS__)
#define PANEL 2
#endif

enum { FLOAT_LANES = LANES_OF(float) };

/* These may lie anywhere that their elements could. */
typedef float floats __attribute__((vector_size(VECTOR), aligned(1), may_alias));
typedef double doubles __attribute__((vector_size(VECTOR), aligned(1), may_alias));
typedef int32_t ints __attribute__((vector_size(VECTOR), aligned(1), may_alias));

/* With masks, a row of sums may end within a vector. `last` has a bit for each 4 bytes of it. */
enum { HAS_MASKS = VECTOR == 64, WHOLE = 0xffff };
#if VECTOR == 64
#define LOAD_SOME(at, last) ((floats)_mm512_maskz_loadu_ps(last, at))
#define STORE_SOME(at, last, x) _mm512_mask_storeu_ps(at, last, (floats)(x))
#else
#define LOAD_SOME(at, last) ((void)(last), *(const floats *)(at))
#define STORE_SOME(at, last, x) ((void)(last), *(floats *)(at) = (floats)(x))
#endif
#define MASK_OF(j) (uint16_t)((j) == width - 1 ? last : WHOLE)

/* x in every lane. Subtracting 0 changes no bits, and costs nothing. */
#define REPEATED(vector, x) ((x) - (vector){0})

/* a b + c, in one rounding where the processor can. */
#if defined(__AVX2__)
#define MULTIPLY_ADD(suffix, bits, a, b, c) INTRINSIC(fmadd, suffix)(a, b, c)
#elif defined(__aarch64__)
#define MULTIPLY_ADD(suffix, bits, a, b, c) vfmaq_f##bits(c, a, b)
#else
#define MULTIPLY_ADD(suffix, bits, a, b, c) ((a) * (b) + (c))
#endif

static ALWAYS_INLINE floats fused(floats a, floats b, floats c)
{
    return MULTIPLY_ADD(ps, 32, a, b, c);
}

/* The same, for a sum that stays in its register. GCC would move the sums about, and spill one. */
#if defined(__AVX2__) && !defined(__clang__)
#define ACCUMULATE(suffix, bits, a, b, sum) \
    __asm__("vfmadd231" #suffix " %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
#else
#define ACCUMULATE(suffix, bits, a, b, sum) ((sum) = MULTIPLY_ADD(suffix, bits, a, b, sum))
#endif

static ALWAYS_INLINE floats chosen(ints condition, floats a, floats b)
{
    return (floats)((condition & (ints)a) | (~condition & (ints)b));
}

static ALWAYS_INLINE float sum_of_lanes(floats x)
{
    typedef float quartet __attribute__((vector_size(16)));
    quartet sum = {0};
    UNROLLED for (int i = 0; i < FLOAT_LANES; i += 4) sum +=
        (quartet){x[i], x[i + 1], x[i + 2], x[i + 3]};
    return sum[0] + sum[2] + (sum[1] + sum[3]);
}

/* Both give `b` if either is a NaN. */
#if defined(__AVX2__)
#define GREATER_OF(a, b) INTRINSIC(max, ps)(a, b)
#define LESSER_OF(a, b) INTRINSIC(min, ps)(a, b)
#else
#define GREATER_OF(a, b) chosen((a) > (b), a, b)
#define LESSER_OF(a, b) chosen((a) < (b), a, b)
#endif

/* clang-format off */
#define FOR_EACH_SUM(...) \
    UNROLLED for (int i = 0; i < height; i++) { \
        UNROLLED for (int j = 0; j < width; j++) { \
            __VA_ARGS__; \
        } \
    }

/* `y` is [height, width]. Its rows are these of the whole result, from one column. */
static ALWAYS_INLINE void take_stages(floats y[], const int height, const int width,
                                      const struct epilogue *e, const int64_t rows[], int64_t column, unsigned last)
{
#define Y y[i * width + j]
#define ROW LOAD_SOME(x + rows[i] * down + column + j * FLOAT_LANES, MASK_OF(j))
    for (const struct stage *stage = e->stages; stage < e->stages + e->n_stages; stage++) {
        const float *x = stage->operand;
        const ptrdiff_t down = stage->down;
        switch (stage->kind) {
        case ADD_ROW: FOR_EACH_SUM(Y += ROW) break;
        case SUBTRACT_ROW: FOR_EACH_SUM(Y -= ROW) break;
        case MULTIPLY_BY_ROW: FOR_EACH_SUM(Y *= ROW) break;
        case ADD_NUMBER: FOR_EACH_SUM(Y += *x) break;
        case MULTIPLY_BY_NUMBER: FOR_EACH_SUM(Y *= *x) break;
        case AT_LEAST: FOR_EACH_SUM(Y = GREATER_OF(REPEATED(floats, *x), Y)) break;
        case AT_MOST: FOR_EACH_SUM(Y = LESSER_OF(REPEATED(floats, *x), Y)) break;
        }
    }
#undef Y
#undef ROW
}

/* Store `y`, which is [height, width], in these rows of a target and from this column of it. */
static ALWAYS_INLINE void store_floats(floats y[], const int height, const int width,
                                       const struct target *to, const int64_t rows[], int64_t column, unsigned last)
{
    if (to->epilogue) {
        int64_t in_whole[STRIP_ROWS];
        UNROLLED for (int i = 0; i < height; i++)
            in_whole[i] = to->row + rows[i];
        take_stages(y, height, width, to->epilogue, in_whole, to->column + column, last);
    }
    float *c = (float *)to->c + column;
    const ptrdiff_t lead = to->lead;
    FOR_EACH_SUM(STORE_SOME(c + rows[i] * lead + j * FLOAT_LANES, MASK_OF(j), y[i * width + j]))
}
/* clang-format on */

/* Start to fetch some `bytes` of a target's rows, and what its epilogue adds to those. */
static ALWAYS_INLINE void fetch_target(const struct target *to, const int height, int64_t top,
                                       int64_t column, const ptrdiff_t size, const int bytes)
{
    const char *at = to->c + (top * to->lead + column) * size;
    for (int i = 0; i < height; i++, at = beyond(at, to->lead * size))
        for (int line = 0; line < bytes; line += CACHE_LINE)
            prefetch(beyond(at, line));
    const struct stage *stage = to->epilogue ? to->epilogue->fetched : NULL;
    if (!stage)
        return;
    at = (const char *)(stage->operand + ((to->row + top) * stage->down + to->column + column));
    for (int i = 0; i < height; i++, at = beyond(at, stage->down * size))
        for (int line = 0; line < bytes; line += CACHE_LINE)
            __builtin_prefetch(beyond(at, line));
}

/* Store a row of sums that ends within a vector, as one of the target's. */
static inline void store_ragged(const float *sums, ptrdiff_t n, const struct target *to,
                                int64_t row)
{
    const struct epilogue *e = to->epilogue;
    struct epilogue own;
    floats rows[COUNT_OF(e->stages)];
    for (ptrdiff_t at = 0; at < n; at += FLOAT_LANES) {
        size_t bytes = (size_t)MIN(n - at, FLOAT_LANES) * sizeof *sums;
        floats y = *(const floats *)(sums + at);
        ints bias = {0};
        if (e->integer_bias)
            memcpy(&bias, e->integer_bias + to->column + at, bytes);
        y = e->converts ? __builtin_convertvector((ints)y + bias, floats) : y;
        for (size_t i = 0; i < (own.n_stages = e->n_stages); i++) {
            const struct stage *stage = &e->stages[i];
            own.stages[i] = *stage;
            if (stage->kind > MULTIPLY_BY_ROW)
                continue;
            rows[i] = (floats){0};
            own.stages[i].operand = memcpy(
                &rows[i], stage->operand + (to->row + row) * stage->down + to->column + at, bytes);
        }
        take_stages(&y, 1, 1, &own, (const int64_t[]){0}, 0, WHOLE);
        memcpy((float *)to->c + row * to->lead + at, &y, bytes);
    }
}

#endif
