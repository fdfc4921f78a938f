/* Softmax and standardising. A few rows at a time go through all their passes while in cache. */
#include "kernels/cpu/tail.h"

enum { GROUP_ELEMENTS = 2048 };

struct rows {
    struct plan before, after;
    const rill_kernel *kernel;
    int64_t per_group, per_part;
};

static void normalise(const struct rows *rows, struct evaluator *before, struct tail *tail,
                      int64_t first, int64_t count)
{
    const rill_kernel *k = rows->kernel;
    row_fn *loop = rows->before.cpu->folds->rows[k->kind][k->dtype];
    size_t row_bytes = (size_t)k->extent * dtypes[k->dtype].size, n = (size_t)(count * k->extent);
    int64_t start = first * k->extent;
    char *result =
        tail->scratch ? tail->scratch : (char *)rows->before.buffers[0] + (size_t)first * row_bytes;
    const char *in = evaluate_in_place(&rows->before, start);
    if (!in) {
        evaluate_into(before, start, n, NULL, result);
        in = result;
    }
    for (size_t row = 0; row < (size_t)count; row++)
        loop(result + row * row_bytes, in + row * row_bytes, (size_t)k->extent, k->epsilon);
    tail_apply(tail, start, n, result);
}

static rill_status rows_part(size_t index, void *context)
{
    const struct rows *rows = context;
    const rill_kernel *kernel = rows->kernel;
    struct evaluator before;
    struct tail tail;
    rill_status status = evaluator_open(&before, &rows->before);
    if (status)
        return status;
    status = tail_open(&tail, kernel, &rows->after, (size_t)(rows->per_group * kernel->extent));
    if (!status) {
        int64_t first = (int64_t)index * rows->per_part;
        int64_t end = MIN(first + rows->per_part, kernel->outer);
        for (; first < end; first += rows->per_group)
            normalise(rows, &before, &tail, first, MIN(rows->per_group, end - first));
        tail_close(&tail);
    }
    evaluator_close(&before);
    return status;
}

rill_status cpu_rows(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    struct rows rows;
    rows.kernel = kernel;
    rows.per_group = MAX(GROUP_ELEMENTS / kernel->extent, 1);
    rows.per_part = MAX(PART_ELEMENTS / kernel->extent, 1);
    plan_init(&rows.before, cpu, kernel->before, buffers);
    if (kernel->after)
        plan_init(&rows.after, cpu, kernel->after, buffers);
    return cpu->host->split(cpu->device, (size_t)CEIL_DIV(kernel->outer, rows.per_part), rows_part,
                            &rows);
}
