/* Products, convolutions, poolings and attention.
 *
 * A kernel is first described as a problem. Its shape then finds a tiling: the one that tuning has
 * stored, or else the one that is predicted to be fastest. The tiling decides the order of the
 * sums, so it never depends on what is fused, packed, compiled or free. */
#ifndef KERNELS_OPENCL_HEAVY_HEAVY_H
#define KERNELS_OPENCL_HEAVY_HEAVY_H

#include "kernels/opencl/call.h"

#include <stdio.h>

typedef int64_t Index;
#include "kernels/opencl/templates/sizes.h"

#define N_SIZES(type) (sizeof(type) / sizeof(Index))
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

/* ---- operands.c ---- */

/* The last BATCH_AXES axes of the product's batch, and how many such batches it has. */
Batch batch_of(const rill_product *p);
int64_t batches_in(const rill_product *p);

/* Where an operand starts in one of those. */
int64_t batch_start(const rill_product *p, const rill_operand *operand, int64_t batch);

/* An operand whose first strides are for the batch of `p`. It is absent if it is in buffer 0. */
struct side {
    const rill_operand *operand;
    rill_dtype dtype;
    int64_t lines, line_step, terms, term_step;
};
struct side left_side(const rill_matrix *matrix, rill_dtype dtype, int64_t rows, int64_t columns);
struct side right_side(const rill_matrix *matrix, rill_dtype dtype, int64_t rows, int64_t columns);
void describe_side(const rill_product *p, struct side side, struct input *input,
                   Matrices *matrices);

void describe_axes(const rill_windows *w, Axis axes[3]);
int64_t reach_of_images(const rill_windows *w);
int64_t taps_of(const rill_windows *w);

/* The furthest that the problem indexes. Loads count in bytes, so a larger element counts as
 * several. */
double reach_of(const struct problem *problem);

/* ---- factors.c ---- */

bool product_accepts(const struct device *device, const rill_kernel *kernel);

/* A convolution's `b` is the copy that weights.c makes. */
void product_describe(const rill_kernel *kernel, struct problem *problem);

/* ---- weights.c: a convolution reads its weights as [taps, channels, outputs]. ---- */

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

/* ---- tilings.c ---- */

enum { MOST_TILINGS = 256 };

/* Those that the device can run with groups of at most `group`, from the fastest by prediction. */
size_t tilings_list(const struct device *device, const struct shape *shape, int64_t group,
                    struct tiling list[MOST_TILINGS]);

/* The tiles' other sizes, as the templates name them. */
int64_t tiling_buffers(const struct device *device, const struct shape *shape,
                       const struct tiling *t);
int64_t tiling_pass_rows(const struct shape *shape, const struct tiling *t);
int64_t attention_depth(const struct shape *shape);
int64_t attention_width(const struct shape *shape, const struct tiling *t);

/* ---- shapes.c: the problems that a device has met, and their tilings ---- */

struct known {
    struct shape shape;
    struct tiling tiling;
    bool is_tuned;
    size_t runs;
    struct problem *problem; /* the first of its shape; NULL if it has not run */
};

/* With what tuning has stored. NULL if there is no memory. */
struct shapes *shapes_load(const struct device *device);
rill_status shapes_store(const struct device *device);
void shapes_free(struct shapes *shapes);
struct known *shapes_all(const struct device *device, size_t *count);

/* Runs a problem with a tiling, unless the built kernel does not allow its groups. */
typedef rill_status solve_fn(struct job job, const struct problem *problem,
                             const struct tiling *tiling, void *const inputs[MOST_INPUTS],
                             bool *is_allowed);

/* Call that with the problem's own tiling. */
rill_status shapes_solve(struct job job, const struct problem *problem,
                         void *const inputs[MOST_INPUTS], solve_fn *solve);

/* ---- products.c ---- */

solve_fn product_solve;
rill_status launch_product(struct job job);

/* Finish `product.splits` sets of sums, which may be in the result's own buffer. */
rill_status product_finish(struct job job, const struct problem *problem, const Product *product,
                           void *const inputs[MOST_INPUTS], void *sums);

/* ---- large.c ---- */

bool suits_blas(const struct device *device, const struct shape *shape);

/* Does nothing, unless CLBlast `is_trusted`. */
rill_status multiply_large(struct job job, const struct problem *problem,
                           void *const inputs[MOST_INPUTS], bool *is_trusted);

/* ---- attention.c ---- */

bool attention_accepts(const struct device *device, const rill_kernel *kernel);
solve_fn attention_solve;
rill_status launch_attention(struct job job);

/* ---- windows.c: poolings, and convolutions that have one channel in each group ---- */

bool windows_accepts(const rill_kernel *kernel);
rill_status launch_windows(struct job job);

/* ---- tune.c ---- */

rill_status tune(void *state, double seconds, char *report, size_t size);

#endif
