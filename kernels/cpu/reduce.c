/* Reductions over [outer, extent, inner].
 *
 * A unit of work is one `outer` index, a band of columns and a chunk of the extent. If the extent
 * has several chunks, their totals are kept and then folded in order.
 */
#include "kernels/cpu/reader.h"

#include <string.h>

/* In a chunk, so that the kept totals are a small share of the input. */
enum { LEAST_ROWS = 256 };

struct reduction {
    struct plan plan;
    const rill_kernel *kernel;
    const struct fold *fold;
    size_t total_size;
    bool searches;
    int64_t bands, chunks, chunk_rows, units, units_per_part;
    char *totals; /* [chunks, outer, inner], if there are several chunks */
    int64_t *places;
};

static void store(const struct reduction *r, int64_t at, const void *totals, const int64_t *places,
                  size_t n)
{
    rill_dtype dtype = r->kernel->dtype;
    char *out = (char *)r->plan.buffers[0] + (size_t)at * dtypes[dtype].size;
    if (r->searches)
        memcpy(out, places, n * sizeof *places);
    else
        cpu_cast_loop(r->plan.cpu, r->fold->total, dtype)(out, totals, NULL, NULL, n);
}

struct unit {
    int64_t outer, chunk, band;
};

static void reduce_unit(const struct reduction *r, struct reader *reader, struct unit unit)
{
    const rill_kernel *k = r->kernel;
    int64_t column = unit.band * BAND, at = unit.outer * k->inner + column;
    int64_t first = unit.chunk * r->chunk_rows, end = MIN(first + r->chunk_rows, k->extent);
    size_t width = (size_t)MIN(BAND, k->inner - column);
    _Alignas(CACHE_LINE) char totals[BAND * LARGEST_ELEMENT];
    int64_t places[BAND];

    for (int64_t row = first; k->inner == 1 && row < end; row += BLOCK) {
        size_t n = (size_t)MIN(BLOCK, end - row);
        r->fold->along(totals, places, read_values(reader, unit.outer * k->extent + row, n), n, row,
                       row == first);
    }
    for (int64_t row = first; k->inner > 1 && row < end; row++) {
        int64_t start = (unit.outer * k->extent + row) * k->inner + column;
        for (size_t done = 0; done < width; done += BLOCK) {
            size_t n = MIN(BLOCK, width - done);
            r->fold->across(totals + done * r->total_size, places + done,
                            read_values(reader, start + (int64_t)done, n), n, row, row == first);
        }
    }
    if (r->chunks == 1) {
        store(r, at, totals, places, width);
        return;
    }
    size_t kept_at = (size_t)(unit.chunk * k->outer * k->inner + at);
    memcpy(r->totals + kept_at * r->total_size, totals, width * r->total_size);
    if (r->searches)
        memcpy(r->places + kept_at, places, width * sizeof *places);
}

static rill_status reduce_part(size_t index, void *context)
{
    const struct reduction *r = context;
    struct reader reader;
    rill_status status = reader_open(&reader, &r->plan);
    if (status)
        return status;
    int64_t first = (int64_t)index * r->units_per_part;
    struct unit unit = {first / r->bands / r->chunks, first / r->bands % r->chunks,
                        first % r->bands};
    for (int64_t left = MIN(r->units_per_part, r->units - first); left > 0; left--) {
        reduce_unit(r, &reader, unit);
        if (++unit.band < r->bands)
            continue;
        unit.band = 0;
        if (++unit.chunk == r->chunks)
            unit = (struct unit){.outer = unit.outer + 1};
    }
    evaluator_close(&reader.evaluator);
    return RILL_OK;
}

static rill_status merge_chunks(size_t index, void *context)
{
    (void)index;
    const struct reduction *r = context;
    size_t n = (size_t)(r->kernel->outer * r->kernel->inner), size = r->total_size;
    fold_fn *across = r->plan.cpu->folds->folds[r->kernel->kind][r->fold->total].across;
    for (size_t at = n; at < (size_t)r->chunks * n; at += n) {
        for (size_t i = 0; r->searches && i < n; i++)
            across(r->totals + i * size, r->places + i, r->totals + (at + i) * size, 1,
                   r->places[at + i], false);
        if (!r->searches)
            across(r->totals, NULL, r->totals + at * size, n, 0, false);
    }
    store(r, 0, r->totals, r->places, n);
    return RILL_OK;
}

rill_status cpu_reduce(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    struct reduction r;
    plan_init(&r.plan, cpu, kernel->before, buffers);
    r.kernel = kernel;
    r.fold = &cpu->folds->folds[kernel->kind][map_dtype(kernel->before)];
    r.total_size = dtypes[r.fold->total].size;
    r.searches = kernel->kind == RILL_KERNEL_ARGMAX || kernel->kind == RILL_KERNEL_ARGMIN;
    int64_t width = MIN(kernel->inner, BAND);
    r.bands = CEIL_DIV(kernel->inner, BAND);
    r.chunk_rows = MIN(kernel->extent, MAX(PART_ELEMENTS / width, LEAST_ROWS));
    r.chunks = CEIL_DIV(kernel->extent, r.chunk_rows);
    r.units = kernel->outer * r.chunks * r.bands;
    r.units_per_part = MAX(PART_ELEMENTS / (r.chunk_rows * width), 1);
    size_t parts = (size_t)CEIL_DIV(r.units, r.units_per_part);
    if (r.chunks == 1)
        return cpu->host->split(cpu->device, parts, reduce_part, &r);

    size_t kept = (size_t)(r.chunks * kernel->outer * kernel->inner);
    size_t bytes = kept * (r.searches ? 2 * sizeof(int64_t) : r.total_size);
    void *memory;
    rill_status status = cpu->host->borrow(cpu->device, bytes, &memory);
    if (status)
        return status;
    r.totals = memory;
    r.places = r.searches ? (int64_t *)memory + kept : NULL;
    status = cpu->host->split(cpu->device, parts, reduce_part, &r);
    if (!status)
        status = cpu->host->split(cpu->device, 1, merge_chunks, &r);
    cpu->host->give_back(cpu->device, memory, bytes);
    return status;
}
