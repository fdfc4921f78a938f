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

/* Powers of a root of unity, among a transform's tables. Power e is `coarse`[e >> bits] times 1 +
 * `fine`[the low bits of e], so that two short tables lose little to one long one. */
typedef struct {
    Index coarse, fine, bits;
} Roots;

/* One launch of a Fourier transform; see fourier/plan.h. */
typedef struct {
    Index first_outer, inner, n, terms, size;
    Index length, done;   /* of its own transforms; and the product of the earlier passes' */
    Index columns, shift; /* how many transforms it does; and a group has 2^shift of them */
    Index stages, n_stages, places; /* the first and the last say where in the schedule they are */
    Roots turns, halves;            /* of `size`, between passes; and of `n`, for real numbers */
    Index chirp;                    /* where it is in the tables, if `size` is more than `terms` */
    Index reads_operand, filters, writes_result, is_inverse;
} Pass;

/* A stage has this many ints in the schedule. Its reciprocal is that of its stride, as for an Axis.
 * In the tables it has the roots of its radix, and then [radix - 1, stride] twiddle factors. */
enum { STAGE_RADIX, STAGE_STRIDE, STAGE_RECIPROCAL, STAGE_TABLE, STAGE_INTS };
enum { LARGEST_UNROLLED = 8 }; /* a stage of a larger radix needs a second tile */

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
