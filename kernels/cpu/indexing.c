/* Gathers and scatters. Both pair each element of the indices, [outer, count, inner], with one of
 * an indexed array, [outer, extent, inner], and work in runs along the last axis that is not 1. */
#include "base/util.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/simd/types.h"

#include <inttypes.h>
#include <string.h>

/* Columns that one part of a scatter adds to: whole cache lines, and a long enough run. */
enum { BAND = 256 };

/* Where an array's elements are. All in bytes. */
struct layout {
    char *first;
    ptrdiff_t strides[3];
};

struct pairing {
    const struct cpu *cpu;
    const rill_kernel *kernel;
    struct layout indices, listed, indexed; /* `listed` has an element for each index */
    size_t size;
    /* For a scatter. Integers are added without a sign, so that they wrap. */
    rill_dtype adds_as;
    int64_t bands, units_per_part;
};

struct run {
    const char *index;
    char *listed, *indexed; /* the second at position 0 of the extent */
    ptrdiff_t index_step, listed_step, indexed_step;
    int64_t n;
};

static struct layout layout_of(void *const buffers[], rill_operand operand, size_t size)
{
    struct layout layout = {(char *)buffers[operand.buffer] + operand.offset * (ptrdiff_t)size};
    for (size_t axis = 0; axis < 3; axis++)
        layout.strides[axis] = operand.strides[axis] * (ptrdiff_t)size;
    return layout;
}

static char *element_at(const struct layout *layout, int64_t outer, int64_t middle, int64_t inner)
{
    const ptrdiff_t *strides = layout->strides;
    return layout->first + outer * strides[0] + middle * strides[1] + inner * strides[2];
}

static struct run run_at(const struct pairing *p, int64_t outer, int64_t row, int64_t column,
                         int64_t n)
{
    size_t along = p->kernel->inner == 1 ? 1 : 2;
    return (struct run){
        element_at(&p->indices, outer, row, column),
        element_at(&p->listed, outer, row, column),
        element_at(&p->indexed, outer, 0, column),
        p->indices.strides[along],
        p->listed.strides[along],
        along == 1 ? 0 : p->indexed.strides[2],
        n,
    };
}

/* The indexed element for the run's first; NULL if the index is out of range. */
static ALWAYS_INLINE char *locate(const struct pairing *p, const struct run *run)
{
    int64_t index = *(const int64_t *)run->index, extent = p->kernel->extent;
    index += index < 0 && p->kernel->indexing->wraps ? extent : 0;
    return (uint64_t)index < (uint64_t)extent ? run->indexed + index * p->indexed.strides[1] : NULL;
}

static COLD rill_status out_of_range(const struct pairing *p, const char *index)
{
    return p->cpu->host->fail(RILL_ERR_INVALID,
                              "index %" PRId64 " is out of range for an axis of size %" PRId64,
                              *(const int64_t *)index, p->kernel->extent);
}

/* `statement` sees the two elements as `indexed` and `run.listed`. */
#define FOR_EACH_PAIR(statement)                        \
    for (char *indexed; (indexed = locate(p, &run));) { \
        statement;                                      \
        if (--run.n == 0)                               \
            return RILL_OK;                             \
        run.index += run.index_step;                    \
        run.listed += run.listed_step;                  \
        run.indexed += run.indexed_step;                \
    }                                                   \
    return out_of_range(p, run.index)

/* ---- Gathering ---- */

static rill_status gather_run(const struct pairing *p, struct run run)
{
    ptrdiff_t size = (ptrdiff_t)p->size;
    const char *from = run.index_step == 0 ? locate(p, &run) : NULL;
    if (from) {
        p->cpu->moves->copies[size](run.listed, 1, from, run.indexed_step / size, (size_t)run.n);
        return RILL_OK;
    }
    switch (size) {
    case 1: FOR_EACH_PAIR(memcpy(run.listed, indexed, 1));
    case 2: FOR_EACH_PAIR(memcpy(run.listed, indexed, 2));
    case 4: FOR_EACH_PAIR(memcpy(run.listed, indexed, 4));
    case 8: FOR_EACH_PAIR(memcpy(run.listed, indexed, 8));
    default: FOR_EACH_PAIR(memcpy(run.listed, indexed, 16));
    }
}

/* Whole rows that each have one index. */
static rill_status gather_rows(const struct pairing *p, struct run run, int64_t rows)
{
    size_t bytes = (size_t)run.n * p->size;
    bool is_dense = run.indexed_step == (ptrdiff_t)p->size;
    run = (struct run){run.index,        run.listed, run.indexed, p->indices.strides[1],
                       (ptrdiff_t)bytes, 0,          rows};
    if (is_dense) {
        FOR_EACH_PAIR(memcpy(run.listed, indexed, bytes));
    }
    copy_fn *copy = p->cpu->moves->copies[p->size];
    ptrdiff_t stride = p->indexed.strides[2] / (ptrdiff_t)p->size;
    FOR_EACH_PAIR(copy(run.listed, 1, indexed, stride, (size_t)p->kernel->inner));
}

static rill_status gather_part(size_t index, void *context)
{
    const struct pairing *p = context;
    const rill_kernel *k = p->kernel;
    int64_t count = k->indexing->count, start = (int64_t)index * PART_ELEMENTS;
    int64_t left = MIN(PART_ELEMENTS, k->outer * count * k->inner - start);
    int64_t outer = start / k->inner / count, row = start / k->inner % count;
    int64_t column = start % k->inner;
    rill_status status = RILL_OK;
    for (int64_t n; !status && left > 0; left -= n, column = 0) {
        n = MIN(left, k->inner == 1 ? count - row : k->inner - column);
        struct run run = run_at(p, outer, row, column, n);
        int64_t rows =
            k->inner > 1 && n == k->inner && !run.index_step ? MIN(left / n, count - row) : 1;
        status = rows > 1 ? gather_rows(p, run, rows) : gather_run(p, run);
        n *= rows;
        if (k->inner == 1 || (row += rows) == count) {
            row = 0;
            outer++;
        }
    }
    return status;
}

static struct pairing pair_up(const struct cpu *cpu, const rill_kernel *k, void *const buffers[])
{
    bool adds = k->kind == RILL_KERNEL_SCATTER;
    size_t size = dtypes[k->dtype].size;
    int64_t strides[] = {(adds ? k->extent : k->indexing->count) * k->inner, k->inner, 1};
    struct layout out = layout_of(buffers, (rill_operand){0, 0, strides}, size);
    struct layout values = layout_of(buffers, k->indexing->values, size);
    return (struct pairing){
        .cpu = cpu,
        .kernel = k,
        .indices = layout_of(buffers, k->indexing->indices, sizeof(int64_t)),
        .listed = adds ? values : out,
        .indexed = adds ? out : values,
        .size = size,
    };
}

rill_status cpu_gather(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    struct pairing p = pair_up(cpu, kernel, buffers);
    int64_t count = kernel->outer * kernel->indexing->count * kernel->inner;
    return cpu->host->split(cpu->device, (size_t)CEIL_DIV(count, PART_ELEMENTS), gather_part, &p);
}

/* ---- Scattering ---- */

#define ADD_IN(dtype, unused) \
    case RILL_##dtype: FOR_EACH_PAIR(*(dtype##_T *)indexed += *(const dtype##_T *)run.listed);

static rill_status scatter_run(const struct pairing *p, struct run run)
{
    rill_dtype dtype = p->kernel->dtype;
    bool rows = run.index_step == 0 && run.indexed_step && run.listed_step == (ptrdiff_t)p->size;
    char *to = rows ? locate(p, &run) : NULL;
    if (to) {
        cpu_op_loop(p->cpu, RILL_OP_ADD, dtype)(to, to, run.listed, NULL, (size_t)run.n);
        return RILL_OK;
    }
    switch (p->adds_as) {
        UNSIGNED(ADD_IN, 0)
        FLOATS(ADD_IN, 0)
        COMPLEXES(ADD_IN, 0)
    default: return RILL_ERR_UNSUPPORTED;
    }
}

/* A unit of work is one `outer` index and a band of columns, so no two units add to one element,
 * and each adds in order. */
static rill_status scatter_part(size_t index, void *context)
{
    const struct pairing *p = context;
    const rill_kernel *k = p->kernel;
    int64_t count = k->indexing->count, first = (int64_t)index * p->units_per_part;
    int64_t end = MIN(first + p->units_per_part, k->outer * p->bands);
    rill_status status = RILL_OK;
    for (int64_t unit = first; !status && unit < end; unit++) {
        int64_t outer = unit / p->bands, column = unit % p->bands * BAND;
        int64_t n = k->inner == 1 ? count : MIN(BAND, k->inner - column);
        for (int64_t row = 0; !status && row < (k->inner == 1 ? 1 : count); row++)
            status = scatter_run(p, run_at(p, outer, row, column, n));
    }
    return status;
}

rill_status cpu_scatter(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    struct pairing p = pair_up(cpu, kernel, buffers);
    p.adds_as = dtype_is(kernel->dtype, KIND_INTEGER) ? dtype_with(RILL_KIND_UNSIGNED, p.size)
                                                      : kernel->dtype;
    p.bands = CEIL_DIV(kernel->inner, BAND);
    p.units_per_part = MAX(PART_ELEMENTS / (kernel->indexing->count * MIN(kernel->inner, BAND)), 1);
    size_t parts = (size_t)CEIL_DIV(kernel->outer * p.bands, p.units_per_part);
    rill_status status = cpu_map(cpu, kernel, buffers);
    return status ? status : cpu->host->split(cpu->device, parts, scatter_part, &p);
}
