/* A taint is a number that the layer above puts on a datum, and that spreads, in submission order,
 * to whatever tasks write from it. Of several, the highest wins. Tensors use it to tell that a
 * datum was made from a value that needs a gradient; see ops/escape.h.
 *
 * Only a submit that names a tainted datum pays for this. Taints below the runtime's `least_taint`
 * have lapsed, and are wiped as they are met. The lines order the submits, so the atomics are
 * relaxed; they are atomic because a child does not hold the lock of its datum's own line.
 */
#ifndef SCHEDULER_DATA_TAINT_H
#define SCHEDULER_DATA_TAINT_H

#include "scheduler/data/data.h"

/* Even if that has lapsed. */
static inline bool data_is_tainted(const rill_data *data)
{
    return LOAD_RELAXED(&data->line.taint) != 0;
}

/* 0 if it has none, or that has lapsed. */
static inline uint64_t data_taint(const rill_data *data)
{
    uint64_t taint = LOAD_RELAXED(&data->line.taint);
    return taint >= LOAD_RELAXED(&data->rt->least_taint) ? taint : 0;
}

#endif
