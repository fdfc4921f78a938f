#ifndef OPS_MATMUL_H
#define OPS_MATMUL_H

#include "ops/tensor.h"

/* Set how BLAS can read the last two axes of `t`. False if it cannot. */
bool matrix_layout(const rill_tensor *t, rill_matrix *matrix);

#endif
