/* Rill's own product of real matrices. Unlike OpenBLAS's, it seldom copies `a`, does not clear `c`,
 * and can take `b` ready packed. */
#ifndef KERNELS_CPU_PRODUCTS_GEMM_H
#define KERNELS_CPU_PRODUCTS_GEMM_H

#include "kernels/cpu/blas.h"
#include "kernels/cpu/products/nest.h"

/* Of an operand whose first strides are for a product's batch. */
static inline int64_t batch_offset(const rill_product *p, const rill_operand *operand,
                                   int64_t batch)
{
    int64_t offset = operand->offset;
    for (size_t axis = p->rank; axis-- > 0; batch /= p->dims[axis])
        offset += batch % p->dims[axis] * operand->strides[axis];
    return offset;
}

static inline int64_t matrix_offset(const rill_matrix *matrix, int64_t row, int64_t column)
{
    return matrix->transposed ? column * matrix->lead + row : row * matrix->lead + column;
}

/* In one of the matrices of a kernel that has a product. */
static inline char *matrix_element(const rill_kernel *kernel, void *const buffers[],
                                   const rill_matrix *matrix, int64_t batch, int64_t row,
                                   int64_t column)
{
    int64_t offset =
        batch_offset(kernel->product, &matrix->batch, batch) + matrix_offset(matrix, row, column);
    return (char *)buffers[matrix->batch.buffer] + offset * (ptrdiff_t)dtypes[kernel->dtype].size;
}

static inline bool is_one_matrix(const rill_product *p, const rill_matrix *matrix)
{
    for (size_t axis = 0; axis < p->rank; axis++)
        if (p->dims[axis] > 1 && matrix->batch.strides[axis])
            return false;
    return true;
}

static inline const struct microkernel *microkernel_of(const struct cpu *cpu, rill_dtype dtype)
{
    return dtype == RILL_FLOAT32 ? &cpu->products->floats : &cpu->products->doubles;
}

/* Whether Rill's own kernels serve such a product, whose bits are then the same however it is cut.
 * OpenBLAS takes the others, which are dot products or nearly so. */
static inline bool gemm_is_own(rill_dtype dtype, int64_t m, int64_t n, int64_t k,
                               const rill_matrix *b)
{
    return dtype_is(dtype, KIND_FLOAT) && n > 1 &&
           (m > 1 ? m * n >= 64 || k <= 64 : n >= 64 && !b->transposed);
}

struct gemm_nest {
    struct nest nest;
    const struct gemm *gemm;
};

/* `panels` is NULL, or `b` from gemm_pack(). The caller may then set the nest's target and `done`.
 */
void gemm_nest_init(struct gemm_nest *it, const struct cpu *cpu, const struct gemm *gemm,
                    const void *panels);

void gemm_multiply_row(const struct cpu *cpu, const struct gemm *gemm);

/* Whether gemm_multiply() goes by the nest, and so can take an epilogue. */
static inline bool gemm_is_nested(const struct gemm *g)
{
    return g->m > 1 && gemm_is_own(g->dtype, g->m, g->n, g->k, g->b_layout);
}

rill_status gemm_multiply(const struct cpu *cpu, const struct gemm *gemm,
                          const struct epilogue *epilogue);

/* Store the panels of a `k` by `n` matrix. */
void gemm_pack(const struct cpu *cpu, const struct microkernel *microkernel, char *panels,
               const char *b, const rill_matrix *layout, int64_t k, int64_t n);

#endif
