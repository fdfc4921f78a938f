/* Many terms that are added to a few places. Each part adds some of them to zeros of its own, and
 * those totals are then added to the result in order.
 *
 * Integers give the same sums however they are cut. Float32s are summed in doubles, in parts that
 * depend on the shape alone. Doubles have no digits to spare, so they keep the order of their
 * terms.
 */
#include "kernels/cpu/histogram.h"

#include "kernels/cpu/split.h"

#include <string.h>

enum { TERMS_PER_TOTAL = 16 };

struct histogram {
    const struct pairing *whole;
    bucket_fn *add;
    int64_t outer, length, parts;
    size_t bytes; /* of a part's totals */
    char *totals;
};

static int64_t part_length(const struct pairing *p)
{
    enum { MOST_PARTS = 512 };
    const rill_kernel *k = p->kernel;
    int64_t parts = p->floats ? MOST_PARTS : 2 * (int64_t)p->cpu->workers;
    return MAX(MAX(CEIL_DIV(k->indexing->count, parts), CEIL_DIV(PART_ELEMENTS, k->inner)),
               TERMS_PER_TOTAL * k->extent);
}

/* A part's totals must stay in a cache, and the parts be as many as buckets would be. */
static bool suits_floats(const struct pairing *p)
{
    enum { MOST_TOTALS = 1 << 15, FEWEST_PARTS = 4, MANY_PARTS = 256 };
    const rill_kernel *k = p->kernel;
    return k->extent * k->inner <= MOST_TOTALS / (int64_t)p->floats &&
           k->indexing->count / part_length(p) >=
               MAX(MIN(k->outer * k->extent, MANY_PARTS), FEWEST_PARTS);
}

bool histogram_suits(const struct pairing *p)
{
    const rill_kernel *k = p->kernel;
    int64_t units = k->outer * p->bands;
    if (p->floats)
        return suits_floats(p);
    return dtype_is(k->dtype, KIND_INTEGER) && is_worth_cutting(p->cpu, units, 1.25) &&
           k->indexing->count / part_length(p) >= workers_for_each(p->cpu, units);
}

/* ---- A part ---- */

static rill_status add_dense_rows(const struct pairing *p, int64_t count, double *totals)
{
    fold_fn *add = p->cpu->folds->folds[RILL_KERNEL_SUM][RILL_FLOAT32].across;
    size_t reals = (size_t)p->kernel->inner * p->floats;
    for (int64_t row = 0, wrap = wrap_of(p); row < count; row++) {
        const char *index = element_at(&p->indices, 0, row, 0);
        uint64_t place = place_of(index, wrap);
        if (place >= (uint64_t)p->kernel->extent)
            return out_of_range(p, index);
        add(totals + place * reals, NULL, element_at(&p->listed, 0, row, 0), reals, 0, false);
    }
    return RILL_OK;
}

static ALWAYS_INLINE rill_status add_elements(const struct pairing *p, int64_t count,
                                              double *totals, size_t inner, size_t floats)
{
    const struct layout indices = p->indices, listed = p->listed;
    uint64_t extent = (uint64_t)p->kernel->extent;
    for (int64_t row = 0, wrap = wrap_of(p); row < count; row++) {
        for (size_t column = 0; column < inner; column++) {
            const char *index = element_at(&indices, 0, row, (int64_t)column);
            const float *term = (const float *)element_at(&listed, 0, row, (int64_t)column);
            uint64_t place = place_of(index, wrap);
            if (UNLIKELY(place >= extent))
                return out_of_range(p, index);
            for (size_t i = 0; i < floats; i++)
                totals[(place * inner + column) * floats + i] += term[i];
        }
    }
    return RILL_OK;
}

static rill_status add_floats(const struct pairing *p, double *totals)
{
    enum { LONG_ROW = 16 };
    size_t inner = (size_t)p->kernel->inner;
    int64_t count = p->kernel->indexing->count;
    for (size_t i = 0; i < (size_t)p->kernel->extent * inner * p->floats; i++)
        totals[i] = -0.0; /* which changes nothing that it is added to */
    if (has_whole_rows(p) && inner >= LONG_ROW && p->listed.strides[2] == (ptrdiff_t)p->size)
        return add_dense_rows(p, count, totals);
    if (p->floats == 2)
        return add_elements(p, count, totals, inner, 2);
    return inner == 1 ? add_elements(p, count, totals, 1, 1)
                      : add_elements(p, count, totals, inner, 1);
}

static rill_status add_terms(void *context, int64_t first, int64_t end)
{
    const struct histogram *h = context;
    struct pairing p = *h->whole;
    rill_kernel kernel = *p.kernel;
    rill_indexing indexing = {end - first, .wraps = kernel.indexing->wraps};
    kernel.outer = 1;
    kernel.indexing = &indexing;
    p.kernel = &kernel;
    p.indices.first = element_at(&p.indices, h->outer, first, 0);
    p.listed.first = element_at(&p.listed, h->outer, first, 0);
    void *totals = h->totals + (size_t)(first / h->length) * h->bytes;
    if (p.floats)
        return add_floats(&p, totals);
    p.indexed.first = memset(totals, 0, h->bytes);
    return h->add(&p, NULL);
}

/* ---- All the parts ---- */

static size_t total_size(const struct pairing *p)
{
    return p->floats ? p->floats * sizeof(double) : p->size;
}

/* The first part's totals gather the others', and then the result's own values. */
static rill_status add_totals(void *context, int64_t first, int64_t end)
{
    const struct histogram *h = context;
    const struct pairing *p = h->whole;
    const struct cpu *cpu = p->cpu;
    char *out = element_at(&p->indexed, h->outer, 0, 0) + (size_t)first * p->size;
    char *totals = h->totals + (size_t)first * total_size(p);
    size_t n = (size_t)(end - first) * MAX(p->floats, 1);
    block_fn *add = cpu_op_loop(cpu, RILL_OP_ADD, p->floats ? RILL_FLOAT64 : p->kernel->dtype);
    for (size_t i = 1; i < (size_t)h->parts; i++)
        add(totals, totals, totals + i * h->bytes, NULL, n);
    if (p->floats) {
        cpu->folds->folds[RILL_KERNEL_SUM][RILL_FLOAT32].across(totals, NULL, out, n, 0, false);
        cpu_cast_loop(cpu, RILL_FLOAT64, RILL_FLOAT32)(out, totals, NULL, NULL, n);
    } else {
        add(out, out, totals, NULL, n);
    }
    return RILL_OK;
}

rill_status histogram_add(const struct pairing *p, bucket_fn *add)
{
    const struct cpu *cpu = p->cpu;
    const rill_kernel *k = p->kernel;
    int64_t count = k->indexing->count, places = k->extent * k->inner, length = part_length(p);
    /* Parts share no pair of lines, which some processors fetch together. */
    struct histogram h = {p,
                          add,
                          0,
                          length,
                          CEIL_DIV(count, length),
                          ROUND_UP((size_t)places * total_size(p), 2 * CACHE_LINE)};
    void *totals;
    rill_status status = cpu->host->borrow(cpu->device, (size_t)h.parts * h.bytes, &totals);
    if (status)
        return status;
    for (h.totals = totals; !status && h.outer < k->outer; h.outer++)
        if (!(status = split_range(cpu, count, length, add_terms, &h)))
            status =
                split_range(cpu, places, ROUND_UP(CEIL_DIV(PART_ELEMENTS, h.parts), CACHE_LINE),
                            add_totals, &h);
    cpu->host->give_back(cpu->device, totals, (size_t)h.parts * h.bytes);
    return status;
}
