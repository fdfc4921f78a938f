/* Loading tiles and storing them; see fourier_loops.load. */
#ifndef KERNELS_CPU_FOURIER_MOVES_H
#define KERNELS_CPU_FOURIER_MOVES_H

#include "kernels/cpu/fourier/points.h"

/* clang-format off */
/* ---- Rows, which are transposed in squares ---- */

static ALWAYS_INLINE void load_square(reals *tile, const fft_slot *slots, const real *from, int64_t lead,
                                      int64_t rows, int64_t count)
{
    reals square[LANES];
    UNROLLED for (int i = 0; i < LANES; i++)
        square[i] = load_some(from + MIN(i, rows - 1) * lead, count);
    transpose(square);
    UNROLLED for (int i = 0; i < LANES; i++)
        if (i < count)
            tile[slots[i]] = square[i];
}

static ALWAYS_INLINE void store_square(real *to, int64_t lead, int64_t rows, int64_t count,
                                       const reals *tile, const fft_slot *slots, real scale)
{
    reals square[LANES];
    UNROLLED for (int i = 0; i < LANES; i++)
        square[i] = tile[slots[MIN(i, count - 1)]] * scale;
    transpose(square);
    UNROLLED for (int i = 0; i < LANES; i++)
        if (i < rows)
            store_some(to + i * lead, count, square[i]);
}
/* clang-format on */

static void load_rows(void *tile, const fft_slot *slots, const struct fft_signals *in)
{
    const real *from = (const real *)in->data;
    int64_t count = in->count, lead = in->lead, rows = in->lanes, at = 0;
    for (; rows == LANES && at + LANES <= count; at += LANES)
        load_square(tile, slots + at, from + at, lead, LANES, LANES);
    for (; at < count; at += LANES)
        load_square(tile, slots + at, from + at, lead, rows, count - at);
}

static void store_rows(const struct fft_signals *out, const void *tile, const fft_slot *slots,
                       double scale)
{
    real *to = (real *)out->data;
    int64_t count = out->count, lead = out->lead, rows = out->lanes, at = 0;
    for (; rows == LANES && at + LANES <= count; at += LANES)
        store_square(to + at, lead, LANES, LANES, tile, slots + at, (real)scale);
    for (; at < count; at += LANES)
        store_square(to + at, lead, rows, count - at, tile, slots + at, (real)scale);
}

/* ---- Columns ---- */

static void load_real_columns(void *tile, const fft_slot *slots, const struct fft_signals *signals)
{
    const struct fft_signals in = *signals;
    for (int64_t i = 0; i < in.count; i++)
        ((reals *)tile)[slots[i]] = load_some((const real *)in.data + i * in.lead, in.lanes);
}

static void store_real_columns(const struct fft_signals *signals, const void *tile,
                               const fft_slot *slots, double scale)
{
    const struct fft_signals out = *signals;
    for (int64_t i = 0; i < out.count; i++)
        store_some((real *)out.data + i * out.lead, out.lanes,
                   ((const reals *)tile)[slots[i]] * (real)scale);
}

static void load_complex_columns(void *tile, const fft_slot *slots,
                                 const struct fft_signals *signals)
{
    const struct fft_signals in = *signals;
    for (int64_t i = 0; i < in.count / 2; i++)
        set_point(tile, slots, i, load_complex((const real *)in.data + i * in.lead, in.lanes));
}

static void store_complex_columns(const struct fft_signals *signals, const void *tile,
                                  const fft_slot *slots, double scale)
{
    const struct fft_signals out = *signals;
    for (int64_t i = 0; i < out.count / 2; i++) {
        real *to = (real *)out.data + i * out.lead;
        point x = scaled(point_at(tile, slots, i), (real)scale);
        if (out.streams)
            stream_complex(to, x);
        else
            store_complex(to, out.lanes, x);
    }
}

#define MOVES                                                                     \
    .lanes = LANES, .load = {load_rows, load_real_columns, load_complex_columns}, \
    .store = {store_rows, store_real_columns, store_complex_columns}

#endif
