/* Transforming one signal that lies in a row, by spreading it over the lanes. */
#ifndef KERNELS_CPU_FOURIER_ROWS_H
#define KERNELS_CPU_FOURIER_ROWS_H

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/fourier/plans.h"

struct fft_row {
    const struct cpu *cpu;
    const struct fft_plan *plan;
    const char *in;
    char *out, *room;
    double scale;
    bool is_shared; /* among the workers. Only then can it fail. */
};

size_t fft_row_room(const struct fft_plan *plan);
rill_status fft_row(const struct fft_row *row);

/* Compute a new plan's chirp and filter. */
rill_status fft_fill_chirp(const struct cpu *cpu, const struct fft_plan *plan);

#endif
