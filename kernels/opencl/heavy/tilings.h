/* The tilings that a shape may have on a device, and a prediction of their times. */
#ifndef KERNELS_OPENCL_HEAVY_TILINGS_H
#define KERNELS_OPENCL_HEAVY_TILINGS_H

#include "kernels/opencl/heavy/problem.h"

bool suits_blas(const struct device *device, const struct shape *shape);

enum { MOST_TILINGS = 256 };

/* Those that the device can run with groups of at most `group`, from the fastest by prediction. */
size_t tilings_list(const struct device *device, const struct shape *shape, int64_t group,
                    struct tiling list[MOST_TILINGS]);

/* The tiles' other sizes, as the templates name them. */
int64_t tiling_buffers(const struct device *device, const struct shape *shape,
                       const struct tiling *t);
int64_t tiling_pass_rows(const struct shape *shape, const struct tiling *t);
int64_t attention_depth(const struct shape *shape);
int64_t attention_width(const struct shape *shape, const struct tiling *t);

#endif
