/* Where a tensor's bytes are, and who allocated them. */
#ifndef OPS_STORAGE_H
#define OPS_STORAGE_H

#include "ops/tensor.h"
#include "scheduler/data/allocator.h"

/* Wait for the tensor's buffer, which is then `*data`; that is NULL if it has none. */
rill_status storage_inspect(rill_tensor *t, const rill_data **data, struct allocation *allocation);

#endif
