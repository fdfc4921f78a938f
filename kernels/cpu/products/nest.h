/* The one loop nest around the microkernels, which every kind of product and convolution shares.
 *
 * A block of rows of `a` stays in the second-level cache while the panels of `b` go by it, and the
 * next ones are fetched. The caller says where the rows lie and how the panels are made. */
#ifndef KERNELS_CPU_PRODUCTS_NEST_H
#define KERNELS_CPU_PRODUCTS_NEST_H

#include "base/util.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/products/microkernels.h"

/* Fixed, because rounding depends on it: a block's terms are summed before they join `c`. A block
 * that cuts a run starts at a multiple of 32. */
enum { BLOCK_DEPTH = 512 };

/* The columns that are finished before the next are begun, so that a map finds them in a cache. */
enum { SLAB_COLUMNS = 512 };

/* Pointers to runs that a patch may have. */
enum { MOST_POINTERS = 3072, MOST_RUNS = MOST_POINTERS / STRIP_ROWS };

/* A box of a result. */
struct box {
    int64_t row, rows, column, columns;
};

/* A box of a nest's own result, and some of its terms: whole runs, or a part of one. */
struct block {
    struct box box;
    int64_t run, runs, first, depth;
};

struct room {
    char *at;
    ptrdiff_t lead; /* in bytes */
};

struct nest {
    const struct cpu *cpu;
    const struct microkernel *microkernel;
    int64_t m, n, runs, depth;

    /* Set the pointers of a patch. With `copies_a`, there is room for the rows. */
    void (*find_rows)(const struct nest *nest, const struct block *block, const char *pointers[],
                      const struct room *room);
    bool copies_a;

    /* One of three: `b` as panels_bytes() describes it; or its rows as they lie, if `b_lead`, in
     * bytes, is not 0; or else a function that makes those panels for a block. */
    const char *b;
    ptrdiff_t b_lead;
    void (*pack)(const struct nest *nest, const struct block *block, char *room);

    void *room; /* optional: scratch memory of some megabytes, with which it cannot fail */

    struct target to;
    bool adds;     /* to what `c` holds */
    bool reuses_c; /* each box goes to the start of `to.c`; see nest_rows_at_once() */

    /* Optional: a row that all the sums start from, or a function that starts those of a block. */
    const char *first_sums;
    void (*start)(const struct nest *nest, const struct block *block, const struct target *to);
    /* Optional. It gets each finished box, with its place in the whole result. */
    void (*done)(void *context, const struct target *to, int64_t rows, int64_t columns);
    void *context;
};

rill_status nest_multiply(const struct nest *nest);

/* The rows of a block, for a product with `k` terms. Tiles that are no taller read `b` once. */
int64_t nest_block_rows(const struct cpu *cpu, const struct microkernel *microkernel, int64_t k);

/* The rows of `c` that are begun before the first is finished, of a product with `m`. */
int64_t nest_rows_at_once(const struct cpu *cpu, const struct microkernel *microkernel, int64_t m,
                          int64_t k);

/* A packed matrix is its panels in turn, each with all of its `k` rows. So the one at a column
 * starts this many bytes in, and `n` columns take this many. */
static inline int64_t panels_bytes(const struct microkernel *microkernel, int64_t k, int64_t n)
{
    return ROUND_UP(n, microkernel->lanes) * k * microkernel->b_size;
}

/* The columns in a row of the panel that starts `left` from the end. */
static inline int64_t panel_width(const struct microkernel *microkernel, int64_t left)
{
    return MIN(microkernel->panel, (left + microkernel->lanes - 1) & -microkernel->lanes);
}

/* The size of the fewest pieces of at most `most` that are alike, rounded up to a unit. */
static inline int64_t evenly(int64_t length, int64_t most, int64_t unit)
{
    return length <= most ? ROUND_UP(length, unit)
                          : ROUND_UP(CEIL_DIV(length, CEIL_DIV(length, most)), unit);
}

static inline int64_t block_depth(int64_t k)
{
    return k <= BLOCK_DEPTH ? k : evenly(k, BLOCK_DEPTH, 32);
}

#endif
