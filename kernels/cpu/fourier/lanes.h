/* Transforming signals side by side, with each in a lane of its own. */
#ifndef KERNELS_CPU_FOURIER_LANES_H
#define KERNELS_CPU_FOURIER_LANES_H

#include "kernels/cpu/fourier/traffic.h"

size_t fft_lanes_room(const struct fft_plan *plan);

/* Meanwhile it fetches the two regions. */
void fft_lanes(const struct fft_plan *plan, const struct fft_signals *out,
               const struct fft_signals *in, double scale, char *room,
               const struct fft_region fetched[2]);

#endif
