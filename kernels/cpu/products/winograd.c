/* Convolutions with 3 x 3 taps by Winograd's F(4 x 4, 3 x 3), which takes a quarter of the
 * multiplications. Each square of inputs is transformed to 36 points, each point has a product over
 * the channels, and those are transformed back. A block of squares does all that in the cache. */
#include "kernels/cpu/products/conv.h"

/* The squares in a block, and the outputs whose products are kept at once. */
enum { MOST_SQUARES = 30, SLAB = 64 };

static int64_t squares_along(const rill_window_axis *axis)
{
    return CEIL_DIV(axis->output, WINOGRAD_OUT);
}

bool winograd_suits(const struct cpu *cpu, const rill_kernel *kernel)
{
    /* The transforms cost about as much as this many more channels and outputs. Reading the larger
     * weights from memory takes as long as multiplying this many squares. */
    enum { TRANSFORM = 20, FEWEST_SQUARES = 12, MOST_CHANNELS = 4096 };
    const rill_windows *w = kernel->windows;
    const rill_window_axis *axes = w->axes;
    int64_t lanes = cpu->products->floats.lanes;
    bool suits = kernel->may_transform && w->groups == 1 && w->channels >= lanes &&
                 w->channels <= MOST_CHANNELS && w->outputs % lanes == 0 && axes[0].size == 1;
    for (size_t i = 1; i < 3; i++)
        suits &= axes[i].size == 3 && axes[i].stride == 1 && axes[i].dilation == 1;
    double squares = (double)MAX(squares_along(&axes[1]) * squares_along(&axes[2]), FEWEST_SQUARES);
    double overhead = 1 + TRANSFORM / (double)w->channels + TRANSFORM / (double)w->outputs;
    return suits &&
           squares * WINOGRAD_POINTS * overhead < 8.0 * (double)(axes[1].output * axes[2].output);
}

/* Each point's weights are the next `channels` rows of the panels. */
void pack_for_winograd(const struct cpu *cpu, const int64_t layout[], int64_t part, char *copy,
                       const char *source)
{
    enum { TOGETHER = 8, WIDEST = 64 };
    int64_t channels = layout[CHANNELS_EACH], taps = layout[TAPS], lead = layout[TERMS_APART];
    const ptrdiff_t size = sizeof(float);
    struct filters f = filters_of(cpu, layout, part, copy, source, WINOGRAD_POINTS * channels);
    _Alignas(CACHE_LINE) float turned[TOGETHER * 9 * WIDEST];
    for (int64_t first = 0; first < channels; first += TOGETHER) {
        int64_t n = MIN(TOGETHER, channels - first);
        for (int64_t i = 0; lead && i < n; i++)
            cpu->moves->copy_rows(turned + i * taps * f.width, f.width * size,
                                  f.from + (first + i) * lead, channels * lead * size, (size_t)taps,
                                  (size_t)(f.width * size));
        if (!lead)
            cpu->moves->transposes[sizeof(float)](turned, f.width, f.from + first * taps,
                                                  layout[FILTERS_APART], (size_t)(n * taps),
                                                  (size_t)f.width);
        for (int64_t i = 0; i < n; i++)
            cpu->products->winograd.weights(f.to + (first + i) * f.width, channels * f.width,
                                            turned + i * taps * f.width, f.width);
    }
}

/* ---- A tile, which is some whole rows of squares ---- */

struct squares {
    const struct convolving *c;
    struct sink *sink;
    struct target to;     /* the tile's */
    int64_t first, count; /* of the present block, among all the squares */
    float *points, *sums; /* [36, squares, channels] and [36, squares, SLAB] */
    ptrdiff_t points_apart, sums_apart;
};

/* The first pixel of a row of squares, which are counted through all the images. */
static int64_t first_pixel(const rill_window_axis axes[3], int64_t row)
{
    int64_t down = squares_along(&axes[1]);
    return (row / down * axes[1].output + row % down * WINOGRAD_OUT) * axes[2].output;
}

static void transform_inputs(const struct squares *s)
{
    const char *pointers[MOST_POINTERS];
    int64_t channels = s->c->w->channels;
    images_point(&s->c->images, &(struct block){{s->first, s->count}, .runs = WINOGRAD_POINTS}, 0,
                 0, pointers);
    for (int64_t i = 0; i < s->count; i++)
        s->c->tiling.cpu->products->winograd.inputs(s->points + i * channels, s->points_apart,
                                                    pointers + i, s->count, channels);
}

static void multiply_points(const struct squares *s, int64_t column, int64_t columns)
{
    const struct microkernel *micro = &s->c->tiling.cpu->products->floats;
    int64_t channels = s->c->w->channels, terms = WINOGRAD_POINTS * channels;
    const char *pointers[PATCH_ROWS], *weights = weights_nearby(s->c);
    struct patch patch = {pointers,          .b_across = panels_bytes(micro, terms, micro->panel),
                          .rows = s->count,  .runs = 1,
                          .depth = channels, .to.lead = SLAB};
    for (int64_t point = 0; point < WINOGRAD_POINTS; point++) {
        for (int64_t i = 0; i < s->count; i++)
            pointers[i] = (const char *)(s->points + point * s->points_apart + i * channels);
        for (int64_t at = 0, whole = columns & -micro->panel; at < columns; at += patch.columns) {
            int64_t start = (column + at) & -micro->panel; /* a narrow tile is within a panel */
            patch.columns = at < whole ? whole : columns - whole;
            patch.b_lead = panel_width(micro, s->c->tiling.n - start) * micro->b_size;
            patch.b_ahead = channels * patch.b_lead;
            patch.b = weights + panels_bytes(micro, terms, start) +
                      (column + at - start) * micro->b_size + point * patch.b_ahead;
            patch.to.c = (char *)(s->sums + point * s->sums_apart + at);
            micro->multiply(&patch);
        }
    }
}

static void transform_results(const struct squares *s, int64_t column, int64_t columns)
{
    const rill_window_axis *axes = s->c->w->axes;
    int64_t across = squares_along(&axes[2]), width = axes[2].output;
    int64_t row = s->first / across, x = s->first % across * WINOGRAD_OUT;
    for (int64_t i = 0; i < s->count; row++, x = 0) {
        int64_t pixel = first_pixel(axes, row), rows = (first_pixel(axes, row + 1) - pixel) / width;
        for (; i < s->count && x < width; i++, x += WINOGRAD_OUT) {
            struct target to = {s->to.c, s->to.lead, s->to.epilogue, pixel + x, column};
            to.c +=
                ((to.row - s->to.row) * to.lead + column - s->to.column) * (ptrdiff_t)sizeof(float);
            s->sink->has_doubts |= !s->c->tiling.cpu->products->winograd.results(
                &to, width, (int)rows, (int)MIN(WINOGRAD_OUT, width - x), s->sums + i * SLAB,
                s->sums_apart, columns);
        }
    }
}

/* So that the 36 points do not crowd a few sets of the cache. */
static ptrdiff_t staggered(int64_t floats)
{
    enum { LINE = CACHE_LINE / sizeof(float) };
    return ROUND_UP(floats, LINE) | LINE;
}

static int64_t count_rows(const rill_windows *w)
{
    return w->images * w->axes[0].output * squares_along(&w->axes[1]);
}

static rill_status compute_tile(const struct tiling *t, int64_t tile, struct sink *sink)
{
    const struct convolving *c = (const struct convolving *)t;
    const rill_windows *w = c->w;
    struct box box = tiling_box(t, tile, count_rows(w), t->n);
    int64_t across = squares_along(&w->axes[2]), end = (box.row + box.rows) * across;
    int64_t most = evenly(box.rows * across, MOST_SQUARES, 2),
            pixel = first_pixel(w->axes, box.row);
    struct squares s = {c, sink, sink_target(sink, pixel, box.column),
                        .points_apart = staggered(most * w->channels),
                        .sums_apart = staggered(most * SLAB)};
    size_t bytes = (size_t)(s.points_apart + s.sums_apart) * WINOGRAD_POINTS * sizeof(float);
    void *room;
    rill_status status = t->cpu->host->borrow(t->cpu->device, bytes, &room);
    if (status)
        return status;
    s.points = room;
    s.sums = s.points + WINOGRAD_POINTS * s.points_apart;
    for (s.first = box.row * across; s.first < end; s.first += most) {
        s.count = MIN(most, end - s.first);
        transform_inputs(&s);
        for (int64_t at = 0; at < box.columns; at += SLAB) {
            multiply_points(&s, box.column + at, MIN(SLAB, box.columns - at));
            transform_results(&s, box.column + at, MIN(SLAB, box.columns - at));
        }
    }
    t->cpu->host->give_back(t->cpu->device, room, bytes);
    sink_finish(sink, &s.to, first_pixel(w->axes, box.row + box.rows) - pixel, box.columns);
    return RILL_OK;
}

/* Small tiles are less efficient, but better than idle workers. Halving the columns repeats the
 * transforms, and halving the rows reads the weights again, so the two take turns. */
static void cut_finer(struct convolving *c, int64_t rows)
{
    struct tiling *t = &c->tiling;
    int64_t across = squares_along(&c->w->axes[2]), lanes = t->cpu->products->floats.lanes;
    while (2 * CEIL_DIV(rows, t->rows) * CEIL_DIV(t->n, t->columns) <= (int64_t)t->cpu->workers &&
           t->rows * across * t->columns * c->w->channels * WINOGRAD_POINTS > 2 * PART_WORK) {
        bool may_narrow = t->columns > lanes && t->columns <= SLAB;
        if (may_narrow && (t->rows == 1 || t->columns > 2 * t->rows * across))
            t->columns = INT64_C(1) << (63 - __builtin_clzll((uint64_t)t->columns - 1));
        else if (t->rows > 1)
            t->rows = CEIL_DIV(t->rows, 2);
        else
            break;
    }
}

/* Tiles that share squares each transform them, so the outputs are cut only to keep workers busy.
 */
void winograd_cut(struct convolving *c)
{
    struct tiling *t = &c->tiling;
    const rill_window_axis *axes = c->w->axes;
    for (size_t i = 1; i < 3; i++)
        c->images.axes[i] = (rill_window_axis){
            axes[i].input, squares_along(&axes[i]), WINOGRAD_IN, WINOGRAD_OUT, 1, axes[i].before};
    int64_t rows = count_rows(c->w), workers = (int64_t)t->cpu->workers,
            slabs = CEIL_DIV(t->n, SLAB);
    int64_t down = CEIL_DIV(rows, MAX(MOST_SQUARES / squares_along(&axes[2]), 1));
    if (down > workers || (down > 1 && slabs == 1))
        down = ROUND_UP(down, workers);
    t->rows = CEIL_DIV(rows, down);
    down = CEIL_DIV(rows, t->rows);
    t->columns = MIN(CEIL_DIV(slabs, MIN(CEIL_DIV(workers, down), slabs)) * SLAB, t->n);
    cut_finer(c, rows);
    t->rows_at_once = t->rows * WINOGRAD_OUT * axes[2].output;
    t->count = CEIL_DIV(rows, t->rows) * CEIL_DIV(t->n, t->columns);
    t->per_part = 1;
    t->compute = compute_tile;
}
