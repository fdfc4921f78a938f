/* The transform of a tile; see fourier_loops.transform. */
#ifndef KERNELS_CPU_FOURIER_BUTTERFLIES_H
#define KERNELS_CPU_FOURIER_BUTTERFLIES_H

#include "kernels/cpu/fourier/points.h"

/* Each butterfly stores the transform of `x`, with its terms `span` apart. */

static ALWAYS_INLINE void butterfly_2(point *out, int64_t span, point a, point b)
{
    out[0] = plus(a, b);
    out[span] = minus(a, b);
}

static ALWAYS_INLINE void butterfly_4(point *out, int64_t span, const point *x, int apart)
{
    point a = x[0], b = x[apart], c = x[2 * apart], d = x[3 * apart];
    butterfly_2(out, 2 * span, plus(a, c), plus(b, d));
    butterfly_2(out + span, 2 * span, minus(a, c), times_minus_i(minus(b, d)));
}

static ALWAYS_INLINE void butterfly_8(point *out, int64_t span, const point *x)
{
    const real root_half = (real)0.70710678118654752440;
    point even[4], odd[4];
    butterfly_4(even, 1, x, 2);
    butterfly_4(odd, 1, x + 1, 2);
    point first = plus(odd[1], times_minus_i(odd[1])), third = minus(odd[3], times_minus_i(odd[3]));
    butterfly_2(out, 4 * span, even[0], odd[0]);
    out[span] = plus_scaled(even[1], first, root_half);
    out[5 * span] = plus_scaled(even[1], first, -root_half);
    butterfly_2(out + 2 * span, 4 * span, even[2], times_minus_i(odd[2]));
    out[3 * span] = plus_scaled(even[3], third, -root_half);
    out[7 * span] = plus_scaled(even[3], third, root_half);
}

/* clang-format off */
/* In an odd butterfly, points j and radix - j meet conjugate roots. So they are replaced by their sum,
 * which takes the cosine, and their difference, which takes the sine. */
struct halves {
    point cosines, sines;
};

/* The part of term k that comes from `count` values of j. `power` is j k, for the last j so far. */
static ALWAYS_INLINE struct halves partial_term(const point *x, int radix, const real *roots, int k,
                                                int first, int count, int *power)
{
    struct halves sum = {x[0]};
    UNROLLED for (int j = first; j < first + count; j++) {
        *power += *power + k < radix ? k : k - radix;
        real cosine = roots[2 * *power], sine = roots[2 * *power + 1];
        sum.cosines = j == first && j > 1 ? scaled(x[j], cosine) : plus_scaled(sum.cosines, x[j], cosine);
        sum.sines = j == first ? scaled(x[radix - j], sine) : plus_scaled(sum.sines, x[radix - j], sine);
    }
    return sum;
}

/* A large radix is summed in groups, which keeps the error small. */
static ALWAYS_INLINE struct halves term(const point *x, int radix, const real *roots, int k)
{
    enum { TOGETHER = 8 };
    int power = 0, start = (radix / 2 - 1) % TOGETHER + 1;
    struct halves sum = partial_term(x, radix, roots, k, 1, start, &power);
    for (int first = 1 + start; first <= radix / 2; first += TOGETHER) {
        struct halves more = partial_term(x, radix, roots, k, first, TOGETHER, &power);
        sum = (struct halves){plus(sum.cosines, more.cosines), plus(sum.sines, more.sines)};
    }
    return sum;
}

static ALWAYS_INLINE void butterfly_odd(point *out, int64_t span, point *x, int radix, const real *roots)
{
    point total = x[0];
    UNROLLED for (int j = 1; j <= radix / 2; j++) {
        butterfly_2(x + j, radix - 2 * j, x[j], x[radix - j]);
        total = plus(total, x[j]);
    }
    out[0] = total;
    UNROLLED for (int k = 1; k <= radix / 2; k++) {
        struct halves sum = term(x, radix, roots, k);
        butterfly_2(out + (radix - k) * span, (2 * k - radix) * span, sum.cosines, times_minus_i(sum.sines));
    }
}

/* In place, after multiplying by the twiddles if there are any. `x` is room for the points. */
static ALWAYS_INLINE void butterfly(point *at, int64_t span, int radix, const real *twiddles,
                                    const real *roots, point *x)
{
    x[0] = at[0];
    UNROLLED for (int j = 1; j < radix; j++)
        x[j] = twiddles ? times(at[j * span], repeated(twiddles, j - 1)) : at[j * span];
    if (radix == 8)
        butterfly_8(at, span, x);
    else if (radix == 4)
        butterfly_4(at, span, x, 1);
    else if (radix == 2)
        butterfly_2(at, span, x[0], x[1]);
    else
        butterfly_odd(at, span, x, radix, roots);
}
/* clang-format on */

/* A piece may begin in the last line of its left neighbour, which has been fetched. */
static ALWAYS_INLINE void fetch_pieces(struct fft_region *region, int64_t most)
{
    int64_t count = MIN(most, region->pieces);
    for (region->pieces -= count; count > 0; count--) {
        for (ptrdiff_t at = sizeof(point) - 1; at > 0; at -= CACHE_LINE)
            fetch(region->first, at);
        region->first = beyond(region->first, region->lead);
    }
}

static ALWAYS_INLINE void run_butterflies(point *points, const point *end, int64_t stride,
                                          const struct fft_pass *pass, int radix, point *x,
                                          struct fft_prefetch *prefetch)
{
    int64_t span = pass->span, apart = span * stride;
    int64_t pieces = (radix * prefetch->pace + PACE_POINTS - 1) / PACE_POINTS;
    const real *twiddles = pass->twiddles, *roots = pass->roots;
    if (!twiddles)
        __builtin_unreachable(); /* so butterfly() need not ask */
    for (point *at = points; at < end; at += radix * apart) {
        for (int64_t i = 0; i < span; i++) {
            if (i == 0)
                butterfly(at, apart, radix, NULL, roots, x);
            else
                butterfly(at + i * stride, apart, radix, &twiddles[2 * (radix - 1) * i], roots, x);
            if (pieces) {
                fetch_pieces(&prefetch->regions[0], pieces);
                fetch_pieces(&prefetch->regions[1], pieces);
            }
        }
    }
}

/* The compiler keeps the points of these radices in registers. */
#define KNOWN_RADICES(X) X(2) X(3) X(4) X(5) X(7) X(8) X(9)
#define RADIX_CASE(radix)                                                               \
    case radix:                                                                         \
        run_butterflies(points, end, stride, pass, radix, (point[radix]){0}, prefetch); \
        break;

static void run_pass(point *points, const point *end, int64_t stride, const struct fft_pass *pass,
                     struct fft_prefetch *prefetch)
{
    point room[LARGEST_RADIX];
    switch (pass->radix) {
        KNOWN_RADICES(RADIX_CASE)
    default: run_butterflies(points, end, stride, pass, (int)pass->radix | 1, room, prefetch);
    }
}

/* Depth first, down to transforms that fit the first-level cache. */
static void run_passes(point *points, int64_t stride, const struct fft_pass *first,
                       const struct fft_pass *last, struct fft_prefetch *prefetch)
{
    int64_t count = last->radix * last->span;
    if (first < last && (size_t)count * sizeof(point) > 32 * KIB) {
        for (int64_t i = 0; i < count; i += last->span)
            run_passes(points + i * stride, stride, first, last - 1, prefetch);
        first = last;
    }
    for (const struct fft_pass *pass = first; pass <= last; pass++)
        run_pass(points, points + (count - 1) * stride, stride, pass, prefetch);
}

static void transform(void *tile, int64_t stride, const struct fft_passes *passes,
                      struct fft_prefetch *prefetch)
{
    run_passes(tile, stride, passes->first, passes->last, prefetch);
}

#define BUTTERFLIES .transform = transform

#endif
