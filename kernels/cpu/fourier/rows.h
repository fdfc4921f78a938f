/* Transforming one signal that lies in a row, by spreading it over the lanes. */
#ifndef KERNELS_CPU_FOURIER_ROWS_H
#define KERNELS_CPU_FOURIER_ROWS_H

#include "kernels/cpu/fourier/steps.h"

/* Fill in a job's views, all but their `data`. Rows that follow each other may be fetched early. */
void fft_prepare_rows(struct fft_job *job, double scale, bool fetches_in, bool fetches_out);

rill_status fft_row(const struct fft_job *job, char *out, const char *in);

#endif
