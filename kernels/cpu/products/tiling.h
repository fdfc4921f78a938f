/* Spreading the tiles of a product or a convolution over the workers, and finishing each.
 *
 * The result is seen as rows of `n`. Its `after` map is applied by the epilogue as far as can be,
 * and then by the evaluator. An epilogue could hide a sum that has overflowed, so a tile that
 * raises the processor's flag is done again without it, and those sums are mended. */
#ifndef KERNELS_CPU_PRODUCTS_TILING_H
#define KERNELS_CPU_PRODUCTS_TILING_H

#include "kernels/cpu/products/nest.h"
#include "kernels/cpu/tail.h"

struct tiling;

/* What a part does with its sums. */
struct sink {
    const struct tiling *tiling;
    const struct epilogue *epilogue; /* or NULL */
    bool is_careful;                 /* its epilogue has none of the map */
    bool has_doubts;                 /* some sums of the tile may have overflowed */
    struct tail tail;
};

/* It heads a larger struct. */
struct tiling {
    const struct cpu *cpu;
    const rill_kernel *kernel;
    void *const *buffers;
    int64_t n;
    const float *bias;  /* a row that is added to the sums before the map; or NULL */
    bool has_epilogues; /* whatever computes the sums can apply one */
    int64_t rows, columns, rows_at_once; /* of a tile, at most */
    int64_t count, per_part;
    const struct bests *bests; /* see best.h; or NULL */
    /* With those, it takes each finished box of sums. */
    void (*search)(struct sink *sink, const struct target *to, int64_t rows, int64_t columns);

    rill_status (*compute)(const struct tiling *t, int64_t tile, struct sink *sink);
    /* Compute again the sums that are not finite. NULL if they cannot overflow. */
    void (*mend)(const struct tiling *t, const struct target *to, int64_t rows, int64_t columns);
};

/* Set the sides of a tile, for `matrices` products of this size whose `b` is packed already. Bits
 * do not depend on them, so they suit the workers. */
void tiling_cut(struct tiling *t, const struct microkernel *microkernel, int64_t matrices,
                int64_t m, int64_t n, int64_t k);

/* The same, if each tile makes its own panels. */
void tiling_cut_tall(struct tiling *t, const struct microkernel *microkernel, int64_t matrices,
                     int64_t m, int64_t n, int64_t k);

/* Count the tiles, once their sides are set. */
void tiling_count(struct tiling *t, int64_t matrices, int64_t m, int64_t n, int64_t k);

/* One of those. Its row is counted through all the matrices. */
struct box tiling_box(const struct tiling *t, int64_t tile, int64_t m, int64_t n);

/* In multiply-adds: about five microseconds, which is worth a part of its own. */
#define PART_WORK (INT64_C(1) << 18)

/* The same units, for one element with `k` terms. */
int64_t tiling_work(const struct tiling *t, int64_t k);

rill_status tiling_run(const struct tiling *t);

/* Where the sums go for the tile that starts here. */
struct target sink_target(const struct sink *sink, int64_t row, int64_t column);

/* Finish a box of sums. It suits a nest's `done`, whose context is a sink. */
void sink_finish(void *context, const struct target *to, int64_t rows, int64_t columns);

/* Run a nest that computes a tile, and finish what it gives. */
rill_status sink_multiply(struct sink *sink, struct nest *nest, struct target to);

#endif
