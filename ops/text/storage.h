/* A tensor's storage as text, for its caller and for the memory log. */
#ifndef OPS_TEXT_STORAGE_H
#define OPS_TEXT_STORAGE_H

#include <rill/tensor.h>

/* Tell the memory log that this new datum will hold `t`, from the kernel `name`. Returns the datum;
 * on failure, releases it and returns NULL. Passes NULL on. */
rill_data *storage_label(rill_data *data, const rill_tensor *t, const char *name);

/* The same, but the datum is kept if this fails. */
rill_status storage_describe(rill_data *data, const rill_tensor *t, const char *name);

#endif
