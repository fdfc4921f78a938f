/* The values of a convolution or a pooling, as pixels whose channels lie together. A microkernel is
 * given a pointer for each tap of each window, so the windows are never copied out. */
#ifndef KERNELS_CPU_PRODUCTS_IMAGES_H
#define KERNELS_CPU_PRODUCTS_IMAGES_H

#include "kernels/cpu/products/nest.h"

static inline int64_t count_taps(const rill_window_axis axes[3])
{
    return axes[0].size * axes[1].size * axes[2].size;
}

static inline int64_t count_pixels(const rill_windows *w)
{
    return w->images * w->axes[0].output * w->axes[1].output * w->axes[2].output;
}

struct images {
    const struct cpu *cpu;
    rill_window_axis axes[3];
    const char *first;
    ptrdiff_t strides[4]; /* bytes to the next image, and along each axis */
    char *padding;        /* a pixel, which starts what has been borrowed */
    size_t borrowed;
};

/* A few channels make too short a run. So each row of such a window is taken as one tap, from a
 * copy of the images that has their padding at the sides. */
bool images_join_taps(const rill_windows *w);

/* `padding` is one element. Close them, if this succeeds. */
rill_status images_open(struct images *images, const struct cpu *cpu, const rill_windows *w,
                        void *const buffers[], bool joins_taps, const void *padding);
void images_close(const struct images *images);

/* Set `pointers`, which is [taps, windows], to `shift` bytes into the pixels that a block's runs
 * read. Its rows are windows, which are counted from `first` and through all the images. */
void images_point(const struct images *images, const struct block *block, int64_t first,
                  ptrdiff_t shift, const char *pointers[]);

#endif
