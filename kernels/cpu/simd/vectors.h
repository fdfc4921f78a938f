/* As loops.h, for long expressions. OP_FUNCTIONS defines loops that run over whole vectors only.
 * With no scalar tail there is half the code, short runs are vectorised too, and every element goes
 * through the same instructions. */
#ifndef KERNELS_CPU_SIMD_VECTORS_H
#define KERNELS_CPU_SIMD_VECTORS_H

#include "kernels/cpu/simd/loops.h"
#include "kernels/cpu/simd/maths.h"

#include <string.h>

typedef void vectors_fn(void *out, const void *a, const void *b, size_t vectors);

/* What is left after the whole vectors is padded to make one more. */
static void in_vectors(vectors_fn *loop, void *out, const void *a, const void *b, size_t bytes)
{
    size_t rest = bytes % VECTOR, whole = bytes - rest;
    loop(out, a, b, whole / VECTOR);
    if (rest) {
        _Alignas(VECTOR) char first[VECTOR] = {0}, second[VECTOR] = {0};
        memcpy(first, (const char *)a + whole, rest);
        memcpy(second, (const char *)b + whole, rest);
        loop(first, first, second, 1);
        memcpy((char *)out + whole, first, rest);
    }
}

/* clang-format off */
#define PADDED(name, T, second) \
    static void name(void *out, const void *a, const void *b, const void *c, size_t n) \
    { \
        (void)b, (void)c; \
        in_vectors(name##_VECTORS, out, a, second, n * sizeof(T)); \
    }

#define VECTOR_LOOP(name, T, operands, expression) \
    static void name##_VECTORS(void *out, const void *first, const void *second, size_t vectors) \
    { \
        (void)second; \
        SIMD for (size_t i = 0; i < vectors * LANES_OF(T); i++) { \
            operands; \
            ((T *)out)[i] = (expression); \
        } \
    }

#define FETCHING_LOOP(name, T, f) \
    static void name##_FETCHING(void *out, const void *first, size_t lines, const char *const later[]) \
    { \
        enum { LINE = CACHE_LINE / sizeof(T) }; \
        const char *runs[FETCHED_TOGETHER]; \
        memcpy((void *)runs, (const void *)later, sizeof runs); \
        for (size_t at = 0; at < lines * LINE; at += LINE) { \
            UNROLLED for (int run = 0; run < FETCHED_TOGETHER; run++) \
                __builtin_prefetch(beyond(runs[run], (ptrdiff_t)(at * sizeof(T)))); \
            SIMD for (size_t i = 0; i < LINE; i++) { \
                const T a = ((const T *)first)[at + i]; \
                ((T *)out)[at + i] = MATHS(f, a)(a); \
            } \
        } \
    }
#define UNARY_LOOP(name, T, f) VECTOR_LOOP(name, T, UNARY(T), MATHS(f, a)(a)) PADDED(name, T, a)

/* Each form is given the name of a function in maths.h. */
#define UNARY_FUNCTION(name, T, f) UNARY_LOOP(name, T, f) FETCHING_LOOP(name, T, f)
#define BINARY_FUNCTION(name, T, f) \
    VECTOR_LOOP(name, T, BINARY(T), MATHS(f, a)(a, b)) PADDED(name, T, b)

/* Unary, with the C library's function of the same name for huge angles. */
#define PERIODIC_FUNCTION(name, T, f) \
    UNARY_LOOP(name##_MODEST, T, f) \
    static void name(void *out, const void *a, const void *b, const void *c, size_t n) \
    { \
        (void)b, (void)c; \
        MATHS(periodic, (T)0)(name##_MODEST, f, out, a, n); \
    }

/* Binary, in two loops: one would be too long for the processor to overlap its iterations. */
#define STAGED_FUNCTION(name, T, f) \
    static void name##_VECTORS(void *out, const void *first, const void *second, size_t vectors) \
    { \
        enum { STAGE = 16 }; \
        T high[STAGE * LANES_OF(T)], low[STAGE * LANES_OF(T)]; \
        for (size_t done = 0; done < vectors; done += STAGE) { \
            const size_t at = done * LANES_OF(T), n = MIN(vectors - done, STAGE) * LANES_OF(T); \
            const T *a = (const T *)first + at, *b = (const T *)second + at; \
            SIMD for (size_t i = 0; i < n; i++) \
                MATHS(start_##f, *a)(a[i], &high[i], &low[i]); \
            SIMD for (size_t i = 0; i < n; i++) \
                ((T *)out)[at + i] = MATHS(finish_##f, *a)(a[i], b[i], high[i], low[i]); \
        } \
    } \
    PADDED(name, T, b)

#define OP_FUNCTION(dtype, op, form, f) form##_FUNCTION(op##_##dtype, dtype##_T, f)
#define OP_FUNCTIONS(op, list, form, f) list(OP_FUNCTION, op, form, f)

#define UNARY_FETCHING(dtype, op) [RILL_OP_##op][RILL_##dtype] = op##_##dtype##_FETCHING,
#define BINARY_FETCHING(dtype, op)
#define PERIODIC_FETCHING(dtype, op)
#define STAGED_FETCHING(dtype, op)
#define FETCHING_ENTRIES(op, list, form, f) list(form##_FETCHING, op)
/* clang-format on */

#endif
