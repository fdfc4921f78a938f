/* Gathers and scatters. Both pair each element of the indices, [outer, count, inner], with one of
 * an indexed array, [outer, extent, inner], and work in runs along the last axis that is not 1. */
#ifndef KERNELS_CPU_PAIRING_H
#define KERNELS_CPU_PAIRING_H

#include "base/util.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/simd/types.h"

#include <inttypes.h>

/* Where an array's elements are. All in bytes. */
struct layout {
    char *first;
    ptrdiff_t strides[3];
};

struct pairing {
    const struct cpu *cpu;
    const rill_kernel *kernel;
    void *const *buffers;
    struct layout indices, listed, indexed; /* `listed` has an element for each index */
    const int64_t *rows; /* of `listed`, for each row of the indices; NULL if they are the same */
    size_t size;
    /* For a scatter. Integers are added without a sign, so that they wrap. */
    rill_dtype adds_as;
    size_t floats;     /* in an element, if its float32s may need to be summed in doubles; or 0 */
    bool counts_terms; /* only elements that get many are; otherwise it is all or none */
    int64_t band, bands;
};

struct run {
    const char *index;
    char *listed, *indexed; /* the second at position 0 of the extent */
    ptrdiff_t index_step, listed_step, indexed_step;
    int64_t n;
};

static inline struct layout layout_of(void *const buffers[], rill_operand operand, size_t size)
{
    struct layout layout = {(char *)buffers[operand.buffer] + operand.offset * (ptrdiff_t)size};
    for (size_t axis = 0; axis < 3; axis++)
        layout.strides[axis] = operand.strides[axis] * (ptrdiff_t)size;
    return layout;
}

static inline char *element_at(const struct layout *layout, int64_t outer, int64_t middle,
                               int64_t inner)
{
    const ptrdiff_t *strides = layout->strides;
    return layout->first + outer * strides[0] + middle * strides[1] + inner * strides[2];
}

static inline int64_t listed_row(const struct pairing *p, int64_t row)
{
    return p->rows ? p->rows[row] : row;
}

/* Whether each has one index. */
static inline bool has_whole_rows(const struct pairing *p)
{
    return p->kernel->inner > 1 && !p->indices.strides[2];
}

/* Of a scatter's units, each of which is one `outer` index and a band. To begin one costs as much
 * as a few terms. */
static inline int64_t units_per_part(const struct pairing *p)
{
    enum { BEGINNING = 16 };
    int64_t terms = p->kernel->indexing->count * MIN(p->kernel->inner, p->band);
    return MAX(PART_ELEMENTS / (terms + BEGINNING), 1);
}

static inline int64_t wrap_of(const struct pairing *p)
{
    return p->kernel->indexing->wraps ? p->kernel->extent : 0;
}

/* The position along the extent, which the caller checks. */
static ALWAYS_INLINE uint64_t place_of(const char *index, int64_t wrap)
{
    int64_t place = *(const int64_t *)index;
    return (uint64_t)(place < 0 ? place + wrap : place);
}

static inline struct run run_at(const struct pairing *p, int64_t outer, int64_t row, int64_t column,
                                int64_t n)
{
    size_t along = p->kernel->inner == 1 ? 1 : 2;
    return (struct run){
        element_at(&p->indices, outer, row, column),
        element_at(&p->listed, outer, listed_row(p, row), column),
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

static COLD __attribute__((unused)) rill_status out_of_range(const struct pairing *p,
                                                             const char *index)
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

static inline struct pairing pair_up(const struct cpu *cpu, const rill_kernel *k,
                                     void *const buffers[])
{
    bool writes = k->kind != RILL_KERNEL_GATHER;
    size_t size = dtypes[k->dtype].size;
    int64_t strides[] = {(writes ? k->extent : k->indexing->count) * k->inner, k->inner, 1};
    struct layout out = layout_of(buffers, (rill_operand){0, 0, strides}, size);
    struct layout values = layout_of(buffers, k->indexing->values, size);
    return (struct pairing){
        .cpu = cpu,
        .kernel = k,
        .buffers = buffers,
        .indices = layout_of(buffers, k->indexing->indices, sizeof(int64_t)),
        .listed = writes ? values : out,
        .indexed = writes ? out : values,
        .size = size,
    };
}

#endif
