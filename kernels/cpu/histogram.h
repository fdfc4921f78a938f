#ifndef KERNELS_CPU_HISTOGRAM_H
#define KERNELS_CPU_HISTOGRAM_H

#include "kernels/cpu/buckets.h"

/* For a scatter that adds, once it has its bands. */
bool histogram_suits(const struct pairing *p);

/* `add` gets each part of integers as a scatter of its own, with no context. */
rill_status histogram_add(const struct pairing *p, bucket_fn *add);

#endif
