#include "kernels/opencl/fourier/plan.h"

enum {
    MOST_TILE_BYTES = 1 << 15, /* so that a core of any GPU runs two groups or more */
    SECTOR_BYTES = 32,         /* the least that a GPU fetches, which a tile's row should fill */
    /* A stage's work and its error grow with its radix. For a longer prime, Bluestein's method
     * takes about as many instructions, and its error stays within twice NumPy's. */
    LARGEST_RADIX = 61,
    MOST_FACTORS = 63
};
_Static_assert(LARGEST_RADIX <= LEAST_TILE_BYTES / SECTOR_BYTES, "each radix must fit a pass");

size_t tile_bytes_of(const struct device *device)
{
    size_t bytes = MOST_TILE_BYTES;
    while (bytes > device->local_memory / device->vendor->local_share)
        bytes /= 2;
    return bytes;
}

/* The prime factors that can be radices, from the largest down. Returns what is left of `n`. */
static int64_t factorise(int64_t n, int factors[MOST_FACTORS], size_t *count)
{
    int rising[MOST_FACTORS];
    *count = 0;
    for (int prime = 2; prime <= LARGEST_RADIX && n > 1; prime += 1 + prime % 2)
        for (; n % prime == 0; n /= prime)
            rising[(*count)++] = prime;
    for (size_t i = 0; i < *count; i++)
        factors[i] = rising[*count - 1 - i];
    return n;
}

/* Odd radices come first, so that the later strides are powers of two. Twos are taken three at a
 * time, but 16 is two stages of 4. */
size_t radices_of(int64_t length, int radices[MOST_STAGES])
{
    int factors[MOST_FACTORS];
    size_t count, n = 0;
    factorise(length, factors, &count);
    for (; n < count && factors[n] > 2; n++)
        radices[n] = factors[n];
    for (size_t twos = count - n, taken; twos > 0; twos -= taken) {
        taken = twos == 4 ? 2 : twos < 3 ? twos : 3;
        radices[n++] = 1 << taken;
    }
    return n;
}

int64_t room_for(int64_t length)
{
    int radices[MOST_STAGES];
    return radices_of(length, radices) && radices[0] > LARGEST_UNROLLED ? 2 * length : length;
}

/* The least that holds the convolution, and is a power of two times 1, 3, 5 or 7. */
static int64_t padded_size(int64_t terms)
{
    int64_t best = INT64_MAX;
    for (int64_t odd = 1; odd < LARGEST_UNROLLED; odd += 2) {
        int64_t size = odd * power_reaching(pieces(2 * terms - 1, odd), INT64_MAX);
        best = size < best ? size : best;
    }
    return best;
}

/* Each factor goes to the pass that is shortest so far. Returns the longest. */
static int64_t deal_factors(struct plan *plan)
{
    int factors[MOST_FACTORS];
    size_t count;
    int64_t *lengths = plan->lengths, longest = 1;
    factorise(plan->size, factors, &count);
    for (size_t i = 0; i < plan->n_passes; i++)
        lengths[i] = 1;
    for (const int *factor = factors; factor < factors + count; factor++) {
        int64_t *shortest = lengths;
        for (int64_t *length = lengths; length < lengths + plan->n_passes; length++)
            shortest = *length < *shortest ? length : shortest;
        *shortest *= *factor;
        longest = *shortest > longest ? *shortest : longest;
    }
    return longest;
}

struct plan plan_of(const struct device *device, int64_t n, bool is_real, size_t term_bytes)
{
    int factors[MOST_FACTORS];
    size_t count;
    int64_t terms = is_real && n % 2 == 0 ? n / 2 : n, bytes = (int64_t)tile_bytes_of(device);
    int64_t size = factorise(terms, factors, &count) > 1 ? padded_size(terms) : terms;
    int64_t tile = bytes / (int64_t)term_bytes;
    struct plan plan = {n, terms, size, term_bytes, 1, {size}};
    if (size <= tile && room_for(size) <= tile)
        return plan;
    do
        plan.n_passes++;
    while (deal_factors(&plan) > bytes / SECTOR_BYTES);
    return plan;
}
