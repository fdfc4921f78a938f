/* The innermost loop of a matrix product: each strip of a patch of the result is kept in registers
 * while a panel of `b` passes through them. `a` is read where it lies. Each element is one chain of
 * fused multiply-adds, so its bits do not depend on the strip that it falls in. */
#include "base/util.h"
#include "kernels/cpu/simd/types.h"

#if VECTOR > 16
#include <immintrin.h>
#include <string.h>

#if VECTOR == 64
#define WIDTHS(X, ...) X(1, __VA_ARGS__) X(2, __VA_ARGS__) X(3, __VA_ARGS__) X(4, __VA_ARGS__)
enum { PANEL = 4 }; /* vectors: as many as there are registers for */
#else
#define WIDTHS(X, ...) X(1, __VA_ARGS__) X(2, __VA_ARGS__)
enum { PANEL = 2 };
#endif

/* clang-format off */
#define HEIGHTS(X, ...) WIDTHS(X, 2, __VA_ARGS__) WIDTHS(X, 4, __VA_ARGS__) WIDTHS(X, 6, __VA_ARGS__)

/* One term of each sum. The panel comes from the second-level cache, and is asked for early; but
 * where that takes an instruction for every vector, they cost more than they save. */
#define TERM(width, height, suffix) \
    UNROLLED for (int j = 0; j < (width); j++) { \
        across[j] = INTRINSIC(loadu, suffix)(b + j * LANES); \
        if (VECTOR < CACHE_LINE && j * VECTOR % CACHE_LINE == 0) \
            __builtin_prefetch(beyond(b, j * VECTOR + 12 * CACHE_LINE)); \
    } \
    UNROLLED for (int i = 0; i < (height); i++) { \
        vector factor = INTRINSIC(set1, suffix)(a[i][k]); \
        UNROLLED for (int j = 0; j < (width); j++) \
            sums[i][j] = INTRINSIC(fmadd, suffix)(factor, across[j], sums[i][j]); \
    }

/* Strips of one height. If the last is a row short, it computes its last row twice. Fetches from
 * memory are spread over the terms, because a burst of them would hold up the panel. */
#define STRIPS(width, height, T, suffix) \
    static void T##_##height##_by_##width(const struct patch *p, const T *top, T *c, ptrdiff_t c_lead, ptrdiff_t rows) \
    { \
        typedef T vector __attribute__((vector_size(VECTOR))); \
        enum { LANES = LANES_OF(T), LINE = CACHE_LINE / sizeof(T) }; \
        const ptrdiff_t down = p->a_down, along = p->a_along, b_lead = p->b_lead; \
        const ptrdiff_t end = (ptrdiff_t)p->depth * along, lines = (ptrdiff_t)p->depth / LINE; \
        for (; rows > 0; rows -= (height), top += (height) * down, c += (height) * c_lead) { \
            const bool is_short = rows < (height); \
            const T *a[height], *b = p->b; \
            vector sums[height][width], across[width]; \
            UNROLLED for (int i = 0; i < (height); i++) { \
                a[i] = top + (i == (height) - 1 ? i - is_short : i) * down; \
                UNROLLED for (int j = 0; j < (width); j++) \
                    sums[i][j] = (vector){0}; \
            } \
            ptrdiff_t k = 0; \
            for (ptrdiff_t line = 0; line < lines; line++) { \
                fetch(p->next[0], line * CACHE_LINE); \
                fetch(p->next[1], line * CACHE_LINE); \
                for (ptrdiff_t i = line; i < (height); i += lines) { \
                    UNROLLED for (int j = 0; j < (width); j++) \
                        fetch(c, (i * c_lead + j * LANES) * (ptrdiff_t)sizeof(T)); \
                } \
                _Pragma("GCC unroll 4") for (int term = 0; term < LINE; term++, k += along, b += b_lead) { \
                    TERM(width, height, suffix) \
                } \
            } \
            for (; k != end; k += along, b += b_lead) { \
                TERM(width, height, suffix) \
            } \
            if (p->adds) { \
                UNROLLED for (int i = 0; i < (height); i++) { \
                    UNROLLED for (int j = 0; j < (width); j++) \
                        sums[i][j] += (vector)INTRINSIC(loadu, suffix)(c + (i == (height) - 1 ? i - is_short : i) * c_lead + j * LANES); \
                } \
            } \
            UNROLLED for (int i = 0; i < (height); i++) { \
                UNROLLED for (int j = 0; j < (width); j++) \
                    INTRINSIC(storeu, suffix)(c + (i == (height) - 1 ? i - is_short : i) * c_lead + j * LANES, sums[i][j]); \
            } \
        } \
    }
#define STRIPS_ENTRY(width, height, T) [(height) / 2 - 1][(width) - 1] = T##_##height##_by_##width,

/* A patch that ends within a vector goes through a copy. */
#define PATCH(T, suffix) \
    HEIGHTS(STRIPS, T, suffix) \
    static void T##_patch(const struct patch *p) \
    { \
        static void (*const strips[][PANEL])(const struct patch *, const T *, T *, ptrdiff_t, ptrdiff_t) = { \
            HEIGHTS(STRIPS_ENTRY, T)}; \
        _Alignas(VECTOR) T whole[PATCH_ROWS][PANEL * LANES_OF(T)]; \
        const size_t width = (p->columns - 1) / LANES_OF(T), bytes = p->columns * sizeof(T); \
        const bool is_copied = bytes % VECTOR; \
        const ptrdiff_t rows = (ptrdiff_t)p->rows, rest = rows % STRIP_ROWS, most = rows - rest; \
        const ptrdiff_t lead = is_copied ? (ptrdiff_t)COUNT_OF(*whole) : p->c_lead; \
        T *c = is_copied ? whole[0] : p->c; \
        if (is_copied && p->adds) { \
            for (ptrdiff_t i = 0; i < rows; i++) \
                memset(whole[i] + width * LANES_OF(T), 0, VECTOR); \
            FOR_THIS_ISA(moves).copy_rows(whole, sizeof *whole, p->c, p->c_lead * (ptrdiff_t)sizeof(T), p->rows, bytes); \
        } \
        strips[STRIP_ROWS / 2 - 1][width](p, p->a, c, lead, most); \
        if (rest) \
            strips[(rest - 1) / 2][width](p, (const T *)p->a + most * p->a_down, c + most * lead, lead, rest); \
        if (is_copied) \
            FOR_THIS_ISA(moves).copy_rows(p->c, p->c_lead * (ptrdiff_t)sizeof(T), whole, sizeof *whole, p->rows, bytes); \
    }

PATCH(float, ps)
PATCH(double, pd)
/* clang-format on */

const struct product_loops FOR_THIS_ISA(products) = {
    VECTOR, PANEL *VECTOR, {[RILL_FLOAT32] = float_patch, [RILL_FLOAT64] = double_patch}};
#else
const struct product_loops FOR_THIS_ISA(products) = {0};
#endif
