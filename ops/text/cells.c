#include "ops/text/cells.h"

#include "base/alloc.h"
#include "base/util.h"

/* Neighbouring cells, which are each shown `times` times. */
struct run {
    int64_t first, count, times;
};

/* Point the grid's strides at the cells, and split its first `count` elements into a run for each
 * axis: the whole items along it, within the item that the axis before has cut short. */
static void find_runs(struct grid *grid, int64_t count, struct run runs[])
{
    int64_t item = grid_count(grid), distinct = grid_distinct(grid), first = 0;
    for (size_t i = 0; i < grid->rank; i++) {
        bool repeats = grid->strides[i] == 0;
        item /= grid->dims[i];
        distinct /= repeats ? 1 : grid->dims[i];
        grid->strides[i] = repeats ? 0 : distinct;
        int64_t whole = count / item, times = item / distinct;
        runs[i] = repeats ? (struct run){first, whole ? distinct : 0, whole * times}
                          : (struct run){first, whole * distinct, times};
        first += whole * grid->strides[i];
        count %= item;
    }
}

static rill_string cell_at(const struct cells *cells, size_t i)
{
    size_t length = cells->starts[i + 1] - cells->starts[i];
    return (rill_string){length ? cells->pool.bytes + cells->starts[i] : "", length};
}

static rill_status add_cell(const void *element, void *context)
{
    struct cells *cells = context;
    element_write(&cells->pool, cells->dtype, element, cells->notation);
    cells->starts[cells->count + 1] = (uint32_t)cells->pool.length;
    size_t width = string_width(cell_at(cells, cells->count++));
    cells->width = MAX(cells->width, width);
    return cells->pool.status;
}

rill_status cells_read(struct cells *cells, rill_tensor *t, int64_t edge, int64_t count,
                       enum notation notation, struct text *text)
{
    *cells = (struct cells){.dtype = t->dtype, .notation = notation, .pool = {text->function}};
    if (text->status || count == 0)
        return text->status;
    struct grid grid;
    struct run runs[GRID_RANK] = {0};
    grid_of(&grid, t, edge);
    cells->order = grid;
    find_runs(&cells->order, count, runs);
    int64_t needed = 0;
    for (size_t i = 0; i < cells->order.rank; i++)
        needed = MAX(needed, runs[i].first + runs[i].count);
    cells->starts = alloc_zeroed((size_t)needed + 1, sizeof *cells->starts, "text");
    if (!cells->starts)
        return text->status = RILL_ERR_MEMORY;
    text->status = grid_visit(&grid, t, needed, add_cell, cells, text->function);
    for (const struct run *run = runs; run < runs + cells->order.rank; run++)
        cells->length += (double)run->times *
                         (cells->starts[run->first + run->count] - cells->starts[run->first]);
    return text->status;
}

void cells_free(struct cells *cells)
{
    free(cells->pool.bytes);
    free(cells->starts);
}

void cells_write_next(struct cells *cells, size_t width, struct text *text)
{
    rill_string cell = cell_at(cells, (size_t)cells->cursor.at);
    size_t own = width ? string_width(cell) : 0;
    text_repeat(text, ' ', width > own ? width - own : 0);
    text_add(text, cell.bytes, cell.length);
    cursor_advance(&cells->cursor, &cells->order);
}
