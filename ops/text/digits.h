/* Floats in decimal, for use under conventions_suspend(). */
#ifndef OPS_TEXT_DIGITS_H
#define OPS_TEXT_DIGITS_H

#include "ops/text_buffer.h"

/* The fewest digits that round to `value` in its dtype, and the nearest such: 1.0, 1e-05, nan. */
void write_shortest(struct text *text, double value, rill_dtype dtype);

/* Far cheaper than finding out. */
size_t shortest_length_bound(double value, rill_dtype dtype);

/* As TensorFlow does: %.6g, or %.9g if that loses the value; for float64, 15 and 17. */
void write_general(struct text *text, double value, rill_dtype dtype);

#endif
