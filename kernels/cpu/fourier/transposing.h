/* Transposing each plane of a dense array, on the workers. */
#ifndef KERNELS_CPU_FOURIER_TRANSPOSING_H
#define KERNELS_CPU_FOURIER_TRANSPOSING_H

#include "kernels/cpu/cpu.h"

struct transposing {
    const struct cpu *cpu;
    char *out;
    const char *in;
    int64_t rows, columns, size; /* of each plane of `in` */
};

rill_status transpose_planes(struct transposing *t, int64_t planes);

#endif
