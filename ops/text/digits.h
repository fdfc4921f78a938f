/* Floats in decimal. */
#ifndef OPS_TEXT_DIGITS_H
#define OPS_TEXT_DIGITS_H

#include "ops/text/buffer.h"

#include <fenv.h>
#include <locale.h>

/* The caller's locale and floating-point mode, which this thread sets aside while it formats.
 * fpmode.h is not enough: printf() takes its rounding from the x87 unit. */
struct conventions {
    locale_t ours, callers;
    fenv_t mode;
};

/* The rest of this file is for use between these two. If the first fails, skip the second. */
rill_status conventions_suspend(struct conventions *saved);
void conventions_resume(const struct conventions *saved);

/* The fewest digits that round to `value` in its dtype, and the nearest such: 1.0, 1e-05, nan. */
void write_shortest(struct text *text, double value, rill_dtype dtype);

/* Far cheaper than finding out. */
size_t shortest_length_bound(double value, rill_dtype dtype);

/* As TensorFlow does: %.6g, or %.9g if that loses the value; for float64, 15 and 17. */
void write_general(struct text *text, double value, rill_dtype dtype);

#endif
