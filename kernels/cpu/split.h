/* Sharing a kernel's work among the workers. */
#ifndef KERNELS_CPU_SPLIT_H
#define KERNELS_CPU_SPLIT_H

#include "base/util.h"
#include "kernels/cpu/cpu.h"

typedef rill_status range_fn(void *context, int64_t first, int64_t end);

struct ranges {
    int64_t count, length;
    range_fn *run;
    void *context;
};

static inline rill_status run_range(size_t index, void *context)
{
    const struct ranges *r = context;
    int64_t first = (int64_t)index * r->length;
    return r->run(r->context, first, first + MIN(r->length, r->count - first));
}

/* Run the items below `count` in parts of `length`. The failure is that of the first to fail. */
static inline rill_status split_range(const struct cpu *cpu, int64_t count, int64_t length,
                                      range_fn *run, void *context)
{
    return cpu->host->split(cpu->device, (size_t)CEIL_DIV(count, length), run_range,
                            &(struct ranges){count, length, run, context});
}

/* Each part has counted its items for each bucket, in [parts, buckets]. Replace the counts by where
 * those items start, in a list that goes by buckets, and within each by parts. A `gap` follows each
 * bucket. */
static inline void counts_to_starts(int64_t *counts, int64_t parts, int64_t buckets, int64_t gap)
{
    for (int64_t bucket = 0, before = 0; bucket < buckets; bucket++, before += gap) {
        int64_t at = bucket;
        do {
            int64_t count = counts[at];
            counts[at] = before;
            before += count;
        } while ((at += buckets) < parts * buckets);
    }
}

/* Parts write all over such a list, so the first to run would wait for every new page. Each touches
 * a share of them beforehand. */
static inline void touch_pages(void *list, size_t size, int64_t first, int64_t end)
{
    for (size_t at = (size_t)first * size; at < (size_t)end * size; at += 4 * KIB)
        ((char *)list)[at] = 0;
}

/* The rest go by the number of workers, so they are only for choices that change no bits. */

static inline int64_t workers_for_each(const struct cpu *cpu, int64_t units)
{
    return CEIL_DIV((int64_t)cpu->workers, units);
}

/* Whether equal units would end sooner if they were cut, which takes `cost` times the work. */
static inline bool is_worth_cutting(const struct cpu *cpu, int64_t units, double cost)
{
    int64_t workers = (int64_t)cpu->workers;
    return units < 8 * workers && (double)ROUND_UP(units, workers) > cost * (double)units;
}

/* The width of bands of `columns` that gives each worker one, if each band has `others` units of
 * work. It is a multiple of `least`, up to `most`. */
static inline int64_t band_width(const struct cpu *cpu, int64_t columns, int64_t others,
                                 int64_t least, int64_t most)
{
    return MIN(ROUND_UP(CEIL_DIV(columns, workers_for_each(cpu, others)), least), most);
}

#endif
