/* Running totals over [outer, extent, inner]. A unit of work is one `outer` index and a band of
 * columns, which is walked in order along the extent. */
#include "kernels/cpu/extended.h"
#include "kernels/cpu/reader.h"

#include <stdatomic.h>

struct scan {
    struct plan plan;
    const rill_kernel *kernel;
    const struct fold *fold;
    int64_t bands, units, units_per_part;
    /* NULL if no total can be. The end of the split publishes it. */
    atomic_bool *out_of_range;
};

/* A total that has left the range never comes back, so the last ones tell. */
static void check_last(const struct scan *scan, const void *totals, size_t n)
{
    if (scan->out_of_range && !totals_are_in_range(&scan->plan, scan->kernel, totals, n))
        atomic_store_explicit(scan->out_of_range, true, memory_order_relaxed);
}

/* A column at a time. */
static void scan_narrow(const struct scan *scan, struct reader *reader, int64_t outer)
{
    const rill_kernel *k = scan->kernel;
    size_t size = scan->plan.element_size, width = (size_t)k->inner;
    _Alignas(CACHE_LINE) char totals[NARROW * LARGEST_ELEMENT], room[BLOCK * LARGEST_ELEMENT];
    for (int64_t row = 0, step = BLOCK / k->inner; row < k->extent; row += step) {
        int64_t start = (outer * k->extent + row) * k->inner;
        size_t n = (size_t)MIN(step, k->extent - row);
        char *out = (char *)scan->plan.buffers[0] + (size_t)start * size;
        char *to = width > 1 ? room : out;
        const char *columns =
            width > 1 ? read_columns(reader, start, n, width, room) : read_values(reader, start, n);
        for (size_t i = 0; i < width; i++)
            scan->fold->scan(totals + i * dtypes[scan->fold->total].size, to + i * n * size,
                             columns + i * n * size, n, row == 0);
        if (width > 1)
            scan->plan.cpu->moves->transposes[size](out, k->inner, room, (ptrdiff_t)n, n, width);
    }
    check_last(scan, totals, width);
}

static void scan_unit(const struct scan *scan, struct reader *reader, int64_t outer, int64_t column)
{
    const rill_kernel *k = scan->kernel;
    size_t size = scan->plan.element_size, width = (size_t)MIN(BAND, k->inner - column);
    char *out = scan->plan.buffers[0];
    _Alignas(CACHE_LINE) char totals[BAND * LARGEST_ELEMENT];
    if (k->inner == 1 || (k->inner < NARROW / 2 && k->extent >= NARROW)) {
        scan_narrow(scan, reader, outer);
        return;
    }
    block_fn *store = cpu_cast_loop(scan->plan.cpu, scan->fold->total, k->dtype);
    for (int64_t row = 0; row < k->extent; row++) {
        int64_t start = (outer * k->extent + row) * k->inner + column;
        for (size_t done = 0; done < width; done += BLOCK) {
            size_t n = MIN(BLOCK, width - done);
            scan->fold->across(totals + done * dtypes[scan->fold->total].size, NULL,
                               read_values(reader, start + (int64_t)done, n), n, row, row == 0);
        }
        store(out + (size_t)start * size, totals, NULL, NULL, width);
    }
    check_last(scan, totals, width);
}

static rill_status scan_part(size_t index, void *context)
{
    const struct scan *scan = context;
    struct reader reader;
    rill_status status = reader_open(&reader, &scan->plan);
    if (status)
        return status;
    int64_t first = (int64_t)index * scan->units_per_part;
    for (int64_t unit = first; unit < MIN(first + scan->units_per_part, scan->units); unit++)
        scan_unit(scan, &reader, unit / scan->bands, unit % scan->bands * BAND);
    evaluator_close(&reader.evaluator);
    return RILL_OK;
}

rill_status cpu_scan(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    struct scan scan;
    plan_init(&scan.plan, cpu, kernel->before, buffers);
    scan.kernel = kernel;
    scan.fold = &cpu->folds->folds[kernel->kind][kernel->dtype];
    scan.bands = CEIL_DIV(kernel->inner, BAND);
    scan.units = kernel->outer * scan.bands;
    scan.units_per_part = MAX(PART_ELEMENTS / (kernel->extent * MIN(kernel->inner, BAND)), 1);
    atomic_bool out_of_range = false;
    bool is_safe =
        !dtype_is(kernel->dtype, KIND_INEXACT) ||
        (kernel->kind == RILL_KERNEL_CUMULATIVE_SUM && scan.fold->total != kernel->dtype);
    scan.out_of_range = is_safe ? NULL : &out_of_range;
    rill_status status = cpu->host->split(
        cpu->device, (size_t)CEIL_DIV(scan.units, scan.units_per_part), scan_part, &scan);
    return !status && out_of_range ? extended_redo(&scan.plan, kernel) : status;
}
