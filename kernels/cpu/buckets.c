/* A counting sort of the terms, by the high bits of their places. */
#include "kernels/cpu/buckets.h"

#include "kernels/cpu/split.h"

#include <string.h>

/* A part writes two streams to each bucket, whose ends should all stay in a cache. */
enum { MOST_BUCKETS = 512, MOST_PARTS = 512, LEAST_TERMS = 16 * MOST_BUCKETS };

/* Terms between buckets. Those of a permutation would otherwise all start in one set of a cache. */
enum { GAP = 24 };

static size_t value_size(const struct pairing *p)
{
    return has_whole_rows(p) ? sizeof(int64_t) : p->size;
}

/* As a multiple of the work without them. Sorting costs the same for any term, and a small one that
 * finds its place in a cache costs little. */
static double cost_of_buckets(const struct pairing *p)
{
    size_t row_bytes = (size_t)p->kernel->inner * p->size;
    if (has_whole_rows(p) && row_bytes >= 2 * CACHE_LINE)
        return 2;
    return (size_t)p->kernel->extent * row_bytes > 16 * p->cpu->cache_bytes ? 3 : 10;
}

bool cut_scatter(struct pairing *p, int64_t widest)
{
    enum { NARROWEST = 64 }; /* bands whose rows are not aligned share a line at each side */
    const rill_kernel *k = p->kernel;
    p->band =
        k->inner > widest ? band_width(p->cpu, k->inner, k->outer, NARROWEST, widest) : widest;
    p->bands = CEIL_DIV(k->inner, p->band);
    return k->indexing->count > 4 * PART_ELEMENTS / k->inner && k->extent > 1 &&
           is_worth_cutting(p->cpu, k->outer * p->bands, cost_of_buckets(p));
}

/* ---- Sorting ---- */

/* `size` is that of a value to copy, or 0 for the number of a row, or -1 only to count. */
static ALWAYS_INLINE rill_status deal(const struct buckets *b, int64_t first, int64_t end,
                                      ptrdiff_t size)
{
    const struct pairing *p = b->whole;
    const struct layout indices = p->indices, listed = p->listed;
    const struct buckets own = *b;
    int64_t *next = b->next + first / b->length * b->count, wrap = wrap_of(p);
    int64_t width = has_whole_rows(p) ? 1 : p->kernel->inner, row = first / width;
    uint64_t extent = (uint64_t)p->kernel->extent;
    for (int64_t column = first % width; first < end; first++) {
        const char *index = element_at(&indices, own.outer, row, column);
        if (UNLIKELY(place_of(index, wrap) >= extent))
            return out_of_range(p, index);
        int64_t place = (int64_t)place_of(index, wrap) * width + column;
        int64_t at = next[place >> own.shift]++;
        if (size >= 0) { /* there are too many streams for the processor to follow */
            __builtin_prefetch(own.offsets + at + 8, 1);
            __builtin_prefetch((char *)own.values + (at + 16) * (size ? size : 8), 1);
            own.offsets[at] = place & ((INT64_C(1) << own.shift) - 1);
        }
        if (size > 0)
            memcpy((char *)own.values + at * size, element_at(&listed, own.outer, row, column),
                   (size_t)MAX(size, 0));
        else if (size == 0)
            ((int64_t *)own.values)[at] = row;
        if (++column == width) {
            column = 0;
            row++;
        }
    }
    return RILL_OK;
}

static rill_status count_terms(void *context, int64_t first, int64_t end)
{
    const struct buckets *b = context;
    memset(b->next + first / b->length * b->count, 0, (size_t)b->count * sizeof *b->next);
    touch_pages(b->offsets, sizeof *b->offsets, first, end);
    touch_pages(b->values, value_size(b->whole), first, end);
    return deal(b, first, end, -1);
}

static rill_status deal_terms(void *context, int64_t first, int64_t end)
{
    const struct buckets *b = context;
    switch (has_whole_rows(b->whole) ? 0 : b->whole->size) {
    case 0: return deal(b, first, end, 0);
    case 1: return deal(b, first, end, 1);
    case 2: return deal(b, first, end, 2);
    case 4: return deal(b, first, end, 4);
    case 8: return deal(b, first, end, 8);
    default: return deal(b, first, end, 16);
    }
}

rill_status buckets_open(struct buckets *b, const struct pairing *p, int64_t outer)
{
    const struct cpu *cpu = p->cpu;
    const rill_kernel *k = p->kernel;
    int64_t width = has_whole_rows(p) ? 1 : k->inner;
    *b = (struct buckets){p, outer, k->indexing->count * width, k->extent * width};
    while ((b->places - 1) >> b->shift >= MOST_BUCKETS)
        b->shift++;
    b->count = ((b->places - 1) >> b->shift) + 1;
    b->length =
        MAX(CEIL_DIV(b->terms, MIN(4 * workers_for_each(cpu, k->outer), MOST_PARTS)), LEAST_TERMS);
    b->parts = CEIL_DIV(b->terms, b->length);
    /* There are at most 2^58 terms, so none of this overflows. */
    size_t room = (size_t)(b->terms + b->count * GAP);
    size_t numbers = ROUND_UP((size_t)(b->parts * b->count) + room, 8);
    b->bytes = numbers * sizeof(int64_t) + room * value_size(p);
    void *memory;
    rill_status status = cpu->host->borrow(cpu->device, b->bytes, &memory);
    if (status)
        return status;
    b->next = memory;
    b->offsets = b->next + b->parts * b->count;
    b->values = b->next + numbers;
    if (!(status = split_range(cpu, b->terms, b->length, count_terms, b))) {
        counts_to_starts(b->next, b->parts, b->count, GAP);
        status = split_range(cpu, b->terms, b->length, deal_terms, b);
    }
    if (status)
        buckets_close(b);
    return status;
}

void buckets_close(const struct buckets *b)
{
    b->whole->cpu->host->give_back(b->whole->cpu->device, b->next, b->bytes);
}

/* ---- Running ---- */

struct job {
    const struct buckets *buckets;
    bucket_fn *run;
    void *context;
};

static rill_status run_bucket(size_t index, void *context)
{
    const struct job *job = context;
    const struct buckets *b = job->buckets;
    const int64_t *ends = b->next + (b->parts - 1) * b->count;
    int64_t first = index ? ends[index - 1] + GAP : 0, place = (int64_t)index << b->shift;
    if (first == ends[index])
        return RILL_OK;
    struct pairing p = *b->whole;
    bool has_rows = has_whole_rows(&p);
    rill_kernel kernel = {.dtype = p.kernel->dtype,
                          .outer = 1,
                          .extent = MIN(INT64_C(1) << b->shift, b->places - place),
                          .inner = has_rows ? p.kernel->inner : 1,
                          .indexing = &(rill_indexing){ends[index] - first}};
    ptrdiff_t size = (ptrdiff_t)p.size, row_bytes = kernel.inner * size;
    p.kernel = &kernel;
    p.bands = CEIL_DIV(kernel.inner, p.band);
    p.indices = (struct layout){(char *)(b->offsets + first), {0, sizeof(int64_t)}};
    p.rows = has_rows ? (const int64_t *)b->values + first : NULL;
    if (has_rows)
        p.listed.first = element_at(&p.listed, b->outer, 0, 0);
    else
        p.listed = (struct layout){(char *)b->values + first * size, {0, size}};
    /* Small ranges share cache lines with other workers', so they are changed in a copy. */
    _Alignas(CACHE_LINE) char copy[4 * KIB];
    char *range = element_at(&p.indexed, b->outer, 0, 0) + place * row_bytes;
    size_t bytes = (size_t)(kernel.extent * row_bytes);
    p.indexed = (struct layout){bytes <= sizeof copy ? memcpy(copy, range, bytes) : range,
                                {0, row_bytes, size}};
    rill_status status = job->run(&p, job->context);
    if (p.indexed.first == copy)
        memcpy(range, copy, bytes);
    return status;
}

rill_status buckets_run(const struct buckets *b, bucket_fn *run, void *context)
{
    const struct cpu *cpu = b->whole->cpu;
    return cpu->host->split(cpu->device, (size_t)b->count, run_bucket,
                            &(struct job){b, run, context});
}
