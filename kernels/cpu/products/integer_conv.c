/* Convolutions of 8-bit integers. A term is as large as a float, so once a pixel's channels have
 * been made into terms, images.c can point at them as if they were floats. */
#include "base/shape.h"
#include "kernels/cpu/products/images.h"
#include "kernels/cpu/products/integers.h"

#include <string.h>

enum { PIECE_BYTES = 16 * KIB };

struct integer_conv {
    struct multiplying multiplying;
    struct images images;
};

bool cpu_accepts_integer_conv(const rill_kernel *kernel)
{
    const rill_windows *w = kernel->windows;
    const rill_window_axis *axes = w->axes;
    return is_a_byte(kernel->integers->a_dtype) && is_a_byte(kernel->integers->b_dtype) &&
           w->groups == 1 && w->channels_last && w->channels <= PIECE_BYTES &&
           (double)axes[0].size * (double)axes[1].size * (double)axes[2].size <= MOST_RUNS &&
           strides_are_row_major(RILL_SHAPE(axes[0].size, axes[1].size, axes[2].size),
                                 w->weights.strides + 2);
}

bool integer_conv_packing(const struct cpu *cpu, const rill_kernel *kernel, rill_packing *packing)
{
    const rill_windows *w = kernel->windows;
    *packing = integers_packing(cpu, kernel, &w->weights, count_taps(w->axes), w->channels,
                                w->outputs, w->weights.strides[1], w->weights.strides[0]);
    return true;
}

/* ---- From bytes to terms. The zero point fills a pixel's last term, and is the padding. ---- */

struct converting {
    const struct cpu *cpu;
    const rill_kernel *kernel;
    const char *bytes;
    int32_t *terms;
    int64_t depth;                           /* the terms in a pixel */
    int64_t length, pieces, count, per_part; /* pixels in a piece, and pieces in a row and in all */
    char zero_point;
};

static void convert(const struct converting *it, void *terms, const char *bytes, int64_t n)
{
    it->cpu->integers->convert_row(terms, bytes, n * it->cpu->integers->microkernel.b_size,
                                   it->kernel->integers->a_dtype == RILL_INT8);
}

static void convert_piece(const struct converting *it, int64_t piece)
{
    const rill_windows *w = it->kernel->windows;
    const int64_t *strides = w->values.strides;
    int64_t row = piece / it->pieces, first = piece % it->pieces * it->length;
    int64_t plane = row / w->axes[1].input, n = MIN(it->length, w->axes[2].input - first);
    int64_t lead = it->depth * it->cpu->integers->microkernel.b_size;
    const char *from =
        it->bytes + (plane / w->axes[0].input * strides[0] + plane % w->axes[0].input * strides[2] +
                     row % w->axes[1].input * strides[3] + first * strides[4]);
    char gathered[PIECE_BYTES];
    if (strides[1] != 1 || strides[4] != lead || lead != w->channels) {
        memset(gathered, it->zero_point, (size_t)(n * lead));
        for (int64_t i = 0; i < w->channels; i++)
            it->cpu->moves->copies[1](gathered + i, lead, from + i * strides[1], strides[4],
                                      (size_t)n);
        from = gathered;
    }
    convert(it, it->terms + (row * w->axes[2].input + first) * it->depth, from, n * it->depth);
}

static rill_status convert_part(size_t index, void *context)
{
    const struct converting *it = context;
    int64_t first = (int64_t)index * it->per_part;
    for (int64_t piece = first; piece < MIN(first + it->per_part, it->count); piece++)
        convert_piece(it, piece);
    return RILL_OK;
}

static rill_status convert_all(struct converting *it)
{
    const rill_windows *w = it->kernel->windows;
    int64_t lead = it->depth * it->cpu->integers->microkernel.b_size, width = w->axes[2].input;
    it->length = MIN(PIECE_BYTES / lead, width);
    it->pieces = CEIL_DIV(width, it->length);
    it->count = w->images * w->axes[0].input * w->axes[1].input * it->pieces;
    it->per_part = MAX(PART_ELEMENTS / (it->length * lead), 1);
    return it->cpu->host->split(it->cpu->device, (size_t)CEIL_DIV(it->count, it->per_part),
                                convert_part, it);
}

/* ---- Multiplying ---- */

static void find_windows(const struct nest *nest, const struct block *block, const char *pointers[],
                         const struct room *room)
{
    const struct integer_conv *c = (const void *)((const struct integer_nest *)nest)->of;
    (void)room;
    images_point(&c->images, block, nest->to.row, block->first * (ptrdiff_t)sizeof(int32_t),
                 pointers);
    integers_sum_rows(nest, block, pointers,
                      block->runs * block->depth * nest->microkernel->b_size);
}

static rill_status multiply_tile(const struct tiling *t, int64_t tile, struct sink *sink)
{
    const struct integer_conv *c = (const struct integer_conv *)t;
    struct integer_nest it = {{.runs = count_taps(c->images.axes), .find_rows = find_windows}};
    return integers_multiply(&it, sink,
                             tiling_box(t, tile, count_pixels(t->kernel->windows), t->n));
}

/* The terms are dense, with their channels last. */
static rill_status convolve_terms(const struct converting *it, void *const buffers[])
{
    rill_windows w = *it->kernel->windows;
    int64_t row = w.axes[2].input * it->depth, plane = w.axes[1].input * row;
    w.channels = it->depth;
    w.values = (rill_operand){0, 0, (int64_t[]){w.axes[0].input * plane, 1, plane, row, it->depth}};
    char zero_points[sizeof(int32_t)];
    uint32_t padding;
    convert(it, &padding, memset(zero_points, it->zero_point, sizeof zero_points), 1);
    struct integer_conv c = {{{it->cpu, it->kernel, buffers, w.outputs, .compute = multiply_tile},
                              count_taps(w.axes) * it->depth}};
    rill_status status =
        images_open(&c.images, it->cpu, &w, (void *[]){it->terms}, images_join_taps(&w), &padding);
    if (status)
        return status;
    status = integers_run(&c.multiplying, 1, count_pixels(&w));
    images_close(&c.images);
    return status;
}

rill_status cpu_integer_conv(const struct cpu *cpu, const rill_kernel *kernel,
                             void *const buffers[])
{
    const rill_windows *w = kernel->windows;
    const rill_operand *zero = &kernel->integers->a_zero;
    const int64_t *strides = w->values.strides;
    struct converting it = {cpu, kernel, (const char *)buffers[w->values.buffer] + w->values.offset,
                            .depth = count_terms(cpu, w->channels)};
    if (zero->buffer)
        it.zero_point = ((const char *)buffers[zero->buffer])[zero->offset];
    rill_shape shape =
        RILL_SHAPE(w->images, w->axes[0].input, w->axes[1].input, w->axes[2].input, w->channels);
    if (are_terms(cpu, kernel, it.bytes) && w->channels % (int64_t)sizeof(int32_t) == 0 &&
        strides_are_row_major(
            shape, (int64_t[]){strides[0], strides[2], strides[3], strides[4], strides[1]})) {
        it.terms = (int32_t *)it.bytes;
        return convolve_terms(&it, buffers);
    }
    size_t bytes = (size_t)(shape_count(shape) / w->channels * it.depth) * sizeof *it.terms;
    void *room;
    rill_status status = cpu->host->borrow(cpu->device, bytes, &room);
    if (status)
        return status;
    it.terms = room;
    status = convert_all(&it);
    status = status ? status : convolve_terms(&it, buffers);
    cpu->host->give_back(cpu->device, room, bytes);
    return status;
}
