/* The first few of a sort, in one pass. Only keys below the last that is wanted so far are kept. */
#include "kernels/cpu/sort.h"

#include <string.h>

struct candidates {
    int64_t count, bound; /* no key from `bound` up can be wanted, once `is_bounded` */
    bool is_bounded;
    int64_t *places, *order;
    char *keys;
};

static int64_t room_for(const rill_kernel *k)
{
    return MIN(2 * (k->inner + BLOCK), k->extent);
}

size_t top_scratch_bytes(const rill_kernel *kernel)
{
    return 3 * (size_t)room_for(kernel) * sizeof(int64_t);
}

static void move_candidate(const struct sort *sort, struct candidates *c, const void *keys,
                           int64_t i, int64_t place)
{
    if (sort->key_size == 4)
        ((int32_t *)c->keys)[c->count] = ((const int32_t *)keys)[i];
    else
        ((int64_t *)c->keys)[c->count] = ((const int64_t *)keys)[i];
    c->places[c->count] = place;
}

/* Keep `wanted`, in their own order, and of those that tie at the end, the first. */
static rill_status thin_out(const struct sort *sort, struct candidates *c, int64_t wanted)
{
    int64_t n = c->count, ties = 0;
    memcpy(c->order, c->keys, (size_t)n * sort->key_size);
    rill_status status =
        sort_keys((struct keys){sort->plan.cpu, (char *)c->order, sort->key_size, (size_t)n});
    c->bound = key_at(sort, c->order, wanted - 1);
    c->is_bounded = true;
    while (ties < wanted && key_at(sort, c->order, wanted - 1 - ties) == c->bound)
        ties++;
    c->count = 0;
    for (int64_t i = 0; i < n; i++) {
        int64_t key = key_at(sort, c->keys, i);
        move_candidate(sort, c, c->keys, i, c->places[i]);
        c->count += key < c->bound || (key == c->bound && ties-- > 0);
    }
    return status;
}

static int64_t next_up_to(const struct sort *sort, const void *keys, int64_t i, int64_t n,
                          int64_t most)
{
    if (sort->key_size == 4)
        while (i < n && ((const int32_t *)keys)[i] > most)
            i++;
    else
        while (i < n && ((const int64_t *)keys)[i] > most)
            i++;
    return i;
}

static void consider(const struct sort *sort, struct candidates *c, const void *keys, int64_t start,
                     int64_t n)
{
    int64_t least = 0, where;
    sort->plan.cpu->folds->folds[RILL_KERNEL_MIN][sort->key_size == 4 ? RILL_INT32 : RILL_INT64]
        .along(&least, &where, keys, (size_t)n, 0, true);
    if (sort->key_size == 4)
        least = (int32_t)least;
    if (c->is_bounded && least >= c->bound)
        return;
    const int64_t most = c->is_bounded ? c->bound - 1 : INT64_MAX;
    for (int64_t i = 0; (i = next_up_to(sort, keys, i, n, most)) < n; c->count++, i++)
        move_candidate(sort, c, keys, i, start + i);
}

/* The second result. They are read again, because keys do not tell one zero or NaN from another. */
static void store_values(const struct sort *sort, struct reader *reader, int64_t row)
{
    int64_t wanted = sort->kernel->inner;
    size_t size = sort->plan.element_size;
    const int64_t *indices = (const int64_t *)sort->plan.buffers[0] + row * wanted;
    char *out = (char *)sort->plan.buffers[1] + (size_t)(row * wanted) * size;
    for (int64_t i = 0; i < wanted; i++, out += size)
        memcpy(out, evaluate_block(&reader->evaluator, row * sort->kernel->extent + indices[i], 1),
               size);
    reader->end = reader->start;
}

rill_status top_find(const struct sort *sort, struct reader *reader, int64_t first, int64_t rows,
                     char *scratch)
{
    enum { STEP = BLOCK / 4 };
    int64_t n = sort->kernel->extent, wanted = sort->kernel->inner, room = room_for(sort->kernel);
    rill_status status = RILL_OK;
    for (int64_t row = first; !status && row < first + rows; row++) {
        int64_t *memory = (int64_t *)scratch,
                *out = (int64_t *)sort->plan.buffers[0] + row * wanted;
        struct candidates c = {
            .places = memory, .order = memory + room, .keys = (char *)(memory + 2 * room)};
        if (n <= STEP) {
            read_keys(sort, reader, row * n, n, c.keys);
            status = order_all(sort, c.keys, c.order, n);
            memcpy(out, c.order, (size_t)wanted * sizeof *out);
            continue;
        }
        for (int64_t at = 0; !status && at < n; at += BLOCK) {
            _Alignas(CACHE_LINE) char keys[BLOCK * sizeof(int64_t)];
            int64_t length = MIN(BLOCK, n - at);
            read_keys(sort, reader, row * n + at, length, keys);
            for (int64_t i = 0; !status && i < length; i += STEP) {
                consider(sort, &c, keys + (size_t)i * sort->key_size, at + i,
                         MIN(STEP, length - i));
                if (c.count >= 2 * wanted + STEP / 4)
                    status = thin_out(sort, &c, wanted);
            }
        }
        if (!status)
            status = order_all(sort, c.keys, c.order, c.count);
        for (int64_t i = 0; !status && i < wanted; i++)
            out[i] = c.places[c.order[i]];
    }
    for (int64_t row = first; !status && row < first + rows; row++)
        store_values(sort, reader, row);
    return status;
}
