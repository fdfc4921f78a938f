/* Attention, a band of queries at a time, so that only that band's scores ever exist. It uses the
 * loops that the separate ops would, and gives their bits. */
#include "base/shape.h"
#include "base/util.h"
#include "kernels/cpu/entry.h"
#include "kernels/cpu/panels.h"

#include <math.h>
#include <string.h>

/* Each band packs the keys and values again, so it must not be short. */
enum { BAND_ROWS = 4 * PATCH_ROWS, PART_WORK = 1 << 20 };

struct attending {
    const struct cpu *cpu;
    const rill_kernel *kernel;
    const struct cpu_attention *a;
    void *const *buffers;
    size_t row_bytes; /* of the scores */
    int64_t rows, down, bands, bands_per_part;
};

struct band {
    int64_t batch, first, rows;
    char *scores;
    const char *scales; /* a row of the scale */
};

static char *row_of(const struct attending *t, const rill_matrix *matrix, int64_t batch,
                    int64_t row)
{
    return matrix_element(t->kernel, t->buffers, matrix, batch, row, 0);
}

static bool bars_all(const void *bias, rill_dtype dtype, int64_t n)
{
    for (int64_t i = 0; i < n; i++)
        if ((dtype == RILL_FLOAT32 ? ((const float *)bias)[i] : ((const double *)bias)[i]) !=
            -INFINITY)
            return false;
    return true;
}

static void weigh(const struct attending *t, const struct band *band, const char *bias)
{
    rill_dtype dtype = t->kernel->dtype;
    size_t n = (size_t)t->a->scores.n;
    block_fn *multiply = cpu_op_loop(t->cpu, RILL_OP_MULTIPLY, dtype);
    block_fn *add = cpu_op_loop(t->cpu, RILL_OP_ADD, dtype);
    for (int64_t i = 0; i < band->rows; i++) {
        char *row = band->scores + (size_t)i * t->row_bytes;
        multiply(row, row, band->scales, NULL, n);
        if (bias)
            add(row, row, bias + i * t->a->bias.lead * (ptrdiff_t)dtypes[dtype].size, NULL, n);
    }
    (*t->cpu->rows)[RILL_KERNEL_SOFTMAX][dtype](band->scores, band->scores, band->scores,
                                                (size_t)band->rows, &(struct row_form){n});
}

static rill_status attend_band(const struct attending *t, const struct band *band)
{
    const struct cpu_attention *a = t->a;
    const rill_product *p = &a->scores;
    rill_dtype dtype = t->kernel->dtype;
    ptrdiff_t size = (ptrdiff_t)dtypes[dtype].size;
    const char *bias = a->bias.batch.buffer ? row_of(t, &a->bias, band->batch, band->first) : NULL;
    char *out = row_of(t, &a->out, band->batch, band->first);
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
    struct gemm mixing = {dtype,
                          (int)band->rows,
                          (int)a->width,
                          (int)p->n,
                          &(rill_matrix){.lead = p->n},
                          &a->v,
                          band->scores,
                          row_of(t, &a->v, band->batch, 0),
                          out,
                          (int)a->out.lead};
    rill_status status = panels_multiply(t->cpu, &scoring, NULL, NULL);
    if (status)
        return status;
    weigh(t, band, bias);
    status = panels_multiply(t->cpu, &mixing, NULL, NULL);
    for (int64_t i = 0; bias && i < band->rows; i++)
        if (bars_all(bias + i * a->bias.lead * size, dtype, p->n))
            memset(out + i * a->out.lead * size, 0, (size_t)(a->width * size));
    return status;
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
    cpu->moves->copies[dtypes[t->kernel->dtype].size](scales, 1, scale, 0, (size_t)t->a->scores.n);
    int64_t first = (int64_t)index * t->bands_per_part;
    for (int64_t i = first; !status && i < MIN(first + t->bands_per_part, t->bands); i++) {
        int64_t row = i % t->down * t->rows;
        status = attend_band(t, &(struct band){i / t->down, row, MIN(t->rows, t->a->scores.m - row),
                                               scratch, scales});
    }
    cpu->host->give_back(cpu->device, scratch, bytes);
    return status;
}

rill_status cpu_attend(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    const rill_product *p = kernel->product;
    struct attending t = {cpu, kernel, (const struct cpu_attention *)p, buffers,
                          (size_t)p->n * dtypes[kernel->dtype].size};
    t.rows = MIN(ROUND_UP(CEIL_DIV(p->m, CEIL_DIV(p->m, BAND_ROWS)), STRIP_ROWS), p->m);
    t.down = CEIL_DIV(p->m, t.rows);
    t.bands = shape_count((rill_shape){p->rank, p->dims}) * t.down;
    t.bands_per_part = MAX(PART_WORK / (p->k + t.a->width) / (t.rows * p->n), 1);
    return cpu->host->split(cpu->device, (size_t)CEIL_DIV(t.bands, t.bands_per_part), attend_part,
                            &t);
}
