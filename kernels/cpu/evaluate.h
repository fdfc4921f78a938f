/* Evaluating a map a block at a time: each step is one vector loop over a block that stays in the
 * first-level cache, so a fused chain reads and writes memory once. */
#ifndef KERNELS_CPU_EVALUATE_H
#define KERNELS_CPU_EVALUATE_H

#include "kernels/cpu/plan.h"

/* One part's working memory. */
struct evaluator {
    const struct plan *plan;
    char *scratch;
    const void *values[RILL_MAP_MAX_STEPS + 1]; /* the last is spare */
    /* If set, each input that is not NULL here lies in a row from index `given_from`. */
    const char *const *given;
    int64_t given_from;
    _Alignas(CACHE_LINE) char own_scratch[24 * KIB];
};

rill_status evaluator_open(struct evaluator *evaluator, const struct plan *plan);
void evaluator_close(struct evaluator *evaluator);

/* The values from index `start`, at most BLOCK of them, valid until the next call. */
const void *evaluate_block(struct evaluator *evaluator, int64_t start, size_t n);

/* Store any number of values. `result` has what RILL_OP_RESULT stands for, and may be `out`. */
void evaluate_into(struct evaluator *evaluator, int64_t start, size_t n, const void *result,
                   void *out);

/* Where the values from `start` already lie in a row, if the map only loads them; or NULL. */
static inline const void *evaluate_in_place(const struct plan *plan, int64_t start)
{
    bool only_loads = plan->map->n_steps == 1 && plan->n_sources == 1;
    return only_loads ? plan->sources->first + start * plan->sources->size : NULL;
}

#endif
