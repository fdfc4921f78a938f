/* The infinities and NaNs that a mask lets through. There are usually none, and then this is one
 * quick pass over the values. */
#include "kernels/cpu/reader.h"

#include <math.h>
#include <string.h>

struct sifting {
    struct plan values, mask;
    const rill_kernel *kernel;
    int64_t rows, per_part;
};

/* Add the values that are not finite, of `n` in row `key`, to each row of `out` that sees it. */
static void pass_on(const struct sifting *t, struct evaluator *mask, int64_t outer, int64_t key,
                    const void *values, size_t n, char *out)
{
    const rill_kernel *k = t->kernel;
    union {
        float singles[BLOCK];
        double doubles[BLOCK];
    } terms;
    for (size_t i = 0; i < n; i++) {
        if (k->dtype == RILL_FLOAT32)
            terms.singles[i] =
                isfinite(((const float *)values)[i]) ? 0 : ((const float *)values)[i];
        else
            terms.doubles[i] =
                isfinite(((const double *)values)[i]) ? 0 : ((const double *)values)[i];
    }
    block_fn *add = cpu_op_loop(t->values.cpu, RILL_OP_ADD, k->dtype);
    for (int64_t row = 0; row < t->rows; row++, out += (size_t)k->inner * t->values.element_size)
        if (*(const char *)evaluate_block(mask, (outer * t->rows + row) * k->extent + key, 1))
            add(out, out, &terms, NULL, n);
}

static void sift(const struct sifting *t, struct reader *values, struct evaluator *mask,
                 int64_t outer)
{
    const rill_kernel *k = t->kernel;
    size_t size = t->values.element_size, bytes = (size_t)(t->rows * k->inner) * size;
    char *out = memset((char *)t->values.buffers[0] + (size_t)outer * bytes, 0, bytes);
    for (int64_t key = 0; key < k->extent; key++) {
        for (int64_t column = 0; column < k->inner; column += BLOCK) {
            size_t n = (size_t)MIN(BLOCK, k->inner - column);
            const void *row = read_values(values, (outer * k->extent + key) * k->inner + column, n);
            if (!t->values.cpu->folds->statistics[k->dtype].all_finite(row, n))
                pass_on(t, mask, outer, key, row, n, out + (size_t)column * size);
        }
    }
}

static rill_status sift_part(size_t index, void *context)
{
    const struct sifting *t = context;
    struct reader values;
    struct evaluator mask;
    rill_status status = reader_open(&values, &t->values);
    if (status)
        return status;
    if (!(status = evaluator_open(&mask, &t->mask))) {
        int64_t first = (int64_t)index * t->per_part;
        for (int64_t outer = first; outer < MIN(first + t->per_part, t->kernel->outer); outer++)
            sift(t, &values, &mask, outer);
        evaluator_close(&mask);
    }
    evaluator_close(&values.evaluator);
    return status;
}

rill_status cpu_nonfinite_sum(const struct cpu *cpu, const rill_kernel *kernel,
                              void *const buffers[])
{
    struct sifting t;
    t.kernel = kernel;
    plan_init(&t.values, cpu, kernel->before, buffers);
    plan_init(&t.mask, cpu, kernel->target, buffers);
    t.rows = t.mask.count / (kernel->outer * kernel->extent);
    t.per_part = MAX(PART_ELEMENTS / ((kernel->extent + t.rows) * kernel->inner), 1);
    return cpu->host->split(cpu->device, (size_t)CEIL_DIV(kernel->outer, t.per_part), sift_part,
                            &t);
}
