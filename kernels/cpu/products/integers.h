/* What products and convolutions of 8-bit integers share. The microkernel multiplies the bytes as
 * they are, and the zero points come in through sums of rows and columns:
 *
 *     sum (a - y)(b - z) = sum a b - y sum b - z sum (a - y) */
#ifndef KERNELS_CPU_PRODUCTS_INTEGERS_H
#define KERNELS_CPU_PRODUCTS_INTEGERS_H

#include "kernels/cpu/products/pack.h"
#include "kernels/cpu/products/tiling.h"

/* It heads a larger struct. */
struct multiplying {
    struct tiling tiling;
    int64_t terms;
    const char *panels;
    /* If there is one y and every z is 0, as is usual: -y sum b, for each column. */
    const int32_t *first_sums;
};

struct integer_nest {
    struct nest nest;
    const struct multiplying *of;
    int64_t batch, row; /* the tile's first, within its matrix */
    int32_t *row_sums;  /* of the present block, less their zero points, unless `first_sums` */
};

static inline bool is_a_byte(rill_dtype dtype)
{
    return dtype == RILL_INT8 || dtype == RILL_UINT8;
}

/* For `k` bytes along the depth. */
static inline int64_t count_terms(const struct cpu *cpu, int64_t k)
{
    return CEIL_DIV(k, cpu->integers->microkernel.b_size);
}

/* Whether bytes of `a` that start here are terms as they lie. */
static inline bool are_terms(const struct cpu *cpu, const rill_kernel *kernel, const void *bytes)
{
    return cpu->integers->microkernel.b_size == sizeof(int32_t) &&
           !cpu->integers->shifts[kernel->integers->a_dtype == RILL_INT8] &&
           (uintptr_t)bytes % sizeof(int32_t) == 0;
}

/* For `b`, which has `taps` matrices of `k` by `n`, one element apart. */
rill_packing integers_packing(const struct cpu *cpu, const rill_kernel *kernel,
                              const rill_operand *b, int64_t taps, int64_t k, int64_t n,
                              int64_t down, int64_t across);

/* For a nest's `find_rows`, once it has set the pointers to rows with `bytes` in all their runs. */
void integers_sum_rows(const struct nest *nest, const struct block *block, const char *pointers[],
                       int64_t bytes);

/* Finish a nest whose rows are described, and run it on a box of the result. */
rill_status integers_multiply(struct integer_nest *it, struct sink *sink, struct box box);

/* Run the tiles of `matrices` products with `m` rows. */
rill_status integers_run(struct multiplying *it, int64_t matrices, int64_t m);

#endif
