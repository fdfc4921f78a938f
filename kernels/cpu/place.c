/* Storing a map at the positions of a view. */
#include "kernels/cpu/cursor.h"
#include "kernels/cpu/evaluate.h"

struct placing {
    struct plan plan;
    const rill_map *target;
    int64_t per_part;
};

/* Long rows are computed where they belong, and short ones a block at a time and then copied. */
static void place(const struct placing *p, struct evaluator *evaluator, int64_t start, size_t n)
{
    const struct plan *plan = &p->plan;
    ptrdiff_t size = (ptrdiff_t)plan->element_size;
    char *first = (char *)plan->buffers[0] + p->target->inputs->offset * size;
    struct cursor cursor;
    cursor_start(&cursor, p->target, p->target->inputs, start);
    const void *stored = plan->streams ? NULL : evaluate_in_place(plan, start);
    if (stored) {
        cursor_copy(&cursor, plan->cpu->moves, first, (char *)stored, n, size, true);
        return;
    }
    if (cursor.stride != 1 || cursor.dims[cursor.last] < BLOCK / 4) {
        for (size_t done = 0, length; done < n; done += length) {
            length = MIN(n - done, BLOCK);
            const void *values = evaluate_block(evaluator, start + (int64_t)done, length);
            cursor_copy(&cursor, plan->cpu->moves, first, (char *)values, length, size, true);
        }
        return;
    }
    for (size_t done = 0;; cursor_next_row(&cursor)) {
        size_t run = cursor_run(&cursor, n - done);
        evaluate_into(evaluator, start + (int64_t)done, run, NULL, first + cursor.offset * size);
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
    int64_t start = (int64_t)index * p->per_part;
    place(p, &evaluator, start, (size_t)MIN(p->per_part, p->plan.count - start));
    evaluator_close(&evaluator);
    return RILL_OK;
}

rill_status cpu_place(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    struct placing p;
    plan_init(&p.plan, cpu, kernel->before, buffers);
    p.plan.streams = is_worth_streaming(&p.plan);
    p.target = kernel->target;
    p.per_part = plan_part_length(&p.plan);
    return cpu->host->split(cpu->device, (size_t)CEIL_DIV(p.plan.count, p.per_part), place_part,
                            &p);
}
