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

/* By half the height and the width in vectors, each from 1. They do rows `first` up to `last`. */
typedef void (*const strips_table[STRIP_ROWS / 2][PANEL])(const struct patch *p, ptrdiff_t first,
                                                          ptrdiff_t last, ptrdiff_t panels);

/* A strip of two rows has too few sums to keep the processor busy, so it shares with the one above.
 */
static ALWAYS_INLINE void multiply_strips(const struct patch *p, strips_table strips, size_t width,
                                          size_t panels)
{
    ptrdiff_t rows = (ptrdiff_t)p->rows, rest = rows % STRIP_ROWS;
    bool shares = rest && rest <= 2 && rows > STRIP_ROWS;
    ptrdiff_t most = rows - rest - (shares ? STRIP_ROWS : 0);
    if (most)
        strips[STRIP_ROWS / 2 - 1][width - 1](p, 0, most, (ptrdiff_t)panels);
    if (rest)
        strips[shares ? 1 : (rest - 1) / 2][width - 1](p, most, rows, (ptrdiff_t)panels);
}

/* A panel that ends within a vector goes through a copy. */
static ALWAYS_INLINE void multiply_patch(const struct patch *p, strips_table strips, size_t size)
{
    _Alignas(VECTOR) char whole[PATCH_ROWS][PANEL * VECTOR];
    size_t bytes = p->columns * size, width = MIN(CEIL_DIV(bytes, VECTOR), PANEL);
    if (bytes % VECTOR == 0) {
        multiply_strips(p, strips, width, CEIL_DIV(bytes, sizeof *whole));
        return;
    }
    struct patch copied = *p;
    ptrdiff_t c_lead = p->c_lead * (ptrdiff_t)size;
    copied.c = whole;
    copied.c_lead = (ptrdiff_t)(sizeof *whole / size);
    if (p->adds) {
        for (size_t i = 0; i < p->rows; i++)
            memset(whole[i] + (width - 1) * VECTOR, 0, VECTOR);
        FOR_THIS_ISA(moves).copy_rows(whole, sizeof *whole, p->c, c_lead, p->rows, bytes);
    }
    multiply_strips(&copied, strips, width, 1);
    FOR_THIS_ISA(moves).copy_rows(p->c, c_lead, whole, sizeof *whole, p->rows, bytes);
}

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

/* One strip and one panel. If the strip is a row short, it computes its last row twice. Fetches from
 * memory are spread over the terms, because a burst of them would hold up the panel. */
#define STRIP(width, height, suffix) \
    vector sums[height][width], across[width]; \
    UNROLLED for (int i = 0; i < (height); i++) { \
        UNROLLED for (int j = 0; j < (width); j++) \
            sums[i][j] = (vector){0}; \
    } \
    ptrdiff_t k = 0; \
    for (ptrdiff_t line = 0; line < lines; line++) { \
        fetch(next, line * CACHE_LINE); \
        fetch(next, line * CACHE_LINE + down * (ptrdiff_t)sizeof *c); \
        for (ptrdiff_t i = line; i < (height); i += lines) { \
            UNROLLED for (int j = 0; j < (width); j++) \
                fetch(c, (i * c_lead + j * LANES) * (ptrdiff_t)sizeof *c); \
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
                sums[i][j] += (vector)INTRINSIC(loadu, suffix)(c + ROW(i, height) * c_lead + j * LANES); \
        } \
    } \
    UNROLLED for (int i = 0; i < (height); i++) { \
        UNROLLED for (int j = 0; j < (width); j++) \
            INTRINSIC(storeu, suffix)(c + ROW(i, height) * c_lead + j * LANES, sums[i][j]); \
    }
#define ROW(i, height) ((i) == (height) - 1 ? (i) - is_short : (i))

/* Strips of one height, by panels of one width. The first panels fetch the next strip's rows. */
#define STRIPS(width, height, T, suffix) \
    static void T##_##height##_by_##width(const struct patch *p, ptrdiff_t first, ptrdiff_t last, ptrdiff_t panels) \
    { \
        typedef T vector __attribute__((vector_size(VECTOR))); \
        enum { LANES = LANES_OF(T), LINE = CACHE_LINE / sizeof(T) }; \
        const ptrdiff_t down = p->a_down, along = p->a_along, b_lead = p->b_lead, c_lead = p->c_lead; \
        const ptrdiff_t end = (ptrdiff_t)p->depth * along, lines = (ptrdiff_t)p->depth / LINE; \
        for (ptrdiff_t top = first; top < last; top += (height)) { \
            const bool is_short = last - top < (height); \
            const T *a[height]; \
            UNROLLED for (int i = 0; i < (height); i++) \
                a[i] = (const T *)p->a + (top + ROW(i, height)) * down; \
            for (ptrdiff_t panel = 0; panel < panels; panel++) { \
                const ptrdiff_t later = 2 * panel < (height) ? (height) + 2 * panel : 0; \
                const char *next = beyond(a[0], later * down * (ptrdiff_t)sizeof(T)); \
                const T *b = (const T *)p->b + panel * p->b_across; \
                T *c = (T *)p->c + top * c_lead + panel * (width) * LANES; \
                STRIP(width, height, suffix) \
            } \
        } \
    }
#define STRIPS_ENTRY(width, height, T) [(height) / 2 - 1][(width) - 1] = T##_##height##_by_##width,

#define PATCH(T, suffix) \
    HEIGHTS(STRIPS, T, suffix) \
    static void T##_patch(const struct patch *p) \
    { \
        static strips_table strips = {HEIGHTS(STRIPS_ENTRY, T)}; \
        multiply_patch(p, strips, sizeof(T)); \
    }

PATCH(float, ps)
PATCH(double, pd)
/* clang-format on */

const struct product_loops FOR_THIS_ISA(products) = {
    VECTOR, PANEL *VECTOR, {[RILL_FLOAT32] = float_patch, [RILL_FLOAT64] = double_patch}};
#else
const struct product_loops FOR_THIS_ISA(products) = {0};
#endif
