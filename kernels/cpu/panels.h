/* Rill's own product of real matrices. Unlike OpenBLAS's, it does not copy `a` or clear `c`, and it
 * hands over a few rows of the result at a time, while they are in the cache. */
#ifndef KERNELS_CPU_PANELS_H
#define KERNELS_CPU_PANELS_H

#include "kernels/cpu/blas.h"
#include "kernels/cpu/cpu.h"

/* In one of the matrices of a kernel that has a product. */
static inline char *matrix_element(const rill_kernel *kernel, void *const buffers[],
                                   const rill_matrix *matrix, int64_t batch, int64_t row,
                                   int64_t column)
{
    const rill_product *p = kernel->product;
    int64_t offset = matrix->batch.offset;
    for (size_t axis = p->rank; axis-- > 0; batch /= p->dims[axis])
        offset += batch % p->dims[axis] * matrix->batch.strides[axis];
    offset += matrix->transposed ? column * matrix->lead + row : row * matrix->lead + column;
    return (char *)buffers[matrix->batch.buffer] + offset * (ptrdiff_t)dtypes[kernel->dtype].size;
}

/* Whether panels_multiply() serves such a product, whose bits are then the same however it is cut.
 */
static inline bool panels_suit(const struct cpu *cpu, rill_dtype dtype, int64_t m, int64_t n,
                               int64_t k)
{
    return cpu->products->patches[dtype] && m > 1 && n > 1 && (m * n >= 64 || k <= 64);
}

/* How many panels of `b` are multiplied in one pass over `a`. Wider tiles save nothing. */
int64_t panels_in_block(const struct cpu *cpu, int64_t k);

/* A whole `b` can be packed beforehand. Its panels follow each other, each with all k rows, so the
 * one at a column starts `column * k` elements in. Its size is 0 if that would gain nothing. */
size_t panels_packed_bytes(const struct cpu *cpu, const struct gemm *gemm);

/* `to` is where the panel of the first of these columns goes. */
void panels_pack(const struct cpu *cpu, const struct gemm *gemm, void *to);

/* The rows of `c` that are begun before the first is finished, of a product with `m`. */
int64_t panels_rows_at_once(int64_t m, int64_t k);

/* A finished block, as a product of its own, and where it starts in the whole. */
typedef void block_done_fn(void *context, const struct gemm *block, int64_t row, int64_t column);

/* The dtype must have a loop in cpu->products. `done` may be NULL. */
rill_status panels_multiply(const struct cpu *cpu, const struct gemm *gemm, block_done_fn *done,
                            void *context);

#endif
