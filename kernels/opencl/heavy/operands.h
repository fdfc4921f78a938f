/* A kernel's operands, in the terms of templates/sizes.h. */
#ifndef KERNELS_OPENCL_HEAVY_OPERANDS_H
#define KERNELS_OPENCL_HEAVY_OPERANDS_H

#include "kernels/opencl/heavy/problem.h"

/* The last BATCH_AXES axes of the product's batch, and how many such batches it has. */
Batch batch_of(const rill_product *p);
int64_t batches_in(const rill_product *p);

/* Where an operand starts in one of those. */
int64_t batch_start(const rill_product *p, const rill_operand *operand, int64_t batch);

/* An operand whose first strides are for the batch of `p`. It is absent if it is in buffer 0. */
struct side {
    const rill_operand *operand;
    rill_dtype dtype;
    int64_t lines, line_step, terms, term_step;
};
struct side left_side(const rill_matrix *matrix, rill_dtype dtype, int64_t rows, int64_t columns);
struct side right_side(const rill_matrix *matrix, rill_dtype dtype, int64_t rows, int64_t columns);
void describe_side(const rill_product *p, struct side side, struct input *input,
                   Matrices *matrices);

void describe_axes(const rill_windows *w, Axis axes[3]);
int64_t reach_of_images(const rill_windows *w);
int64_t taps_of(const rill_windows *w);

/* The furthest that the problem indexes. Loads count in bytes, so a larger element counts as
 * several. */
double reach_of(const struct problem *problem);

#endif
