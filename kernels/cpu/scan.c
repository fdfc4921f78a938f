/* Running totals over [outer, extent, inner]. A unit of work is one `outer` index and a band of
 * columns.
 *
 * If there are few units, a long extent is cut into chunks. A result is then the chunk's carry plus
 * its own running total, and the last of those is the next chunk's carry. So the totals of terms
 * that are not negative never fall, and the bits are the same in any order of work:
 *
 * 1. Each unit's first chunks are scanned in turn, while the later ones are only added up.
 * 2. Those totals become carries.
 * 3. The later chunks are scanned.
 *
 * A chunk's own product may leave the range where the running one does not. So chunks of inexact
 * products are tentative: if any total leaves the range, the scan is done again without them.
 */
#include "base/fpmode.h"
#include "kernels/cpu/extended.h"
#include "kernels/cpu/reader.h"
#include "kernels/cpu/split.h"

#include <stdatomic.h>
#include <string.h>

/* With this many units there are no chunks. Their least rows keep the carries few. */
enum { MANY_UNITS = 256, LEAST_ROWS = 64 };

_Static_assert((int)BLOCK <= (int)LONGEST_SCAN, "a block is scanned in one call");

struct scan {
    struct plan plan;
    const rill_kernel *kernel;
    const struct fold *fold;
    size_t total_size;
    int64_t bands, chunk_rows, chunks;
    int64_t step;    /* the narrow rows in a block */
    int64_t leading; /* chunks that are scanned in turn */
    char *carries;   /* [outer, chunks, inner], of each chunk for the next; or NULL */
    /* NULL if no total can be. The end of the split publishes it. */
    atomic_bool *out_of_range;
    bool is_tentative;
};

struct chunk {
    int64_t outer, index, column;
    size_t width;
    const char *carry; /* NULL for the first */
    char *out;         /* the whole result; NULL if only the totals are wanted */
};

/* A total that has left the range never comes back, so the last ones tell. */
static inline void check_last(const struct scan *scan, const void *totals, size_t n)
{
    if (scan->out_of_range && !totals_are_in_range(&scan->plan, scan->kernel, totals, n))
        atomic_store_explicit(scan->out_of_range, true, memory_order_relaxed);
}

/* A product that underflows can come back with fewer digits. The flag is read around the loop that
 * stores results and nothing else, since only that runs alike for any number of workers. */
static inline void begin_storing(const struct scan *scan)
{
    if (scan->is_tentative)
        fpmode_take_underflow();
}

static inline void end_storing(const struct scan *scan)
{
    if (scan->is_tentative && fpmode_take_underflow())
        atomic_store_explicit(scan->out_of_range, true, memory_order_relaxed);
}

static inline bool is_abandoned(const struct scan *scan)
{
    return scan->is_tentative && atomic_load_explicit(scan->out_of_range, memory_order_relaxed);
}

/* A column at a time. */
static ALWAYS_INLINE void scan_narrow(const struct scan *scan, struct reader *reader,
                                      const struct chunk *c, char *totals)
{
    const rill_kernel *k = scan->kernel;
    size_t size = scan->plan.element_size, width = c->width;
    _Alignas(CACHE_LINE) char room[BLOCK * LARGEST_ELEMENT];
    int64_t first = c->index * scan->chunk_rows, end = MIN(first + scan->chunk_rows, k->extent);
    for (int64_t row = first, step = scan->step; row < end; row += step) {
        int64_t start = (c->outer * k->extent + row) * k->inner;
        size_t n = (size_t)MIN(step, end - row);
        char *out = c->out ? c->out + (size_t)start * size : NULL, *to = width > 1 ? room : out;
        const char *columns =
            width > 1 ? read_columns(reader, start, n, width, room) : read_values(reader, start, n);
        begin_storing(scan);
        for (size_t i = 0, at = 0; i < width; i++, at += scan->total_size)
            scan->fold->scan_along(totals + at, c->carry ? c->carry + at : NULL,
                                   out ? to + i * n * size : NULL, columns + i * n * size, n,
                                   row == first);
        if (out)
            end_storing(scan);
        if (out && width > 1)
            scan->plan.cpu->moves->transposes[size](out, k->inner, room, (ptrdiff_t)n, n, width);
    }
}

static ALWAYS_INLINE void scan_wide(const struct scan *scan, struct reader *reader, struct chunk c,
                                    char *totals)
{
    const rill_kernel *k = scan->kernel;
    int64_t first = c.index * scan->chunk_rows, end = MIN(first + scan->chunk_rows, k->extent);
    for (int64_t row = first; row < end; row++) {
        for (size_t done = 0; done < c.width; done += BLOCK) {
            int64_t start = (c.outer * k->extent + row) * k->inner + c.column + (int64_t)done;
            size_t n = MIN(BLOCK, c.width - done), at = done * scan->total_size;
            const void *values = read_values(reader, start, n);
            if (!c.out) {
                scan->fold->across(totals + at, NULL, values, n, row, row == first);
                continue;
            }
            begin_storing(scan);
            scan->fold->scan_across(totals + at, c.carry ? c.carry + at : NULL,
                                    c.out + (size_t)start * scan->plan.element_size, values, n,
                                    row == first);
            end_storing(scan);
        }
    }
}

/* It leaves the chunk's own totals. */
static ALWAYS_INLINE void scan_chunk(const struct scan *scan, struct reader *reader,
                                     const struct chunk *c, char *totals)
{
    const rill_kernel *k = scan->kernel;
    bool is_narrow = k->inner == 1 || (k->inner < NARROW / 2 && k->extent >= NARROW);
    if (is_narrow)
        scan_narrow(scan, reader, c, totals);
    else
        scan_wide(scan, reader, *c, totals);
}

static void carry_into(const struct scan *scan, char *totals, const char *carry, size_t n)
{
    scan->plan.cpu->folds->folds[scan->kernel->kind][scan->fold->total].across(totals, NULL, carry,
                                                                               n, 0, false);
}

static char *carry_from(const struct scan *scan, int64_t outer, int64_t chunk, int64_t column)
{
    int64_t at = (outer * scan->chunks + chunk) * scan->kernel->inner + column;
    return scan->carries + (size_t)at * scan->total_size;
}

/* Scan the chunks from `c` up to `end`. Returns the last one's carry, which is in `room`. */
static ALWAYS_INLINE const char *scan_chunks(const struct scan *scan, struct reader *reader,
                                             struct chunk c, int64_t end,
                                             char room[2][BAND * LARGEST_ELEMENT])
{
    for (c.out = scan->plan.buffers[0]; c.index < end; c.index++) {
        char *totals = room[c.index % 2];
        scan_chunk(scan, reader, &c, totals);
        if (c.carry)
            carry_into(scan, totals, c.carry, c.width);
        c.carry = totals;
        if (is_abandoned(scan))
            break;
    }
    if (end == scan->chunks)
        check_last(scan, c.carry, c.width);
    return c.carry;
}

/* Items are [outer, `each`, bands]. */
static ALWAYS_INLINE struct chunk chunk_at(const struct scan *scan, int64_t item, int64_t each)
{
    int64_t column = item % scan->bands * BAND, row = item / scan->bands;
    return (struct chunk){row / each, row % each, column,
                          (size_t)MIN(BAND, scan->kernel->inner - column)};
}

/* Many short rows are scanned side by side. */
static rill_status scan_short_rows(void *context, int64_t first, int64_t end)
{
    const struct scan *scan = context;
    _Alignas(CACHE_LINE) char totals[BLOCK * LARGEST_ELEMENT], room[BLOCK * LARGEST_ELEMENT];
    size_t size = scan->plan.element_size, width = (size_t)scan->kernel->extent;
    struct reader reader;
    rill_status status = reader_open(&reader, &scan->plan);
    if (status)
        return status;
    for (size_t row = (size_t)first, n; row < (size_t)end; row += n) {
        n = MIN(BLOCK / width / 16 * 16, (size_t)end - row);
        const char *columns = read_columns(&reader, (int64_t)(row * width), n, width, room);
        for (size_t i = 0; i < width; i++)
            scan->fold->scan_across(totals, NULL, room + i * n * size, columns + i * n * size, n,
                                    i == 0);
        scan->plan.cpu->moves->transposes[size]((char *)scan->plan.buffers[0] + row * width * size,
                                                (ptrdiff_t)width, room, (ptrdiff_t)n, n, width);
        check_last(scan, totals, n);
    }
    evaluator_close(&reader.evaluator);
    return RILL_OK;
}

/* The leading chunks are one item, and the last chunk's total is not needed. */
static int64_t first_items(const struct scan *scan)
{
    return MAX(scan->chunks - scan->leading, 1);
}

static rill_status scan_leading(void *context, int64_t first, int64_t end)
{
    const struct scan *scan = context;
    _Alignas(CACHE_LINE) char room[2][BAND * LARGEST_ELEMENT];
    struct reader reader;
    rill_status status = reader_open(&reader, &scan->plan);
    if (status)
        return status;
    for (int64_t item = first, each = first_items(scan); item < end && !is_abandoned(scan);
         item++) {
        struct chunk c = chunk_at(scan, item, each);
        const char *totals = *room;
        int64_t last = scan->leading - 1 + c.index;
        if (c.index == 0) {
            totals = scan_chunks(scan, &reader, c, scan->leading, room);
        } else {
            c.index = last;
            scan_chunk(scan, &reader, &c, *room);
        }
        if (scan->carries)
            memcpy(carry_from(scan, c.outer, last, c.column), totals, c.width * scan->total_size);
    }
    evaluator_close(&reader.evaluator);
    return RILL_OK;
}

/* Of a range of [outer, inner]. */
static rill_status find_carries(void *context, int64_t first, int64_t end)
{
    const struct scan *scan = context;
    for (int64_t inner = scan->kernel->inner, n; first < end; first += n) {
        int64_t outer = first / inner, column = first % inner;
        n = MIN(end - first, inner - column);
        for (int64_t i = scan->leading; i + 1 < scan->chunks; i++)
            carry_into(scan, carry_from(scan, outer, i, column),
                       carry_from(scan, outer, i - 1, column), (size_t)n);
    }
    return RILL_OK;
}

static rill_status scan_later(size_t index, void *context)
{
    const struct scan *scan = context;
    if (is_abandoned(scan))
        return RILL_OK;
    _Alignas(CACHE_LINE) char room[2][BAND * LARGEST_ELEMENT];
    struct reader reader;
    rill_status status = reader_open(&reader, &scan->plan);
    if (status)
        return status;
    struct chunk c = chunk_at(scan, (int64_t)index, scan->chunks - scan->leading);
    c.index += scan->leading;
    c.carry = carry_from(scan, c.outer, c.index - 1, c.column);
    scan_chunks(scan, &reader, c, c.index + 1, room);
    evaluator_close(&reader.evaluator);
    return RILL_OK;
}

static rill_status scan_in_passes(struct scan *scan, int64_t units)
{
    const struct cpu *cpu = scan->plan.cpu;
    int64_t columns = scan->kernel->outer * scan->kernel->inner;
    size_t bytes = (size_t)(columns * scan->chunks) * scan->total_size;
    void *carries;
    rill_status status = cpu->host->borrow(cpu->device, bytes, &carries);
    if (status)
        return status;
    scan->carries = carries;
    /* So that they take about as long as a worker's share of the totals. */
    scan->leading = MAX(scan->chunks / workers_for_each(cpu, units), 1);
    int64_t later = units * (scan->chunks - scan->leading);
    status = split_range(cpu, units * first_items(scan), 1, scan_leading, scan);
    if (!status && !is_abandoned(scan))
        status =
            split_range(cpu, columns, MAX(PART_ELEMENTS / 2 / scan->chunks, 1), find_carries, scan);
    if (!status)
        status = cpu->host->split(cpu->device, (size_t)later, scan_later, scan);
    cpu->host->give_back(cpu->device, carries, bytes);
    return status;
}

static rill_status run_scan(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[],
                            bool may_cut)
{
    struct scan scan;
    plan_init(&scan.plan, cpu, kernel->before, buffers);
    scan.kernel = kernel;
    scan.fold = &cpu->folds->folds[kernel->kind][kernel->dtype];
    scan.total_size = dtypes[scan.fold->total].size;
    scan.bands = CEIL_DIV(kernel->inner, BAND);
    int64_t units = kernel->outer * scan.bands, width = MIN(kernel->inner, BAND);
    bool is_exact = !dtype_is(kernel->dtype, KIND_INEXACT);
    bool adds = kernel->kind == RILL_KERNEL_CUMULATIVE_SUM;
    bool has_chunks = may_cut && units < MANY_UNITS;
    scan.chunk_rows = has_chunks ? MAX(PART_ELEMENTS / width, LEAST_ROWS) : kernel->extent;
    scan.chunks = scan.leading = CEIL_DIV(kernel->extent, scan.chunk_rows);
    scan.step = BLOCK / kernel->inner;
    scan.carries = NULL;
    scan.is_tentative = scan.chunks > 1 && !is_exact && !adds;
    atomic_bool out_of_range = false;
    scan.out_of_range =
        is_exact || (adds && scan.fold->total != kernel->dtype) ? NULL : &out_of_range;
    bool are_short = width == 1 && kernel->extent <= BLOCK / 16 && units > kernel->extent;
    rill_status status =
        scan.chunks > 3 && is_worth_cutting(cpu, units, 1.75)
            ? scan_in_passes(&scan, units)
            : split_range(cpu, units, MAX(PART_ELEMENTS / (kernel->extent * width), 1),
                          are_short ? scan_short_rows : scan_leading, &scan);
    if (status || !out_of_range)
        return status;
    return scan.is_tentative ? run_scan(cpu, kernel, buffers, false)
                             : extended_redo(&scan.plan, kernel);
}

rill_status cpu_scan(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    return run_scan(cpu, kernel, buffers, true);
}
