/* The first few of a sort, in one pass. Only keys below the last that is wanted so far are kept.
 * Several workers on one row each find the first of a piece, and all those are then sorted. */
#include "kernels/cpu/sort.h"

#include <string.h>

enum { STEP = BLOCK / 4 }; /* keys that are passed over together */

struct candidates {
    int64_t count, bound; /* no key from `bound` up can be wanted, once `is_bounded` */
    bool is_bounded;
    int64_t *places, *order; /* the first is NULL if all the row is there */
    char *keys;
};

static int64_t room_for(const rill_kernel *k)
{
    return MIN(2 * (k->inner + BLOCK), k->extent);
}

static size_t candidates_bytes(int64_t room)
{
    return 3 * (size_t)room * sizeof(int64_t);
}

static struct candidates candidates_in(void *scratch, int64_t room)
{
    int64_t *memory = scratch;
    return (struct candidates){
        .places = memory, .order = memory + room, .keys = (char *)(memory + 2 * room)};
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
    rill_status status = sort_keys(sort, c->order, sort->key_size, n);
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

static ALWAYS_INLINE void keep_up_to(struct candidates *c, const void *keys, size_t size,
                                     int64_t start, int64_t n, int64_t most)
{
    struct candidates own = *c; /* which the stores cannot alias */
    for (int64_t i = 0; i < n; i++) {
        int64_t key = size == 4 ? ((const int32_t *)keys)[i] : ((const int64_t *)keys)[i];
        if (UNLIKELY(key <= most)) {
            memcpy(own.keys + (size_t)own.count * size, (const char *)keys + (size_t)i * size,
                   size);
            own.places[own.count++] = start + i;
        }
    }
    c->count = own.count;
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
    if (sort->key_size == 4)
        keep_up_to(c, keys, 4, start, n, most);
    else
        keep_up_to(c, keys, 8, start, n, most);
}

/* From some of the row that starts at `origin`. */
static rill_status find_candidates(const struct sort *sort, struct reader *reader,
                                   struct candidates *c, int64_t origin, int64_t first, int64_t end)
{
    int64_t wanted = sort->kernel->inner;
    rill_status status = RILL_OK;
    for (int64_t at = first; !status && at < end; at += BLOCK) {
        _Alignas(CACHE_LINE) char keys[BLOCK * sizeof(int64_t)];
        int64_t length = MIN(BLOCK, end - at);
        encode_keys(sort, reader, origin + at, length, keys);
        for (int64_t i = 0; !status && i < length; i += STEP) {
            consider(sort, c, keys + (size_t)i * sort->key_size, at + i, MIN(STEP, length - i));
            if (c->count >= 2 * wanted + STEP / 4)
                status = thin_out(sort, c, wanted);
        }
    }
    return status;
}

/* ---- Storing ---- */

struct finding {
    const struct sort *sort;
    int64_t row;
    const struct candidates *sorted;
};

/* The values are read again, because keys do not tell one zero or NaN from another. */
static void store(const struct finding *f, struct reader *reader, int64_t first, int64_t end)
{
    const struct sort *sort = f->sort;
    const int64_t *places = f->sorted->places, *order = f->sorted->order;
    size_t size = sort->plan.element_size;
    int64_t origin = f->row * sort->kernel->extent, at = f->row * sort->kernel->inner;
    int64_t *indices = (int64_t *)sort->plan.buffers[0] + at;
    char *values = (char *)sort->plan.buffers[1] + (size_t)at * size;
    for (int64_t i = first; i < end; i++)
        indices[i] = places ? places[order[i]] : order[i];
    const char *stored = evaluate_in_place(&sort->plan, origin);
    for (int64_t i = first; i < end; i++)
        memcpy(values + (size_t)i * size,
               stored ? stored + (size_t)indices[i] * size
                      : evaluate_block(&reader->evaluator, origin + indices[i], 1),
               size);
    reader->end = reader->start;
}

static rill_status store_range(void *context, int64_t first, int64_t end)
{
    const struct finding *f = context;
    struct reader reader;
    rill_status status = reader_open(&reader, &f->sort->plan);
    if (status)
        return status;
    store(f, &reader, first, end);
    evaluator_close(&reader.evaluator);
    return RILL_OK;
}

/* ---- A row in pieces ---- */

struct pieces {
    struct sort alone;
    int64_t row, count;
    struct candidates all; /* as many from each as are wanted, in the order of their places */
};

static rill_status find_in_piece(size_t index, void *context)
{
    const struct pieces *p = context;
    const struct sort *sort = &p->alone;
    const struct cpu *cpu = sort->plan.cpu;
    int64_t n = sort->kernel->extent, wanted = sort->kernel->inner, i = (int64_t)index;
    size_t bytes = candidates_bytes(room_for(sort->kernel));
    void *scratch;
    rill_status status = cpu->host->borrow(cpu->device, bytes, &scratch);
    if (status)
        return status;
    struct candidates c = candidates_in(scratch, room_for(sort->kernel));
    struct reader reader;
    if (!(status = reader_open(&reader, &sort->plan))) {
        status = find_candidates(sort, &reader, &c, p->row * n, n / p->count * i,
                                 i + 1 < p->count ? n / p->count * (i + 1) : n);
        evaluator_close(&reader.evaluator);
    }
    if (!status && !(status = thin_out(sort, &c, wanted))) {
        memcpy(p->all.places + i * wanted, c.places, (size_t)wanted * sizeof *c.places);
        memcpy(p->all.keys + (size_t)(i * wanted) * sort->key_size, c.keys,
               (size_t)wanted * sort->key_size);
    }
    cpu->host->give_back(cpu->device, scratch, bytes);
    return status;
}

/* A piece is long beside what is wanted, or sorting the finds of all would be most of the work.
 * Thinning out costs a piece nearly as much as the row, so where that counts, a few gain nothing.
 */
static int64_t count_pieces(const struct sort *sort)
{
    const rill_kernel *k = sort->kernel;
    int64_t pieces = MIN(MIN(k->extent / 2 / k->inner, k->extent / PART_ELEMENTS), sort->workers);
    return pieces >= 8 || k->extent / k->inner >= 1024 ? pieces : 1;
}

static __attribute__((noinline)) rill_status find_in_pieces(const struct sort *sort, int64_t row,
                                                            char *scratch)
{
    const struct cpu *cpu = sort->plan.cpu;
    int64_t count = count_pieces(sort), wanted = sort->kernel->inner;
    struct pieces p = {*sort, row, count, candidates_in(scratch, count * wanted)};
    p.alone.workers = CEIL_DIV(sort->workers, count);
    rill_status status = cpu->host->split(cpu->device, (size_t)count, find_in_piece, &p);
    if (!status)
        status = order_all(sort, p.all.keys, p.all.order, count * wanted);
    return status ? status
                  : split_range(cpu, wanted, PART_ELEMENTS / 16, store_range,
                                &(struct finding){sort, row, &p.all});
}

/* ---- The method ---- */

size_t top_scratch_bytes(const struct sort *sort)
{
    int64_t pieces = count_pieces(sort);
    return candidates_bytes(pieces > 1 ? pieces * sort->kernel->inner : room_for(sort->kernel));
}

rill_status top_find(const struct sort *sort, int64_t first, int64_t rows, char *scratch)
{
    if (count_pieces(sort) > 1) /* such a row has a part to itself */
        return find_in_pieces(sort, first, scratch);
    int64_t n = sort->kernel->extent;
    struct reader reader;
    rill_status status = reader_open(&reader, &sort->plan);
    if (status)
        return status;
    for (int64_t row = first; !status && row < first + rows; row++) {
        struct candidates c = candidates_in(scratch, room_for(sort->kernel));
        if (n <= STEP) {
            encode_keys(sort, &reader, row * n, c.count = n, c.keys);
            c.places = NULL;
        } else {
            status = find_candidates(sort, &reader, &c, row * n, 0, n);
        }
        if (!status && !(status = order_all(sort, c.keys, c.order, c.count)))
            store(&(struct finding){sort, row, &c}, &reader, 0, sort->kernel->inner);
    }
    evaluator_close(&reader.evaluator);
    return status;
}
