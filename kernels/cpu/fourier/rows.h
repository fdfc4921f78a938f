/* Transforming one signal that lies in a row, by spreading it over the lanes. */
#ifndef KERNELS_CPU_FOURIER_ROWS_H
#define KERNELS_CPU_FOURIER_ROWS_H

#include "kernels/cpu/fourier/steps.h"

/* Fill in all of a job's views but their `data`. If more rows follow in memory, and are not in the
 * cache, say so, and each row fetches the next. */
void fft_prepare_rows(struct fft_job *job, double scale, bool fetches_in, bool fetches_out);

rill_status fft_row(const struct fft_job *prepared, char *out, const char *in);

#endif
