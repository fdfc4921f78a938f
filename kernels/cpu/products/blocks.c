/* Products of floats with weights that are quantized in blocks. Those are read where they lie, so
 * they take no more memory. A few rows meet them in registers; for more, the nest has them expanded
 * into panels, a block of terms at a time. */
#include "base/fpmode.h"
#include "base/shape.h"
#include "kernels/cpu/products/gemm.h"
#include "kernels/cpu/products/tiling.h"
#include "kernels/cpu/wide.h"

#include <string.h>

/* ROOM is for the scales of a few rows, and SLACK for a vector's worth past those. */
enum { FEW_ROWS = 3, ROOM = 4096, SLACK = 16, WIDEST_PANEL = 64 };

static bool widens_exactly(rill_dtype dtype)
{
    return dtype == RILL_FLOAT32 || dtype == RILL_FLOAT16 || dtype == RILL_BFLOAT16;
}

static int64_t count_blocks(const rill_block_product *p)
{
    return CEIL_DIV(p->k, p->block);
}

static int64_t words_in_block(const rill_block_product *p)
{
    return p->block * p->bits / 32;
}

bool cpu_accepts_blocks(const rill_kernel *kernel)
{
    enum { LONGEST_CHAIN = 1 << 16 };
    const rill_block_product *p = kernel->blocks;
    const int64_t *strides = p->packed.strides, bytes = p->block * p->bits / 8;
    return kernel->dtype == RILL_FLOAT32 && p->k <= LONGEST_CHAIN && count_blocks(p) <= ROOM &&
           p->block <= LONGEST_CHAIN && bytes >= 4 && (bytes & (bytes - 1)) == 0 &&
           strides_are_row_major(RILL_SHAPE(count_blocks(p), bytes), strides + 1) &&
           (strides[0] | p->packed.offset) % 4 == 0 && p->values.strides[1] == 1 &&
           widens_exactly(p->scale_dtype) &&
           (!p->zero_dtype || p->zero_dtype == RILL_UINT8 || widens_exactly(p->zero_dtype));
}

/* ---- Reading ---- */

static const float *values_at(const struct tiling *t, int64_t row)
{
    const rill_operand *x = &t->kernel->blocks->values;
    return (const float *)t->buffers[x->buffer] + (x->offset + row * x->strides[0]);
}

static const uint8_t *weights_at(const struct tiling *t, int64_t column)
{
    const rill_operand *w = &t->kernel->blocks->packed;
    return (const uint8_t *)t->buffers[w->buffer] + (w->offset + column * w->strides[0]);
}

static float unpacked(const uint8_t *bytes, int64_t stride, int64_t i, int64_t bits)
{
    return (float)(bytes[i * bits / 8 * stride] >> i * bits % 8 & ((1 << bits) - 1));
}

/* A box of the scales or the zero points, whose rows are the weights' and whose columns are their
 * blocks, as dense floats. */
static void read_box(const struct tiling *t, const rill_operand *x, rill_dtype dtype,
                     struct box box, float *out)
{
    const rill_block_product *p = t->kernel->blocks;
    if (!dtype) {
        float middle = (float)(1 << (p->bits - 1));
        t->cpu->moves->copies[sizeof middle](out, 1, &middle, 0, (size_t)(box.rows * box.columns));
        return;
    }
    ptrdiff_t size = (ptrdiff_t)dtypes[dtype].size, along = x->strides[1];
    const char *at =
        (const char *)t->buffers[x->buffer] + (x->offset + box.row * x->strides[0]) * size;
    int64_t together = size > 1 && along == 1 && x->strides[0] == box.columns ? box.rows : 1;
    size_t n = (size_t)(together * box.columns);
    for (int64_t row = 0; row < box.rows; row += together, out += n) {
        const char *from = at + row * x->strides[0] * size;
        uint16_t narrow[ROOM];
        for (size_t i = 0; size == 1 && i < n; i++)
            out[i] = unpacked((const uint8_t *)from, along, box.column + (int64_t)i, p->bits);
        if (size > 1)
            t->cpu->moves->copies[size](size == 2 ? (void *)narrow : out, 1,
                                        from + box.column * along * size, along, n);
        if (size == 2)
            cpu_cast_loop(t->cpu, dtype, RILL_FLOAT32)(out, narrow, NULL, NULL, n);
    }
}

static void mend(const struct tiling *t, const struct target *to, int64_t rows, int64_t columns)
{
    const rill_block_product *p = t->kernel->blocks;
    float scales[ROOM], zeros[ROOM];
    for (int64_t i = 0; i < rows * columns; i++) {
        int64_t row = i / columns, column = to->column + i % columns;
        float *y = (float *)to->c + row * to->lead + i % columns;
        if (isfinite(*y))
            continue;
        struct box box = {column, 1, 0, count_blocks(p)};
        read_box(t, &p->scales, p->scale_dtype, box, scales);
        read_box(t, &p->zero_points, p->zero_dtype, box, zeros);
        struct wide sum = {0};
        for (int64_t k = 0; k < p->k && !isnan(sum.scaled); k++)
            wide_add(&sum, values_at(t, to->row + row)[k],
                     (unpacked(weights_at(t, column), 1, k, p->bits) - zeros[k / p->block]) *
                         scales[k / p->block]);
        *y = (float)wide_value(sum);
    }
}

/* ---- A few rows ---- */

struct dotting {
    struct tiling tiling;
    const float *arranged; /* the rows of values, `lead` apart */
    int64_t lead;
};

static rill_status dot_tile(const struct tiling *t, int64_t tile, struct sink *sink)
{
    const struct dotting *it = (const struct dotting *)t;
    const rill_block_product *p = t->kernel->blocks;
    struct box box = tiling_box(t, tile, p->m, p->n);
    struct target to = sink_target(sink, 0, box.column);
    float scales[ROOM + SLACK], zeros[ROOM + SLACK];
    struct box of_scales = {box.column, box.columns, 0, count_blocks(p)};
    read_box(t, &p->scales, p->scale_dtype, of_scales, scales);
    if (p->zero_dtype)
        read_box(t, &p->zero_points, p->zero_dtype, of_scales, zeros);
    memset(scales + box.columns * of_scales.columns, 0, SLACK * sizeof *scales);
    memset(zeros + box.columns * of_scales.columns, 0, SLACK * sizeof *zeros);
    struct weight_rows w = {
        weights_at(t, box.column), p->packed.strides[0], box.columns, of_scales.columns,
        words_in_block(p),         (int)p->bits,         scales,      p->zero_dtype ? zeros : NULL};
    for (int64_t row = 0; row < p->m; row++) {
        float *y = (float *)to.c + row * to.lead;
        t->cpu->products->blocks.dots(y, it->arranged + row * it->lead, &w);
        sink->has_doubts |=
            !t->cpu->folds->statistics[RILL_FLOAT32].all_finite(y, (size_t)box.columns);
    }
    sink_finish(sink, &to, p->m, box.columns);
    return RILL_OK;
}

static rill_status multiply_few_rows(struct tiling t)
{
    const struct cpu *cpu = t.cpu;
    const rill_block_product *p = t.kernel->blocks;
    int64_t n_words = count_blocks(p) * words_in_block(p);
    int64_t lead = ROUND_UP(n_words, cpu->products->floats.lanes) * (32 / p->bits + 1);
    size_t bytes = (size_t)(p->m * lead) * sizeof(float);
    void *room;
    rill_status status = cpu->host->borrow(cpu->device, bytes, &room);
    if (status)
        return status;
    fpmode callers = fpmode_default();
    for (int64_t row = 0; row < p->m; row++)
        cpu->products->blocks.arrange((float *)room + row * lead, values_at(&t, row), p->k, n_words,
                                      (int)p->bits);
    fpmode_restore(callers);
    t.rows = t.rows_at_once = p->m;
    t.columns = evenly(p->n, MAX(MIN(ROOM / count_blocks(p), PART_WORK / 4 / p->k), 1), 1);
    t.compute = dot_tile;
    tiling_count(&t, 1, p->m, p->n, 4 * p->k); /* a weight costs a few multiply-adds */
    status = tiling_run(&((struct dotting){t, room, lead}).tiling);
    cpu->host->give_back(cpu->device, room, bytes);
    return status;
}

/* ---- Many rows ---- */

struct block_nest {
    struct nest nest;
    const struct tiling *tiling;
};

static void find_rows(const struct nest *nest, const struct block *block, const char *pointers[],
                      const struct room *room)
{
    const struct tiling *t = ((const struct block_nest *)nest)->tiling;
    (void)room;
    for (int64_t i = 0; i < block->box.rows; i++)
        pointers[i] =
            (const char *)(values_at(t, nest->to.row + block->box.row + i) + block->first);
}

/* `depth` terms from `first`, which starts a word, of `count` columns. */
static void expand_panel(const struct tiling *t, float *panel, int64_t column, int64_t count,
                         int64_t first, int64_t depth)
{
    enum { TOGETHER = 16 }; /* blocks */
    const rill_block_product *p = t->kernel->blocks;
    int64_t width = panel_width(&t->cpu->products->floats, count), each = 32 / p->bits;
    transpose_fn *transpose = t->cpu->moves->transposes[sizeof(float)];
    uint32_t words[BLOCK_DEPTH / 4 * WIDEST_PANEL];
    float read[TOGETHER * WIDEST_PANEL], scales[TOGETHER * WIDEST_PANEL],
        zeros[TOGETHER * WIDEST_PANEL];
    if (count < width) {
        memset(words, 0, (size_t)(CEIL_DIV(depth, each) * width) * sizeof *words);
        memset(scales, 0, sizeof scales);
        memset(zeros, 0, sizeof zeros);
    }
    transpose(words, width, weights_at(t, column) + first / each * 4, p->packed.strides[0] / 4,
              (size_t)CEIL_DIV(depth, each), (size_t)count);
    for (int64_t k = first, end = first + depth; k < end;) {
        struct box box = {column, count, k / p->block,
                          MIN(TOGETHER, CEIL_DIV(end, p->block) - k / p->block)};
        read_box(t, &p->scales, p->scale_dtype, box, read);
        transpose(scales, width, read, box.columns, (size_t)box.columns, (size_t)count);
        read_box(t, &p->zero_points, p->zero_dtype, box, read);
        transpose(zeros, width, read, box.columns, (size_t)box.columns, (size_t)count);
        for (int64_t i = 0, next; i < box.columns; i++, k = next) {
            next = MIN((box.column + i + 1) * p->block, end);
            t->cpu->products->blocks.expand(panel + (k - first) * width,
                                            words + (k - first) / each * width, width, next - k,
                                            scales + i * width, zeros + i * width, (int)p->bits);
        }
    }
}

static void expand_block(const struct nest *nest, const struct block *block, char *room)
{
    const struct microkernel *micro = nest->microkernel;
    for (int64_t at = 0; at < block->box.columns; at += micro->panel)
        expand_panel(((const struct block_nest *)nest)->tiling,
                     (float *)(room + panels_bytes(micro, block->depth, at)),
                     nest->to.column + block->box.column + at,
                     MIN(micro->panel, block->box.columns - at), block->first, block->depth);
}

static rill_status multiply_tile(const struct tiling *t, int64_t tile, struct sink *sink)
{
    const rill_block_product *p = t->kernel->blocks;
    struct box box = tiling_box(t, tile, p->m, p->n);
    struct block_nest it = {{t->cpu, &t->cpu->products->floats, box.rows, box.columns, 1, p->k,
                             find_rows, .pack = expand_block},
                            t};
    return sink_multiply(sink, &it.nest, sink_target(sink, box.row, box.column));
}

rill_status cpu_block_matmul(const struct cpu *cpu, const rill_kernel *kernel,
                             void *const buffers[])
{
    const rill_block_product *p = kernel->blocks;
    struct tiling t = {cpu, kernel, buffers, p->n, .compute = multiply_tile, .mend = mend};
    if (p->m <= FEW_ROWS)
        return multiply_few_rows(t);
    t.has_epilogues = true;
    tiling_cut_tall(&t, &cpu->products->floats, 1, p->m, p->n, p->k);
    tiling_count(&t, 1, p->m, p->n, p->k);
    return tiling_run(&t);
}
