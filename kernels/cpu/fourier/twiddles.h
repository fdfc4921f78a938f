/* The loops that multiply points between transforms; see fourier_loops. */
#ifndef KERNELS_CPU_FOURIER_TWIDDLES_H
#define KERNELS_CPU_FOURIER_TWIDDLES_H

#include "kernels/cpu/fourier/points.h"

static void twiddle(void *tile, const void *numbers, int64_t count)
{
    point *points = tile;
    for (int64_t i = 0; i < count; i++)
        points[i] = times(points[i], repeated(numbers, i));
}

static void swap_and_multiply(void *out, const fft_slot *order, const void *tile,
                              const void *factors, int64_t count)
{
    const point *in = tile;
    for (int64_t i = 0; i < count; i++)
        ((point *)out)[order ? order[i] : i] =
            times((point){in[i].im, in[i].re}, ((const point *)factors)[i]);
}

/* clang-format off */
/* One part of each of `count` points. */
static ALWAYS_INLINE void turn_square(const struct fft_turned *out, int part, const point *points,
                                      int64_t count, int64_t stored, bool streams)
{
    reals square[LANES];
    UNROLLED for (int i = 0; i < LANES; i++)
        square[i] = ((const reals *)&points[MIN(i, count - 1)])[part];
    transpose(square);
    UNROLLED for (int i = 0; i < LANES; i++) {
        if (i >= stored)
            break;
        reals *to = (reals *)out->tiles + 2 * (size_t)out->order[i] + part;
        if (streams)
            stream_vector(to, &square[i]);
        else
            *to = square[i];
    }
}
/* clang-format on */

static void turn(const struct fft_turned *turned, void *tile, const void *twiddles, int64_t count)
{
    struct fft_turned out = *turned;
    point *points = tile;
    for (int64_t first = 0; first < count; first += LANES, out.tiles += out.apart) {
        for (int64_t i = first; i < MIN(first + LANES, count); i++)
            points[i] = times(points[i], ((const point *)twiddles)[i]);
        for (int part = 0; part < 2; part++) {
            if (MIN(count - first, out.count) >= LANES && !out.streams)
                turn_square(&out, part, points + first, LANES, LANES, false);
            else
                turn_square(&out, part, points + first, count - first, out.count, out.streams);
        }
    }
}

/* ---- Real transforms ---- */

static ALWAYS_INLINE void mix(point *low, point *high, point factor)
{
    point sum = {low->re + high->re, low->im - high->im};
    point turned = times((point){low->re - high->re, low->im + high->im}, factor);
    *low = plus(sum, turned);
    *high = (point){sum.re - turned.re, turned.im - sum.im};
}

static void mix_tile(void *tile, const fft_slot *slots, const struct fft_mixing *mixing)
{
    const struct fft_mixing m = *mixing;
    point ends = point_at(tile, slots, 0);
    reals other = m.is_inverse ? point_at(tile, slots, m.n).re : ends.im;
    reals sum = ends.re + other, difference = ends.re - other;
    set_point(tile, slots, 0, m.is_inverse ? (point){sum, difference} : (point){sum + sum});
    set_point(tile, slots, m.n, (point){difference + difference});
    for (int64_t k = 1; k <= m.n / 2; k++) {
        point low = point_at(tile, slots, k), high = point_at(tile, slots, m.n - k);
        mix(&low, &high, repeated(m.twiddles, k));
        set_point(tile, slots, k, low);
        set_point(tile, slots, m.n - k, high);
    }
}

/* The high terms are the last `count` of a whole vector. */
static ALWAYS_INLINE void mix_vectors(real *low_out, real *high_out, const real *low_in,
                                      const real *high_in, const real *twiddles, int64_t count,
                                      real scale)
{
    point low = load_complex(low_in, count), high = reversed(load_complex(high_in, LANES));
    mix(&low, &high, load_complex(twiddles, count));
    store_complex(low_out, count, scaled(low, scale));
    store_complex(high_out, LANES, reversed(scaled(high, scale)));
}

static void mix_row(void *to, const void *from, const struct fft_mixing *mixing, double scale,
                    int64_t first, int64_t end)
{
    real *out = to;
    const real *in = from, *twiddles = mixing->twiddles;
    int64_t low = 2 * first, high = 2 * (mixing->n - first + 1 - LANES);
    for (; low + 2 * LANES <= 2 * end; low += 2 * LANES, high -= 2 * LANES)
        mix_vectors(out + low, out + high, in + low, in + high, twiddles + low, LANES, (real)scale);
    int64_t count = end - low / 2, unused = 2 * (LANES - count);
    if (count) {
        real padded[2 * LANES] = {0};
        memcpy(padded + unused, in + (high + unused), (size_t)count * 2 * sizeof(real));
        mix_vectors(out + low, padded, in + low, padded, twiddles + low, count, (real)scale);
        memcpy(out + (high + unused), padded + unused, (size_t)count * 2 * sizeof(real));
    }
}

#define TWIDDLES                                                              \
    .twiddle = twiddle, .turn = turn, .swap_and_multiply = swap_and_multiply, \
    .mix_tile = mix_tile, .mix_row = mix_row

#endif
