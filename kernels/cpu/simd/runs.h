/* A run is folded into LANES interleaved totals, which are then folded pairwise. That order depends
 * on nothing but the length, and gives the processor independent chains to work on. */
#ifndef KERNELS_CPU_SIMD_RUNS_H
#define KERNELS_CPU_SIMD_RUNS_H

#include "base/util.h"
#include "kernels/cpu/simd/types.h"

enum { LANES = 32 };

#define PLUS(a, b) ((a) + (b))
#define TIMES(a, b) ((a) * (b))

/* clang-format off */
/* A vector at a time, unrolled: a loop over all of the lanes would keep them in memory. */
#define FOR_EACH_LANE(In, ...) \
    UNROLLED for (size_t first = 0; first < LANES; first += LANES_OF(In)) { \
        SIMD for (size_t within = 0; within < MIN(LANES_OF(In), LANES); within++) { \
            const size_t l = first + within; \
            __VA_ARGS__; \
        } \
    }

/* Define `name(in, n, shift)`: the fold, in type T, of `element` for x = in[i], with n > 0. */
#define RUN(name, In, T, COMBINE, element) \
    static ALWAYS_INLINE T name##_element(In x, In shift) \
    { \
        (void)shift; \
        return (T)(element); \
    } \
    static T name(const In *in, size_t n, In shift) \
    { \
        size_t done = 1; \
        T result = name##_element(in[0], shift); \
        if (n >= LANES) { \
            T lanes[LANES]; \
            FOR_EACH_LANE(In, lanes[l] = name##_element(in[l], shift)) \
            for (done = LANES; done + LANES <= n; done += LANES) { \
                FOR_EACH_LANE(In, T x = name##_element(in[done + l], shift); lanes[l] = (T)COMBINE(lanes[l], x)) \
            } \
            _Pragma("GCC unroll 8") for (size_t half = LANES / 2; half > 0; half /= 2) { \
                SIMD for (size_t l = 0; l < half; l++) \
                    lanes[l] = (T)COMBINE(lanes[l], lanes[l + half]); \
            } \
            result = lanes[0]; \
        } \
        for (; done < n; done++) { \
            T x = name##_element(in[done], shift); \
            result = (T)COMBINE(result, x); \
        } \
        return result; \
    }
/* clang-format on */

#endif
