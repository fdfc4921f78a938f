/* Overwriting elements by index. Each part has columns or a bucket of its own, and goes through
 * their indices in order, so the last value for a place is the one that stays. */
#include "kernels/cpu/buckets.h"
#include "kernels/cpu/split.h"

#include <string.h>

enum { BAND = 1024 }; /* columns */

static rill_status assign_run(const struct pairing *p, struct run run)
{
    ptrdiff_t size = (ptrdiff_t)p->size;
    char *to = run.index_step == 0 && run.indexed_step ? locate(p, &run) : NULL;
    if (to) {
        p->cpu->moves->copies[size](to, 1, run.listed, run.listed_step / size, (size_t)run.n);
        return RILL_OK;
    }
    switch (size) {
    case 1: FOR_EACH_PAIR(memcpy(indexed, run.listed, 1));
    case 2: FOR_EACH_PAIR(memcpy(indexed, run.listed, 2));
    case 4: FOR_EACH_PAIR(memcpy(indexed, run.listed, 4));
    case 8: FOR_EACH_PAIR(memcpy(indexed, run.listed, 8));
    default: FOR_EACH_PAIR(memcpy(indexed, run.listed, 16));
    }
}

static rill_status assign_units(void *context, int64_t first, int64_t end)
{
    const struct pairing *p = context;
    const rill_kernel *k = p->kernel;
    int64_t count = k->indexing->count;
    rill_status status = RILL_OK;
    for (int64_t unit = first; !status && unit < end; unit++) {
        int64_t outer = unit / p->bands, column = unit % p->bands * p->band;
        if (k->inner == 1)
            status = assign_run(p, run_at(p, outer, 0, 0, count));
        for (int64_t row = 0; !status && k->inner > 1 && row < count; row++)
            status = assign_run(p, run_at(p, outer, row, column, MIN(p->band, k->inner - column)));
    }
    return status;
}

static rill_status assign_bucket(const struct pairing *bucket, void *unused)
{
    (void)unused;
    return assign_units((void *)bucket, 0, bucket->bands);
}

static rill_status assign_in_buckets(size_t index, void *context)
{
    const struct pairing *p = context;
    int64_t outer = (int64_t)index;
    struct buckets buckets;
    rill_status status = buckets_open(&buckets, p, outer);
    if (status == RILL_ERR_MEMORY)
        return assign_units(context, outer * p->bands, (outer + 1) * p->bands);
    if (status)
        return status;
    status = buckets_run(&buckets, assign_bucket, NULL);
    buckets_close(&buckets);
    return status;
}

rill_status cpu_assign(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    struct pairing p = pair_up(cpu, kernel, buffers);
    if (cut_scatter(&p, BAND))
        return cpu->host->split(cpu->device, (size_t)kernel->outer, assign_in_buckets, &p);
    return split_range(cpu, kernel->outer * p.bands, units_per_part(&p), assign_units, &p);
}
