/* Where each element of a resized axis comes from, and with what weights. */
#ifndef OPS_LIBRARY_WINDOWS_FILTERS_H
#define OPS_LIBRARY_WINDOWS_FILTERS_H

#include "ops/library/windows/axes.h"

/* Check the options for the last axes of `x`, and resolve their conventions. */
rill_status filter_describe(rill_scope *s, const rill_tensor *x, rill_shape sizes,
                            const rill_resize_options *o, rill_resizing *r);

bool filter_changes_nothing(const rill_resize_axis *axis);

/* The most elements of the input that one result needs. */
int64_t filter_taps(const rill_resizing *r, const rill_resize_axis *axis);

/* For `count` results from `first`, in 32 or 64 bits. */
struct filter_table {
    int64_t first, count;
    rill_dtype place_dtype, weight_dtype;
    void *places;  /* of each result's first tap, which the others follow */
    void *weights; /* [taps, count], or none if there is one tap */
};

void filter_tabulate(const rill_resizing *r, const rill_resize_axis *axis,
                     const struct filter_table *table);

/* The run of results whose positions lie within the input. */
void filter_find_inside(const rill_resize_axis *axis, int64_t *first, int64_t *end);

#endif
