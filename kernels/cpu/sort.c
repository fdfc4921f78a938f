/* Stable sorting of rows. Each value becomes an unsigned key in the same order, and the keys are
 * sorted a byte at a time, so no input is slower than another. */
#include "kernels/cpu/reader.h"

#include <string.h>

enum { FEW = 48 }; /* up to here, insertion is quicker than counting */

struct entry {
    uint64_t key;
    int64_t index;
};

struct sort {
    struct plan plan;
    const rill_kernel *kernel;
    int64_t per_part;
};

/* Both zeros get one key, and every NaN the largest. */
static ALWAYS_INLINE uint64_t key_of(const char *element, size_t size, unsigned kind)
{
    uint64_t bits = 0, sign = UINT64_C(1) << (8 * size - 1);
    memcpy(&bits, element, size);
    if (kind != KIND_FLOAT)
        return kind == RILL_KIND_SIGNED ? bits ^ sign : bits;
    uint64_t rest = bits & ~sign, infinity = size == 4 ? 0x7f800000 : UINT64_C(0x7ff) << 52;
    return rest > infinity ? sign + infinity + 1 : bits & sign ? sign - rest : sign + rest;
}

static void read_keys(const struct sort *sort, struct reader *reader, int64_t row,
                      struct entry *entries)
{
    const rill_kernel *k = sort->kernel;
    unsigned kind = dtypes[map_dtype(k->before)].kind;
    uint64_t flip = k->kind == RILL_KERNEL_SORT_DOWN ? UINT64_MAX : 0;
    for (int64_t at = 0; at < k->extent; at += BLOCK) {
        int64_t n = MIN(BLOCK, k->extent - at);
        const char *values = read_values(reader, row * k->extent + at, (size_t)n);
#define READ(size)                                                 \
    for (int64_t i = 0; i < n; i++)                                \
        entries[at + i] = (struct entry)                           \
        {                                                          \
            key_of(values + i * (size), size, kind) ^ flip, at + i \
        }
        switch (sort->plan.element_size) {
        case 1: READ(1); break;
        case 2: READ(2); break;
        case 4: READ(4); break;
        default: READ(8);
        }
    }
}

static void sort_by_insertion(struct entry *entries, size_t n)
{
    for (size_t i = 1; i < n; i++) {
        struct entry next = entries[i];
        size_t hole = i;
        for (; hole > 0 && entries[hole - 1].key > next.key; hole--)
            entries[hole] = entries[hole - 1];
        entries[hole] = next;
    }
}

/* Returns whichever of the two arrays ends up with the entries. */
static struct entry *sort_by_bytes(struct entry *entries, struct entry *spare, size_t n,
                                   size_t bytes)
{
    size_t starts[sizeof(uint64_t)][256];
    memset(starts, 0, bytes * sizeof *starts);
    for (size_t i = 0; i < n; i++)
        for (size_t byte = 0; byte < bytes; byte++)
            starts[byte][entries[i].key >> 8 * byte & 255]++;
    for (size_t byte = 0; byte < bytes; byte++) {
        size_t *start = starts[byte];
        if (start[entries->key >> 8 * byte & 255] == n)
            continue;
        for (size_t digit = 0, before = 0; digit < 256; digit++) {
            size_t count = start[digit];
            start[digit] = before;
            before += count;
        }
        for (size_t i = 0; i < n; i++)
            spare[start[entries[i].key >> 8 * byte & 255]++] = entries[i];
        struct entry *sorted = spare;
        spare = entries;
        entries = sorted;
    }
    return entries;
}

static void sort_row(const struct sort *sort, struct reader *reader, int64_t row,
                     struct entry *entries)
{
    size_t n = (size_t)sort->kernel->extent;
    read_keys(sort, reader, row, entries);
    if (n <= FEW)
        sort_by_insertion(entries, n);
    else
        entries = sort_by_bytes(entries, entries + n, n, sort->plan.element_size);
    int64_t *out = (int64_t *)sort->plan.buffers[0] + (size_t)row * n;
    for (size_t i = 0; i < n; i++)
        out[i] = entries[i].index;
}

static rill_status sort_part(size_t index, void *context)
{
    const struct sort *sort = context;
    const struct cpu *cpu = sort->plan.cpu;
    size_t bytes = 2 * (size_t)sort->kernel->extent * sizeof(struct entry);
    void *entries;
    rill_status status = cpu->host->borrow(cpu->device, bytes, &entries);
    if (status)
        return status;
    struct reader reader;
    if (!(status = reader_open(&reader, &sort->plan))) {
        int64_t first = (int64_t)index * sort->per_part;
        for (int64_t row = first; row < MIN(first + sort->per_part, sort->kernel->outer); row++)
            sort_row(sort, &reader, row, entries);
        evaluator_close(&reader.evaluator);
    }
    cpu->host->give_back(cpu->device, entries, bytes);
    return status;
}

rill_status cpu_sort(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    struct sort sort;
    plan_init(&sort.plan, cpu, kernel->before, buffers);
    sort.kernel = kernel;
    sort.per_part = MAX(PART_ELEMENTS / 8 / kernel->extent, 1);
    return cpu->host->split(cpu->device, (size_t)CEIL_DIV(kernel->outer, sort.per_part), sort_part,
                            &sort);
}
