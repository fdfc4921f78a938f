#include "kernels/cpu/products/tiling.h"

#include "base/cost.h"
#include "base/fpmode.h"
#include "kernels/cpu/products/epilogue.h"

/* ---- Cutting ---- */

/* A byte of a map's cost takes about one multiply-add. */
int64_t tiling_work(const struct tiling *t, int64_t k)
{
    return k + (t->kernel->after ? map_cost(t->kernel->after) : 0);
}

/* A few tiles for each worker let a slow one do less. Each reads its rows of `a` and its columns of
 * `b`, and the second usually come from further away. */
void tiling_cut(struct tiling *t, const struct microkernel *microkernel, int64_t matrices,
                int64_t m, int64_t n, int64_t k)
{
    enum { MOST_EACH = 8, SPARE_PARTS = 16 };
    int64_t panel = microkernel->panel, panels = CEIL_DIV(n, panel),
            strips = CEIL_DIV(m, STRIP_ROWS);
    int64_t workers = (int64_t)t->cpu->workers, work = tiling_work(t, k);
    double parts = (double)matrices * (double)(strips * STRIP_ROWS) * (double)(panels * panel) *
                   (double)work / PART_WORK;
    double each = MAX(MIN(parts / (double)(SPARE_PARTS * workers), MOST_EACH), 1);
    int64_t wanted = workers > 1 ? (int64_t)MIN(parts, (double)(workers * (int64_t)each)) : 1;
    int64_t down = CEIL_DIV(m, nest_block_rows(t->cpu, microkernel, k)), across = 1;
    for (;;) {
        int64_t rows = CEIL_DIV(strips, down) * STRIP_ROWS,
                columns = CEIL_DIV(panels, across) * panel;
        int64_t count = matrices * CEIL_DIV(m, rows) * CEIL_DIV(n, columns);
        t->rows = t->rows_at_once = MIN(rows, m);
        t->columns = MIN(columns, n);
        bool is_even = count % workers == 0 || count < workers || count > MOST_EACH * workers;
        if ((count >= wanted && is_even) || (down >= strips && across >= panels))
            break;
        ++*(across < panels && (2 * columns >= rows || down >= strips) ? &across : &down);
    }
}

/* The columns are cut first, unless the tiles would still be taller than they are wide. */
void tiling_cut_tall(struct tiling *t, const struct microkernel *microkernel, int64_t matrices,
                     int64_t m, int64_t n, int64_t k)
{
    enum { NARROWEST = 128, TALLEST = 4096 };
    int64_t panel = microkernel->panel, panels = CEIL_DIV(n, panel),
            workers = (int64_t)t->cpu->workers;
    double parts = (double)m * (double)(panels * panel) * (double)tiling_work(t, k) / PART_WORK;
    int64_t each = workers > 1 && parts * (double)matrices > 512.0 * (double)workers ? 2 : 1;
    int64_t wanted = (int64_t)MAX(MIN(parts, (double)CEIL_DIV(workers * each, matrices)), 1);
    bool is_tall = m / wanted >= n;
    int64_t across =
        MAX(is_tall ? 1 : MIN(wanted, panels * panel / NARROWEST), CEIL_DIV(n, SLAB_COLUMNS));
    int64_t strips = CEIL_DIV(m, STRIP_ROWS);
    if (wanted / strips > panels && !t->kernel->panels) { /* narrow panels beat idle workers */
        panel = microkernel->lanes;
        panels = CEIL_DIV(n, panel);
    }
    across = MAX(across, MIN(wanted / strips, panels));
    if (matrices == 1 && workers > 1 && across > workers)
        across = MIN(ROUND_UP(across, workers), panels);
    int64_t down = MAX(CEIL_DIV(wanted, across), CEIL_DIV(m, TALLEST));
    t->columns = MIN(CEIL_DIV(panels, across) * panel, n);
    if (matrices == 1 && CEIL_DIV(n, t->columns) * down < 2 * workers && wanted >= workers)
        while (CEIL_DIV(n, t->columns) * down % workers)
            down++; /* or the last round would leave some idle */
    t->rows = MIN(ROUND_UP(CEIL_DIV(m, down), STRIP_ROWS), m);
    t->rows_at_once = nest_rows_at_once(t->cpu, microkernel, t->rows, k);
}

void tiling_count(struct tiling *t, int64_t matrices, int64_t m, int64_t n, int64_t k)
{
    t->count = matrices * CEIL_DIV(m, t->rows) * CEIL_DIV(n, t->columns);
    t->per_part = MAX(PART_WORK / tiling_work(t, k) / (t->rows * t->columns), 1);
}

/* A worker takes tiles that follow each other. They share a part of the larger factor, which it
 * then reads alone. If that is `a`, it has probably just written those rows. */
struct box tiling_box(const struct tiling *t, int64_t tile, int64_t m, int64_t n)
{
    int64_t down = CEIL_DIV(m, t->rows), across = CEIL_DIV(n, t->columns);
    int64_t row = (m > n ? tile / across : tile) % down * t->rows;
    int64_t column = (m > n ? tile : tile / down) % across * t->columns;
    return (struct box){tile / down / across * m + row, MIN(t->rows, m - row), column,
                        MIN(t->columns, n - column)};
}

/* ---- Finishing ---- */

struct target sink_target(const struct sink *sink, int64_t row, int64_t column)
{
    const struct tiling *t = sink->tiling;
    if (sink->tail.scratch)
        return (struct target){sink->tail.scratch, t->columns, sink->epilogue, row, column};
    size_t offset = (size_t)(row * t->n + column) * dtypes[t->kernel->dtype].size;
    return (struct target){(char *)t->buffers[0] + offset, t->n, sink->epilogue, row, column};
}

static void apply_map(struct sink *sink, const struct target *to, int64_t rows, int64_t columns)
{
    const struct tiling *t = sink->tiling;
    int64_t together = columns == t->n ? rows : 1;
    for (int64_t i = 0; i < rows; i += together)
        tail_apply(&sink->tail, (to->row + i) * t->n + to->column, (size_t)(columns * together),
                   to->c + (size_t)(i * to->lead) * dtypes[t->kernel->dtype].size);
}

void sink_finish(void *context, const struct target *to, int64_t rows, int64_t columns)
{
    struct sink *sink = context;
    const struct tiling *t = sink->tiling;
    if (t->mend && UNLIKELY(sink->has_doubts |= fpmode_take_overflow())) {
        if (!sink->is_careful)
            return;
        t->mend(t, to, rows, columns);
    }
    if (!sink->tail.plan && !t->bests)
        return;
    (t->bests ? t->search : apply_map)(sink, to, rows, columns);
    fpmode_take_overflow(); /* the map's own is no fault */
}

rill_status sink_multiply(struct sink *sink, struct nest *nest, struct target to)
{
    nest->to = to;
    nest->reuses_c = sink->tail.scratch && sink->tiling->rows_at_once < sink->tiling->rows;
    nest->done = sink_finish;
    nest->context = sink;
    return nest_multiply(nest);
}

/* One way to apply the bias and the map. */
struct ending {
    const struct tiling *tiling;
    bool is_careful;
    struct epilogue epilogue;
    struct plan rest;
    struct remainder room;
};

/* A map that works in place could not be applied a second time. */
static void ending_init(struct ending *ending, const struct tiling *t, bool is_careful)
{
    const rill_map *after = t->kernel->after, *rest = after;
    ending->tiling = t;
    ending->epilogue.converts = false;
    ending->epilogue.integer_bias = NULL;
    ending->epilogue.fetched = NULL;
    ending->epilogue.n_stages = t->bias != NULL;
    ending->epilogue.stages[0] = (struct stage){ADD_ROW, t->bias};
    if (after && t->has_epilogues && !is_careful && !t->kernel->in_place)
        rest = epilogue_take(&ending->epilogue, after, t->buffers, t->n, &ending->room);
    ending->is_careful = rest == after;
    ending->rest.map = NULL;
    if (rest) {
        plan_init(&ending->rest, t->cpu, rest, t->buffers);
        ending->rest.in_place = t->kernel->in_place;
        ending->rest.streams &= !t->bests;
    }
}

static rill_status compute_carefully(const struct tiling *t, int64_t tile);

static rill_status compute_tiles(const struct ending *ending, int64_t first, int64_t end)
{
    const struct tiling *t = ending->tiling;
    struct sink sink;
    sink.tiling = t;
    sink.epilogue =
        ending->epilogue.converts || ending->epilogue.n_stages ? &ending->epilogue : NULL;
    sink.is_careful = ending->is_careful;
    rill_status status = tail_open(&sink.tail, t->cpu, t->kernel, &ending->rest,
                                   (size_t)(t->rows_at_once * t->columns));
    if (status)
        return status;
    for (int64_t tile = first; !status && tile < end; tile++) {
        fpmode_take_overflow();
        sink.has_doubts = false;
        status = t->compute(t, tile, &sink);
        if (!status && UNLIKELY(sink.has_doubts && !sink.is_careful))
            status = compute_carefully(t, tile);
    }
    tail_close(&sink.tail);
    return status;
}

static COLD rill_status compute_carefully(const struct tiling *t, int64_t tile)
{
    struct ending ending;
    ending_init(&ending, t, true);
    return compute_tiles(&ending, tile, tile + 1);
}

static rill_status compute_part(size_t index, void *context)
{
    const struct ending *ending = context;
    const struct tiling *t = ending->tiling;
    int64_t first = (int64_t)index * t->per_part;
    return compute_tiles(ending, first, MIN(first + t->per_part, t->count));
}

rill_status tiling_run(const struct tiling *t)
{
    struct ending ending;
    ending_init(&ending, t, false);
    return t->cpu->host->split(t->cpu->device, (size_t)CEIL_DIV(t->count, t->per_part),
                               compute_part, &ending);
}
