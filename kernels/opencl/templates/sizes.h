/* The sizes that some kernels take, each as one argument. This text is both C and OpenCL C.
 * Every field is an Index, so that the host can narrow them all as an array. */
#ifndef KERNELS_OPENCL_TEMPLATES_SIZES_H
#define KERNELS_OPENCL_TEMPLATES_SIZES_H

#define BATCH_AXES 4

/* The axes are listed innermost first. */
typedef struct {
    Index count, rank, dims[BATCH_AXES];
} Batch;

/* Where a batch of matrices lies. A term is a place along the axis that is summed over, and a line
 * is a place along the other: a row of the left factor, or a column of the right. */
typedef struct {
    Index start, line_step, term_step, batch_steps[BATCH_AXES];
} Matrices;

/* See rill_window_axis. `step` is the images' stride. A reciprocal is 2^31 over a size, rounded up.
 */
typedef struct {
    Index input, output, size, stride, dilation, before, after, step, size_reciprocal;
} Axis;

/* [m, k] by [k, n]. In a convolution the rows of `a` are windows, whose terms are [taps, channels],
 * and the batch is the groups. Its `line_step` is then for images, and its `term_step` for
 * channels.
 */
typedef struct {
    Index m, n, k;
    Batch batch;
    Matrices a, b;
    Matrices c,
        d; /* a bias; or the zero points of `a` and `b`; or the scales and zero points of `b` */
    Index channels, channels_reciprocal;
    Axis axes[3];
    Index block, block_bytes_step; /* of weights in blocks, where `b` has a term for each block */

    /* The result has rows of `width`. Each matrix of the batch starts further down or across. */
    Index width, first_row, rows_apart, columns_apart;

    /* The terms are cut into `splits` of `split_depth`, whose sums are stored apart and then added.
     */
    Index splits, split_depth, sums_lead, sums_apart;
    Index tile_rows, tile_columns; /* for a lone work-item */
} Product;

/* [m, k] queries, [k, n] keys and [n, width] values. The mask's and the result's lines are queries.
 */
typedef struct {
    Index m, n, k, width;
    Batch batch;
    Matrices queries, keys, values, mask, lengths, out;
    Index diagonal, ticket;
} Attention;

/* A pooling, or a convolution that has one channel in each group. */
typedef struct {
    Index images, channels, start, image_step, channel_step;
    Axis axes[3];
    Index bias_start, bias_step, excludes_padding;
    Index length; /* the windows along the last axis that a work-item takes */
} Windows;

/* Tiny maps that are launched together; see chain.c. */
enum { CHAIN_BUFFERS = 16, CHAIN_ELEMENTS = 256, CHAIN_STEPS = 12 };
enum {
    CHAIN_LOAD = 1,
    CHAIN_CONSTANT,
    CHAIN_NEGATIVE,
    CHAIN_ABS,
    CHAIN_SQRT,
    CHAIN_ADD,
    CHAIN_SUBTRACT,
    CHAIN_MULTIPLY,
    CHAIN_DIVIDE,
    CHAIN_MAXIMUM,
    CHAIN_MINIMUM
};
typedef struct {
    Index length, code[95];
} Chain;

#endif
