/* Reductions and scans of floats run at full speed, and note whether a total has left the range of
 * its type. Only those totals are then found again, with an extended range. */
#ifndef KERNELS_CPU_EXTENDED_H
#define KERNELS_CPU_EXTENDED_H

#include "kernels/cpu/plan.h"

/* Whether none of `n` totals of a sum or a product has overflowed, and no product underflowed. */
bool totals_are_in_range(const struct plan *plan, const rill_kernel *kernel, const void *totals,
                         size_t n);

/* Compute again each stored sum or statistic that is not finite, or product that is not normal. */
rill_status extended_redo(const struct plan *plan, const rill_kernel *kernel);

#endif
