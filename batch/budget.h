/* How many items a run may take on within the runtime's memory budget.
 *
 * A stage's memory cannot be known in advance, and once it has begun it must be able to finish. So
 * the run learns how large items become and how much a stage takes beside them, and starts only
 * what it expects to fit. The run's lock guards this.
 */
#ifndef BATCH_BUDGET_H
#define BATCH_BUDGET_H

#include "scheduler/workers/runtime.h"

struct budget {
    rill_runtime *rt;
    size_t limit;     /* 0 if there is none */
    size_t others;    /* the runtime's bytes that were in use when the run last had no item */
    size_t tensors;   /* the bytes of the tensors that its items hold */
    size_t item;      /* the most that a recent item has held */
    size_t working;   /* the most that a recent stage has taken beside that */
    bool is_cautious; /* nothing has been learnt yet, so items are computed one at a time */
};

void budget_init(struct budget *budget, rill_runtime *rt);

/* The run has no item, so all that is in use is someone else's. */
void budget_rest(struct budget *budget);

/* Learn from a stage that has just ended, one of `n_running`, before `tensors` counts its result.
 * It has left its item with `bytes`. */
void budget_learn(struct budget *budget, size_t n_running, size_t bytes);

/* Whether one more item may be read, and how many more may be computed. */
bool budget_admits(const struct budget *budget, size_t n_items, size_t n_computing);
size_t budget_computes(const struct budget *budget, size_t n_items, size_t n_computing);

#endif
