/* Storing a map: in order, or at the positions of a view. */
#include "kernels/cpu/cursor.h"
#include "kernels/cpu/evaluate.h"

static rill_status map_part(size_t index, void *context)
{
    const struct plan *plan = context;
    struct evaluator evaluator;
    rill_status status = evaluator_open(&evaluator, plan);
    if (status)
        return status;
    size_t start = index * PART_ELEMENTS;
    evaluate_into(&evaluator, (int64_t)start, MIN((size_t)plan->count - start, PART_ELEMENTS), NULL,
                  (char *)plan->buffers[0] + start * plan->element_size);
    evaluator_close(&evaluator);
    return RILL_OK;
}

rill_status cpu_map(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    struct plan plan;
    plan_init(&plan, cpu, kernel->before, buffers);
    return cpu->host->split(cpu->device, (size_t)CEIL_DIV(plan.count, PART_ELEMENTS), map_part,
                            &plan);
}

struct placing {
    struct plan plan;
    const rill_map *target;
};

/* Long rows are computed where they belong, and short ones a block at a time and then copied. */
static void place(const struct placing *p, struct evaluator *evaluator, int64_t start, size_t n)
{
    const struct plan *plan = &p->plan;
    ptrdiff_t size = (ptrdiff_t)plan->element_size;
    char *first = (char *)plan->buffers[0] + p->target->inputs->offset * size;
    struct cursor cursor;
    cursor_start(&cursor, p->target, p->target->inputs, start);
    bool directly = cursor.stride == 1 && cursor.dims[cursor.last] >= BLOCK / 4;
    const char *values = directly ? NULL : evaluate_block(evaluator, start, n);
    for (size_t done = 0;; cursor_next_row(&cursor)) {
        size_t run = cursor_run(&cursor, n - done);
        char *to = first + cursor.offset * size;
        if (directly)
            evaluate_into(evaluator, start + (int64_t)done, run, NULL, to);
        else
            plan->cpu->elementwise->copies[size](to, cursor.stride, values + done * (size_t)size, 1,
                                                 run);
        if ((done += run) == n)
            return;
    }
}

static rill_status place_part(size_t index, void *context)
{
    const struct placing *p = context;
    struct evaluator evaluator;
    rill_status status = evaluator_open(&evaluator, &p->plan);
    if (status)
        return status;
    int64_t start = (int64_t)index * PART_ELEMENTS, end = MIN(start + PART_ELEMENTS, p->plan.count);
    for (; start < end; start += BLOCK)
        place(p, &evaluator, start, (size_t)MIN(BLOCK, end - start));
    evaluator_close(&evaluator);
    return RILL_OK;
}

rill_status cpu_place(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    struct placing p;
    plan_init(&p.plan, cpu, kernel->before, buffers);
    p.target = kernel->target;
    return cpu->host->split(cpu->device, (size_t)CEIL_DIV(p.plan.count, PART_ELEMENTS), place_part,
                            &p);
}
