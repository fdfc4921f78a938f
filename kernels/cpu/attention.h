/* Attention works on a band of queries at a time, so that only that band's weights ever exist.
 * attention_weights.c finds those, and attention.c mixes the values with them. Most float32 bands
 * take the quicker way in attention_flash.c, and come back for results that are not finite. */
#ifndef KERNELS_CPU_ATTENTION_H
#define KERNELS_CPU_ATTENTION_H

#include "kernels/cpu/products/gemm.h"
#include "kernels/cpu/reals.h"
#include "kernels/cpu/split.h"

/* Where a matrix starts, and how it is stored. */
struct stored {
    const void *at;
    rill_matrix layout;
};

struct band {
    const struct cpu *cpu;
    const rill_kernel *kernel;
    int64_t rows, keys; /* its queries see none of the later keys */
    int64_t last_seen;  /* by its first query, if that is causal */
    struct stored queries, transposed_keys;
    const char *mask; /* its first element; NULL if there is none */
    char *weights;
    int64_t lead; /* of the weights */

    int64_t chain;  /* the keys in each of its products, which decides the bits */
    bool is_shared; /* other workers take some of those */

    const char *scales; /* the scale, for each key of a chain */

    /* Rows of `keys` elements: of -infinity, and of room. */
    const char *infinities;
    char *room;

    float *flash_room;                       /* NULL unless it goes by FlashAttention */
    ptrdiff_t to_next_queries, to_next_keys; /* bytes, for fetching those of the next band */
};

static inline double stored_at(rill_dtype dtype, const struct stored *matrix, int64_t row,
                               int64_t column)
{
    int64_t lead = matrix->layout.lead;
    return real_at(dtype, matrix->at,
                   matrix->layout.transposed ? column * lead + row : row * lead + column);
}

/* Whether any query may have a key hidden from it. */
static inline bool attention_hides(const rill_attending *a)
{
    return a->is_causal || a->mask.buffer || a->lengths.buffer;
}

/* The strides of the mask's queries and keys. */
static inline const int64_t *mask_strides(const struct band *band)
{
    return band->kernel->attention->mask.strides + band->kernel->product->rank;
}

/* Take the band's keys a chain at a time. */
static inline rill_status band_in_chains(const struct band *band, range_fn *run, void *context)
{
    if (band->is_shared)
        return split_range(band->cpu, band->keys, band->chain, run, context);
    rill_status status = RILL_OK;
    for (int64_t first = 0; !status && first < band->keys; first += band->chain)
        status = run(context, first, MIN(first + band->chain, band->keys));
    return status;
}

bool band_hides(const struct band *band, int64_t row, int64_t key);

/* Store the weights. That of a hidden key is 0, whatever the others are. */
rill_status band_weigh(const struct band *band);

enum { FLASH_ROWS = 128 }; /* in a band, at most */

/* Of a band's `flash_room`. */
size_t flash_bytes(const rill_kernel *kernel);

/* Store the band's results. If some are not finite, which may be needless, return false. */
bool flash_attend(const struct band *band, const struct stored *values, float *out);

#endif
