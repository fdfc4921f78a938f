/* Fourier transforms: the array API standard's `fft` extension. They take floats and complex
 * numbers, and any length takes a time of n log n. */
#ifndef RILL_FFT_H
#define RILL_FFT_H

#include <rill/tensor.h>

RILL_BEGIN_DECLS

/** Which direction divides its results by the length. */
typedef enum rill_fft_norm {
    RILL_FFT_BACKWARD = 0, /**< the inverse transform */
    RILL_FFT_ORTHO = 1,    /**< both, by its square root */
    RILL_FFT_FORWARD = 2   /**< the forward one */
} rill_fft_norm;

/* ---- Along one axis, which is first cut or padded with zeros to suit a length of `n` ---- */

/** The transform and its inverse, both complex. An `n` of 0 is the axis's length. */
RILL_API rill_tensor *rill_fft(rill_scope *s, rill_tensor *x, int64_t n, int64_t axis,
                               rill_fft_norm norm);
RILL_API rill_tensor *rill_ifft(rill_scope *s, rill_tensor *x, int64_t n, int64_t axis,
                                rill_fft_norm norm);

/** The first n / 2 + 1 terms of the transform of real numbers. The rest are their conjugates. */
RILL_API rill_tensor *rill_rfft(rill_scope *s, rill_tensor *x, int64_t n, int64_t axis,
                                rill_fft_norm norm);

/** The `n` real numbers that have such terms. An `n` of 0 is 2 * (the axis's length - 1). */
RILL_API rill_tensor *rill_irfft(rill_scope *s, rill_tensor *x, int64_t n, int64_t axis,
                                 rill_fft_norm norm);

/** The real transform of a Hermitian signal, from its first half, with `n` as for rill_irfft();
 * and the inverse of that. */
RILL_API rill_tensor *rill_hfft(rill_scope *s, rill_tensor *x, int64_t n, int64_t axis,
                                rill_fft_norm norm);
RILL_API rill_tensor *rill_ihfft(rill_scope *s, rill_tensor *x, int64_t n, int64_t axis,
                                 rill_fft_norm norm);

/* ---- Along several axes. `lengths` has an `n` for each, or is RILL_SHAPE_SCALAR for all 0. ----
 */

/** The transform along each of the axes, and its inverse. */
RILL_API rill_tensor *rill_fftn(rill_scope *s, rill_tensor *x, rill_shape lengths, rill_axes axes,
                                rill_fft_norm norm);
RILL_API rill_tensor *rill_ifftn(rill_scope *s, rill_tensor *x, rill_shape lengths, rill_axes axes,
                                 rill_fft_norm norm);

/** The same from real numbers, and back. The last of the axes has only n / 2 + 1 terms. */
RILL_API rill_tensor *rill_rfftn(rill_scope *s, rill_tensor *x, rill_shape lengths, rill_axes axes,
                                 rill_fft_norm norm);
RILL_API rill_tensor *rill_irfftn(rill_scope *s, rill_tensor *x, rill_shape lengths, rill_axes axes,
                                  rill_fft_norm norm);

/* ---- Frequencies ---- */

/** The frequency of each term of rill_fft(), or of rill_rfft(), for `n` samples `spacing` apart. */
RILL_API rill_tensor *rill_fftfreq(rill_scope *s, rill_dtype dtype, int64_t n, double spacing);
RILL_API rill_tensor *rill_rfftfreq(rill_scope *s, rill_dtype dtype, int64_t n, double spacing);

/** Roll the axes so that the frequency 0 is in the middle, or back. */
RILL_API rill_tensor *rill_fftshift(rill_scope *s, rill_tensor *x, rill_axes axes);
RILL_API rill_tensor *rill_ifftshift(rill_scope *s, rill_tensor *x, rill_axes axes);

RILL_END_DECLS
#endif
