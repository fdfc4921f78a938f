/* Bounds on the values of a weak tensor, found without computing them. They tell whether a narrow
 * dtype could spoil those values, so that a wide one is paid for only then. */
#ifndef OPS_BOUNDS_H
#define OPS_BOUNDS_H

#include "ops/tensor.h"

struct bounds {
    double least, most;    /* magnitudes, of the values that are finite and not 0 */
    bool has_long_integer; /* it is made from an integer that a double would round */
};

#define BOUNDS_OF_NOTHING ((struct bounds){INFINITY, 0})

struct bounds bounds_of_number(struct number number);
struct bounds bounds_union(struct bounds a, struct bounds b);

/* Of the float64 result of `held`, whose first and last operands are within `a` and `b`. */
struct bounds bounds_after(const struct held *held, struct bounds a, struct bounds b);

/* Whether rounding to this real dtype, which is narrower than float64, might change a value beyond
 * recognition. A comparison can do with the few digits of a denormal. */
bool bounds_exceed(struct bounds bounds, rill_dtype dtype, bool compares);

#endif
