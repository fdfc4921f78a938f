/* Fusion: turning a tensor, and the held-back element-wise ops beneath it, into one map. */
#ifndef OPS_LOWER_FUSE_H
#define OPS_LOWER_FUSE_H

#include "ops/lower/job.h"

/* A held op that is no map, such as a matmul, to whose result a map is applied. */
struct core {
    rill_tensor *tensor; /* NULL: there is none. This and `held` have references. */
    struct held held;
};

/* Accepts NULL. */
void core_release(struct core *core);

/* The map that computes `t`, whose held op is `held`. It may absorb one `core`, and is then that
 * kernel's `after` map. On failure, `*failure` is the cause, with a reference. */
const rill_map *fuse_result(struct job *job, rill_tensor *t, const struct held *held,
                            struct core *core, struct failure **failure);

/* The map that gives `t`, cast to `dtype`, to a kernel as its `before`. */
const rill_map *fuse_operand(struct job *job, rill_tensor *t, rill_dtype dtype,
                             bool in_stored_order, struct failure **failure);

/* The map of the terms that `t` is a sum of: the opcode of `held`, on its two operands. */
const rill_map *fuse_terms(struct job *job, rill_tensor *t, const struct held *held,
                           struct failure **failure);

/* For a steps_fn. Each adds a step to the map, and returns its index. */
int step_positions(struct fusion *f, rill_tensor *t);
int step_number(struct fusion *f, rill_dtype dtype, double value);
int step_whole(struct fusion *f, uint64_t value);
int step_cast(struct fusion *f, int value, rill_dtype dtype);
int step_unary(struct fusion *f, rill_opcode opcode, int x);
int step_binary(struct fusion *f, rill_opcode opcode, int a, int b); /* of one dtype */

#endif
