/* Where a tensor's bytes are, and who allocated them. */
#ifndef OPS_STORAGE_H
#define OPS_STORAGE_H

#include "ops/tensor.h"

/* Wait for the tensor's buffer. If it has one, this sets `initialized`, and does bridge_inspect().
 */
rill_status storage_inspect(rill_tensor *t, rill_storage *storage, char *text,
                            const char *function);

#endif
