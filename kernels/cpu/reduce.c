/* Reductions over [outer, extent, inner].
 *
 * A unit of work is one `outer` index, a band of columns and a chunk of the extent. If the extent
 * has several chunks, their totals are kept and then folded in order.
 *
 * A variance takes two passes. The first leaves the means in the result's buffer.
 */
#include "kernels/cpu/extended.h"
#include "kernels/cpu/reader.h"
#include "kernels/cpu/split.h"

#include <stdatomic.h>
#include <string.h>

/* In a chunk, so that the kept totals are a small share of the input. */
enum { LEAST_ROWS = 256 };

struct reduction {
    struct plan plan;
    const rill_kernel *kernel;
    const struct fold *fold;
    folds_fn *together;                   /* NULL unless it is a sum of floats that lie in a row */
    const struct statistic_loops *spread; /* NULL unless it is a variance's second pass */
    size_t total_size;
    bool searches;
    atomic_bool *out_of_range; /* some total is; the end of the split publishes it */
    int64_t band, bands, chunks, chunk_rows, units, units_per_part;
    char *totals;    /* [chunks, outer, inner], if there are several chunks */
    int64_t *places; /* the same, of a search's places or of a variance's sums */
};

/* What a unit has folded so far. */
struct running {
    union {
        _Alignas(CACHE_LINE) char totals[BAND * LARGEST_ELEMENT];
        struct {
            double squares[BAND], means[BAND];
        };
    };
    union {
        int64_t places[BAND];
        double sums[BAND];
    };
};

static bool adds_floats(const rill_kernel *k)
{
    return (k->kind == RILL_KERNEL_SUM || k->kind == RILL_KERNEL_MEAN ||
            k->kind == RILL_KERNEL_DOT) &&
           dtype_is(k->dtype, KIND_INEXACT);
}

static char *result_at(const struct reduction *r, int64_t at)
{
    return (char *)r->plan.buffers[0] + (size_t)at * dtypes[r->kernel->dtype].size;
}

static void store(const struct reduction *r, int64_t at, const void *totals, const void *places,
                  size_t n)
{
    const rill_kernel *k = r->kernel;
    char *out = result_at(r, at);
    bool in_range = true;
    if (r->searches) {
        memcpy(out, places, n * sizeof(int64_t));
    } else if (r->spread) {
        in_range = r->spread->variances(out, places, totals, n, k);
    } else if (adds_floats(k)) {
        in_range = r->plan.cpu->folds->statistics[dtype_real(k->dtype)].quotients(
            out, totals, k->kind == RILL_KERNEL_MEAN ? (double)k->extent : 1,
            n * r->total_size / sizeof(double));
    } else {
        cpu_cast_loop(r->plan.cpu, r->fold->total, k->dtype)(out, totals, NULL, NULL, n);
        in_range = k->kind != RILL_KERNEL_PROD || !dtype_is(k->dtype, KIND_INEXACT) ||
                   totals_are_in_range(&r->plan, k, totals, n);
    }
    if (!in_range)
        atomic_store_explicit(r->out_of_range, true, memory_order_relaxed);
}

/* Before folding into the `n` results from `at`. */
static void begin(const struct reduction *r, struct running *so_far, int64_t at, size_t n)
{
    if (!r->spread)
        return;
    cpu_cast_loop(r->plan.cpu, r->kernel->dtype, RILL_FLOAT64)(so_far->means, result_at(r, at),
                                                               NULL, NULL, n);
    memset(so_far->sums, 0, n * sizeof(double));
    memset(so_far->squares, 0, n * sizeof(double));
}

/* These two are as fold_fn, from the total for `column`. */
static ALWAYS_INLINE void along(const struct reduction *r, struct running *so_far, size_t column,
                                const void *in, size_t n, int64_t row, bool fresh)
{
    if (r->spread)
        r->spread->along(so_far->sums + column, so_far->squares + column, so_far->means[column], in,
                         n);
    else
        r->fold->along(so_far->totals + column * r->total_size, so_far->places + column, in, n, row,
                       fresh);
}

static ALWAYS_INLINE void across(const struct reduction *r, struct running *so_far, size_t column,
                                 const void *in, size_t n, int64_t row, bool fresh)
{
    if (r->spread)
        r->spread->across(so_far->sums + column, so_far->squares + column, so_far->means + column,
                          in, n);
    else
        r->fold->across(so_far->totals + column * r->total_size, so_far->places + column, in, n,
                        row, fresh);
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
    int64_t at = unit.outer * k->inner + unit.band * r->band;
    if (r->chunks == 1) {
        store(r, at, totals, places, width);
        return;
    }
    size_t kept_at = (size_t)(unit.chunk * k->outer * k->inner + at);
    memcpy(r->totals + kept_at * r->total_size, totals, width * r->total_size);
    if (r->places)
        memcpy(r->places + kept_at, places, width * sizeof *places);
}

static void fold_along(const struct reduction *r, struct reader *reader, int64_t origin,
                       int64_t first, int64_t end, struct running *so_far, size_t column)
{
    /* Where the order cannot matter, longer runs save calls. */
    bool is_exact = r->searches || dtype_is(r->fold->total, KIND_BITS);
    int64_t step = is_exact && evaluate_in_place(&r->plan, 0) ? 8 * BLOCK : BLOCK;
    for (int64_t row = first; row < end; row += step) {
        size_t n = (size_t)MIN(step, end - row);
        const void *values = evaluate_in_place(&r->plan, origin + row);
        along(r, so_far, column, values ? values : read_values(reader, origin + row, n), n, row,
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
            along(r, so_far, i, columns + i * n * r->plan.element_size, n, row, row == first);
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
            across(r, so_far, done, read_values(reader, start + (int64_t)done, n), n, row,
                   row == first);
        }
    }
}

static void reduce_unit(const struct reduction *r, struct reader *reader, struct unit unit)
{
    const rill_kernel *k = r->kernel;
    int64_t column = unit.band * r->band, origin = unit.outer * k->extent * k->inner + column;
    int64_t first = unit.chunk * r->chunk_rows, end = MIN(first + r->chunk_rows, k->extent);
    size_t width = (size_t)MIN(r->band, k->inner - column);
    struct running so_far;
    begin(r, &so_far, unit.outer * k->inner + column, width);
    if (k->inner == 1)
        fold_along(r, reader, origin, first, end, &so_far, 0);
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
        begin(r, &so_far, row, n);
        for (int64_t i = 0; i < width; i++)
            across(r, &so_far, 0, columns + (size_t)i * n * r->plan.element_size, n, i, i == 0);
        store(r, row, so_far.totals, so_far.places, n);
    }
}

/* Sum a few long runs side by side, which follow each other from `start`. */
static void sum_together(const struct reduction *r, int64_t start, double totals[FOLDED_TOGETHER])
{
    int64_t n = r->chunk_rows, whole = n - n % BLOCK;
    for (int64_t at = 0; at < whole; at += BLOCK)
        r->together(totals, evaluate_in_place(&r->plan, start + at), n, BLOCK, at == 0);
    for (int64_t i = 0; whole < n && i < FOLDED_TOGETHER; i++)
        r->fold->along(&totals[i], NULL, evaluate_in_place(&r->plan, start + i * n + whole),
                       (size_t)(n - whole), 0, false);
}

/* Rows of one chunk are stored many at a time. */
static void reduce_runs(const struct reduction *r, struct reader *reader, int64_t first,
                        int64_t end)
{
    int64_t extent = r->kernel->extent;
    struct running so_far;
    for (int64_t row = first; row < end; row += BAND) {
        size_t n = (size_t)MIN(BAND, end - row), i = 0;
        begin(r, &so_far, row, n);
        for (; r->together && i + FOLDED_TOGETHER <= n; i += FOLDED_TOGETHER)
            sum_together(r, (row + (int64_t)i) * extent, (double *)so_far.totals + i);
        for (; i < n; i++)
            fold_along(r, reader, (row + (int64_t)i) * extent, 0, extent, &so_far, i);
        store(r, row, so_far.totals, so_far.places, n);
    }
}

static void reduce_units(const struct reduction *r, struct reader *reader, int64_t first,
                         int64_t end)
{
    const rill_kernel *k = r->kernel;
    struct unit unit = {first / r->bands / r->chunks, first / r->bands % r->chunks,
                        first % r->bands};
    while (first < end) {
        double totals[FOLDED_TOGETHER];
        bool together = r->together && k->inner == 1 && first + FOLDED_TOGETHER <= end &&
                        (unit.chunk + FOLDED_TOGETHER) * r->chunk_rows <= k->extent;
        if (together)
            sum_together(r, unit.outer * k->extent + unit.chunk * r->chunk_rows, totals);
        else
            reduce_unit(r, reader, unit);
        for (int i = 0; i < (together ? FOLDED_TOGETHER : 1); i++, first++) {
            if (together)
                finish_unit(r, unit, &totals[i], &(int64_t){0}, 1);
            unit = unit_after(r, unit);
        }
    }
}

static rill_status reduce_part(size_t index, void *context)
{
    const struct reduction *r = context;
    struct reader reader;
    rill_status status = reader_open(&reader, &r->plan);
    if (status)
        return status;
    int64_t first = (int64_t)index * r->units_per_part;
    int64_t end = MIN(first + r->units_per_part, r->units);
    const rill_kernel *k = r->kernel;
    if (k->inner > 1 || r->chunks > 1)
        reduce_units(r, &reader, first, end);
    else if (k->extent < 2 * NARROW && k->outer > k->extent)
        reduce_rows(r, &reader, first, end);
    else
        reduce_runs(r, &reader, first, end);
    evaluator_close(&reader.evaluator);
    return RILL_OK;
}

/* The statistics and dot products keep their totals as a sum does. */
static const struct fold *fold_for(const struct cpu *cpu, const rill_kernel *k, rill_dtype dtype)
{
    return &cpu->folds->folds[k->kind >= RILL_KERNEL_MEAN ? RILL_KERNEL_SUM : k->kind][dtype];
}

/* For a range of the results. */
static rill_status merge_chunks(void *context, int64_t first, int64_t end)
{
    const struct reduction *r = context;
    size_t all = (size_t)(r->kernel->outer * r->kernel->inner), n = (size_t)(end - first);
    size_t size = r->total_size;
    char *totals = r->totals + (size_t)first * size;
    int64_t *places = r->searches || r->spread ? r->places + first : NULL;
    fold_fn *merge = fold_for(r->plan.cpu, r->kernel, r->fold->total)->across;
    for (size_t at = all; at < (size_t)r->chunks * all; at += all) {
        for (size_t i = 0; r->searches && i < n; i++)
            merge(totals + i * size, places + i, totals + (at + i) * size, 1, places[at + i],
                  false);
        if (!r->searches)
            merge(totals, NULL, totals + at * size, n, 0, false);
        if (r->spread)
            merge(places, NULL, places + at, n, 0, false);
    }
    store(r, first, totals, places, n);
    return RILL_OK;
}

static rill_status reduce_parts(struct reduction *r)
{
    const struct cpu *cpu = r->plan.cpu;
    size_t parts = (size_t)CEIL_DIV(r->units, r->units_per_part);
    if (r->chunks == 1)
        return cpu->host->split(cpu->device, parts, reduce_part, r);

    bool keeps_two = r->searches || r->spread;
    size_t kept = (size_t)(r->chunks * r->kernel->outer * r->kernel->inner);
    size_t bytes = kept * (keeps_two ? 2 * sizeof(int64_t) : r->total_size);
    void *memory;
    rill_status status = cpu->host->borrow(cpu->device, bytes, &memory);
    if (status)
        return status;
    r->totals = memory;
    r->places = keeps_two ? (int64_t *)memory + kept : NULL;
    status = cpu->host->split(cpu->device, parts, reduce_part, r);
    int64_t merged = PART_ELEMENTS / (r->searches ? 32 : 2); /* a search's take a call each */
    if (!status)
        status = split_range(cpu, r->kernel->outer * r->kernel->inner,
                             ROUND_UP(CEIL_DIV(merged, r->chunks), 16), merge_chunks, r);
    cpu->host->give_back(cpu->device, memory, bytes);
    return status;
}

static rill_status reduce_pass(const struct cpu *cpu, const rill_kernel *kernel,
                               void *const buffers[], const struct statistic_loops *spread)
{
    struct reduction r;
    atomic_bool out_of_range = false;
    plan_init(&r.plan, cpu, kernel->before, buffers);
    r.kernel = kernel;
    r.fold = fold_for(cpu, kernel, map_dtype(kernel->before));
    r.spread = spread;
    r.total_size = dtypes[r.fold->total].size;
    r.searches = kernel->kind == RILL_KERNEL_ARGMAX || kernel->kind == RILL_KERNEL_ARGMIN;
    r.out_of_range = &out_of_range;
    int64_t width = MIN(kernel->inner, BAND);
    r.chunk_rows = MIN(kernel->extent, MAX(PART_ELEMENTS / width, LEAST_ROWS));
    r.chunks = CEIL_DIV(kernel->extent, r.chunk_rows);
    r.band = band_width(cpu, kernel->inner, kernel->outer * r.chunks, BAND / 4, BAND);
    r.bands = CEIL_DIV(kernel->inner, r.band);
    r.units = kernel->outer * r.chunks * r.bands;
    r.units_per_part = MAX(PART_ELEMENTS / (r.chunk_rows * MIN(width, r.band)), 1);
    r.together = NULL;
    if (adds_floats(kernel) && evaluate_in_place(&r.plan, 0) &&
        (width > 1 || r.chunk_rows >= BLOCK))
        r.together = (width > 1 ? cpu->folds->sums_across : cpu->folds->sums_along)[kernel->dtype];
    if (r.together && width == 1 && r.units >= 8 * FOLDED_TOGETHER)
        r.units_per_part = ROUND_UP(r.units_per_part, FOLDED_TOGETHER);
    rill_status status = reduce_parts(&r);
    return !status && out_of_range ? extended_redo(&r.plan, kernel) : status;
}

rill_status cpu_reduce(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    if (kernel->kind != RILL_KERNEL_VARIANCE && kernel->kind != RILL_KERNEL_DEVIATION)
        return reduce_pass(cpu, kernel, buffers, NULL);
    rill_kernel mean = *kernel;
    mean.kind = RILL_KERNEL_MEAN;
    rill_status status = reduce_pass(cpu, &mean, buffers, NULL);
    return status ? status
                  : reduce_pass(cpu, kernel, buffers, &cpu->folds->statistics[kernel->dtype]);
}
