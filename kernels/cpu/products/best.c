#include "kernels/cpu/products/best.h"

enum { MERGED_TOGETHER = 4096 }; /* rows */

/* The best of each row within each band of tiles, and where that is. */
struct bests {
    const struct fold *fold;
    size_t size;
    int64_t bands, rows;
    int64_t *places; /* [bands, rows] */
    char *values;    /* the same */
};

/* The boxes of a tile's rows must come from left to right. */
static void best_take(struct sink *sink, const struct target *to, int64_t rows, int64_t columns)
{
    _Alignas(CACHE_LINE) char room[BLOCK * LARGEST_ELEMENT];
    const struct tiling *t = sink->tiling;
    const struct bests *b = t->bests;
    int64_t size = (int64_t)dtypes[t->kernel->dtype].size;
    int64_t first = to->column / t->columns * b->rows + to->row;
    bool starts_band = to->column % t->columns == 0;
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t at = 0; at < columns; at += BLOCK) {
            size_t n = (size_t)MIN(BLOCK, columns - at);
            const char *sums = to->c + (i * to->lead + at) * size;
            if (sink->tail.plan)
                evaluate_into(&sink->tail.evaluator, (to->row + i) * t->n + to->column + at, n,
                              sums, room);
            b->fold->along(b->values + (size_t)(first + i) * b->size, b->places + first + i,
                           sink->tail.plan ? room : sums, n, to->column + at, starts_band && !at);
        }
    }
}

static rill_status merge_bands(size_t index, void *context)
{
    const struct tiling *t = context;
    const struct bests *b = t->bests;
    int64_t first = (int64_t)index * MERGED_TOGETHER, *out = t->buffers[0];
    int64_t end = MIN(first + MERGED_TOGETHER, b->rows);
    for (int64_t row = first; row < end; row++)
        out[row] = b->places[row];
    for (int64_t at = b->rows; at < b->bands * b->rows; at += b->rows)
        for (int64_t row = first; row < end; row++)
            b->fold->across(b->values + (size_t)row * b->size, out + row,
                            b->values + (size_t)(at + row) * b->size, 1, b->places[at + row],
                            false);
    return RILL_OK;
}

rill_status best_find(struct tiling *t, int64_t rows)
{
    const struct cpu *cpu = t->cpu;
    const rill_kernel *k = t->kernel;
    rill_dtype dtype = k->after ? map_dtype(k->after) : k->dtype;
    struct bests b = {&cpu->folds->folds[k->search][dtype], dtypes[dtype].size,
                      CEIL_DIV(t->n, t->columns), rows};
    size_t count = (size_t)(b.bands * rows), bytes = count * (sizeof *b.places + b.size);
    void *memory;
    rill_status status = cpu->host->borrow(cpu->device, bytes, &memory);
    if (status)
        return status;
    b.places = memory;
    b.values = (char *)(b.places + count);
    t->bests = &b;
    t->search = best_take;
    if (!(status = tiling_run(t)))
        status =
            cpu->host->split(cpu->device, (size_t)CEIL_DIV(rows, MERGED_TOGETHER), merge_bands, t);
    t->bests = NULL;
    cpu->host->give_back(cpu->device, memory, bytes);
    return status;
}
