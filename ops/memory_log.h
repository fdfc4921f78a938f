/* What the memory log says of a tensor, in TensorFlow's terms. */
#ifndef OPS_MEMORY_LOG_H
#define OPS_MEMORY_LOG_H

#include "ops/text_buffer.h"

#include <rill/tensor.h>

const char *tensorflow_name(rill_dtype dtype);

/* Its dtype and shape. */
void write_tensor_type(struct text *text, const rill_tensor *t);

/* Tell the memory log that this new datum will hold `t`, from the kernel `name`. Returns the datum;
 * on failure, releases it and returns NULL. Passes NULL on. */
rill_data *storage_label(rill_data *data, const rill_tensor *t, const char *name);

/* The same, but the datum is kept if this fails. */
rill_status storage_describe(rill_data *data, const rill_tensor *t, const char *name);

#endif
