#include "batch/budget.h"

/* No estimate is above this, so that a million of them add up without overflow. */
#define MOST_ESTIMATE ((size_t)1 << 40)

/* The counts only guide estimates, so they need no ordering. */
static size_t in_use(const struct budget *budget)
{
    return LOAD_RELAXED(&budget->rt->memory.charged);
}

static size_t minus(size_t a, size_t b)
{
    return a > b ? a - b : 0;
}

void budget_init(struct budget *budget, rill_runtime *rt)
{
    /* A slow start costs a whole item's time, which is too much for a limit that nobody set. */
    *budget = (struct budget){rt, rt->settings.memory,
                              .is_cautious = !rt->memory_is_soft && rt->settings.memory};
    budget_rest(budget);
}

void budget_rest(struct budget *budget)
{
    if (!budget->limit)
        return;
    budget->others = in_use(budget);
    /* If large weights fill a budget that nobody set, one item at a time would save little. */
    size_t setting = budget->rt->settings.memory;
    if (budget->rt->memory_is_soft)
        budget->limit = MAX(setting, budget->others + setting / 8);
    STORE_RELAXED(&budget->rt->memory.high_water, 0);
}

/* It fades, so that one huge item does not slow the rest of the run. */
static void raise_estimate(size_t *estimate, size_t bytes)
{
    *estimate = MAX(MIN(bytes, MOST_ESTIMATE), *estimate - *estimate / 256);
}

void budget_learn(struct budget *budget, size_t n_running, size_t bytes)
{
    size_t fallen_from = LOAD_RELAXED(&budget->rt->memory.high_water), now = in_use(budget);
    size_t peak = MAX(fallen_from, now);
    if (fallen_from)
        STORE_RELAXED(&budget->rt->memory.high_water, 0);
    raise_estimate(&budget->working, minus(peak, budget->others + budget->tensors) / n_running);
    raise_estimate(&budget->item, bytes);
}

/* What is left with that many items at their largest, and stages at their peaks. What is really in
 * use counts if it is more, as when the program does other work beside the batch. */
static size_t room(const struct budget *budget, size_t n_items, size_t n_computing)
{
    size_t expected = budget->others + n_items * budget->item + n_computing * budget->working;
    return minus(budget->limit, MAX(expected, in_use(budget)));
}

bool budget_admits(const struct budget *budget, size_t n_items, size_t n_computing)
{
    if (!budget->limit || !n_items)
        return true;
    return !budget->is_cautious && room(budget, n_items, MAX(n_computing, 1)) >= budget->item;
}

size_t budget_computes(const struct budget *budget, size_t n_items, size_t n_computing)
{
    return budget->limit && budget->working ? room(budget, n_items, n_computing) / budget->working
                                            : SIZE_MAX;
}
