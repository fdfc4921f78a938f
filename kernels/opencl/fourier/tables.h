/* The numbers that a transform's kernels look up. The host computes them in a wider type, so they
 * are right to the last bit whatever a device's sine is worth. */
#ifndef KERNELS_OPENCL_FOURIER_TABLES_H
#define KERNELS_OPENCL_FOURIER_TABLES_H

#include "kernels/opencl/fourier/plan.h"

struct table {
    void *values; /* undo with free() */
    int64_t count;
    size_t each;
};

/* Fill the Terms and the schedule, and describe each pass: all but what a launch decides. False if
 * there is no memory. */
bool tables_make(const struct plan *plan, Pass passes[], struct table *terms,
                 struct table *schedule);

/* What Bluestein's method multiplies by, between its two transforms. */
bool tables_make_filter(const struct plan *plan, struct table *filter);

#endif
