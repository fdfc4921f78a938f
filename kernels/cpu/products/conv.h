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
    const char *weights; /* packed */
};

/* The words of a layout of filters. A part is a panel of one group. */
enum { FILTERS_OFFSET = PACKERS_OWN, FILTERS_APART, OUTPUTS_EACH, CHANNELS_EACH, TAPS };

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
