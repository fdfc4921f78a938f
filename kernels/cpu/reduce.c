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
    folds_fn *together; /* NULL unless it is a sum of floats that lie in a row */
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

static struct unit unit_after(const struct reduction *r, struct unit unit)
{
    if (++unit.band < r->bands)
        return unit;
    return ++unit.chunk < r->chunks ? (struct unit){unit.outer, unit.chunk}
                                    : (struct unit){unit.outer + 1};
}

static void finish_unit(const struct reduction *r, struct unit unit, const void *totals,
                        const int64_t *places, size_t width)
{
    const rill_kernel *k = r->kernel;
    int64_t at = unit.outer * k->inner + unit.band * BAND;
    if (r->chunks == 1) {
        store(r, at, totals, places, width);
        return;
    }
    size_t kept_at = (size_t)(unit.chunk * k->outer * k->inner + at);
    memcpy(r->totals + kept_at * r->total_size, totals, width * r->total_size);
    if (r->searches)
        memcpy(r->places + kept_at, places, width * sizeof *places);
}

/* What a unit has folded so far. */
struct running {
    _Alignas(CACHE_LINE) char totals[BAND * LARGEST_ELEMENT];
    int64_t places[BAND];
};

static void fold_along(const struct reduction *r, struct reader *reader, int64_t origin,
                       int64_t first, int64_t end, struct running *so_far)
{
    /* Where the order cannot matter, longer runs save calls. */
    bool is_exact = r->searches || dtype_is(r->fold->total, KIND_BITS);
    int64_t step = is_exact && evaluate_in_place(&r->plan, 0) ? 8 * BLOCK : BLOCK;
    for (int64_t row = first; row < end; row += step) {
        size_t n = (size_t)MIN(step, end - row);
        const void *values = evaluate_in_place(&r->plan, origin + row);
        r->fold->along(so_far->totals, so_far->places,
                       values ? values : read_values(reader, origin + row, n), n, row,
                       row == first);
    }
}

static void fold_narrow(const struct reduction *r, struct reader *reader, int64_t origin,
                        int64_t first, int64_t end, struct running *so_far)
{
    _Alignas(CACHE_LINE) char room[BLOCK * LARGEST_ELEMENT];
    int64_t width = r->kernel->inner, step = BLOCK / width / 32 * 32;
    for (int64_t row = first; row < end; row += step) {
        size_t n = (size_t)MIN(step, end - row);
        const char *columns = read_columns(reader, origin + row * width, n, (size_t)width, room);
        for (size_t i = 0; i < (size_t)width; i++)
            r->fold->along(so_far->totals + i * r->total_size, so_far->places + i,
                           columns + i * n * r->plan.element_size, n, row, row == first);
    }
}

static void fold_across(const struct reduction *r, struct reader *reader, int64_t origin,
                        int64_t first, int64_t end, size_t width, struct running *so_far)
{
    for (int64_t row = first; row < end; row++) {
        int64_t start = origin + row * r->kernel->inner;
        if (r->together && row + FOLDED_TOGETHER <= end) {
            r->together(so_far->totals, evaluate_in_place(&r->plan, start), r->kernel->inner, width,
                        row == first);
            row += FOLDED_TOGETHER - 1;
            continue;
        }
        for (size_t done = 0; done < width; done += BLOCK) {
            size_t n = MIN(BLOCK, width - done);
            r->fold->across(so_far->totals + done * r->total_size, so_far->places + done,
                            read_values(reader, start + (int64_t)done, n), n, row, row == first);
        }
    }
}

static void reduce_unit(const struct reduction *r, struct reader *reader, struct unit unit)
{
    const rill_kernel *k = r->kernel;
    int64_t column = unit.band * BAND, origin = unit.outer * k->extent * k->inner + column;
    int64_t first = unit.chunk * r->chunk_rows, end = MIN(first + r->chunk_rows, k->extent);
    size_t width = (size_t)MIN(BAND, k->inner - column);
    struct running so_far;
    if (k->inner == 1)
        fold_along(r, reader, origin, first, end, &so_far);
    else if (k->inner < NARROW / 2 && k->extent >= 2 * NARROW)
        fold_narrow(r, reader, origin, first, end, &so_far);
    else
        fold_across(r, reader, origin, first, end, width, &so_far);
    finish_unit(r, unit, so_far.totals, so_far.places, width);
}

/* Many narrow rows are folded side by side. */
static void reduce_rows(const struct reduction *r, struct reader *reader, int64_t first,
                        int64_t end)
{
    _Alignas(CACHE_LINE) char room[BLOCK * LARGEST_ELEMENT];
    struct running so_far;
    for (int64_t row = first, width = r->kernel->extent, step = BLOCK / width / 16 * 16; row < end;
         row += step) {
        size_t n = (size_t)MIN(step, end - row);
        const char *columns = read_columns(reader, row * width, n, (size_t)width, room);
        for (int64_t i = 0; i < width; i++)
            r->fold->across(so_far.totals, so_far.places,
                            columns + (size_t)i * n * r->plan.element_size, n, i, i == 0);
        store(r, row, so_far.totals, so_far.places, n);
    }
}

/* Sum a few long runs side by side, if they are as long as each other. */
static bool sum_together(const struct reduction *r, struct unit unit)
{
    int64_t extent = r->kernel->extent, n = r->chunk_rows;
    if (r->chunks > 1 && (unit.chunk + FOLDED_TOGETHER) * n > extent)
        return false;
    double totals[FOLDED_TOGETHER];
    int64_t start = unit.outer * extent + unit.chunk * n, whole = n - n % BLOCK;
    for (int64_t at = 0; at < whole; at += BLOCK)
        r->together(totals, evaluate_in_place(&r->plan, start + at), n, BLOCK, at == 0);
    for (int64_t i = 0; i < FOLDED_TOGETHER; i++, unit = unit_after(r, unit)) {
        if (whole < n)
            r->fold->along(&totals[i], NULL, evaluate_in_place(&r->plan, start + i * n + whole),
                           (size_t)(n - whole), 0, false);
        finish_unit(r, unit, &totals[i], &(int64_t){0}, 1);
    }
    return true;
}

static rill_status reduce_part(size_t index, void *context)
{
    const struct reduction *r = context;
    struct reader reader;
    rill_status status = reader_open(&reader, &r->plan);
    if (status)
        return status;
    int64_t first = (int64_t)index * r->units_per_part;
    int64_t left = MIN(r->units_per_part, r->units - first);
    if (r->kernel->inner == 1 && r->kernel->extent < 2 * NARROW &&
        r->kernel->outer > r->kernel->extent) {
        reduce_rows(r, &reader, first, first + left);
        left = 0;
    }
    struct unit unit = {first / r->bands / r->chunks, first / r->bands % r->chunks,
                        first % r->bands};
    while (left > 0) {
        bool together = r->together && r->kernel->inner == 1 && left >= FOLDED_TOGETHER &&
                        sum_together(r, unit);
        if (!together)
            reduce_unit(r, &reader, unit);
        for (int i = 0; i < (together ? FOLDED_TOGETHER : 1); i++, left--)
            unit = unit_after(r, unit);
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
    r.together = NULL;
    if (kernel->kind == RILL_KERNEL_SUM && evaluate_in_place(&r.plan, 0) &&
        (width > 1 || r.chunk_rows >= BLOCK))
        r.together = (width > 1 ? cpu->folds->sums_across : cpu->folds->sums_along)[kernel->dtype];
    if (r.together && width == 1 && r.units >= 8 * FOLDED_TOGETHER)
        r.units_per_part = ROUND_UP(r.units_per_part, FOLDED_TOGETHER);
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
