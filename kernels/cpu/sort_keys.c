/* Sorting keys in place, on several workers. It is a quicksort whose halves are parts. While a half
 * has more than one worker, they each partition a piece, and then swap what is on the wrong side.
 */
#include "kernels/cpu/sort.h"

#include <string.h>

/* Keys that are worth sharing with another worker. */
enum { SHARED_KEYS = PART_ELEMENTS / 2, MOST_PIECES = 256 };

struct keys {
    const struct cpu *cpu;
    char *first;
    size_t size, n, workers;
};

static const struct key_loops *loops_for(const struct keys *keys)
{
    return keys->size == 4 ? &keys->cpu->sorts->narrow : &keys->cpu->sorts->wide;
}

/* ---- Partitioning ---- */

struct partition {
    const struct keys *keys;
    int64_t pivot;
    size_t pieces, below;        /* of all the keys */
    size_t misplaced;            /* on each side of that */
    size_t middles[MOST_PIECES]; /* where each piece's own upper keys start */
};

static size_t share_of(size_t n, size_t pieces, size_t index)
{
    return n / pieces * index + MIN(index, n % pieces);
}

static rill_status partition_piece(size_t index, void *context)
{
    struct partition *p = context;
    const struct keys *keys = p->keys;
    size_t first = share_of(keys->n, p->pieces, index),
           end = share_of(keys->n, p->pieces, index + 1);
    p->middles[index] =
        first + loops_for(keys)->partition(keys->first + first * keys->size, end - first, p->pivot);
    return RILL_OK;
}

/* Some keys of a piece that are on the wrong side. */
struct strays {
    bool are_lower;
    size_t piece, first, n;
};

static struct strays strays_of(const struct partition *p, bool are_lower, size_t piece)
{
    size_t edge = share_of(p->keys->n, p->pieces, piece + !are_lower);
    size_t first = are_lower ? MAX(edge, p->below) : p->middles[piece];
    size_t end = are_lower ? p->middles[piece] : MIN(edge, p->below);
    return (struct strays){are_lower, piece, first, end > first ? end - first : 0};
}

/* There must be more than `n`. */
static void skip_strays(const struct partition *p, struct strays *s, size_t n)
{
    for (; n >= s->n; *s = strays_of(p, s->are_lower, s->piece + 1))
        n -= s->n;
    s->first += n;
    s->n -= n;
}

static rill_status swap_strays(size_t index, void *context)
{
    const struct partition *p = context;
    _Alignas(CACHE_LINE) char held[4 * KIB];
    size_t size = p->keys->size, n = share_of(p->misplaced, p->pieces, index);
    struct strays upper = strays_of(p, false, 0), lower = strays_of(p, true, 0);
    for (size_t left = share_of(p->misplaced, p->pieces, index + 1) - n; left > 0; left -= n) {
        skip_strays(p, &upper, n);
        skip_strays(p, &lower, n);
        n = MIN(MIN(upper.n, lower.n), MIN(left, sizeof held / size));
        char *a = p->keys->first + upper.first * size, *b = p->keys->first + lower.first * size;
        memcpy(held, a, n * size);
        memcpy(a, b, n * size);
        memcpy(b, held, n * size);
    }
    return RILL_OK;
}

/* Sets how many keys are below the pivot. */
static __attribute__((noinline)) rill_status partition(const struct keys *keys, int64_t pivot,
                                                       size_t *below)
{
    const struct cpu *cpu = keys->cpu;
    struct partition p = {keys, pivot, 1};
    if (keys->workers > 1 && keys->n >= 8 * SHARED_KEYS)
        p.pieces = MIN(MIN(4 * keys->workers, keys->n / SHARED_KEYS), MOST_PIECES);
    rill_status status = cpu->host->split(cpu->device, p.pieces, partition_piece, &p);
    if (status)
        return status;
    for (size_t i = 0; i < p.pieces; i++)
        p.below += p.middles[i] - share_of(keys->n, p.pieces, i);
    for (size_t i = 0; i < p.pieces; i++)
        p.misplaced += strays_of(&p, true, i).n;
    *below = p.below;
    return p.misplaced ? cpu->host->split(cpu->device, p.pieces, swap_strays, &p) : RILL_OK;
}

/* ---- Halving ---- */

/* Keys from `least` to `most`. A `credit` of partitions bounds the depth. */
struct half {
    struct keys keys;
    int64_t least, most;
    int credit;
};

static rill_status sort_half(size_t index, void *context)
{
    struct half h = ((const struct half *)context)[index];
    const struct keys *keys = &h.keys;
    while (keys->n > SHARED_KEYS && h.least < h.most && h.credit-- > 0) {
        int64_t pivot = loops_for(keys)->median(keys->first, keys->n);
        pivot += pivot == h.least; /* so that equal keys end in a half of their own */
        size_t below;
        rill_status status = partition(keys, pivot, &below);
        if (status)
            return status;
        struct half halves[] = {h, h};
        halves[0].most = pivot - 1;
        halves[1].least = pivot;
        if (below == 0 || below == keys->n) {
            h = halves[below == 0];
            continue;
        }
        halves[0].keys.n = below;
        halves[0].keys.workers =
            (size_t)((double)keys->workers * (double)below / (double)keys->n + 0.5);
        halves[1].keys.first += below * keys->size;
        halves[1].keys.n -= below;
        halves[1].keys.workers -= halves[0].keys.workers;
        return keys->cpu->host->split(keys->cpu->device, 2, sort_half, halves);
    }
    if (h.least < h.most)
        loops_for(keys)->sort(keys->first, keys->n);
    return RILL_OK;
}

rill_status sort_keys(const struct sort *sort, void *first, size_t size, int64_t n)
{
    const struct keys keys = {sort->plan.cpu, first, size, (size_t)n, (size_t)sort->workers};
    if (n <= SHARED_KEYS) {
        loops_for(&keys)->sort(first, keys.n);
        return RILL_OK;
    }
    struct half all = {keys, size == 4 ? INT32_MIN : INT64_MIN, size == 4 ? INT32_MAX : INT64_MAX,
                       64 - __builtin_clzll((uint64_t)n)};
    return sort_half(0, &all);
}
