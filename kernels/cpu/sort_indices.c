/* Sorting indices. Each is joined to its key, which makes the sort stable. */
#include "kernels/cpu/sort.h"

#include <string.h>

/* From this length, indices of keys of one or two bytes are sorted by counting. */
enum { COUNTED_LEAST = 128 };
/* Up to this length, each key is compared with all the others. */
enum { RANKED_MOST = 6 };

struct ordering {
    const struct sort *sort;
    const void *keys;
    int64_t *indices;
    int64_t mask, length; /* the bits of an index, and the indices in a range */
    int64_t least;        /* of the keys */
    int spare;            /* the high bits that no key needs, once that is taken from it */
    int64_t (*bounds)[2]; /* for each range: of its keys, and later of its ties */
};

static rill_status count_up(void *context, int64_t first, int64_t end)
{
    const struct ordering *o = context;
    o->sort->plan.cpu->elementwise->count(o->indices + first, first, 1, (size_t)(end - first));
    return RILL_OK;
}

static rill_status join_narrow(void *context, int64_t first, int64_t end)
{
    const struct ordering o = *(const struct ordering *)context;
    for (int64_t i = first; i < end; i++)
        o.indices[i] = ((const int32_t *)o.keys)[i] * (INT64_C(1) << 32) + i;
    return RILL_OK;
}

static rill_status drop_keys(void *context, int64_t first, int64_t end)
{
    const struct ordering o = *(const struct ordering *)context;
    for (int64_t i = first; i < end; i++)
        o.indices[i] &= o.mask;
    return RILL_OK;
}

/* ---- Keys that may not fit beside an index ---- */

static rill_status find_extremes(void *context, int64_t first, int64_t end)
{
    const struct ordering *o = context;
    int64_t least = INT64_MAX, most = INT64_MIN, *bounds = o->bounds[first / o->length];
    for (int64_t i = first; i < end; i++) {
        least = MIN(least, key_at(o->sort, o->keys, o->indices[i]));
        most = MAX(most, key_at(o->sort, o->keys, o->indices[i]));
    }
    bounds[0] = least;
    bounds[1] = most;
    return RILL_OK;
}

static rill_status join_high_bits(void *context, int64_t first, int64_t end)
{
    const struct ordering o = *(const struct ordering *)context;
    for (int64_t i = first; i < end; i++) {
        uint64_t above = (uint64_t)key_at(o.sort, o.keys, o.indices[i]) - (uint64_t)o.least;
        o.indices[i] |= ((int64_t)(above << o.spare) ^ INT64_MIN) & ~o.mask;
    }
    return RILL_OK;
}

/* The first place from `low` on, up to `high`, that does not tie with the one before `low`. */
static int64_t end_of_tie(const struct ordering *o, int64_t low, int64_t high)
{
    int64_t last = o->indices[low - 1] | o->mask;
    for (int64_t probe = low; low < high; probe = low + (high - low) / 2) {
        if (o->indices[probe] <= last)
            low = probe + 1;
        else
            high = probe;
    }
    return low;
}

static rill_status order_by(struct ordering o, int64_t n);

static rill_status settle_ties(void *context, int64_t first, int64_t unused)
{
    (void)unused;
    const struct ordering o = *(const struct ordering *)context;
    int64_t start = o.bounds[first / o.length][0], stop = o.bounds[first / o.length][1];
    rill_status status = RILL_OK;
    for (int64_t end = start; !status && start < stop; start = end) {
        for (int64_t high = o.indices[start] & ~o.mask;
             end < stop && (o.indices[end] & ~o.mask) == high;)
            o.indices[end++] &= o.mask;
        if (end - start > 1)
            status =
                order_by((struct ordering){o.sort, o.keys, o.indices + start, o.mask}, end - start);
    }
    return status;
}

/* Put ascending indices in the order of their keys. The highest bits in which the keys differ go
 * above each index, and indices that tie on those bits go round again. */
static rill_status order_by(struct ordering o, int64_t n)
{
    int64_t bounds[MOST_RANGES][2], most = INT64_MIN;
    o.bounds = bounds;
    o.length = range_length(o.sort, n);
    o.least = INT64_MAX;
    rill_status status = in_ranges(o.sort, n, find_extremes, &o);
    for (int64_t i = 0; !status && i * o.length < n; i++) {
        o.least = MIN(o.least, bounds[i][0]);
        most = MAX(most, bounds[i][1]);
    }
    if (status || o.least == most)
        return status;
    o.spare = __builtin_clzl((uint64_t)most - (uint64_t)o.least);
    if ((status = in_ranges(o.sort, n, join_high_bits, &o)) ||
        (status = sort_keys(o.sort, o.indices, sizeof *o.indices, n)))
        return status;
    if (!(o.mask >> o.spare))
        return in_ranges(o.sort, n, drop_keys, &o);
    for (int64_t i = 0, at = 0; i * o.length < n; i++) {
        bounds[i][0] = at;
        bounds[i][1] = at = end_of_tie(&o, MAX(MIN((i + 1) * o.length, n), at), n);
    }
    return in_ranges(o.sort, n, settle_ties, &o);
}

rill_status order_all(const struct sort *sort, const void *keys, int64_t *indices, int64_t n)
{
    if (n <= RANKED_MOST) {
        int64_t own[RANKED_MOST];
        for (int64_t i = 0; i < n; i++)
            own[i] = key_at(sort, keys, i);
        for (int64_t i = 0, j; i < n; i++) {
            int64_t rank = 0;
            for (j = 0; j < i; j++)
                rank += own[j] <= own[i];
            while (++j < n)
                rank += own[j] < own[i];
            indices[rank] = i;
        }
        return RILL_OK;
    }
    struct ordering o = {sort, keys, indices, UINT32_MAX};
    rill_status status;
    if (sort->key_size == 8 || n > UINT32_MAX) {
        o.mask = INT64_MAX >> (__builtin_clzl((uint64_t)n) - 1);
        status = in_ranges(sort, n, count_up, &o);
        return status ? status : order_by(o, n);
    }
    if ((status = in_ranges(sort, n, join_narrow, &o)) ||
        (status = sort_keys(sort, indices, sizeof *indices, n)))
        return status;
    return in_ranges(sort, n, drop_keys, &o);
}

/* ---- Keys of one or two bytes: a stable pass for each, from the lower. Between the two, an index
 * has the upper byte below it. ---- */

enum { DIGITS = 256 };

struct counting {
    const int32_t *keys; /* NULL in the second pass */
    int32_t bias;
    bool has_upper;
    const int64_t *from; /* NULL in the first */
    int64_t *to, length;
    int64_t (*starts)[DIGITS]; /* for each range */
};

static rill_status count_digits(void *context, int64_t first, int64_t end)
{
    const struct counting c = *(const struct counting *)context;
    int64_t *counts = memset(c.starts[first / c.length], 0, sizeof *c.starts);
    touch_pages(c.to, sizeof *c.to, first, end);
    for (int64_t i = first; c.keys && i < end; i++)
        counts[(c.keys[i] + c.bias) & 255]++;
    for (int64_t i = first; c.from && i < end; i++)
        counts[c.from[i] & 255]++;
    return RILL_OK;
}

static rill_status deal_digits(void *context, int64_t first, int64_t end)
{
    const struct counting c = *(const struct counting *)context;
    int64_t *restrict starts = c.starts[first / c.length];
    for (int64_t i = first; c.keys && !c.has_upper && i < end; i++)
        c.to[starts[(c.keys[i] + c.bias) & 255]++] = i;
    for (int64_t i = first; c.keys && c.has_upper && i < end; i++)
        c.to[starts[c.keys[i] & 255]++] = i << 8 | ((c.keys[i] + c.bias) >> 8 & 255);
    for (int64_t i = first; c.from && i < end; i++)
        c.to[starts[c.from[i] & 255]++] = (int64_t)((uint64_t)c.from[i] >> 8);
    return RILL_OK;
}

static rill_status count_out(const struct sort *sort, struct counting *c, int64_t n)
{
    rill_status status = in_ranges(sort, n, count_digits, c);
    if (status)
        return status;
    if (c->length == n) /* a constant spares short rows a loop for each digit */
        counts_to_starts(*c->starts, 1, DIGITS, 0);
    else
        counts_to_starts(*c->starts, CEIL_DIV(n, c->length), DIGITS, 0);
    return in_ranges(sort, n, deal_digits, c);
}

static rill_status order_by_counting(const struct sort *sort, const int32_t *keys, int64_t *out,
                                     int64_t *spare)
{
    const struct cpu *cpu = sort->plan.cpu;
    int64_t n = sort->kernel->extent, length = range_length(sort, n), few[DIGITS];
    size_t bytes = (size_t)CEIL_DIV(n, length) * sizeof few;
    void *starts = few;
    rill_status status = length < n ? cpu->host->borrow(cpu->device, bytes, &starts) : RILL_OK;
    if (status)
        return status;
    bool has_upper = sort->plan.element_size == 2;
    int32_t bias =
        dtype_is(map_dtype(sort->plan.map), RILL_KIND_SIGNED) ? 0x80 << 8 * has_upper : 0;
    status = count_out(
        sort,
        &(struct counting){keys, bias, has_upper, NULL, has_upper ? spare : out, length, starts},
        n);
    if (!status && has_upper)
        status = count_out(sort, &(struct counting){.from = spare, out, length, starts}, n);
    if (starts != few)
        cpu->host->give_back(cpu->device, starts, bytes);
    return status;
}

rill_status sort_indices(const struct sort *sort, int64_t first, int64_t rows, char *scratch)
{
    int64_t n = sort->kernel->extent, *out = (int64_t *)sort->plan.buffers[0] + first * n;
    size_t size = sort->plan.element_size;
    int64_t *spare = (int64_t *)scratch;
    char *keys = size == 2 ? (char *)(spare + n) : scratch;
    bool lost, counts = size <= 2 && n >= COUNTED_LEAST * (int64_t)size;
    rill_status status = read_keys(sort, first * n, rows * n, keys, &lost);
    for (; !status && rows > 0; rows--, out += n, keys += (size_t)n * sort->key_size)
        status = counts ? order_by_counting(sort, (int32_t *)keys, out, spare)
                        : order_all(sort, keys, out, n);
    return status;
}
