/* Sorting signed keys in vectors. This has what differs between instruction sets, and quicksort.h
 * the method. Without wide vectors, a vector is a single key. */
#include "base/util.h"
#include "kernels/cpu/simd/types.h"

#include <string.h>

#if VECTOR > 16
#include <immintrin.h>
#define KEY_LANES ((int)LANES_OF(key))
#else
#define KEY_LANES 1
#endif

#if VECTOR == 32
/* For each mask of eight lanes, their order with the chosen ones first, in a digit each. */
/* clang-format off */
#define BELOW(mask, lane) __builtin_popcount((mask) & ((1 << (lane)) - 1))
#define PLACED(mask, lane) \
    (uint32_t)(lane) << 4 * ((mask) >> (lane) & 1 ? BELOW(mask, lane) : BELOW(mask, 8) + BELOW(~(mask), lane))
#define ORDER(m) PLACED(m, 1) | PLACED(m, 2) | PLACED(m, 3) | PLACED(m, 4) | PLACED(m, 5) | PLACED(m, 6) | PLACED(m, 7)
#define ORDERS_4(m) ORDER(m), ORDER(m + 1), ORDER(m + 2), ORDER(m + 3)
#define ORDERS_16(m) ORDERS_4(m), ORDERS_4(m + 4), ORDERS_4(m + 8), ORDERS_4(m + 12)
#define ORDERS_64(m) ORDERS_16(m), ORDERS_16(m + 16), ORDERS_16(m + 32), ORDERS_16(m + 48)
static const uint32_t orders[] = {ORDERS_64(0), ORDERS_64(64), ORDERS_64(128), ORDERS_64(192)};
/* clang-format on */
#endif

#define OWN(name) JOIN(name, key)

#define key int32_t
#define PICK(narrow, wide) narrow
#include "kernels/cpu/simd/quicksort.h"
#undef key
#undef PICK

#define key int64_t
#define PICK(narrow, wide) wide
#include "kernels/cpu/simd/quicksort.h"

/* ---- Values and their keys ---- */

/* clang-format off */
/* The sign bit is flipped if the dtype is unsigned and fills the key. */
#define WHOLE_KEYS(dtype, unused) \
    typedef __typeof__((WORD_OF(dtype))0 + 0) dtype##_KEY; \
    static const dtype##_KEY dtype##_BIAS = \
        RILL_##dtype == RILL_UINT32 ? INT32_MIN : (dtype##_KEY)(RILL_##dtype == RILL_UINT64 ? INT64_MIN : 0); \
    static bool ENCODE_##dtype(void *keys, const void *values, size_t n, int flip) \
    { \
        SIMD for (size_t i = 0; i < n; i++) \
            ((dtype##_KEY *)keys)[i] = (dtype##_KEY)((const dtype##_T *)values)[i] ^ dtype##_BIAS ^ flip; \
        return false; \
    } \
    static void DECODE_##dtype(void *values, const void *keys, size_t n, int flip) \
    { \
        SIMD for (size_t i = 0; i < n; i++) \
            ((dtype##_T *)values)[i] = (dtype##_T)(((const dtype##_KEY *)keys)[i] ^ dtype##_BIAS ^ flip); \
    }

/* The key is the magnitude's bits, with the value's sign. */
#define FLOAT_KEYS(dtype, Key, most, infinity, nan) \
    static bool ENCODE_##dtype(void *keys, const void *values, size_t n, int flip) \
    { \
        Key lost = 0; \
        _Pragma("omp simd reduction(|:lost)") for (size_t i = 0; i < n; i++) { \
            Key bits = ((const Key *)values)[i], size = bits & (most); \
            ((Key *)keys)[i] = (size > (infinity) ? (nan) : bits < 0 ? -size : size) ^ flip; \
            lost |= size > (infinity) ? bits ^ (nan) : size == 0 ? bits : 0; \
        } \
        return lost != 0; \
    } \
    static void DECODE_##dtype(void *values, const void *keys, size_t n, int flip) \
    { \
        SIMD for (size_t i = 0; i < n; i++) { \
            Key own = ((const Key *)keys)[i] ^ flip; \
            ((Key *)values)[i] = own < 0 ? -own | ~(most) : own; \
        } \
    }

/* All the values take each step together, so their cache misses overlap. */
#define IS_BEFORE(a, b) (((a) < (b)) | (IS_NAN(b) & !IS_NAN(a)))
#define SEARCH(dtype, unused) \
    static void SEARCH_##dtype(int64_t *out, const void *wanted, size_t n, const void *list, int64_t count, bool right) \
    { \
        const dtype##_T *values = wanted, *sorted = list; \
        memset(out, 0, n * sizeof *out); \
        for (; count > 0 && count <= VECTOR / 2; count--) { /* counting in vectors is quicker */ \
            const dtype##_T x = sorted[count - 1]; \
            const size_t n_right = right ? n : 0; \
            if (IS_NAN(x)) \
                break; \
            SIMD for (size_t i = 0; i < n_right; i++) \
                out[i] += values[i] < x ? 0 : 1; \
            SIMD for (size_t i = 0; i < n - n_right; i++) \
                out[i] += values[i] <= x ? 0 : 1; \
        } \
        for (int64_t half; count > 0; count -= half) { \
            half = MAX(count / 2, 1); \
            const dtype##_T *probes = sorted + half - 1; \
            for (size_t i = 0; !right && i < n; i++) \
                out[i] += half & -(int64_t)IS_BEFORE(probes[out[i]], values[i]); \
            for (size_t i = 0; right && i < n; i++) \
                out[i] += half & ((int64_t)IS_BEFORE(values[i], probes[out[i]]) - 1); \
        } \
    }
#define ORDER_ENTRY(dtype, unused) [RILL_##dtype] = {ENCODE_##dtype, DECODE_##dtype, SEARCH_##dtype},

BITS(WHOLE_KEYS, 0)
FLOAT_KEYS(FLOAT32, int32_t, INT32_MAX, 0x7f800000, 0x7fc00000)
FLOAT_KEYS(FLOAT64, int64_t, INT64_MAX, INT64_C(0x7ff) << 52, INT64_C(0xfff) << 51)
COMPUTED(SEARCH, 0)

const struct sort_loops FOR_THIS_ISA(sorts) = {
    {sort_int32_t, median_int32_t, partition_by_int32_t},
    {sort_int64_t, median_int64_t, partition_by_int64_t},
    {COMPUTED(ORDER_ENTRY, 0)}};
/* clang-format on */
