/* Attention, a band of queries at a time, so that only that band's scores ever exist. It uses the
 * loops that the separate ops would, and gives their bits. */
#include "base/fpmode.h"
#include "base/shape.h"
#include "base/util.h"
#include "kernels/cpu/panels.h"
#include "kernels/cpu/reals.h"
#include "kernels/cpu/wide.h"

#include <math.h>
#include <string.h>

/* Each band packs the keys and values again, so it must not be short. */
enum { BAND_ROWS = 4 * PATCH_ROWS, PART_WORK = 1 << 20 };

struct attending {
    const struct cpu *cpu;
    const rill_kernel *kernel;
    const rill_attending *a;
    void *const *buffers;
    size_t row_bytes; /* of the scores */
    int64_t rows, down, bands, bands_per_part;
};

struct band {
    int64_t batch, first, rows;
    char *scores;
    const char *scales; /* a row of the scale */
    const char *bias;   /* NULL if there is none */
    char *out;
};

static char *row_of(const struct attending *t, const rill_matrix *matrix, int64_t batch,
                    int64_t row)
{
    return matrix_element(t->kernel, t->buffers, matrix, batch, row, 0);
}

static double entry_of(const struct attending *t, const rill_matrix *layout, const void *matrix,
                       int64_t row, int64_t column)
{
    return real_at(t->kernel->dtype, matrix,
                   layout->transposed ? column * layout->lead + row : row * layout->lead + column);
}

static double bias_at(const struct attending *t, const struct band *band, int64_t row, int64_t key)
{
    return band->bias ? entry_of(t, &t->a->bias, band->bias, row, key) : 0;
}

static bool is_hidden(const struct attending *t, const struct band *band, int64_t row, int64_t key)
{
    return bias_at(t, band, row, key) == -INFINITY;
}

static long double wide_score(const struct attending *t, const struct band *band,
                              const struct gemm *g, int64_t row, int64_t key)
{
    if (is_hidden(t, band, row, key))
        return -INFINITY;
    struct wide sum = {0};
    for (int64_t i = 0; i < g->k && !isnan(sum.scaled); i++)
        wide_add(&sum, entry_of(t, g->a_layout, g->a, row, i),
                 entry_of(t, g->b_layout, g->b, i, key));
    return wide_value(sum) * t->kernel->epsilon + bias_at(t, band, row, key);
}

/* If a score that the query sees is not finite, store each less the largest, which is all that a
 * softmax needs. */
static void redo_scores(const struct attending *t, const struct band *band, const struct gemm *g,
                        int64_t row)
{
    char *scores = band->scores + (size_t)row * t->row_bytes;
    int64_t key = 0;
    while (key < g->n && (isfinite(real_at(g->dtype, scores, key)) || is_hidden(t, band, row, key)))
        key++;
    if (key == g->n)
        return;
    long double most = -INFINITY;
    for (key = 0; key < g->n; key++)
        most = fmaxl(most, wide_score(t, band, g, row, key));
    for (key = 0; key < g->n; key++)
        set_real(g->dtype, scores, key, (double)(wide_score(t, band, g, row, key) - most));
}

/* With `overwrites`, a hidden score is replaced, since -infinity added to it may give NaN. */
static rill_status weigh(const struct attending *t, const struct band *band, bool overwrites)
{
    const rill_product *p = t->kernel->product;
    rill_dtype dtype = t->kernel->dtype;
    struct gemm scoring = {dtype,
                           (int)band->rows,
                           (int)p->n,
                           (int)p->k,
                           &p->a,
                           &p->b,
                           row_of(t, &p->a, band->batch, band->first),
                           row_of(t, &p->b, band->batch, 0),
                           band->scores,
                           (int)p->n};
    fpmode_take_overflow();
    rill_status status = panels_multiply(t->cpu, &scoring, NULL, NULL);
    if (status)
        return status;
    size_t n = (size_t)p->n;
    block_fn *multiply = cpu_op_loop(t->cpu, RILL_OP_MULTIPLY, dtype);
    block_fn *add = cpu_op_loop(t->cpu, RILL_OP_ADD, dtype);
    for (int64_t i = 0; i < band->rows; i++) {
        char *row = band->scores + (size_t)i * t->row_bytes;
        multiply(row, row, band->scales, NULL, n);
        if (band->bias)
            add(row, row, band->bias + i * t->a->bias.lead * (ptrdiff_t)dtypes[dtype].size, NULL,
                n);
        for (int64_t key = 0; overwrites && key < p->n; key++)
            if (is_hidden(t, band, i, key))
                set_real(t->kernel->dtype, row, key, -INFINITY);
    }
    for (int64_t i = fpmode_take_overflow() ? band->rows : 0; i-- > 0;)
        redo_scores(t, band, &scoring, i);
    (*t->cpu->rows)[RILL_KERNEL_SOFTMAX][dtype](band->scores, band->scores, band->scores,
                                                (size_t)band->rows, &(struct row_form){n});
    return RILL_OK;
}

static rill_status mix(const struct attending *t, const struct band *band,
                       const rill_matrix *layout, const void *values)
{
    const rill_attending *a = t->a;
    struct gemm mixing = {t->kernel->dtype,
                          (int)band->rows,
                          (int)a->width,
                          (int)t->kernel->product->n,
                          &(rill_matrix){.lead = t->kernel->product->n},
                          layout,
                          band->scores,
                          values,
                          band->out,
                          (int)a->out.lead};
    return panels_multiply(t->cpu, &mixing, NULL, NULL);
}

/* Clear the result of each query that sees nothing. Returns whether all the others are finite. */
static bool settle_rows(const struct attending *t, const struct band *band)
{
    const rill_attending *a = t->a;
    size_t size = dtypes[t->kernel->dtype].size;
    bool are_finite = true;
    for (int64_t i = 0; i < band->rows; i++) {
        char *out = band->out + i * a->out.lead * (ptrdiff_t)size;
        if (t->cpu->folds->statistics[t->kernel->dtype].all_finite(out, (size_t)a->width))
            continue;
        int64_t key = 0;
        while (key < t->kernel->product->n && is_hidden(t, band, i, key))
            key++;
        if (key == t->kernel->product->n)
            memset(out, 0, (size_t)a->width * size);
        else
            are_finite = false;
    }
    return are_finite;
}

/* Add a value's infinities and NaNs to the results of the queries that see it. */
static void pass_on(const struct attending *t, const struct band *band, const void *values,
                    int64_t key)
{
    for (int64_t i = 0; i < band->rows; i++) {
        for (int64_t column = 0; !is_hidden(t, band, i, key) && column < t->a->width; column++) {
            double x = entry_of(t, &t->a->values, values, key, column);
            int64_t at = i * t->a->out.lead + column;
            if (!isfinite(x))
                set_real(t->kernel->dtype, band->out, at,
                         real_at(t->kernel->dtype, band->out, at) + x);
        }
    }
}

/* A weight of 0 does not cancel an infinity or a NaN, so only the finite values are mixed. */
static rill_status attend_with_care(const struct attending *t, const struct band *band)
{
    int64_t keys = t->kernel->product->n, width = t->a->width;
    const char *values = row_of(t, &t->a->values, band->batch, 0);
    size_t bytes = t->row_bytes * (size_t)width + (size_t)keys;
    void *finite;
    rill_status status = t->cpu->host->borrow(t->cpu->device, bytes, &finite);
    if (status)
        return status;
    bool *has_others = memset((char *)finite + bytes - keys, 0, (size_t)keys);
    for (int64_t key = 0; key < keys; key++) {
        for (int64_t column = 0; column < width; column++) {
            double x = entry_of(t, &t->a->values, values, key, column);
            set_real(t->kernel->dtype, finite, key * width + column, isfinite(x) ? x : 0);
            has_others[key] |= !isfinite(x);
        }
    }
    if (!(status = weigh(t, band, true)) &&
        !(status = mix(t, band, &(rill_matrix){.lead = width}, finite))) {
        settle_rows(t, band);
        for (int64_t key = 0; key < keys; key++)
            if (has_others[key])
                pass_on(t, band, values, key);
    }
    t->cpu->host->give_back(t->cpu->device, finite, bytes);
    return status;
}

/* Whatever is hidden and has an effect makes a NaN, so finite results need no more thought. */
static rill_status attend_band(const struct attending *t, struct band *band)
{
    const rill_attending *a = t->a;
    band->bias = a->bias.batch.buffer ? row_of(t, &a->bias, band->batch, band->first) : NULL;
    band->out = row_of(t, &a->out, band->batch, band->first);
    rill_status status = weigh(t, band, false);
    if (status || (status = mix(t, band, &a->values, row_of(t, &a->values, band->batch, 0))))
        return status;
    return !band->bias || settle_rows(t, band) ? RILL_OK : attend_with_care(t, band);
}

static rill_status attend_part(size_t index, void *context)
{
    const struct attending *t = context;
    const struct cpu *cpu = t->cpu;
    size_t bytes = (size_t)(t->rows + 1) * t->row_bytes;
    void *scratch;
    rill_status status = cpu->host->borrow(cpu->device, bytes, &scratch);
    if (status)
        return status;
    char *scales = (char *)scratch + (size_t)t->rows * t->row_bytes;
    unsigned char scale[LARGEST_ELEMENT];
    dtype_encode(t->kernel->dtype, t->kernel->epsilon, scale);
    cpu->moves->copies[dtypes[t->kernel->dtype].size](scales, 1, scale, 0,
                                                      (size_t)t->kernel->product->n);
    int64_t first = (int64_t)index * t->bands_per_part;
    for (int64_t i = first; !status && i < MIN(first + t->bands_per_part, t->bands); i++) {
        int64_t row = i % t->down * t->rows;
        status = attend_band(t, &(struct band){i / t->down, row,
                                               MIN(t->rows, t->kernel->product->m - row), scratch,
                                               scales});
    }
    cpu->host->give_back(cpu->device, scratch, bytes);
    return status;
}

bool cpu_can_attend(const struct cpu *cpu, const rill_kernel *kernel)
{
    const rill_product *p = kernel->product;
    return panels_suit(cpu, kernel->dtype, p->m, p->n, p->k) &&
           panels_suit(cpu, kernel->dtype, p->m, kernel->attention->width, p->n);
}

rill_status cpu_attend(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    const rill_product *p = kernel->product;
    struct attending t = {cpu, kernel, kernel->attention, buffers,
                          (size_t)p->n * dtypes[kernel->dtype].size};
    t.rows = MIN(ROUND_UP(CEIL_DIV(p->m, CEIL_DIV(p->m, BAND_ROWS)), STRIP_ROWS), p->m);
    t.down = CEIL_DIV(p->m, t.rows);
    t.bands = shape_count((rill_shape){p->rank, p->dims}) * t.down;
    t.bands_per_part = MAX(PART_WORK / (p->k + t.a->width) / (t.rows * p->n), 1);
    return cpu->host->split(cpu->device, (size_t)CEIL_DIV(t.bands, t.bands_per_part), attend_part,
                            &t);
}
