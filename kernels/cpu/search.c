/* Finding the places of values in a sorted list. */
#include "kernels/cpu/evaluate.h"

enum { SEARCHES_IN_PART = PART_ELEMENTS / 16 };

struct search {
    struct plan plan;
    const rill_kernel *kernel;
};

static rill_status search_part(size_t index, void *context)
{
    const struct search *search = context;
    const struct plan *plan = &search->plan;
    const rill_kernel *k = search->kernel;
    const char *sorted = (const char *)plan->buffers[k->indexing->values.buffer] +
                         k->indexing->values.offset * (ptrdiff_t)plan->element_size;
    struct evaluator evaluator;
    rill_status status = evaluator_open(&evaluator, plan);
    if (status)
        return status;
    int64_t start = (int64_t)index * SEARCHES_IN_PART;
    int64_t end = MIN(start + SEARCHES_IN_PART, plan->count);
    for (; start < end; start += BLOCK) {
        size_t n = (size_t)MIN(BLOCK, end - start);
        plan->cpu->sorts->orders[map_dtype(plan->map)].search(
            (int64_t *)plan->buffers[0] + start, evaluate_block(&evaluator, start, n), n, sorted,
            k->extent, k->kind == RILL_KERNEL_SEARCH_RIGHT);
    }
    evaluator_close(&evaluator);
    return RILL_OK;
}

rill_status cpu_search(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    struct search search;
    plan_init(&search.plan, cpu, kernel->before, buffers);
    search.kernel = kernel;
    return cpu->host->split(cpu->device, (size_t)CEIL_DIV(search.plan.count, SEARCHES_IN_PART),
                            search_part, &search);
}
