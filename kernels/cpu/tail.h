/* The end of a kernel that may have an `after` map: where its result goes first, and the map that
 * is applied to each piece while that is still in cache. */
#ifndef KERNELS_CPU_TAIL_H
#define KERNELS_CPU_TAIL_H

#include "kernels/cpu/evaluate.h"

struct tail {
    struct evaluator evaluator;
    const struct cpu *cpu;
    const struct plan *plan; /* NULL if there is no map */
    void *scratch;           /* for the result, unless that can lie where the map stores */
    size_t scratch_bytes;
};

/* `after->map` may be NULL. A piece has at most `elements`. Close the tail if this succeeds. */
static inline rill_status tail_open(struct tail *tail, const struct cpu *cpu,
                                    const rill_kernel *kernel, const struct plan *after,
                                    size_t elements)
{
    tail->cpu = cpu;
    tail->plan = after->map ? after : NULL;
    tail->scratch = NULL;
    tail->scratch_bytes = elements * dtypes[kernel->dtype].size;
    rill_status status = tail->plan ? evaluator_open(&tail->evaluator, after) : RILL_OK;
    bool lies_apart = kernel->search || (tail->plan && (map_dtype(after->map) != kernel->dtype ||
                                                        after->streams || after->in_place));
    if (status || !lies_apart)
        return status;
    status = cpu->host->borrow(cpu->device, tail->scratch_bytes, &tail->scratch);
    if (status && tail->plan)
        evaluator_close(&tail->evaluator);
    return status;
}

/* Finish `n` elements of the output from index `start`, given their `result`. */
static inline void tail_apply(struct tail *tail, int64_t start, size_t n, const void *result)
{
    if (tail->plan)
        evaluate_into(&tail->evaluator, start, n, result,
                      (char *)tail->plan->buffers[0] + (size_t)start * tail->plan->element_size);
}

static inline void tail_close(struct tail *tail)
{
    if (tail->scratch)
        tail->cpu->host->give_back(tail->cpu->device, tail->scratch, tail->scratch_bytes);
    if (tail->plan)
        evaluator_close(&tail->evaluator);
}

#endif
