/* Slicing and its inverse, for other ops to use. They are recorded, check nothing, and pass an
 * error on. */
#ifndef OPS_LIBRARY_SLICES_H
#define OPS_LIBRARY_SLICES_H

#include "ops/record.h"

/* Evenly spaced positions along one axis. */
struct cut {
    size_t axis;
    int64_t start, length, step;
};

/* Find the cut that rill_slice() is asked for. */
rill_status check_slice(rill_scope *s, const rill_tensor *x, int64_t axis, int64_t start,
                        int64_t stop, int64_t step, struct cut *cut);

rill_tensor *sliced(rill_scope *s, rill_tensor *x, struct cut cut);

static inline rill_tensor *between(rill_scope *s, rill_tensor *x, size_t axis, int64_t start,
                                   int64_t stop)
{
    return sliced(s, x, (struct cut){axis, start, stop - start, 1});
}

/* A tensor of `shape` with `x` where the cuts, of different axes, meet, and `fill` elsewhere. */
rill_tensor *surrounded(rill_scope *s, rill_tensor *x, rill_shape shape, const struct cut cuts[],
                        size_t n, struct number fill);

static inline rill_tensor *embedded(rill_scope *s, rill_tensor *x, rill_shape shape,
                                    const struct cut cuts[], size_t n, double fill)
{
    return surrounded(s, x, shape, cuts, n, number_of_double(fill));
}

/* The rule of sliced(), whose memo is its cut. */
gradient_fn slice_gradient;

struct slice_gradient {
    rill_tensor *gradient;
    struct cut cut;
};

/* What that rule would give, summed over slices of one axis of `x`. */
rill_tensor *slices_gradient(rill_scope *s, rill_tensor *x, const struct slice_gradient slices[],
                             size_t n);

#endif
