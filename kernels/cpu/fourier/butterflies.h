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
/* Points j and radix - j meet conjugate roots, so their sum takes the cosine and their difference
 * the sine. The same goes for the terms. */
static ALWAYS_INLINE void butterfly_odd(point *out, int64_t span, point *x, int radix, const real *roots)
{
    point total = x[0];
    UNROLLED for (int j = 1; j <= radix / 2; j++) {
        butterfly_2(x + j, radix - 2 * j, x[j], x[radix - j]);
        total = plus(total, x[j]);
    }
    out[0] = total;
    UNROLLED for (int k = 1; k <= radix / 2; k++) {
        point even = plus_scaled(x[0], x[1], roots[2 * k]);
        point odd = scaled(x[radix - 1], roots[2 * k + 1]);
        int power = k;
        UNROLLED for (int j = 2; j <= radix / 2; j++) {
            power += power + k < radix ? k : k - radix;
            even = plus_scaled(even, x[j], roots[2 * power]);
            odd = plus_scaled(odd, x[radix - j], roots[2 * power + 1]);
        }
        butterfly_2(out + (radix - k) * span, (2 * k - radix) * span, even, times_minus_i(odd));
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

static ALWAYS_INLINE void run_butterflies(point *points, const point *end, int64_t stride,
                                          const struct fft_pass *pass, int radix, point *x)
{
    int64_t span = pass->span, apart = span * stride;
    const real *twiddles = pass->twiddles, *roots = pass->roots;
    if (!twiddles)
        __builtin_unreachable();
    for (point *at = points; at < end; at += radix * apart) {
        butterfly(at, apart, radix, NULL, roots, x);
        for (int64_t i = 1; i < span; i++)
            butterfly(at + i * stride, apart, radix, &twiddles[2 * (radix - 1) * i], roots, x);
    }
}

/* The compiler keeps the points of these radices in registers. */
#define KNOWN_RADICES(X) X(2) X(3) X(4) X(5) X(7) X(8)
#define RADIX_CASE(radix) \
    case radix: run_butterflies(points, end, stride, pass, radix, (point[radix]){0}); break;

static void run_pass(point *points, const point *end, int64_t stride, const struct fft_pass *pass)
{
    point room[LARGEST_RADIX];
    switch (pass->radix) {
        KNOWN_RADICES(RADIX_CASE)
    default: run_butterflies(points, end, stride, pass, (int)pass->radix | 1, room);
    }
}

/* Depth first, down to transforms that fit the first-level cache. */
static void run_passes(point *points, int64_t stride, const struct fft_pass *first,
                       const struct fft_pass *last)
{
    int64_t count = last->radix * last->span;
    if (first < last && (size_t)count * sizeof(point) > 32 * KIB) {
        for (int64_t i = 0; i < count; i += last->span)
            run_passes(points + i * stride, stride, first, last - 1);
        first = last;
    }
    for (const struct fft_pass *pass = first; pass <= last; pass++)
        run_pass(points, points + (count - 1) * stride, stride, pass);
}

static void transform(void *tile, int64_t stride, const struct fft_passes *passes)
{
    run_passes(tile, stride, passes->first, passes->last);
}

#define BUTTERFLIES .transform = transform

#endif
