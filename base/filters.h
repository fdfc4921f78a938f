/* Where each element of a resized axis comes from, and with what weights. */
#ifndef BASE_FILTERS_H
#define BASE_FILTERS_H

#include <rill/backend.h>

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
