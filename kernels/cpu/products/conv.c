/* Convolutions and maxima of float32 images. The result has a row of channels for each window. */
#include "kernels/cpu/products/conv.h"

#include "base/shape.h"
#include "kernels/cpu/wide.h"

#include <string.h>

static bool is_depthwise(const rill_windows *w)
{
    return w->groups > 1 && w->groups == w->channels && w->groups == w->outputs;
}

static bool has_outputs_last(const rill_windows *w)
{
    const rill_window_axis *axes = w->axes;
    return w->groups == 1 && w->outputs > 1 &&
           strides_have_outputs_last(
               RILL_SHAPE(w->outputs, w->channels, axes[0].size, axes[1].size, axes[2].size),
               w->weights.strides);
}

/* A vector lies along the channels, so the decomposition is faster if there are very few. */
bool cpu_accepts_windows(const struct cpu *cpu, const rill_kernel *kernel)
{
    enum { LONGEST_CHAIN = 1 << 16, MOST_POOLED = 64 };
    const rill_windows *w = kernel->windows;
    const rill_window_axis *axes = w->axes;
    double taps = (double)axes[0].size * (double)axes[1].size * (double)axes[2].size;
    bool fills_a_vector = w->channels >= cpu->products->floats.lanes;
    if (kernel->dtype != RILL_FLOAT32 || !w->channels_last || taps > MOST_RUNS)
        return false;
    if (kernel->kind == RILL_KERNEL_MAX_POOL)
        return fills_a_vector && w->values.strides[1] == 1 && taps <= MOST_POOLED;
    int64_t channels = w->channels / w->groups;
    rill_shape filter = RILL_SHAPE(channels, axes[0].size, axes[1].size, axes[2].size);
    return (double)channels * taps <= LONGEST_CHAIN &&
           (strides_are_row_major(filter, w->weights.strides + 1) || has_outputs_last(w)) &&
           (!w->bias.buffer || w->bias.strides[0] == 1 || w->outputs == 1) &&
           (is_depthwise(w) ? fills_a_vector : w->outputs / w->groups >= 4 || channels >= 8);
}

/* ---- Packing. A product's terms go through the channels of each tap in turn. ---- */

bool conv_packing(const struct cpu *cpu, const rill_kernel *kernel, rill_packing *packing)
{
    const rill_windows *w = kernel->windows;
    const struct microkernel *micro = &cpu->products->floats;
    int64_t outputs = w->outputs / w->groups, channels = w->channels / w->groups;
    int64_t taps = count_taps(w->axes);
    bool transforms = winograd_suits(cpu, kernel);
    *packing = (rill_packing){
        w->weights.buffer,
        (size_t)(w->groups *
                 panels_bytes(micro, channels * (transforms ? WINOGRAD_POINTS : taps), outputs)),
        {transforms ? BY_pack_for_winograd : BY_pack_filters,
         w->groups * CEIL_DIV(outputs, micro->panel), w->weights.offset, w->weights.strides[0],
         outputs, channels, taps},
    };
    if (has_outputs_last(w)) {
        packing->layout[FILTERS_APART] = kernel->panels ? channels * taps : 1;
        packing->layout[TERMS_APART] = kernel->panels ? micro->panel : outputs;
    }
    if (is_depthwise(w)) {
        packing->bytes = (size_t)(w->outputs * taps) * sizeof(float);
        packing->layout[PACKER] = BY_pack_depthwise;
        packing->layout[PACKING_PARTS] = 1;
        packing->layout[OUTPUTS_EACH] = w->outputs;
    }
    return transforms || !kernel->panels;
}

void pack_depthwise(const struct cpu *cpu, const int64_t layout[], int64_t part, char *copy,
                    const char *source)
{
    (void)part;
    cpu->moves->transposes[sizeof(float)](
        copy, layout[OUTPUTS_EACH], (const float *)source + layout[FILTERS_OFFSET],
        layout[FILTERS_APART], (size_t)layout[TAPS], (size_t)layout[OUTPUTS_EACH]);
}

struct filters filters_of(const struct cpu *cpu, const int64_t layout[], int64_t part, char *copy,
                          const char *source, int64_t terms)
{
    const struct microkernel *micro = &cpu->products->floats;
    int64_t outputs = layout[OUTPUTS_EACH], panels = CEIL_DIV(outputs, micro->panel);
    int64_t group = part / panels, column = part % panels * micro->panel;
    return (struct filters){
        (const float *)source +
            (layout[FILTERS_OFFSET] + (group * outputs + column) * layout[FILTERS_APART]),
        (float *)(copy + group * panels_bytes(micro, terms, outputs) +
                  panels_bytes(micro, terms, column)),
        MIN(micro->panel, outputs - column),
        panel_width(micro, outputs - column),
    };
}

void pack_filters(const struct cpu *cpu, const int64_t layout[], int64_t part, char *copy,
                  const char *source)
{
    enum { ROOM = 4096 };
    int64_t channels = layout[CHANNELS_EACH], taps = layout[TAPS], apart = layout[FILTERS_APART];
    struct filters f = filters_of(cpu, layout, part, copy, source, channels * taps);
    transpose_fn *transpose = cpu->moves->transposes[sizeof(float)];
    size_t row = (size_t)f.width * sizeof(float), count = (size_t)f.count;
    if (f.count < f.width) /* stray bits might be denormal, and slow */
        memset(f.to, 0, (size_t)(channels * taps) * row);
    if (layout[TERMS_APART]) {
        cpu->moves->copy_rows(f.to, (ptrdiff_t)row, f.from,
                              layout[TERMS_APART] * (ptrdiff_t)sizeof(float),
                              (size_t)(channels * taps), count * sizeof(float));
        return;
    }
    if (taps == 1) {
        transpose(f.to, f.width, f.from, apart, (size_t)channels, count);
        return;
    }
    _Alignas(CACHE_LINE) float turned[ROOM];
    for (int64_t first = 0, n, channel = 0, tap = 0; first < channels * taps; first += n) {
        n = MIN(ROOM / f.width, channels * taps - first);
        transpose(turned, f.width, f.from + first, apart, (size_t)n, count);
        for (int64_t i = 0; i < n; i++) {
            memcpy(f.to + (tap * channels + channel) * f.width, turned + i * f.width,
                   count * sizeof(float));
            tap = tap + 1 < taps ? tap + 1 : 0;
            channel += !tap;
        }
    }
}

/* ---- Sums that have overflowed ---- */

static float wide_sum(const struct tiling *t, int64_t pixel, int64_t output)
{
    const rill_windows *w = t->kernel->windows;
    const int64_t *strides = w->values.strides;
    int64_t channels = w->channels / w->groups, taps = count_taps(w->axes), window[3];
    for (size_t i = 3; i-- > 0; pixel /= w->axes[i].output)
        window[i] = pixel % w->axes[i].output;
    int64_t start = output * w->weights.strides[0], channel_apart = taps, tap_apart = 1;
    if (has_outputs_last(w)) {
        channel_apart = t->kernel->panels ? t->cpu->products->floats.panel : w->outputs;
        tap_apart = channels * channel_apart;
        start = output / channel_apart * taps * tap_apart + output % channel_apart;
    }
    const float *weights = (const float *)t->buffers[w->weights.buffer] + w->weights.offset + start;
    int64_t first = w->values.offset + pixel * strides[0] +
                    output / (w->outputs / w->groups) * channels * strides[1];
    struct wide sum = {t->bias ? t->bias[output] : 0};
    for (int64_t tap = 0; tap < taps && !isnan(sum.scaled); tap++) {
        int64_t offset = first, rest = tap;
        bool is_inside = true;
        for (size_t i = 3; i-- > 0; rest /= w->axes[i].size) {
            const rill_window_axis *axis = &w->axes[i];
            int64_t at =
                window[i] * axis->stride + rest % axis->size * axis->dilation - axis->before;
            is_inside &= at >= 0 && at < axis->input;
            offset += is_inside ? at * strides[2 + i] : 0;
        }
        const float *values = t->buffers[w->values.buffer];
        for (int64_t i = 0; i < channels && !isnan(sum.scaled); i++)
            wide_add(&sum, is_inside ? values[offset + i * strides[1]] : 0,
                     weights[i * channel_apart + tap * tap_apart]);
    }
    return (float)wide_value(sum);
}

static void mend(const struct tiling *t, const struct target *to, int64_t rows, int64_t columns)
{
    for (int64_t row = 0; row < rows; row++) {
        float *sums = (float *)to->c + row * to->lead;
        for (int64_t i = 0; i < columns; i++)
            sums[i] = isfinite(sums[i]) ? sums[i] : wide_sum(t, to->row + row, to->column + i);
    }
}

/* ---- As products ---- */

struct conv_nest {
    struct nest nest;
    const struct images *images;
    int64_t channel; /* its group's first */
};

static void find_windows(const struct nest *nest, const struct block *block, const char *pointers[],
                         const struct room *room)
{
    const struct conv_nest *it = (const struct conv_nest *)nest;
    (void)room;
    images_point(it->images, block, nest->to.row,
                 (it->channel + block->first) * (ptrdiff_t)sizeof(float), pointers);
}

static rill_status multiply_tile(const struct tiling *t, int64_t tile, struct sink *sink)
{
    const struct convolving *c = (const struct convolving *)t;
    const rill_windows *w = c->w;
    const struct microkernel *micro = &t->cpu->products->floats;
    int64_t pixels = c->count, outputs = w->outputs / w->groups;
    int64_t channels = w->channels / w->groups, terms = channels * count_taps(w->axes);
    struct box box = tiling_box(t, tile, pixels, outputs);
    int64_t group = box.row / pixels, runs = count_taps(c->images.axes);
    struct conv_nest it = {{t->cpu, micro, box.rows, box.columns, runs, terms / runs, find_windows,
                            .b = weights_nearby(c) + group * panels_bytes(micro, terms, outputs) +
                                 panels_bytes(micro, terms, box.column)},
                           &c->images,
                           group * channels};
    return sink_multiply(
        sink, &it.nest,
        sink_target(sink, c->first + box.row % pixels, group * outputs + box.column));
}

static void cut_products(struct convolving *c)
{
    const rill_windows *w = c->w;
    int64_t outputs = w->outputs / w->groups, terms = w->channels / w->groups * count_taps(w->axes);
    tiling_cut(&c->tiling, &c->tiling.cpu->products->floats, w->groups, c->count, outputs, terms);
    tiling_count(&c->tiling, w->groups, c->count, outputs, terms);
    c->tiling.compute = multiply_tile;
}

/* ---- Each channel by itself ---- */

static rill_status channels_tile(const struct tiling *t, int64_t tile, struct sink *sink)
{
    const struct convolving *c = (const struct convolving *)t;
    const struct product_loops *loops = t->cpu->products;
    const char *pointers[MOST_POINTERS];
    struct block block = {tiling_box(t, tile, c->count, t->n), .runs = count_taps(c->w->axes)};
    block.box.row += c->first;
    images_point(&c->images, &block, 0, 0, pointers);
    struct patch patch = {pointers,
                          weights_nearby(c),
                          t->n * (ptrdiff_t)sizeof(float),
                          .rows = block.box.rows,
                          .columns = t->n,
                          .runs = block.runs,
                          .to = sink_target(sink, block.box.row, 0)};
    (c->weights ? loops->depthwise : loops->maxima)(&patch);
    sink_finish(sink, &patch.to, patch.rows, patch.columns);
    return RILL_OK;
}

/* These are bound by loads, so a tap costs a few multiply-adds of a product. */
static void cut_channels(struct convolving *c)
{
    struct tiling *t = &c->tiling;
    int64_t taps = count_taps(c->w->axes), pixels = c->count, work = 4 * taps;
    int64_t most = MIN(MOST_POINTERS / taps, 2 * PART_WORK / tiling_work(t, work) / t->n);
    t->rows = t->rows_at_once = evenly(pixels, MAX(most / STRIP_ROWS, 1) * STRIP_ROWS, STRIP_ROWS);
    t->columns = t->n;
    tiling_count(t, 1, pixels, t->n, work);
    t->compute = channels_tile;
}

rill_status convolving_open(struct convolving *c, const struct cpu *cpu, const rill_kernel *kernel,
                            void *const buffers[])
{
    const rill_windows *w = kernel->windows;
    bool pools = kernel->kind == RILL_KERNEL_MAX_POOL, transforms = winograd_suits(cpu, kernel);
    const float *bias = w->bias.buffer ? (float *)buffers[w->bias.buffer] + w->bias.offset : NULL;
    *c = (struct convolving){{cpu, kernel, buffers, w->outputs, bias, .has_epilogues = true,
                              .mend = pools ? NULL : mend},
                             w,
                             .count = count_pixels(w)};
    rill_status status =
        images_open(&c->images, cpu, w, buffers, !transforms && images_join_taps(w),
                    &(float){pools ? -INFINITY : 0});
    if (status)
        return status;
    if ((status = packed_open(&c->packed, cpu, kernel, buffers)))
        convolving_close(c);
    c->weights = kernel->panels && !c->packed.at ? buffers[w->weights.buffer] : c->packed.at;
    return status;
}

void convolving_cut(struct convolving *c)
{
    if (winograd_suits(c->tiling.cpu, c->tiling.kernel))
        winograd_cut(c);
    else
        (c->weights && !is_depthwise(c->w) ? cut_products : cut_channels)(c);
}

void convolving_close(const struct convolving *c)
{
    packed_close(&c->packed, c->tiling.cpu);
    images_close(&c->images);
}

rill_status cpu_windows(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    struct convolving c;
    rill_status status = convolving_open(&c, cpu, kernel, buffers);
    if (status)
        return status;
    convolving_cut(&c);
    status = tiling_run(&c.tiling);
    convolving_close(&c);
    return status;
}
