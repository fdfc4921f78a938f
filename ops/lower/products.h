/* Lowering the kernels that multiply matrices. Each returns a failure, or NULL. */
#ifndef OPS_LOWER_PRODUCTS_H
#define OPS_LOWER_PRODUCTS_H

#include "ops/lower/job.h"

/* Set how BLAS can read the last two axes of `t`. False if it cannot. */
bool matrix_layout(const rill_tensor *t, rill_matrix *matrix);

/* The operands have such a layout. */
struct failure *lower_product(struct job *job, const struct held *held);

/* So have the queries, transposed keys and values. A bias may follow, whose rows are dense. */
struct failure *lower_attention(struct job *job, const rill_tensor *t, const struct held *held);

#endif
