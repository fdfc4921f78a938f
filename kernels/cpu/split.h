/* Sharing a kernel's work among the workers. */
#ifndef KERNELS_CPU_SPLIT_H
#define KERNELS_CPU_SPLIT_H

#include "base/util.h"
#include "kernels/cpu/cpu.h"

#include <string.h>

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
    enum { TOGETHER = 512 }; /* going down one bucket at a time would miss the cache at each step */
    int64_t next[TOGETHER];
    for (int64_t first = 0, before = 0; first < buckets; first += TOGETHER) {
        int64_t n = MIN(TOGETHER, buckets - first);
        memset(next, 0, (size_t)n * sizeof *next);
        for (int64_t at = first; at < parts * buckets; at += buckets)
            for (int64_t i = 0; i < n; i++)
                next[i] += counts[at + i];
        for (int64_t i = 0; i < n; i++) {
            int64_t total = next[i];
            next[i] = before;
            before += total + gap;
        }
        for (int64_t at = first; at < parts * buckets; at += buckets) {
            for (int64_t i = 0; i < n; i++) {
                int64_t count = counts[at + i];
                counts[at + i] = next[i];
                next[i] += count;
            }
        }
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
