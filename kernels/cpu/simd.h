/* The inner loops. The files in simd/ are compiled once for each instruction set, and each fills
 * one of these tables. A missing entry is a combination that the ops never ask for. */
#ifndef KERNELS_CPU_SIMD_H
#define KERNELS_CPU_SIMD_H

#include "base/dtype.h"

#include <rill/backend.h>

enum { OPCODE_LIMIT = RILL_OP_RANDOM + 1, KIND_LIMIT = RILL_KERNEL_PLACE + 1 };

/* `out` may be exactly one of the operands. */
typedef void block_fn(void *out, const void *a, const void *b, const void *c, size_t n);

/* Copy `n` elements. The strides count elements. */
typedef void copy_fn(void *out, ptrdiff_t out_stride, const void *in, ptrdiff_t stride, size_t n);

/* By opcode, and the dtype of the last operand. */
typedef block_fn *const op_loops[OPCODE_LIMIT][DTYPE_LIMIT];
typedef block_fn *const cast_loops[DTYPE_LIMIT][DTYPE_LIMIT]; /* from, to */

struct elementwise_loops {
    op_loops ops;
    cast_loops casts;
    copy_fn *copies[LARGEST_ELEMENT + 1]; /* by element size */
    void (*count)(int64_t *out, int64_t first, int64_t step, size_t n);
};

/* Fold `n` elements into `total`, or start it from them if `fresh`. The searches keep the index of
 * the best in `where`. `along` folds all into one total, and in[0] has index `index`. `across`
 * folds in[i] into total[i], and all have that index. */
typedef void fold_fn(void *total, int64_t *where, const void *in, size_t n, int64_t index,
                     bool fresh);

/* As `along`, and store the total after each element. */
typedef void scan_fn(void *total, void *out, const void *in, size_t n, bool fresh);

struct fold {
    fold_fn *along, *across;
    rill_dtype total; /* float32 sums are kept in float64 */
    scan_fn *scan;
};

/* `out` may be exactly `in`. */
typedef void row_fn(void *out, const void *in, size_t n, double epsilon);

struct fold_loops {
    struct fold folds[KIND_LIMIT][DTYPE_LIMIT];
    row_fn *rows[KIND_LIMIT][DTYPE_LIMIT];
};

#define SIMD_TABLES(isa)                                     \
    extern const struct elementwise_loops elementwise_##isa; \
    extern op_loops functions_##isa;                         \
    extern const struct fold_loops folds_##isa

SIMD_TABLES(baseline);
SIMD_TABLES(avx2);
SIMD_TABLES(avx512);

/* Compiled once, in scalar.c: what gains nothing from wider vectors. */
extern op_loops scalar_ops;
extern cast_loops scalar_casts;

#endif
