/* Copies of operands in the layouts that kernels read: once for a program's constants, and
 * otherwise in each run. */
#ifndef KERNELS_OPENCL_HEAVY_WEIGHTS_H
#define KERNELS_OPENCL_HEAVY_WEIGHTS_H

#include "kernels/opencl/heavy/problem.h"

bool weights_prepare(void *state, const rill_kernel *kernel, uint64_t constants,
                     rill_packing *packing);
rill_status weights_pack(void *state, const rill_packing *packing, void *copy, void *source);

/* The program's copy, or else one in scratch space. */
rill_status weights_borrow(struct job job, void **weights);
void weights_return(struct job job, void *weights);

/* Store a strided operand with a map, widened to `dtype`. With a `target`, only at its positions.
 */
struct strided {
    void *buffer;
    rill_dtype dtype;
    size_t rank;
    const int64_t *dims, *strides;
    int64_t offset;
};
rill_status copy_strided(struct job job, struct strided from, void *to, rill_dtype dtype,
                         const int64_t target[]);

#endif
