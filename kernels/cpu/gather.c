#include "kernels/cpu/pairing.h"

#include <string.h>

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

rill_status cpu_gather(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    struct pairing p = pair_up(cpu, kernel, buffers);
    int64_t count = kernel->outer * kernel->indexing->count * kernel->inner;
    return cpu->host->split(cpu->device, (size_t)CEIL_DIV(count, PART_ELEMENTS), gather_part, &p);
}
