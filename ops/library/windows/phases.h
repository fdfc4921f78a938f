/* Moving windows backwards: each position of an image sums what the taps that read it give back.
 *
 * With a stride of s, only every s-th tap or so can reach a position. So the positions fall into
 * phases, and within a phase that sum is itself a window with a stride of 1, over the windows. This
 * needs no scatter, and inserts no zeros between the windows.
 */
#ifndef OPS_LIBRARY_WINDOWS_PHASES_H
#define OPS_LIBRARY_WINDOWS_PHASES_H

#include "ops/library/windows/axes.h"

/* Neighbouring phases along one axis, which have the same window. Phase r, counted from `first`,
 * has the taps r, r + period and so on, which the window meets from the last to the first. */
struct phases {
    int64_t first, count, period;
    int64_t position; /* in the image, of the first phase's first result */
    int64_t step;     /* to its next */
    rill_window_axis window;
};

/* Gives [N, C, phases..., results...]. */
typedef rill_tensor *phases_fn(rill_scope *s, const struct phases phases[WINDOW_AXES],
                               const void *context);

/* The image of this shape that has those results, and zeros where no tap reaches. */
rill_tensor *from_phases(rill_scope *s, rill_dtype dtype, rill_shape shape,
                         const rill_window_axis *axes, phases_fn *make, const void *context);

#endif
