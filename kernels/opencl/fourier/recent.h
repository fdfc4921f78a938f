/* The tables of recent transforms, which stay on the device. */
#ifndef KERNELS_OPENCL_FOURIER_RECENT_H
#define KERNELS_OPENCL_FOURIER_RECENT_H

#include "kernels/opencl/fourier/plan.h"

struct transform {
    struct transform *next; /* less recently used */
    struct plan plan;
    size_t bytes;
    void *tables, *schedule, *filter; /* the last, only if it convolves */
    Pass passes[];
};

/* It is borrowed until transforms_trim(). */
rill_status transform_find(struct device *device, const struct plan *plan,
                           struct transform **result);

/* Rill cannot evict tables, so only those that fit a small share of the memory are kept. */
void transforms_trim(struct device *device);
void transforms_free(struct device *device);

#endif
