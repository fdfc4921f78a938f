/* Products, convolutions, poolings and attention.
 *
 * A kernel is first described as a problem. Its shape then finds a tiling: the one that tuning has
 * stored, or else the one that is predicted to be fastest. The tiling decides the order of the
 * sums, so it never depends on what is fused, packed, compiled or free. */
#ifndef KERNELS_OPENCL_HEAVY_PROBLEM_H
#define KERNELS_OPENCL_HEAVY_PROBLEM_H

#include "kernels/opencl/call.h"

#include <stdio.h>

_Static_assert(N_SIZES(Product) <= MOST_SIZES && N_SIZES(Attention) <= MOST_SIZES, "they must fit");

/* Tuning stores these two field by field, so neither may change within a version of its format. */
struct shape {
    int64_t kind, dtype, b_dtype;
    int64_t matrices, m, n, k;
    int64_t detail; /* a convolution's taps, a weight's bits, or the width of attention's values */
    int64_t b_along_terms;
};

enum method { DIRECT, TILED, SERIAL, BLAS };

/* See templates/product_tiled.cl. For attention, `columns` are keys and the last three are 1. */
struct tiling {
    int64_t method, rows, columns, down, across, slices, depth, splits;
};

static inline int64_t group_of(const struct tiling *t)
{
    return t->down * t->across * t->slices;
}

enum { A, B, C, D, MOST_INPUTS = 5 };

struct input {
    rill_dtype dtype; /* 0 if it is absent */
    size_t buffer;    /* among the kernel's */
    int64_t reach;    /* in elements, from the buffer's start */
    int64_t run;      /* the most neighbours that one load can take */
    bool along_terms;
};

struct problem {
    struct shape shape;
    struct input inputs[MOST_INPUTS];
    int64_t results; /* how many elements */
    int64_t window_axes, bits;
    bool masks_taps, is_causal;
    double scale;
    union {
        Product product;
        Attention attention;
    };
};

static inline bool is_attention(const struct shape *shape)
{
    return shape->kind == RILL_KERNEL_ATTENTION;
}

/* Runs a problem with a tiling, unless the built kernel does not allow its groups. */
typedef rill_status solve_fn(struct job job, const struct problem *problem,
                             const struct tiling *tiling, void *const inputs[MOST_INPUTS],
                             bool *is_allowed);

#endif
