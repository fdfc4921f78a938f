/* Describing a job's kernel. Each starts the operands that it needs. It returns a
 * failure, or NULL. */
#ifndef OPS_LOWER_KERNELS_H
#define OPS_LOWER_KERNELS_H

#include "ops/build.h"
#include "ops/lower/job.h"

/* The kernel that computes `t`, whose held op is `held`. */
struct failure *lower_held(struct job *job, rill_tensor *t, const struct held *held);

/* The kernel that stores one piece of a result of this dtype. */
struct failure *lower_piece(struct job *job, rill_dtype dtype, const struct piece *piece);

/* A stored operand, with `rank` of these strides. */
struct failure *lower_operand(struct job *job, rill_tensor *t, const int64_t strides[], size_t rank,
                              rill_operand *operand);

#endif
