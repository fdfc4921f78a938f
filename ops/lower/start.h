/* Starting a tensor: from its held-back op to a submitted kernel. kernels.h describes the kernel,
 * fuse.h writes its maps, and job.h submits it. */
#ifndef OPS_LOWER_START_H
#define OPS_LOWER_START_H

#include "ops/build.h"

/* The name of a held op that is its operand over again, and can share its datum. */
extern const char alias_name[];

/* Afterwards `t`, or its reduced twin, has a datum or a failure. Does not wait, but may run tasks
 * to make room. */
void tensor_start(rill_tensor *t);

/* The same for a new tensor; see build_pieced(). */
void tensor_start_pieces(rill_tensor *t, const char *name, const struct piece pieces[], size_t n);

/* A new tensor of at most DATA_OWN_BYTES with the value of `held`, if one vector loop gives that;
 * otherwise NULL. */
rill_tensor *tensor_computed(rill_device *device, rill_dtype dtype, rill_shape shape,
                             const struct held *held);

/* The datum that will hold `t`; NULL on failure. */
rill_data *tensor_new_datum(const rill_tensor *t, const char *name);

#endif
