/* Attention works on a band of queries at a time, so that only that band's weights ever exist.
 * attention_weights.c finds those, and attention.c mixes the values with them. */
#ifndef KERNELS_CPU_ATTENTION_H
#define KERNELS_CPU_ATTENTION_H

#include "kernels/cpu/products/gemm.h"
#include "kernels/cpu/reals.h"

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

    /* Rows of `keys` elements: of the scale, of -infinity, and of room. */
    const char *scales, *infinities;
    char *room;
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

bool band_hides(const struct band *band, int64_t row, int64_t key);

/* Store the weights. That of a hidden key is 0, whatever the others are. */
rill_status band_weigh(const struct band *band);

#endif
