/* How windows move over images, for convolution and pooling.
 *
 * Beneath the public ops, every image is [N, C, D, H, W]. One that has fewer than three axes of its
 * own gets leading ones of size 1, with a window of 1, so no code depends on their number.
 */
#ifndef OPS_LIBRARY_WINDOWS_AXES_H
#define OPS_LIBRARY_WINDOWS_AXES_H

#include "ops/library/tiles.h"

enum { WINDOW_AXES = 3, IMAGE_RANK = 2 + WINDOW_AXES };

static inline int64_t reach_of(const rill_window_axis *axis)
{
    return (axis->size - 1) * axis->dilation + 1;
}

/* From the first position that any window reads to the last. */
static inline int64_t extent_of(const rill_window_axis *axis)
{
    return (axis->output - 1) * axis->stride + reach_of(axis);
}

/* Whether the windows are just the positions. */
static inline bool is_pointwise_along(const rill_window_axis *axis)
{
    return axis->size == 1 && axis->before == 0 && axis->output == axis->input &&
           extent_of(axis) == axis->input;
}

static inline bool is_pointwise(const rill_window_axis axes[WINDOW_AXES])
{
    return is_pointwise_along(&axes[0]) && is_pointwise_along(&axes[1]) &&
           is_pointwise_along(&axes[2]);
}

/* The quotient rounded up, for a positive divisor. */
static inline int64_t divide_up(int64_t a, int64_t b)
{
    return a / b + (a % b > 0);
}

/* One field of each axis, as a list of sizes. */
#define EACH_AXIS(axes, field) (axes)[0].field, (axes)[1].field, (axes)[2].field

/* What a caller asks for along the last `rank` axes of a tensor. */
struct window_request {
    size_t rank;
    const int64_t *size, *stride, *dilation, *padding, *before, *after;
    const int64_t *output_padding; /* NULL, unless the tensor has an element for each window */
    bool pools;                    /* the usual stride is the window's size */
    bool ceil_mode;
};

rill_status check_windows(rill_scope *s, const rill_tensor *x, const struct window_request *request,
                          rill_window_axis axes[WINDOW_AXES]);

/* The options of the ops on two axes, with zeros if there are none. */
rill_status read_window(const rill_window *given, rill_window *window);

/* The same as the initialisers of the general ops' options. */
#define WINDOW_SETTINGS(w)                                                                 \
    .stride = {(w).stride[0], (w).stride[1]}, .padding = {(w).padding[0], (w).padding[1]}, \
    .dilation = {(w).dilation[0], (w).dilation[1]}

/* That `sizes`, such as "a window", is for one to three of the last axes of `x`. */
rill_status check_image_axes(rill_scope *s, const rill_tensor *x, const char *role,
                             rill_shape sizes);

/* `x`, whose last `rank` axes are an image's, as [N, C, D, H, W]. It is recorded. */
rill_tensor *as_images(rill_scope *s, rill_tensor *x, size_t rank);

/* The floats `x` in the dtype that averages of them are computed in, and the way back. */
rill_tensor *for_averaging(rill_scope *s, rill_tensor *x);
rill_tensor *averaged_like(rill_scope *s, rill_tensor *y, const rill_tensor *x);

/* The shape of `x` with the last `rank` sizes of `image` for its own. It is a view of `room`. */
rill_shape with_image_axes(rill_dims *room, const rill_tensor *x, size_t rank,
                           const int64_t image[WINDOW_AXES]);

/* ---- These are not recorded, and pass an error on. ---- */

/* The windows of a tile of the results, [N, C, windows...]. */
void windows_of_tile(const rill_window_axis all[WINDOW_AXES], const struct tile *tile,
                     rill_window_axis axes[WINDOW_AXES]);

/* Just the positions along one axis of `x` that its windows read, which is changed to match. NULL
 * if they read only padding. */
rill_tensor *windows_cropped(rill_scope *s, rill_tensor *x, size_t i, rill_window_axis *axis);

/* Just the positions of `x` that the windows read, with `fill` for padding. The axes, whose
 * `before` may be negative, are changed to describe the same windows over the result. Unless
 * `tile` is NULL, nothing is stored before its turn; see tile_delay(). */
rill_tensor *windows_padded(rill_scope *s, rill_tensor *x, rill_window_axis axes[WINDOW_AXES],
                            double fill, const struct tile *tile);

/* A view of such a result as [N, C, taps..., windows...]. */
rill_tensor *windows_view(rill_scope *s, rill_tensor *x, const rill_window_axis axes[WINDOW_AXES]);

#endif
