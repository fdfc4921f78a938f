/* The weights of a band of queries: their scores, the mask and the softmax. */
#include "base/fpmode.h"
#include "base/util.h"
#include "kernels/cpu/attention.h"
#include "kernels/cpu/wide.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

static char *weights_of(const struct band *band, int64_t row)
{
    return band->weights + (size_t)(row * band->lead) * dtypes[band->kernel->dtype].size;
}

/* ---- Masks ---- */

/* How many keys come before those that the query is too early for. */
static int64_t reach_of(const struct band *band, int64_t row)
{
    return band->kernel->attention->is_causal ? MAX(MIN(band->last_seen + row + 1, band->keys), 0)
                                              : band->keys;
}

static double bias_at(const struct band *band, int64_t row, int64_t key)
{
    if (key >= reach_of(band, row))
        return -INFINITY;
    if (!band->mask)
        return 0;
    rill_dtype dtype = band->kernel->attention->mask_dtype;
    int64_t at = row * mask_strides(band)[0] + key * mask_strides(band)[1];
    return dtype != RILL_BOOL ? real_at(dtype, band->mask, at) : band->mask[at] ? 0 : -INFINITY;
}

bool band_hides(const struct band *band, int64_t row, int64_t key)
{
    return bias_at(band, row, key) == -INFINITY;
}

/* Adding is quicker than selecting, so a row of bools that all the queries share becomes floats. */
static bool adds_mask(const struct band *band)
{
    return band->mask && (band->kernel->attention->mask_dtype != RILL_BOOL ||
                          (mask_strides(band)[0] == 0 && mask_strides(band)[1] == 1));
}

/* A row of the mask, with no gaps. */
static const void *mask_row(const struct band *band, int64_t row)
{
    const int64_t *strides = mask_strides(band);
    rill_dtype dtype = band->kernel->dtype, given = band->kernel->attention->mask_dtype;
    size_t size = dtypes[given].size, n = (size_t)band->keys;
    const char *first = band->mask + row * strides[0] * (ptrdiff_t)size;
    bool converts = given == RILL_BOOL && adds_mask(band);
    if (strides[1] == 1 && !converts)
        return first;
    if (converts)
        cpu_op_loop(band->cpu, RILL_OP_WHERE, dtype)(
            band->room, first, memset(band->room, 0, n * dtypes[dtype].size), band->infinities, n);
    else
        band->cpu->moves->copies[size](band->room, 1, first, strides[1], n);
    return band->room;
}

static void fill_hidden(const struct band *band, int64_t row, double value)
{
    for (int64_t key = 0; key < band->keys; key++)
        if (band_hides(band, row, key))
            set_real(band->kernel->dtype, weights_of(band, row), key, value);
}

/* `has_epilogue` says that the scores already have any mask that is added. */
static void apply_mask(const struct band *band, bool has_epilogue)
{
    rill_dtype dtype = band->kernel->dtype;
    bool adds = adds_mask(band);
    block_fn *apply = cpu_op_loop(band->cpu, adds ? RILL_OP_ADD : RILL_OP_WHERE, dtype);
    size_t size = dtypes[dtype].size;
    const void *mask = NULL;
    for (int64_t row = 0; row < band->rows; row++) {
        size_t n = (size_t)reach_of(band, row);
        char *scores = weights_of(band, row);
        if (band->mask && !(adds && has_epilogue) && (row == 0 || mask_strides(band)[0]))
            mask = mask_row(band, row);
        if (mask && adds)
            apply(scores, scores, mask, NULL, n);
        else if (mask)
            apply(scores, mask, scores, band->infinities, n);
        if (n < (size_t)band->keys)
            memcpy(scores + n * size, band->infinities, ((size_t)band->keys - n) * size);
    }
}

struct scoring {
    const struct band *band;
    bool has_epilogue;
    const float *mask;     /* that it adds; or NULL */
    atomic_bool overflows; /* the end of the split publishes it */
};

static struct gemm scores_of(const struct band *band, int64_t first, int64_t end)
{
    const struct stored *keys = &band->transposed_keys;
    ptrdiff_t size = (ptrdiff_t)dtypes[band->kernel->dtype].size;
    return (struct gemm){band->kernel->dtype,
                         (int)band->rows,
                         (int)(end - first),
                         (int)band->kernel->product->k,
                         &band->queries.layout,
                         &keys->layout,
                         band->queries.at,
                         (const char *)keys->at + matrix_offset(&keys->layout, 0, first) * size,
                         band->weights + first * size,
                         (int)band->lead};
}

static void scale_scores(const struct band *band, int64_t first, int64_t end)
{
    rill_dtype dtype = band->kernel->dtype;
    block_fn *multiply = cpu_op_loop(band->cpu, RILL_OP_MULTIPLY, dtype);
    for (int64_t row = 0; row < band->rows; row++) {
        char *scores = weights_of(band, row) + (size_t)first * dtypes[dtype].size;
        int64_t n = MIN(end, reach_of(band, row)) - first;
        if (n > 0)
            multiply(scores, scores, band->scales, NULL, (size_t)n);
    }
}

static rill_status score_chain(void *context, int64_t first, int64_t end)
{
    struct scoring *s = context;
    const struct band *band = s->band;
    const struct gemm g = scores_of(band, first, end);
    struct epilogue epilogue = {.n_stages = 1, {{MULTIPLY_BY_NUMBER, (const float *)band->scales}}};
    if (s->mask)
        epilogue.stages[epilogue.n_stages++] =
            (struct stage){ADD_ROW, s->mask + first, mask_strides(band)[0]};
    fpmode_take_overflow();
    rill_status status = gemm_multiply(band->cpu, &g, s->has_epilogue ? &epilogue : NULL);
    if (!status && !s->has_epilogue)
        scale_scores(band, first, end);
    if (fpmode_take_overflow())
        atomic_store_explicit(&s->overflows, true, memory_order_relaxed);
    return status;
}

static rill_status find_scores(const struct band *band, bool *overflows)
{
    /* The last chain is the shortest, so if the nest takes that, it takes them all. */
    const struct gemm last =
        scores_of(band, (band->keys - 1) / band->chain * band->chain, band->keys);
    const int64_t *strides = adds_mask(band) ? mask_strides(band) : NULL;
    bool has_epilogue = last.dtype == RILL_FLOAT32 && gemm_is_nested(&last) &&
                        (!strides || !strides[0] || strides[1] == 1);
    struct scoring s = {band, has_epilogue, has_epilogue && strides ? mask_row(band, 0) : NULL,
                        false};
    rill_status status = band_in_chains(band, score_chain, &s);
    fpmode_take_overflow();
    if (!status)
        apply_mask(band, has_epilogue);
    *overflows = fpmode_take_overflow() || s.overflows;
    return status;
}

/* ---- Scores that overflow ---- */

static long double wide_score(const struct band *band, int64_t row, int64_t key)
{
    const rill_kernel *k = band->kernel;
    if (band_hides(band, row, key))
        return -INFINITY;
    struct wide sum = {0};
    for (int64_t i = 0; i < k->product->k && !isnan(sum.scaled); i++)
        wide_add(&sum, stored_at(k->dtype, &band->queries, row, i),
                 stored_at(k->dtype, &band->transposed_keys, i, key));
    return wide_value(sum) * k->epsilon + bias_at(band, row, key);
}

/* If a score that the query sees is not finite, store each less the largest, which is all that a
 * softmax needs. */
static void redo_scores(const struct band *band, int64_t row)
{
    rill_dtype dtype = band->kernel->dtype;
    char *scores = weights_of(band, row);
    int64_t key = 0;
    while (key < band->keys &&
           (isfinite(real_at(dtype, scores, key)) || band_hides(band, row, key)))
        key++;
    if (key == band->keys)
        return;
    long double most = -INFINITY;
    for (key = 0; key < band->keys; key++)
        most = fmaxl(most, wide_score(band, row, key));
    for (key = 0; key < band->keys; key++)
        set_real(dtype, scores, key, (double)(wide_score(band, row, key) - most));
}

/* ---- Weights ---- */

/* The kernel of a softmax shares long rows among the workers, and gives the same bits. */
static rill_status softmax_in_place(const struct band *band, char *rows, int64_t count)
{
    rill_dtype dtype = band->kernel->dtype;
    if (!band->is_shared || band->keys < SHARED_ROW) {
        band->cpu->rows->whole[RILL_KERNEL_SOFTMAX][dtype](rows, rows, rows, (size_t)count,
                                                           &(struct row_form){(size_t)band->keys});
        return RILL_OK;
    }
    const rill_operand scores = {.buffer = 1, .strides = (int64_t[]){1}};
    const rill_step load = {RILL_OP_LOAD, (uint8_t)dtype};
    const rill_map map = {1, (int64_t[]){count * band->keys}, 1, &scores, 1, &load};
    const rill_kernel softmax = {band->kernel->name, RILL_KERNEL_SOFTMAX,  dtype,     &map,
                                 .outer = count,     .extent = band->keys, .inner = 1};
    return cpu_rows(band->cpu, &softmax, (void *[]){rows, rows});
}

/* With `overwrites`, a hidden score is replaced, since -infinity added to it may give NaN. */
static rill_status softmax_of_scores(const struct band *band, bool overwrites)
{
    bool overflows;
    rill_status status = find_scores(band, &overflows);
    if (status)
        return status;
    for (int64_t row = 0; overwrites && row < band->rows; row++)
        fill_hidden(band, row, -INFINITY);
    for (int64_t row = overflows ? band->rows : 0; row-- > 0;)
        redo_scores(band, row);
    int64_t together = band->lead == band->keys ? band->rows : 1;
    for (int64_t row = 0; !status && row < band->rows; row += together)
        status = softmax_in_place(band, weights_of(band, row), together);
    return status;
}

/* A softmax that has a NaN is all NaN, as is that of a query that sees nothing. Clear the hidden
 * weights of those, and return whether any others are left. */
static bool clear_hidden(const struct band *band)
{
    rill_dtype dtype = band->kernel->dtype;
    bool has_nans = false;
    for (int64_t row = 0; row < band->rows; row++) {
        const char *weights = weights_of(band, row);
        if (isnan(real_at(dtype, weights, 0))) {
            fill_hidden(band, row, 0);
            has_nans |=
                !band->cpu->folds->statistics[dtype].all_finite(weights, (size_t)band->keys);
        }
    }
    return has_nans;
}

rill_status band_weigh(const struct band *band)
{
    const rill_attending *a = band->kernel->attention;
    rill_status status = softmax_of_scores(band, false);
    if (status || !attention_hides(a) || !clear_hidden(band) || !adds_mask(band))
        return status;
    if (!(status = softmax_of_scores(band, true)))
        clear_hidden(band);
    return status;
}
