/* Listing the places of the elements that are true. Parts count theirs first, to learn where their
 * lists start. */
#include "kernels/cpu/evaluate.h"
#include "kernels/cpu/split.h"

#include <string.h>

enum { MOST_PARTS = 1024 };

struct listing {
    struct plan plan;
    const rill_kernel *kernel;
    int64_t leading, length;        /* elements in the first part, and in each of the others */
    int64_t starts[MOST_PARTS + 1]; /* of their lists */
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

static int64_t count_true(const uint8_t *mask, size_t n)
{
    const uint64_t low_bytes = UINT64_C(0x00ff00ff00ff00ff);
    _Static_assert(BLOCK / 8 <= UINT8_MAX, "no byte of the sums may carry");
    uint64_t sums = 0, eight;
    size_t i = 0;
    _Pragma("GCC unroll 8") for (; i + 8 <= n; i += 8)
    {
        memcpy(&eight, mask + i, 8);
        sums += eight;
    }
    for (; i < n; i++)
        sums += mask[i];
    sums = (sums & low_bytes) + (sums >> 8 & low_bytes);
    return (int64_t)(sums * UINT64_C(0x0001000100010001) >> 48);
}

static int64_t start_of(const struct listing *listing, size_t part)
{
    return part ? MIN(listing->leading + (int64_t)(part - 1) * listing->length, listing->plan.count)
                : 0;
}

/* Fill the list from `done`, but not past `most`. Returns how far that got. */
static int64_t list_part(const struct listing *listing, struct evaluator *evaluator, size_t part,
                         int64_t done, int64_t most)
{
    int64_t width = listing->kernel->extent, total = listing->kernel->inner,
            *out = listing->plan.buffers[0], end = start_of(listing, part + 1);
    uint32_t places[BLOCK] = {0};
    /* Exact for numerators up to 2 * BLOCK, if the width is at most BLOCK. */
    uint32_t reciprocal = (1U << 20) / (uint32_t)MIN(MAX(width, 1), BLOCK) + 1;
    for (int64_t start = start_of(listing, part); start < end && done < most; start += BLOCK) {
        size_t n = (size_t)MIN(BLOCK, end - start);
        size_t found = list_true(places, evaluate_block(evaluator, start, n), n);
        found = MIN(found, (size_t)(most - done));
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
    return done;
}

/* The first part knows where its list starts, and so makes it at once. */
static rill_status count_part(size_t part, void *context)
{
    struct listing *listing = context;
    struct evaluator evaluator;
    rill_status status = evaluator_open(&evaluator, &listing->plan);
    if (status)
        return status;
    int64_t count = part ? 0 : list_part(listing, &evaluator, 0, 0, listing->kernel->inner);
    int64_t end = start_of(listing, part + 1);
    for (int64_t start = start_of(listing, part); part && start < end; start += BLOCK) {
        size_t n = (size_t)MIN(BLOCK, end - start);
        count += count_true(evaluate_block(&evaluator, start, n), n);
    }
    listing->starts[part + 1] = count;
    evaluator_close(&evaluator);
    return RILL_OK;
}

static rill_status list_later_part(size_t index, void *context)
{
    const struct listing *listing = context;
    struct evaluator evaluator;
    rill_status status = evaluator_open(&evaluator, &listing->plan);
    if (status)
        return status;
    list_part(listing, &evaluator, index + 1, listing->starts[index + 1],
              MIN(listing->starts[index + 2], listing->kernel->inner));
    evaluator_close(&evaluator);
    return RILL_OK;
}

rill_status cpu_nonzero(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    struct listing listing;
    plan_init(&listing.plan, cpu, kernel->before, buffers);
    listing.kernel = kernel;
    int64_t count = listing.plan.count, workers = (int64_t)cpu->workers;
    listing.length = ROUND_UP(MAX(CEIL_DIV(count, MOST_PARTS - 1), PART_ELEMENTS), BLOCK);
    /* Listing takes longer than counting, so the first part is less than a worker's share. */
    listing.leading =
        workers == 1 || count < 4 * PART_ELEMENTS ? count : ROUND_UP(count / (2 * workers), BLOCK);
    size_t later = (size_t)CEIL_DIV(count - listing.leading, listing.length);
    rill_status status = cpu->host->split(cpu->device, 1 + later, count_part, &listing);
    if (status || !later)
        return status;
    for (size_t i = 1; i <= later; i++)
        listing.starts[i + 1] += listing.starts[i];
    return cpu->host->split(cpu->device, later, list_later_part, &listing);
}
