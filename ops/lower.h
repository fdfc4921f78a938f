/* Lowering: from a held-back op to a submitted kernel. */
#ifndef OPS_LOWER_H
#define OPS_LOWER_H

#include "ops/tensor.h"

/* Afterwards `t` has a datum or a failure. Does not wait, but may run tasks to make room. */
void tensor_start(rill_tensor *t);

#endif
