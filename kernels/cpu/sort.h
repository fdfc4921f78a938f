/* What the ways of sorting share. Values become integer keys in the same order. */
#ifndef KERNELS_CPU_SORT_H
#define KERNELS_CPU_SORT_H

#include "kernels/cpu/reader.h"

struct sort;

/* Do some rows, given `scratch_bytes` of scratch memory. */
typedef rill_status sort_method(const struct sort *sort, struct reader *reader, int64_t first,
                                int64_t rows, char *scratch);

struct sort {
    struct plan plan;
    const rill_kernel *kernel;
    const struct order_loops *order;
    size_t key_size;
    int flip;
    int64_t per_part;
    sort_method *method;
    size_t scratch_bytes;
};

struct keys {
    const struct cpu *cpu;
    char *first;
    size_t size, n;
};

static inline int64_t key_at(const struct sort *sort, const void *keys, int64_t i)
{
    return sort->key_size == 4 ? ((const int32_t *)keys)[i] : ((const int64_t *)keys)[i];
}

/* Returns whether the keys have lost any of the values' bits. */
bool read_keys(const struct sort *sort, struct reader *reader, int64_t start, int64_t n,
               char *keys);

rill_status sort_keys(struct keys keys);

/* The indices that put `n` keys in order, stably. */
rill_status order_all(const struct sort *sort, const void *keys, int64_t *indices, int64_t n);

/* In top.c. */
sort_method top_find;
size_t top_scratch_bytes(const rill_kernel *kernel);

#endif
