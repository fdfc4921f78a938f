/* Stable sorting of rows. To sort values, their keys are sorted and turned back. To sort indices,
 * each is joined to its key, which makes the sort stable. */
#include "kernels/cpu/sort.h"

#include <math.h>
#include <string.h>

/* Keys that are worth sharing with another worker. */
enum { SHARED_KEYS = PART_ELEMENTS / 2 };
/* From this length, indices of keys of one or two bytes are sorted by counting. */
enum { COUNTED_LEAST = 128 };
/* Up to this length, each key is compared with all the others. */
enum { RANKED_MOST = 6 };

/* ---- Keys ---- */

static rill_status sort_half(size_t index, void *halves)
{
    return sort_keys(((const struct keys *)halves)[index]);
}

rill_status sort_keys(struct keys keys)
{
    const struct sort_loops *sorts = keys.cpu->sorts;
    const struct key_loops *loops = keys.size == 4 ? &sorts->narrow : &sorts->wide;
    size_t below = keys.n > SHARED_KEYS ? loops->halve(keys.first, keys.n) : 0;
    if (!below || MIN(below, keys.n - below) <= keys.n / 16) { /* this bounds the depth too */
        loops->sort(keys.first, keys.n);
        return RILL_OK;
    }
    struct keys halves[] = {{keys.cpu, keys.first, keys.size, below},
                            {keys.cpu, keys.first + below * keys.size, keys.size, keys.n - below}};
    return keys.cpu->host->split(keys.cpu->device, 2, sort_half, halves);
}

bool read_keys(const struct sort *sort, struct reader *reader, int64_t start, int64_t n, char *keys)
{
    bool lost = false;
    for (int64_t at = 0; at < n; at += BLOCK) {
        size_t length = (size_t)MIN(BLOCK, n - at);
        lost |= sort->order->encode(keys + (size_t)at * sort->key_size,
                                    read_values(reader, start + at, length), length, sort->flip);
    }
    return lost;
}

/* ---- Values ---- */

/* Zeros share a key, and so do NaNs. Put the row's own back in their places, in their order. */
static void restore_bits(const struct sort *sort, struct reader *reader, int64_t row)
{
    size_t size = sort->key_size, n = (size_t)sort->kernel->extent;
    char *out = (char *)sort->plan.buffers[0] + (size_t)row * n * size;
    size_t next[FP_NORMAL + FP_ZERO + FP_NAN + FP_SUBNORMAL + FP_INFINITE] = {0};
#define CLASS(values, i)                                  \
    (size == 4 ? fpclassify(((const float *)(values))[i]) \
               : fpclassify(((const double *)(values))[i]))
    for (size_t i = n; i-- > 0;)
        next[CLASS(out, i)] = i;
    for (size_t at = 0; at < n; at += BLOCK) {
        size_t length = MIN(BLOCK, n - at);
        const char *values = read_values(reader, (int64_t)((size_t)row * n + at), length);
        for (size_t i = 0; i < length; i++) {
            int class = CLASS(values, i);
            if (class == FP_ZERO || class == FP_NAN)
                memcpy(out + next[class]++ * size, values + i * size, size);
        }
    }
}

static rill_status sort_values(const struct sort *sort, struct reader *reader, int64_t first,
                               int64_t rows, char *scratch)
{
    int64_t n = sort->kernel->extent;
    char *out = (char *)sort->plan.buffers[0] + (size_t)(first * n) * sort->plan.element_size;
    char *keys = scratch ? scratch : out;
    bool lost = read_keys(sort, reader, first * n, rows * n, keys);
    rill_status status = RILL_OK;
    for (int64_t i = 0; !status && i < rows; i++)
        status = sort_keys((struct keys){sort->plan.cpu, keys + (size_t)(i * n) * sort->key_size,
                                         sort->key_size, (size_t)n});
    sort->order->decode(out, keys, (size_t)(rows * n), sort->flip);
    for (int64_t i = 0; lost && i < rows; i++)
        restore_bits(sort, reader, first + i);
    return status;
}

/* ---- Indices ---- */

/* Put ascending indices, which fit in `mask`, in the order of their keys. The highest bits in which
 * the keys differ go above each index, and indices that tie on those bits go round again. */
static rill_status order_by(const struct sort *sort, const void *keys, int64_t *indices, int64_t n,
                            int64_t mask)
{
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (int64_t i = 0; i < n; i++) {
        least = MIN(least, key_at(sort, keys, indices[i]));
        most = MAX(most, key_at(sort, keys, indices[i]));
    }
    if (least == most)
        return RILL_OK;
    int spare = __builtin_clzl((uint64_t)most - (uint64_t)least);
    for (int64_t i = 0; i < n; i++) {
        uint64_t above = (uint64_t)key_at(sort, keys, indices[i]) - (uint64_t)least;
        indices[i] |= ((int64_t)(above << spare) ^ INT64_MIN) & ~mask;
    }
    rill_status status =
        sort_keys((struct keys){sort->plan.cpu, (char *)indices, sizeof *indices, (size_t)n});
    bool was_cut = mask >> spare;
    for (int64_t start = 0, end = 0; !status && start < n; start = end) {
        for (int64_t high = indices[start] & ~mask;
             end < n && (!was_cut || (indices[end] & ~mask) == high);)
            indices[end++] &= mask;
        if (was_cut && end - start > 1)
            status = order_by(sort, keys, indices + start, end - start, mask);
    }
    return status;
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
    if (sort->key_size == 8 || n > UINT32_MAX) {
        sort->plan.cpu->elementwise->count(indices, 0, 1, (size_t)n);
        return order_by(sort, keys, indices, n, INT64_MAX >> (__builtin_clzl((uint64_t)n) - 1));
    }
    for (int64_t i = 0; i < n; i++)
        indices[i] = ((const int32_t *)keys)[i] * (INT64_C(1) << 32) + i;
    rill_status status =
        sort_keys((struct keys){sort->plan.cpu, (char *)indices, sizeof *indices, (size_t)n});
    for (int64_t i = 0; i < n; i++)
        indices[i] &= UINT32_MAX;
    return status;
}

/* One stable pass on a byte of the keys. NULL stands for indices in order. */
static ALWAYS_INLINE void count_out(const int32_t *keys, int32_t bias, int shift,
                                    const int64_t *from, int64_t *to, int64_t n)
{
    int64_t starts[256] = {0};
    for (int64_t i = 0; i < n; i++)
        starts[(keys[i] + bias) >> shift & 255]++;
    for (int64_t digit = 0, before = 0, count; digit < 256; digit++, before += count) {
        count = starts[digit];
        starts[digit] = before;
    }
    for (int64_t i = 0; i < n; i++)
        to[starts[(keys[from ? from[i] : i] + bias) >> shift & 255]++] = from ? from[i] : i;
}

static rill_status sort_indices(const struct sort *sort, struct reader *reader, int64_t first,
                                int64_t rows, char *scratch)
{
    int64_t n = sort->kernel->extent, *out = (int64_t *)sort->plan.buffers[0] + first * n;
    size_t size = sort->plan.element_size;
    int64_t *spare = (int64_t *)scratch;
    char *keys = size == 2 ? (char *)(spare + n) : scratch;
    int32_t bias =
        dtype_is(map_dtype(sort->plan.map), RILL_KIND_SIGNED) ? size == 1 ? 0x80 : 0x8000 : 0;
    read_keys(sort, reader, first * n, rows * n, keys);
    rill_status status = RILL_OK;
    for (; !status && rows > 0; rows--, out += n, keys += (size_t)n * sort->key_size) {
        if (size > 2 || n < COUNTED_LEAST * (int64_t)size) {
            status = order_all(sort, keys, out, n);
            continue;
        }
        count_out((int32_t *)keys, bias, 0, NULL, size == 1 ? out : spare, n);
        if (size == 2)
            count_out((int32_t *)keys, bias, 8, spare, out, n);
    }
    return status;
}

/* ---- The kernel ---- */

static rill_status sort_part(size_t index, void *context)
{
    const struct sort *sort = context;
    const struct cpu *cpu = sort->plan.cpu;
    void *scratch = NULL;
    rill_status status = sort->scratch_bytes
                             ? cpu->host->borrow(cpu->device, sort->scratch_bytes, &scratch)
                             : RILL_OK;
    struct reader reader;
    if (!status && !(status = reader_open(&reader, &sort->plan))) {
        int64_t first = (int64_t)index * sort->per_part;
        status = sort->method(sort, &reader, first,
                              MIN(sort->per_part, sort->kernel->outer - first), scratch);
        evaluator_close(&reader.evaluator);
    }
    if (scratch)
        cpu->host->give_back(cpu->device, scratch, sort->scratch_bytes);
    return status;
}

rill_status cpu_sort(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    struct sort sort;
    rill_kernel_kind kind = kernel->kind;
    plan_init(&sort.plan, cpu, kernel->before, buffers);
    sort.kernel = kernel;
    sort.order = &cpu->sorts->orders[map_dtype(kernel->before)];
    sort.key_size = MAX(sort.plan.element_size, 4);
    sort.flip = kind == RILL_KERNEL_SORT_UP || kind == RILL_KERNEL_SORTED_UP ? 0 : -1;
    sort.per_part = MIN(MAX(PART_ELEMENTS / 8 / kernel->extent, 1), kernel->outer);
    size_t key_bytes = (size_t)(sort.per_part * kernel->extent) * sort.key_size;
    if (kind == RILL_KERNEL_TOP) {
        sort.method = top_find;
        sort.scratch_bytes = top_scratch_bytes(kernel);
    } else if (kind == RILL_KERNEL_SORTED_UP || kind == RILL_KERNEL_SORTED_DOWN) {
        sort.method = sort_values;
        sort.scratch_bytes = sort.key_size == sort.plan.element_size ? 0 : key_bytes;
    } else {
        sort.method = sort_indices;
        sort.scratch_bytes =
            key_bytes +
            (sort.plan.element_size == 2 ? (size_t)kernel->extent * sizeof(int64_t) : 0);
    }
    return cpu->host->split(cpu->device, (size_t)CEIL_DIV(kernel->outer, sort.per_part), sort_part,
                            &sort);
}
