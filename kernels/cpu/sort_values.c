/* Sorting values: their keys are sorted, and turned back. */
#include "kernels/cpu/sort.h"

#include <math.h>
#include <string.h>

/* ---- Zeros share a key, and so do NaNs. The row's own are put back, in their order. ---- */

/* In the order of a sort. */
enum class { NEGATIVE, ZERO, POSITIVE, NOT_A_NUMBER };

static ALWAYS_INLINE enum class class_at(const void *values, size_t size, int64_t i) {
    double x = size == 4 ? ((const float *)values)[i] : ((const double *)values)[i];
    return (enum class)((x >= 0) + (x > 0) + NOT_A_NUMBER * (isnan(x) != 0));
}

struct restoring {
    const struct sort *sort;
    int64_t start, length; /* of the row, and of a range */
    char *out;
    bool stores;        /* or else it counts, for the next range */
    int64_t (*next)[2]; /* for each range, the places of its zeros and its NaNs */
};

static int64_t first_of(const struct restoring *r, enum class class)
{
    int64_t low = 0;
    for (int64_t high = r->sort->kernel->extent; low < high;) {
        int64_t middle = low + (high - low) / 2;
        enum class its = class_at(r->out, r->sort->key_size, middle);
        if (r->sort->flip ? its > class : its < class)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static rill_status restore_range(void *context, int64_t first, int64_t end)
{
    const struct restoring *r = context;
    size_t size = r->sort->key_size;
    int64_t *own = r->next[first / r->length + !r->stores], next[2] = {0};
    struct reader reader;
    rill_status status = reader_open(&reader, &r->sort->plan);
    if (status)
        return status;
    if (r->stores)
        memcpy(next, own, sizeof next);
    for (int64_t at = first; at < end; at += BLOCK) {
        int64_t n = MIN(BLOCK, end - at);
        const char *values = read_values(&reader, r->start + at, (size_t)n);
        for (int64_t i = 0; !r->stores && i < n; i++) {
            next[0] += class_at(values, size, i) == ZERO;
            next[1] += class_at(values, size, i) == NOT_A_NUMBER;
        }
        for (int64_t i = 0; r->stores && i < n; i++) {
            enum class class = class_at(values, size, i);
            if (class == ZERO || class == NOT_A_NUMBER)
                memcpy(r->out + (size_t)next[class != ZERO]++ * size, values + (size_t)i * size,
                       size);
        }
    }
    memcpy(own, next, sizeof next);
    evaluator_close(&reader.evaluator);
    return RILL_OK;
}

static rill_status restore_bits(const struct sort *sort, int64_t row)
{
    int64_t n = sort->kernel->extent, next[MOST_RANGES + 1][2];
    struct restoring r = {sort, row * n, range_length(sort, n),
                          (char *)sort->plan.buffers[0] + (size_t)(row * n) * sort->key_size,
                          .next = next};
    next[0][0] = first_of(&r, ZERO);
    next[0][1] = first_of(&r, NOT_A_NUMBER);
    rill_status status = r.length < n ? in_ranges(sort, n, restore_range, &r) : RILL_OK;
    if (status)
        return status;
    for (int64_t i = 1; i * r.length < n; i++)
        for (int which = 0; which < 2; which++)
            next[i][which] += next[i - 1][which];
    r.stores = true;
    return in_ranges(sort, n, restore_range, &r);
}

/* ---- The method ---- */

struct decoding {
    const struct sort *sort;
    char *out, *keys;
};

static rill_status decode_range(void *context, int64_t first, int64_t end)
{
    const struct decoding *d = context;
    const struct sort *sort = d->sort;
    sort->order->decode(d->out + (size_t)first * sort->plan.element_size,
                        d->keys + (size_t)first * sort->key_size, (size_t)(end - first),
                        sort->flip);
    return RILL_OK;
}

rill_status sort_values(const struct sort *sort, int64_t first, int64_t rows, char *scratch)
{
    int64_t n = sort->kernel->extent;
    char *out = (char *)sort->plan.buffers[0] + (size_t)(first * n) * sort->plan.element_size;
    char *keys = scratch ? scratch : out;
    bool lost;
    rill_status status = read_keys(sort, first * n, rows * n, keys, &lost);
    for (int64_t i = 0; !status && i < rows; i++)
        status = sort_keys(sort, keys + (size_t)(i * n) * sort->key_size, sort->key_size, n);
    if (!status)
        status = in_ranges(sort, rows * n, decode_range, &(struct decoding){sort, out, keys});
    for (int64_t i = 0; !status && lost && i < rows; i++)
        status = restore_bits(sort, first + i);
    return status;
}
