/* Vectors of complex numbers, whose parts have REAL_BITS: their arithmetic and their shuffles. */
#ifndef KERNELS_CPU_FOURIER_POINTS_H
#define KERNELS_CPU_FOURIER_POINTS_H

#include "kernels/cpu/fourier/loops.h"
#include "kernels/cpu/simd/registers.h"
#include "kernels/cpu/simd/streaming.h"

#if REAL_BITS == 32
typedef float real;
typedef int32_t word;
#define MULTIPLY_ADD_REALS(a, b, c) MULTIPLY_ADD(ps, 32, a, b, c)
#else
typedef double real;
typedef int64_t word;
#define MULTIPLY_ADD_REALS(a, b, c) MULTIPLY_ADD(pd, 64, a, b, c)
#endif

#define LANES (VECTOR * 8 / REAL_BITS)

typedef real reals __attribute__((vector_size(VECTOR), aligned(1), may_alias));
typedef word words __attribute__((vector_size(VECTOR)));

typedef struct {
    reals re, im;
} point;

/* ---- Arithmetic ---- */

static ALWAYS_INLINE reals mad(reals a, reals b, reals c)
{
    return MULTIPLY_ADD_REALS(a, b, c);
}

static ALWAYS_INLINE point plus(point a, point b)
{
    return (point){a.re + b.re, a.im + b.im};
}

static ALWAYS_INLINE point minus(point a, point b)
{
    return (point){a.re - b.re, a.im - b.im};
}

static ALWAYS_INLINE point times(point a, point b)
{
    return (point){mad(a.re, b.re, -(a.im * b.im)), mad(a.re, b.im, a.im * b.re)};
}

static ALWAYS_INLINE point scaled(point a, real factor)
{
    return (point){a.re * factor, a.im * factor};
}

/* a + b * factor */
static ALWAYS_INLINE point plus_scaled(point a, point b, real factor)
{
    return (point){mad(b.re, REPEATED(reals, factor), a.re),
                   mad(b.im, REPEATED(reals, factor), a.im)};
}

static ALWAYS_INLINE point times_minus_i(point a)
{
    return (point){a.im, -a.re};
}

/* One of a table of complex numbers, in every lane. */
static ALWAYS_INLINE point repeated(const real *table, int64_t index)
{
    return (point){REPEATED(reals, table[2 * index]), REPEATED(reals, table[2 * index + 1])};
}

/* ---- Shuffles ---- */

/* clang-format off */
#define EACH_OF_2(f, x) f(0, x), f(1, x)
#define EACH_OF_4(f, x) EACH_OF_2(f, x), f(2, x), f(3, x)
#define EACH_OF_8(f, x) EACH_OF_4(f, x), f(4, x), f(5, x), f(6, x), f(7, x)
#define EACH_OF_16(f, x) EACH_OF_8(f, x), f(8, x), f(9, x), f(10, x), f(11, x), f(12, x), f(13, x), f(14, x), f(15, x)
/* clang-format on */

#if LANES == 16
#define EACH_LANE EACH_OF_16
#elif LANES == 8
#define EACH_LANE EACH_OF_8
#elif LANES == 4
#define EACH_LANE EACH_OF_4
#else
#define EACH_LANE EACH_OF_2
#endif

/* Lane i of the result is lane f(i, x) of a and b, laid end to end. */
#ifdef __clang__
#define SHUFFLED(a, b, f, x) __builtin_shufflevector(a, b, EACH_LANE(f, x))
#else
#define SHUFFLED(a, b, f, x) __builtin_shuffle(a, b, (words){EACH_LANE(f, x)})
#endif

#define EVERY_OTHER(i, first) (2 * (i) + (first))
#define IN_TURNS(i, half) ((i) % 2 * LANES + (half)*LANES / 2 + (i) / 2)
#define BACKWARDS(i, unused) (LANES - 1 - (i))

/* From complex numbers as they are stored, and back. */
static ALWAYS_INLINE point separated(reals a, reals b)
{
    return (point){SHUFFLED(a, b, EVERY_OTHER, 0), SHUFFLED(a, b, EVERY_OTHER, 1)};
}

static ALWAYS_INLINE void interleave(reals pair[2], point x)
{
    pair[0] = SHUFFLED(x.re, x.im, IN_TURNS, 0);
    pair[1] = SHUFFLED(x.re, x.im, IN_TURNS, 1);
}

static ALWAYS_INLINE point reversed(point x)
{
    return (point){SHUFFLED(x.re, x.re, BACKWARDS, 0), SHUFFLED(x.im, x.im, BACKWARDS, 0)};
}

/* Shuffles are cheapest within 16 bytes, so a transpose first interleaves the elements of those.
 * It then swaps whole blocks of them across the diagonal. */
#define GROUP (128 / REAL_BITS)
#define ZIPPED(i, half) ((i) % 2 * LANES + (i) / GROUP * GROUP + ((half)*GROUP + (i) % GROUP) / 2)
#define LOW_BLOCKS(i, size) ((i) & (size) ? LANES + (i) - (size) : (i))
#define HIGH_BLOCKS(i, size) ((i) & (size) ? LANES + (i) : (i) + (size))

/* clang-format off */
#define SWAP_BLOCKS(square, size) \
    UNROLLED for (int i = 0; i < LANES / 2; i++) { \
        int row = i / (size) * 2 * (size) + i % (size); \
        reals a = (square)[row], b = (square)[row + (size)]; \
        (square)[row] = SHUFFLED(a, b, LOW_BLOCKS, size); \
        (square)[row + (size)] = SHUFFLED(a, b, HIGH_BLOCKS, size); \
    }

static ALWAYS_INLINE void transpose(reals square[LANES])
{
    UNROLLED for (int round = 0; round < GROUP / 2; round++) {
        reals zipped[LANES];
        UNROLLED for (int i = 0; i < LANES; i += 2) {
            int row = i / GROUP * GROUP + i % GROUP / 2;
            zipped[i] = SHUFFLED(square[row], square[row + GROUP / 2], ZIPPED, 0);
            zipped[i + 1] = SHUFFLED(square[row], square[row + GROUP / 2], ZIPPED, 1);
        }
        UNROLLED for (int i = 0; i < LANES; i++)
            square[i] = zipped[i];
    }
#if VECTOR > 16
    SWAP_BLOCKS(square, GROUP)
#endif
#if VECTOR > 32
    SWAP_BLOCKS(square, 2 * GROUP)
#endif
}
/* clang-format on */

/* ---- Parts of vectors. A count may be below 0 or above LANES. The other lanes load as 0. ---- */

/* clang-format off */
#define FIRST_LANES(count) (uint16_t)((1U << (count) * (REAL_BITS / 32)) - 1)
#define IF_COUNTED(i, count) (i) < (count) ? from[i] : 0

static ALWAYS_INLINE reals load_some(const real *from, int64_t count)
{
    if (count >= LANES)
        return *(const reals *)from;
    if (count <= 0)
        return (reals){0};
    return HAS_MASKS ? (reals)LOAD_SOME(from, FIRST_LANES(count)) : (reals){EACH_LANE(IF_COUNTED, count)};
}

static ALWAYS_INLINE void store_some(real *to, int64_t count, reals x)
{
    if (count >= LANES) {
        *(reals *)to = x;
    } else if (!HAS_MASKS) {
        UNROLLED for (int i = 0; i < LANES - 1; i++)
            if (i < count)
                to[i] = x[i];
    } else if (count > 0) {
        STORE_SOME(to, FIRST_LANES(count), x);
    }
}
/* clang-format on */

static ALWAYS_INLINE point load_complex(const real *from, int64_t count)
{
    return separated(load_some(from, 2 * count), load_some(from + LANES, 2 * count - LANES));
}

static ALWAYS_INLINE void store_complex(real *to, int64_t count, point x)
{
    reals pair[2];
    interleave(pair, x);
    store_some(to, 2 * count, pair[0]);
    store_some(to + LANES, 2 * count - LANES, pair[1]);
}

static ALWAYS_INLINE void stream_complex(real *to, point x)
{
    reals pair[2];
    interleave(pair, x);
    stream_vector(to, &pair[0]);
    stream_vector(to + LANES, &pair[1]);
}

/* ---- Tiles ---- */

static ALWAYS_INLINE point point_at(const reals *tile, const fft_slot *slots, int64_t index)
{
    return (point){tile[slots[2 * index]], tile[slots[2 * index + 1]]};
}

static ALWAYS_INLINE void set_point(reals *tile, const fft_slot *slots, int64_t index, point x)
{
    fft_slot re = slots[2 * index], im = slots[2 * index + 1];
    tile[re] = x.re;
    tile[im] = x.im;
}

#endif
