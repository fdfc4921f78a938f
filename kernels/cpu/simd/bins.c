/* Finding the slots of values; see struct bin_loops. */
#include "base/util.h"
#include "kernels/cpu/simd/types.h"

/* Values that all have their edges fetched if one needs that. */
enum { TOGETHER = 64 };

/* clang-format off */
#define OWN_SLOTS(dtype, unused) \
    static void OWN_##dtype(uint32_t *slots, const void *in, size_t n, const struct bins *bins) \
    { \
        const dtype##_T *values = in; \
        const __typeof__(*values + 0U) count = (uint32_t)bins->count; \
        SIMD for (size_t i = 0; i < n; i++) \
            slots[i] = (uint32_t)(values[i] < count ? values[i] : count) + 1; \
    }

/* A value's place, counted in bins, never falls as the value rises, however each step is rounded.
 * So if every edge lies within a margin of its own number, a value's nearest number is that of one
 * of the two edges around it. Beyond the margin its place tells which, and within it the edge must
 * be fetched, which is slow. NaN compares as false, and so goes below the first. */
#define EVEN_SLOTS(dtype, unused) \
    static inline int32_t NEAREST_##dtype(dtype##_T place, dtype##_T count) \
    { \
        place = place > 0 ? place : 0; \
        return (int32_t)((place < count ? place : count) + (dtype##_T)0.5); \
    } \
    static bool IS_EVEN_##dtype(struct bins *bins) \
    { \
        const dtype##_T *edges = bins->edges; \
        const dtype##_T low = *edges, scale = (dtype##_T)bins->count / (edges[bins->count] - low); \
        const int32_t n = bins->count + 1; \
        dtype##_T margin = 0; \
        _Pragma("omp simd reduction(max:margin)") for (int32_t i = 0; i < n; i++) { \
            dtype##_T error = (edges[i] - low) * scale - (dtype##_T)i; \
            error = MAX(error, -error); \
            margin = MAX(margin, error < 1 ? error : 1); \
        } \
        bins->scale = scale; \
        bins->margin = margin; \
        return margin < 0.25 && (dtype##_T)n + (dtype##_T)0.25 != (dtype##_T)n; \
    } \
    static void EVEN_##dtype(uint32_t *slots, const void *in, size_t n, const struct bins *bins) \
    { \
        const dtype##_T *values = in, *edges = bins->edges, count = (dtype##_T)bins->count; \
        const dtype##_T low = *edges, high = edges[bins->count]; \
        const dtype##_T scale = (dtype##_T)bins->scale, margin = (dtype##_T)bins->margin; \
        for (size_t first = 0, end; first < n; first = end) { \
            WORD_OF(dtype) is_close = 0; \
            end = MIN(first + TOGETHER, n); \
            _Pragma("omp simd reduction(|:is_close)") for (size_t i = first; i < end; i++) { \
                dtype##_T place = (values[i] - low) * scale; \
                int32_t nearest = NEAREST_##dtype(place, count); \
                dtype##_T past = place - (dtype##_T)nearest; \
                slots[i] = (uint32_t)nearest + (past > 0); \
                is_close |= (past <= margin) & (past >= -margin); \
            } \
            if (!is_close) \
                continue; \
            SIMD for (size_t i = first; i < end; i++) { \
                int32_t nearest = NEAREST_##dtype((values[i] - low) * scale, count); \
                slots[i] = (uint32_t)nearest + ((values[i] >= edges[nearest]) & (values[i] != high)); \
            } \
        } \
    }

/* A value's cell never falls as it rises either. So the edges in earlier cells are below it, those
 * in later ones above, and only a few need be searched. The outer edges may be far out, or infinite,
 * so the cells lie between the next ones. */
#define UNEVEN_SLOTS(dtype, unused) \
    static inline uint32_t CELL_##dtype(dtype##_T x, double low, double scale, double last) \
    { \
        double place = ((double)x - low) * scale; \
        place = place > 0 ? place : 0; \
        return (uint32_t)(int32_t)(place < last ? place : last); \
    } \
    static void INDEX_##dtype(struct bins *bins) \
    { \
        const dtype##_T *edges = bins->edges; \
        const uint32_t n = (uint32_t)bins->count + 1, inner = n > 3; \
        bins->low = (double)edges[inner]; \
        bins->scale = bins->cells / __builtin_fabs((double)edges[n - 1 - inner] - bins->low); \
        bins->crowd = 0; \
        for (uint32_t cell = 0, passed = 0; cell < bins->cells; cell++) { \
            bins->starts[cell] = passed; \
            while (passed < n && CELL_##dtype(edges[passed], bins->low, bins->scale, bins->cells - 1) <= cell) \
                passed++; \
            bins->crowd = MAX(bins->crowd, passed - bins->starts[cell]); \
        } \
        for (uint32_t cell = 0; cell < bins->cells; cell++) \
            bins->starts[cell] = MIN(bins->starts[cell], n - bins->crowd); \
    } \
    static void UNEVEN_##dtype(uint32_t *restrict slots, const void *in, size_t n, const struct bins *bins) \
    { \
        const dtype##_T *values = in, *edges = bins->edges, high = edges[bins->count]; \
        const double low = bins->low, scale = bins->scale, last_cell = bins->cells - 1; \
        const uint32_t *starts = bins->starts, last = (uint32_t)bins->count; \
        SIMD for (size_t i = 0; i < n; i++) \
            slots[i] = CELL_##dtype(values[i], low, scale, last_cell); \
        for (size_t i = 0; i < n; i++) \
            slots[i] = starts[slots[i]]; \
        for (uint32_t left = bins->crowd, half; left > 0; left -= half) { \
            half = CEIL_DIV(left, 2); \
            for (size_t i = 0; i < n; i++) \
                slots[i] += half & -(uint32_t)(values[i] >= edges[slots[i] + half - 1]); \
        } \
        SIMD for (size_t i = 0; i < n; i++) \
            slots[i] = values[i] == high ? last : slots[i]; \
    }

UNSIGNED(OWN_SLOTS, 0)
FLOATS(EVEN_SLOTS, 0)
NUMBERS(UNEVEN_SLOTS, 0)

#define ENTRY(dtype, name) [RILL_##dtype] = name##_##dtype,
const struct bin_loops FOR_THIS_ISA(bins) = {
    {UNSIGNED(ENTRY, OWN)}, {FLOATS(ENTRY, IS_EVEN)}, {FLOATS(ENTRY, EVEN)},
    {NUMBERS(ENTRY, INDEX)}, {NUMBERS(ENTRY, UNEVEN)}};
/* clang-format on */
