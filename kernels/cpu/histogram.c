/* Many integers that are added to a few places. Their order changes nothing, so each part adds some
 * of them to zeros of its own, and those are then added to the result. */
#include "kernels/cpu/histogram.h"

#include "kernels/cpu/split.h"

#include <string.h>

struct histogram {
    const struct pairing *whole;
    bucket_fn *add;
    int64_t outer, length, parts;
    size_t bytes; /* of a part's totals */
    char *totals;
};

static int64_t part_length(const struct pairing *p)
{
    enum { TERMS_PER_TOTAL = 16 };
    const rill_kernel *k = p->kernel;
    return MAX(MAX(CEIL_DIV(k->indexing->count, 2 * (int64_t)p->cpu->workers),
                   CEIL_DIV(PART_ELEMENTS, k->inner)),
               TERMS_PER_TOTAL * k->extent);
}

bool histogram_suits(const struct pairing *p)
{
    const rill_kernel *k = p->kernel;
    int64_t units = k->outer * p->bands;
    return dtype_is(k->dtype, KIND_INTEGER) && is_worth_cutting(p->cpu, units, 1.25) &&
           k->indexing->count / part_length(p) >= workers_for_each(p->cpu, units);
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
    p.indexed.first = memset(h->totals + (size_t)(first / h->length) * h->bytes, 0, h->bytes);
    return h->add(&p, NULL);
}

static rill_status add_totals(void *context, int64_t first, int64_t end)
{
    const struct histogram *h = context;
    const struct pairing *p = h->whole;
    size_t at = (size_t)first * p->size;
    char *out = element_at(&p->indexed, h->outer, 0, 0) + at;
    block_fn *add = cpu_op_loop(p->cpu, RILL_OP_ADD, p->kernel->dtype);
    for (size_t i = 0; i < (size_t)h->parts; i++)
        add(out, out, h->totals + i * h->bytes + at, NULL, (size_t)(end - first));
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
                          ROUND_UP((size_t)places * p->size, 2 * CACHE_LINE)};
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
