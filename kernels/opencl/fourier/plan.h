/* How a Fourier transform is divided. That depends on its length, its dtype and the device alone,
 * so the shape and the strides around it change no bits.
 *
 * An even number of reals is transformed as half as many complex terms. If the number of terms has
 * a large prime factor, Bluestein's method makes their transform a convolution with a chirp, which
 * takes two transforms of a larger size that has none.
 *
 * A size that fits a tile of local memory takes one pass. A larger one is a product of lengths,
 * each of which is a pass of Stockham's method, from one buffer to another. Within the tile, a
 * length is a product of radices, each of which is a stage. */
#ifndef KERNELS_OPENCL_FOURIER_PLAN_H
#define KERNELS_OPENCL_FOURIER_PLAN_H

#include "kernels/opencl/call.h"

enum {
    LEAST_TILE_BYTES = 1 << 12,
    MOST_PASSES = 20, /* enough for any size with the least tile */
    MOST_STAGES = 12
};

struct plan {
    int64_t n, terms, size;
    size_t term_bytes;
    size_t n_passes;
    int64_t lengths[MOST_PASSES];
};

/* A power of two. A device that gives less than the least cannot do transforms. */
size_t tile_bytes_of(const struct device *device);

struct plan plan_of(const struct device *device, int64_t n, bool is_real, size_t term_bytes);

static inline bool plan_convolves(const struct plan *plan)
{
    return plan->size > plan->terms;
}

/* The radices of a pass's stages, in order. Returns how many there are. */
size_t radices_of(int64_t length, int radices[MOST_STAGES]);

/* The Terms of a tile that each column of that length takes. */
int64_t room_for(int64_t length);

#endif
