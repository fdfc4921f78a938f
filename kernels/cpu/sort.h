/* What the ways of sorting share. Values become integer keys in the same order.
 *
 * A sort has one right result, so its work may be cut to suit the workers. With fewer rows than
 * those, each pass over a long row is cut into ranges. */
#ifndef KERNELS_CPU_SORT_H
#define KERNELS_CPU_SORT_H

#include "kernels/cpu/reader.h"
#include "kernels/cpu/split.h"

struct sort;

/* Do some rows, given `scratch_bytes` of scratch memory. */
typedef rill_status sort_method(const struct sort *sort, int64_t first, int64_t rows,
                                char *scratch);

struct sort {
    struct plan plan;
    const rill_kernel *kernel;
    const struct order_loops *order;
    size_t key_size;
    int flip;
    int64_t workers; /* for each part */
    sort_method *method;
    size_t scratch_bytes;
};

static inline int64_t key_at(const struct sort *sort, const void *keys, int64_t i)
{
    return sort->key_size == 4 ? ((const int32_t *)keys)[i] : ((const int64_t *)keys)[i];
}

enum { MOST_RANGES = 512 };

static inline int64_t range_length(const struct sort *sort, int64_t n)
{
    return sort->workers == 1 || n < 4 * PART_ELEMENTS
               ? n
               : MAX(CEIL_DIV(n, MIN(8 * sort->workers, MOST_RANGES)), PART_ELEMENTS);
}

/* Within a part. `n` is not 0. */
static ALWAYS_INLINE rill_status in_ranges(const struct sort *sort, int64_t n, range_fn *run,
                                           void *context)
{
    int64_t length = range_length(sort, n);
    return length == n ? run(context, 0, n) : split_range(sort->plan.cpu, n, length, run, context);
}

/* Returns whether the keys have lost any of the values' bits. */
bool encode_keys(const struct sort *sort, struct reader *reader, int64_t start, int64_t n,
                 char *keys);

/* The same in ranges, with readers of their own. */
rill_status read_keys(const struct sort *sort, int64_t start, int64_t n, char *keys, bool *lost);

rill_status sort_keys(const struct sort *sort, void *first, size_t size, int64_t n);

/* The indices that put `n` keys in order, stably. */
rill_status order_all(const struct sort *sort, const void *keys, int64_t *indices, int64_t n);

sort_method sort_values, sort_indices, top_find;
size_t top_scratch_bytes(const struct sort *sort);

#endif
