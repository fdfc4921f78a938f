/* Listing the places of the elements that are true. */
#include "kernels/cpu/evaluate.h"

#include <string.h>

struct listing {
    struct plan plan;
    const rill_kernel *kernel;
};

/* With no branch on an element, which could not be predicted. */
static size_t list_true(uint32_t places[BLOCK], const uint8_t *mask, size_t n)
{
    size_t found = 0;
    for (size_t first = 0; first < n; first += 8) {
        uint64_t any = 1;
        if (first + 8 <= n)
            memcpy(&any, mask + first, 8);
        for (size_t i = first; any && i < MIN(first + 8, n); i++) {
            places[found] = (uint32_t)i;
            found += mask[i];
        }
    }
    return found;
}

static rill_status nonzero_part(size_t index, void *context)
{
    (void)index;
    const struct listing *listing = context;
    const struct plan *plan = &listing->plan;
    int64_t width = listing->kernel->extent, total = listing->kernel->inner,
            *out = plan->buffers[0];
    struct evaluator evaluator;
    rill_status status = evaluator_open(&evaluator, plan);
    if (status)
        return status;
    uint32_t places[BLOCK] = {0};
    /* Exact for numerators up to 2 * BLOCK, if the width is at most BLOCK. */
    uint32_t reciprocal = (1U << 20) / (uint32_t)MIN(MAX(width, 1), BLOCK) + 1;
    for (int64_t start = 0, done = 0; start < plan->count && done < total; start += BLOCK) {
        size_t n = (size_t)MIN(BLOCK, plan->count - start);
        size_t found = list_true(places, evaluate_block(&evaluator, start, n), n);
        found = MIN(found, (size_t)(total - done));
        int64_t row = width ? start / width : 0, column = start - row * width;
        for (size_t i = 0; !width && i < found; i++)
            out[done++] = start + places[i];
        for (size_t i = 0; width && i < found; i++) {
            int64_t at = column + places[i];
            int64_t rows = width > BLOCK ? at >= width : at * reciprocal >> 20;
            out[done] = row + rows;
            out[total + done++] = at - rows * width;
        }
    }
    evaluator_close(&evaluator);
    return RILL_OK;
}

rill_status cpu_nonzero(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    struct listing listing;
    plan_init(&listing.plan, cpu, kernel->before, buffers);
    listing.kernel = kernel;
    return cpu->host->split(cpu->device, 1, nonzero_part, &listing);
}
