/* Lowering: from a held-back op to a submitted kernel. */
#ifndef OPS_LOWER_H
#define OPS_LOWER_H

#include "ops/build.h"
#include "ops/job.h"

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

/* Describe a stored operand, with `rank` of these strides. Returns a failure, or NULL. */
struct failure *lower_operand(struct job *job, rill_tensor *t, const int64_t strides[], size_t rank,
                              rill_operand *operand);

#endif
