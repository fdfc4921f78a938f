/* The inner loops. The files in simd/ are compiled once for each instruction set, and each fills
 * one of these tables. A missing entry is a combination that the ops never ask for. */
#ifndef KERNELS_CPU_SIMD_H
#define KERNELS_CPU_SIMD_H

#include "base/dtype.h"

#include <rill/backend.h>

enum { OPCODE_LIMIT = RILL_OP_LOGICAL_NOT + 1, KIND_LIMIT = RILL_KERNEL_MATMUL + 1 };

/* `out` may be exactly one of the operands. */
typedef void block_fn(void *out, const void *a, const void *b, const void *c, size_t n);

/* Copy `n` elements that lie `stride` apart. */
typedef void gather_fn(void *out, const void *in, ptrdiff_t stride, size_t n);

struct elementwise_loops {
    block_fn *ops[OPCODE_LIMIT][DTYPE_LIMIT];  /* by the dtype of the last operand */
    block_fn *casts[DTYPE_LIMIT][DTYPE_LIMIT]; /* from, to */
    gather_fn *gathers[9];                     /* by element size */
};

/* Fold `n` elements into `total`, or start it from them if `fresh`. The searches keep the index of
 * the best in `where`. `along` folds all into one total, and in[0] has index `index`. `across`
 * folds in[i] into total[i], and all have that index. */
typedef void fold_fn(void *total, int64_t *where, const void *in, size_t n, int64_t index,
                     bool fresh);

struct fold {
    fold_fn *along, *across;
    rill_dtype total; /* float32 sums are kept in float64 */
};

/* `out` may be exactly `in`. */
typedef void row_fn(void *out, const void *in, size_t n, double epsilon);

struct fold_loops {
    struct fold folds[KIND_LIMIT][DTYPE_LIMIT];
    row_fn *rows[KIND_LIMIT][DTYPE_LIMIT];
};

#define SIMD_TABLES(isa)                                     \
    extern const struct elementwise_loops elementwise_##isa; \
    extern const struct fold_loops folds_##isa

SIMD_TABLES(baseline);
SIMD_TABLES(avx2);
SIMD_TABLES(avx512);

#endif
