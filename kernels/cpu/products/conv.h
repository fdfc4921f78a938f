/* What the ways of convolving share. */
#ifndef KERNELS_CPU_PRODUCTS_CONV_H
#define KERNELS_CPU_PRODUCTS_CONV_H

#include "kernels/cpu/products/images.h"
#include "kernels/cpu/products/pack.h"
#include "kernels/cpu/products/tiling.h"

struct convolving {
    struct tiling tiling;
    const rill_windows *w;
    struct images images;
    struct packed packed;
    const char *weights;  /* packed, or in panels already */
    int64_t first, count; /* the windows to compute; all of them, unless it is in a chain */
};

static inline const char *weights_nearby(const struct convolving *c)
{
    return packed_nearby(c->tiling.cpu, c->tiling.kernel, c->weights);
}

/* Close it, if this succeeds. Between the two, cut it into tiles and run those. */
rill_status convolving_open(struct convolving *c, const struct cpu *cpu, const rill_kernel *kernel,
                            void *const buffers[]);
void convolving_cut(struct convolving *c);
void convolving_close(const struct convolving *c);

/* The words of a layout of filters. A part is a panel of one group. The last is 0 unless their
 * outputs lie together, in a row for each channel of each tap. */
enum {
    FILTERS_OFFSET = PACKERS_OWN,
    FILTERS_APART,
    OUTPUTS_EACH,
    CHANNELS_EACH,
    TAPS,
    TERMS_APART
};

/* A part's filters, and their panel, which has `terms` rows. */
struct filters {
    const float *from;
    float *to;
    int64_t count, width;
};

struct filters filters_of(const struct cpu *cpu, const int64_t layout[], int64_t part, char *copy,
                          const char *source, int64_t terms);

/* Whether it is faster, and allowed. That never depends on the number of images. */
bool winograd_suits(const struct cpu *cpu, const rill_kernel *kernel);

/* Set its tiles, and how to compute them. */
void winograd_cut(struct convolving *c);

#endif
