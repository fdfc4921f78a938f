/* Bluestein's method, for lengths that have a large prime factor. */
#ifndef KERNELS_CPU_FOURIER_BLUESTEIN_H
#define KERNELS_CPU_FOURIER_BLUESTEIN_H

#include "kernels/cpu/fourier/steps.h"

/* Compute a new plan's chirp and filter. */
rill_status fft_fill_chirp(const struct cpu *cpu, const struct fft_plan *plan);

rill_status fft_convolve(const struct fft_job *job);

#endif
