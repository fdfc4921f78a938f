/* Offering a quantized product to the scope's device as one kernel; see rill/backend.h. */
#ifndef OPS_LIBRARY_QUANTIZED_KINDS_H
#define OPS_LIBRARY_QUANTIZED_KINDS_H

#include "ops/decompose.h"

/* Each has two factors, and then their zero points, or the scales and zero points of the second. */
enum { QUANTIZED_PLACES = 4 };

/* That kernel, or else its decomposition. Nothing is empty, and a place with no operand is NULL. It
 * is not recorded. */
rill_tensor *quantized_kernel(rill_scope *s, struct operation op, rill_dtype dtype,
                              rill_shape shape, rill_tensor *const places[QUANTIZED_PLACES]);

/* For a decomposition: put its operands back in their places. */
void quantized_places(const struct operation *op, rill_tensor *const operands[],
                      rill_tensor *places[QUANTIZED_PLACES]);

/* A checked zero point as a kernel takes it: in `dtype`, or NULL if it is known to be 0. */
rill_tensor *zero_point_for_kernel(rill_scope *s, rill_tensor *zero_point, rill_dtype dtype);

#endif
