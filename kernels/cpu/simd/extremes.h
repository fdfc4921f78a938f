/* The largest or least of a run, and where it is. Only folds.c includes this. */
#if VECTOR > 16
#include <immintrin.h>
#endif

typedef uint64_t words __attribute__((vector_size(VECTOR)));

/* The first byte that a comparison has set, or VECTOR. */
static ALWAYS_INLINE size_t first_set(words mask)
{
#if VECTOR == 64
    uint64_t bits = _mm512_movepi8_mask((__m512i)mask);
    return bits ? (size_t)__builtin_ctzll(bits) : VECTOR;
#elif VECTOR == 32
    return (size_t)__builtin_ctzll((uint32_t)_mm256_movemask_epi8((__m256i)mask) | 1ULL << VECTOR);
#else
    return mask[0]   ? (size_t)__builtin_ctzll(mask[0]) / 8
           : mask[1] ? (size_t)__builtin_ctzll(mask[1]) / 8 + 8
                     : VECTOR;
#endif
}

/* What was `bytes` in, a power of two, comes first. */
static ALWAYS_INLINE words brought_down(words x, size_t bytes)
{
    words moved = x >> 8 * (bytes % 8);
    UNROLLED for (size_t i = 0; i < VECTOR / 8; i++) moved[i] =
        bytes < 8 ? moved[i] : x[i ^ bytes / 8];
    return moved;
}

/* clang-format off */
#define BY_MASK(a, ORDER, b) (((words)(b) & (words)((b) ORDER (a))) | ((words)(a) & ~(words)((b) ORDER (a))))
/* The compiler finds the one instruction for integers, but not for floats. */
#if VECTOR > 16
#define BY_NAME(a, ORDER, b, suffix, T) \
    (words)(1 ORDER 0 ? INTRINSIC(max, suffix)(AS_VECTOR(T, a), AS_VECTOR(T, b)) \
                      : INTRINSIC(min, suffix)(AS_VECTOR(T, a), AS_VECTOR(T, b)))
#define AS_VECTOR(T, x) (T __attribute__((vector_size(VECTOR))))(x)
#define BETTER(a, ORDER, b) (vector)_Generic((a)[0], \
    float: BY_NAME(a, ORDER, b, ps, float), double: BY_NAME(a, ORDER, b, pd, double), default: BY_MASK(a, ORDER, b))
#else
#define BETTER(a, ORDER, b) (vector)BY_MASK(a, ORDER, b)
#endif

/* A comparison drops a NaN. A sum keeps it, and then the run is folded again with care. The first
 * vectors overlap, so that the rest are whole rounds. */
#define EXTREME_RUN(dtype, kind, ORDER, COMBINE) \
    RUN(kind##_CAREFUL_##dtype, dtype##_T, dtype##_T, COMBINE, x) \
    static dtype##_T kind##_RUN_##dtype(const dtype##_T *in, size_t n, dtype##_T unused) \
    { \
        typedef dtype##_T vector __attribute__((vector_size(VECTOR))); \
        enum { WIDTH = LANES_OF(dtype##_T), CHAINS = 4, ROUND = CHAINS * WIDTH }; \
        if (n < WIDTH) \
            return kind##_CAREFUL_##dtype(in, n, unused); \
        vector best[CHAINS], sums[CHAINS], x; \
        UNROLLED for (size_t i = 0; i < CHAINS; i++) { \
            memcpy(&x, in + MIN(i * WIDTH, n - WIDTH), VECTOR); \
            best[i] = sums[i] = x; \
        } \
        for (size_t at = (n - 1) % ROUND + 1; at < n; at += ROUND) { \
            UNROLLED for (size_t i = 0; i < CHAINS; i++) { \
                memcpy(&x, in + at + i * WIDTH, VECTOR); \
                best[i] = BETTER(best[i], ORDER, x); \
                sums[i] += x; \
            } \
        } \
        x = sums[0] + sums[1] + (sums[2] + sums[3]); \
        if (first_set((words)(x != x)) < VECTOR) /* NOLINT(misc-redundant-expression) */ \
            return kind##_CAREFUL_##dtype(in, n, unused); \
        best[0] = BETTER(best[0], ORDER, best[1]); \
        best[2] = BETTER(best[2], ORDER, best[3]); \
        x = BETTER(best[0], ORDER, best[2]); \
        UNROLLED for (int level = __builtin_ctz(WIDTH) - 1; level >= 0; level--) { \
            vector other = (vector)brought_down((words)x, sizeof *in << level); \
            x = BETTER(x, ORDER, other); \
        } \
        return x[0]; \
    }

/* The first place that has `x` or a NaN. There is one. */
#define PLACE_OF(dtype, unused) \
    static size_t PLACE_OF_##dtype(const dtype##_T *in, size_t n, dtype##_T x) \
    { \
        enum { WIDTH = LANES_OF(dtype##_T) }; \
        size_t at = 0; \
        for (; n >= WIDTH; at = MIN(at + WIDTH, n - WIDTH)) { \
            dtype##_T __attribute__((vector_size(VECTOR))) some; \
            memcpy(&some, in + at, VECTOR); \
            size_t first = first_set((words)(some == x) | (words)(some != some)); /* NOLINT(misc-redundant-expression) */ \
            if (first < VECTOR) \
                return at + first / sizeof x; \
        } \
        while (in[at] != x && !IS_NAN(in[at])) \
            at++; \
        return at; \
    }

COMPUTED(EXTREME_RUN, MAX, >, LARGER)
COMPUTED(EXTREME_RUN, MIN, <, SMALLER)
COMPUTED(PLACE_OF, 0)
/* clang-format on */
