#include "kernels/cpu/pairing.h"

#include <string.h>

enum { GATHERED = PART_ELEMENTS / 2 }; /* by a part */

/* The commonest case, with few enough variables to keep in registers. Returns how many it has done
 * before an index that is negative or too large. */
static ALWAYS_INLINE int64_t gather_plainly(char *out, const char *in, const int64_t *indices,
                                            int64_t n, uint64_t extent, size_t size)
{
    int64_t i = 0;
    _Pragma("GCC unroll 4") for (; i < n; i++)
    {
        if (UNLIKELY((uint64_t)indices[i] >= extent))
            break;
        memcpy(out + (size_t)i * size, in + (size_t)indices[i] * size, size);
    }
    return i;
}

static ALWAYS_INLINE rill_status gather_elements(const struct pairing *p, struct run run,
                                                 size_t size)
{
    if (!run.indexed_step && run.index_step == sizeof(int64_t) &&
        p->indexed.strides[1] == (ptrdiff_t)size) {
        int64_t done = gather_plainly(run.listed, run.indexed, (const int64_t *)run.index, run.n,
                                      (uint64_t)p->kernel->extent, size);
        if ((run.n -= done) == 0)
            return RILL_OK;
        run.index += done * run.index_step;
        run.listed += done * run.listed_step;
    }
    FOR_EACH_PAIR(memcpy(run.listed, indexed, size));
}

static rill_status gather_run(const struct pairing *p, struct run run)
{
    ptrdiff_t size = (ptrdiff_t)p->size;
    const char *from = run.index_step == 0 ? locate(p, &run) : NULL;
    if (from) {
        p->cpu->moves->copies[size](run.listed, 1, from, run.indexed_step / size, (size_t)run.n);
        return RILL_OK;
    }
    switch (size) {
    case 1: return gather_elements(p, run, 1);
    case 2: return gather_elements(p, run, 2);
    case 4: return gather_elements(p, run, 4);
    case 8: return gather_elements(p, run, 8);
    default: return gather_elements(p, run, 16);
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
    /* A few elements are not worth a call. */
#define EACH(size)                                           \
    FOR_EACH_PAIR(for (size_t i = 0; i < bytes; i += (size)) \
                      memcpy(run.listed + i, indexed + (ptrdiff_t)i * stride, size))
    switch (p->kernel->inner <= 16 ? p->size : 0) {
    case 1: EACH(1);
    case 2: EACH(2);
    case 4: EACH(4);
    case 8: EACH(8);
    default: break;
    }
    FOR_EACH_PAIR(copy(run.listed, 1, indexed, stride, (size_t)p->kernel->inner));
}

static rill_status gather_part(size_t index, void *context)
{
    const struct pairing *p = context;
    const rill_kernel *k = p->kernel;
    int64_t count = k->indexing->count, start = (int64_t)index * GATHERED;
    int64_t left = MIN(GATHERED, k->outer * count * k->inner - start);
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

rill_status cpu_gather(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    struct pairing p = pair_up(cpu, kernel, buffers);
    int64_t count = kernel->outer * kernel->indexing->count * kernel->inner;
    return cpu->host->split(cpu->device, (size_t)CEIL_DIV(count, GATHERED), gather_part, &p);
}
