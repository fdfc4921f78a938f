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
