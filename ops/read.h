/* Getting values out. */
#ifndef OPS_READ_H
#define OPS_READ_H

#include "ops/tensor.h"

/* rill_read(), with messages that name `function`. */
rill_status tensor_read(rill_tensor *t, void *out, size_t bytes, const char *function);

/* As memcpy(). From this size, the workers share it. */
#define PARALLEL_COPY_BYTES (4 * MIB)
void copy_in_parallel(rill_runtime *rt, void *out, const void *in, size_t bytes);

#endif
