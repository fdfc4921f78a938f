/* Roots of unity. A butterfly's are used so often that their errors add up, so they must be
 * rounded only once. Long doubles would be slow on Arm, and escape fpmode_default() on x86. */
#ifndef KERNELS_CPU_FOURIER_ROOTS_H
#define KERNELS_CPU_FOURIER_ROOTS_H

#include <stdint.h>

struct root {
    double re, im;
};

/* e^(-2 pi i k / n), for k of either sign. */
struct root fft_root(int64_t k, int64_t n);

#endif
