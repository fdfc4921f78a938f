/* Stable sorting of rows: reading their keys, and dealing the rows to a method. */
#include "kernels/cpu/sort.h"

#include <stdatomic.h>

bool encode_keys(const struct sort *sort, struct reader *reader, int64_t start, int64_t n,
                 char *keys)
{
    bool lost = false;
    for (int64_t at = 0; at < n; at += BLOCK) {
        size_t length = (size_t)MIN(BLOCK, n - at);
        lost |= sort->order->encode(keys + (size_t)at * sort->key_size,
                                    read_values(reader, start + at, length), length, sort->flip);
    }
    return lost;
}

struct reading {
    const struct sort *sort;
    int64_t start;
    char *keys;
    atomic_bool lost; /* the end of the split publishes it */
};

static rill_status read_range(void *context, int64_t first, int64_t end)
{
    struct reading *r = context;
    struct reader reader;
    rill_status status = reader_open(&reader, &r->sort->plan);
    if (status)
        return status;
    if (encode_keys(r->sort, &reader, r->start + first, end - first,
                    r->keys + (size_t)first * r->sort->key_size))
        atomic_store_explicit(&r->lost, true, memory_order_relaxed);
    evaluator_close(&reader.evaluator);
    return RILL_OK;
}

rill_status read_keys(const struct sort *sort, int64_t start, int64_t n, char *keys, bool *lost)
{
    struct reading r = {sort, start, keys, false};
    rill_status status = in_ranges(sort, n, read_range, &r);
    *lost = r.lost;
    return status;
}

static rill_status sort_rows(void *context, int64_t first, int64_t end)
{
    const struct sort *sort = context;
    const struct cpu *cpu = sort->plan.cpu;
    void *scratch = NULL;
    rill_status status = sort->scratch_bytes
                             ? cpu->host->borrow(cpu->device, sort->scratch_bytes, &scratch)
                             : RILL_OK;
    if (status)
        return status;
    status = sort->method(sort, first, end - first, scratch);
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
    sort.workers = workers_for_each(cpu, kernel->outer);
    int64_t per_part = MIN(MAX(PART_ELEMENTS / 8 / kernel->extent, 1), kernel->outer);
    size_t key_bytes = (size_t)(per_part * kernel->extent) * sort.key_size;
    if (kind == RILL_KERNEL_TOP) {
        sort.method = top_find;
        sort.scratch_bytes = top_scratch_bytes(&sort);
    } else if (kind == RILL_KERNEL_SORTED_UP || kind == RILL_KERNEL_SORTED_DOWN) {
        sort.method = sort_values;
        sort.scratch_bytes = sort.key_size == sort.plan.element_size ? 0 : key_bytes;
    } else {
        sort.method = sort_indices;
        sort.scratch_bytes =
            key_bytes +
            (sort.plan.element_size == 2 ? (size_t)kernel->extent * sizeof(int64_t) : 0);
    }
    return split_range(cpu, kernel->outer, per_part, sort_rows, &sort);
}
