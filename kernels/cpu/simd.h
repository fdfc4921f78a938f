/* The inner loops. The files in simd/ are compiled once for each instruction set, and each fills
 * one of these tables. A missing entry is a combination that the ops never ask for. */
#ifndef KERNELS_CPU_SIMD_H
#define KERNELS_CPU_SIMD_H

#include "base/dtype.h"

#include <rill/backend.h>

/* The tables have room for more opcodes. An entry past that does not compile. */
enum { OPCODE_LIMIT = 96, KIND_LIMIT = RILL_KERNEL_RMS_NORM + 1 };

/* `out` may be exactly one of the operands. */
typedef void block_fn(void *out, const void *a, const void *b, const void *c, size_t n);

/* By opcode, and the dtype of the last operand. */
typedef block_fn *const op_loops[OPCODE_LIMIT][DTYPE_LIMIT];
typedef block_fn *const cast_loops[DTYPE_LIMIT][DTYPE_LIMIT]; /* from, to */

/* See phrases.h. The second operand of their loops is four numbers of 4 bytes, which end with
 * those of their steps. */
enum { QUANTIZE_UINT8, QUANTIZE_INT8, DEQUANTIZE_UINT8, DEQUANTIZE_INT8, N_PHRASES };

struct elementwise_loops {
    block_fn *phrases[N_PHRASES];
    op_loops ops;
    cast_loops casts;
    void (*count)(int64_t *out, int64_t first, int64_t step, size_t n);
};

/* A unary function of whole lines. With each, it starts to fetch one more from each of `later`. */
enum { FETCHED_TOGETHER = 3 };
typedef void fetching_fn(void *out, const void *a, size_t lines,
                         const char *const later[FETCHED_TOGETHER]);

struct function_loops {
    op_loops ops;
    fetching_fn *fetching[OPCODE_LIMIT][RILL_FLOAT64 + 1];
};

/* Copy `n` elements. The strides count elements. */
typedef void copy_fn(void *out, ptrdiff_t out_stride, const void *in, ptrdiff_t stride, size_t n);

/* out[row * out_lead + column] = in[column * lead + row]. */
typedef void transpose_fn(void *out, ptrdiff_t out_lead, const void *in, ptrdiff_t lead,
                          size_t rows, size_t columns);

struct move_loops {
    copy_fn *copies[LARGEST_ELEMENT + 1]; /* by element size */
    transpose_fn *transposes[LARGEST_ELEMENT + 1];
    /* The leads count bytes. */
    void (*copy_rows)(void *out, ptrdiff_t out_lead, const void *in, ptrdiff_t lead, size_t rows,
                      size_t bytes);
    /* Copy without reading `out` into the cache. Other threads may see it after end_streaming(). */
    void (*stream)(void *out, const void *in, size_t bytes);
    void (*end_streaming)(void);
    /* The commonest last steps, which stream their result: whole lines of it. */
    block_fn *streamed[OPCODE_LIMIT][RILL_FLOAT64 + 1];
    /* The rows of `out` are whole lines, and at least a line's worth. Some sizes have none. */
    transpose_fn *streamed_transposes[LARGEST_ELEMENT + 1];
};

/* Fold `n` elements into `total`, or start it from them if `fresh`. The searches keep the index of
 * the best in `where`. `along` folds all into one total, and in[0] has index `index`. `across`
 * folds in[i] into total[i], and all have that index. */
typedef void fold_fn(void *total, int64_t *where, const void *in, size_t n, int64_t index,
                     bool fresh);

/* As `along` or `across`, and store each new total, joined to its `carry` unless that is NULL.
 * Along a run, `out` may be NULL too. */
typedef void scan_fn(void *total, const void *carry, void *out, const void *in, size_t n,
                     bool fresh);

/* As `along` on each of FOLDED_TOGETHER runs that start `lead` apart, whose length is a multiple of
 * 32; or as `across` on each of them in turn. Memory delivers a few streams faster than one. */
typedef void folds_fn(void *totals, const void *in, ptrdiff_t lead, size_t n, bool fresh);

enum { FOLDED_TOGETHER = 4, LONGEST_SCAN = 512 };

struct fold {
    fold_fn *along, *across;
    rill_dtype total; /* float32 sums are kept in float64 */
    scan_fn *scan_along, *scan_across;
};

/* For real floats, whose totals are doubles. */
struct statistic_loops {
    /* Store totals / divisor, and return whether all of those are finite. */
    bool (*quotients)(void *out, const double *totals, double divisor, size_t n);
    bool (*all_finite)(const void *values, size_t n);
    /* Add differences from a mean, and their squares, as a fold does. */
    void (*along)(double *sum, double *squares, double mean, const void *in, size_t n);
    void (*across)(double *sums, double *squares, const double *means, const void *in, size_t n);
    /* Replace the means in `out` by the kernel's results. Returns false if it has left a NaN for
     * one that doubles could not find. */
    bool (*variances)(void *out, const double *sums, const double *squares, size_t n,
                      const rill_kernel *kernel);
};

struct fold_loops {
    struct fold folds[KIND_LIMIT][DTYPE_LIMIT];
    folds_fn *sums_along[DTYPE_LIMIT], *sums_across[DTYPE_LIMIT]; /* of real floats */
    struct statistic_loops statistics[RILL_FLOAT64 + 1];
    /* Whether each is finite, and at least `least` in size. */
    bool (*all_in_range)(const double *values, size_t n, double least);
};

/* How to normalise rows. Each result is times `gain` and then plus `bias`, unless NULL. */
struct row_form {
    size_t n;
    double epsilon;
    const void *gain, *bias;
    bool streams;
};

/* Consecutive rows, with `room` for them all. Any of the three may be exactly another. */
typedef void row_fn(void *out, const void *in, void *room, size_t rows,
                    const struct row_form *form);

/* Rows are summed this many at a time, and those sums are added up in order, in a double. */
enum { STRETCH = 1024 };

/* Store the sum of each stretch, of some function of each element and `number`. */
typedef void stretches_fn(double *sums, void *out, const void *in, size_t n, double number);

/* The passes of a row_fn, with the same bits, for a row that several workers share. */
struct row_passes {
    double (*peak)(const void *in, size_t n);
    stretches_fn *powers;            /* e^(x - number), which it alone stores */
    stretches_fn *offsets, *squares; /* x - number, and its square */
    /* Of a norm; 0 if the row needs the care that only a row_fn takes. */
    double (*scale)(double squares, double mean, const struct row_form *form);
    void (*finish)(void *out, const void *in, double shift, double scale,
                   const struct row_form *form);
};

struct row_loops {
    row_fn *whole[KIND_LIMIT][RILL_FLOAT64 + 1];
    struct row_passes passes[RILL_FLOAT64 + 1];
};

/* Keys are signed integers of 32 bits, or of 64 for elements of that size. */
struct key_loops {
    void (*sort)(void *keys, size_t n);
    /* These two need 1,024 keys. The median is that of a sample. */
    int64_t (*median)(const void *keys, size_t n);
    /* Put the keys that are below the pivot first, and return how many they are. */
    size_t (*partition)(void *keys, size_t n, int64_t pivot);
};

/* In the order of a sort, where both zeros are equal and NaN is the largest. `flip` is -1 for keys
 * in the opposite order, or else 0. */
struct order_loops {
    /* Returns whether a key does not tell its value's bits. */
    bool (*encode)(void *keys, const void *values, size_t n, int flip);
    void (*decode)(void *values, const void *keys, size_t n, int flip); /* perhaps in place */
    /* How many of `sorted` are below each value, or with `right`, not above it. */
    void (*search)(int64_t *out, const void *values, size_t n, const void *sorted, int64_t count,
                   bool right);
};

struct sort_loops {
    struct key_loops narrow, wide;
    struct order_loops orders[DTYPE_LIMIT];
};

/* A value's slot is 1 more than its bin. Outside all of them it is 0 or `count` + 1. */
struct bins {
    int32_t count;
    const void *edges; /* NULL if each integer is its own bin */
    double scale;      /* bins, or cells, for each unit of the values */
    double margin;     /* if they are even: how far an edge may lie from its place, in bins */
    /* Otherwise the values from `low` are cut into equal cells. Each has a start, and a search from
     * there need see only `crowd` edges. */
    double low;
    uint32_t cells, crowd, *starts;
};

typedef void slots_fn(uint32_t *slots, const void *values, size_t n, const struct bins *bins);

struct bin_loops {
    slots_fn *own[DTYPE_LIMIT];
    /* Prepare for `even`, and tell whether the edges suit it. */
    bool (*is_even[DTYPE_LIMIT])(struct bins *bins);
    slots_fn *even[DTYPE_LIMIT];
    /* Prepare for `uneven`, given the number of cells and room for their starts. */
    void (*index[DTYPE_LIMIT])(struct bins *bins);
    slots_fn *uneven[DTYPE_LIMIT];
};

#define SIMD_TABLES(isa)                                     \
    extern const struct elementwise_loops elementwise_##isa; \
    extern const struct function_loops functions_##isa;      \
    extern const struct fold_loops folds_##isa;              \
    extern const struct row_loops rows_##isa;                \
    extern const struct move_loops moves_##isa;              \
    extern const struct bin_loops bins_##isa;                \
    extern const struct sort_loops sorts_##isa

SIMD_TABLES(baseline);
SIMD_TABLES(avx2);
SIMD_TABLES(avx512);

/* Compiled once, in scalar.c: what gains nothing from wider vectors. */
extern op_loops scalar_ops;
extern cast_loops scalar_casts;

#endif
