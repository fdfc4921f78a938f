/* What each task function has been seen to cost, so that tiny tasks can run where they are
 * submitted. One word for each function, shared by all workers. It is only a hint, so accesses are
 * relaxed, and it is written only when the verdict changes. */
#ifndef SCHEDULER_WORKERS_COST_H
#define SCHEDULER_WORKERS_COST_H

#include "base/spin.h"
#include "scheduler/tuning.h"

#include <rill/task.h>

/* A cost is a score, which tiny runs raise and others lower, and some flags. 0 is unknown. */
enum {
    COST_SCORE = 31,
    COST_TINY = 16, /* the score from which a function counts as tiny */
    COST_KNOWN = 32,
    COST_BRIEF = 64,
    COST_SPAWNS = 128,
    COST_STALLS = 256, /* it has waited for the program; see execution/lend.h */
    COST_SHORT = 512,
    COST_BITS = 10,
    COST_TABLE_BITS = 10
};

struct costs {
    _Alignas(CACHE_LINE) _Atomic uint64_t words[1 << COST_TABLE_BITS];
};

static inline _Atomic uint64_t *cost_word(struct costs *costs, rill_task_fn *function)
{
    return &costs->words[(uintptr_t)function * 0x9e3779b97f4a7c15 >> (64 - COST_TABLE_BITS)];
}

static inline unsigned cost_of(struct costs *costs, rill_task_fn *function)
{
    uint64_t rest = LOAD_RELAXED(cost_word(costs, function)) ^ (uintptr_t)function << COST_BITS;
    return rest >> COST_BITS ? 0 : (unsigned)rest;
}

static inline void cost_set(struct costs *costs, rill_task_fn *function, unsigned cost)
{
    if (cost_of(costs, function) != cost)
        STORE_RELAXED(cost_word(costs, function), (uintptr_t)function << COST_BITS | cost);
}

/* Or has never run. One whose word another function has taken counts as having run. */
static inline bool cost_may_stall(struct costs *costs, rill_task_fn *function)
{
    return !LOAD_RELAXED(cost_word(costs, function)) || cost_of(costs, function) & COST_STALLS;
}

/* Timing a run costs more than a tiny task, so most go untimed once the verdict is clear. */
static inline bool cost_is_settled(unsigned cost)
{
    return cost & COST_TINY || (cost & (COST_SCORE | COST_BRIEF)) == COST_BRIEF;
}

/* Primes, so as not to fall in step with a program's pattern. Timing a long task costs nothing. */
static inline int cost_sample_interval(unsigned cost)
{
    return cost & COST_TINY ? 61 : cost & COST_BRIEF ? 23 : 1;
}

/* The time of a run that spawned includes its descendants'. In a recursion that varies widely, and
 * grows as every worker's writes to this word slow the others down. So it counts for little unless
 * it is very long, and the flags follow the score instead of the last run. */
static inline unsigned cost_after(unsigned cost, int64_t nanoseconds, bool spawned)
{
    unsigned score = cost & COST_SCORE, spawns = spawned ? COST_SPAWNS : cost & COST_SPAWNS;
    if (cost & COST_STALLS) /* however quick it is at times, it must not run within a submit */
        score = 0;
    else if (nanoseconds < (spawns ? TINY_PARENT : TINY_TASK))
        score = MIN(score + 1, COST_SCORE);
    else if (spawned && nanoseconds < LONG_PARENT)
        score -= score > 0;
    else
        score = nanoseconds < BRIEF_TASK || spawned ? MAX(score, 4) - 4 : 0;
    bool is_tiny_parent = spawns && score & COST_TINY;
    return COST_KNOWN | (cost & COST_STALLS) | spawns |
           (is_tiny_parent || nanoseconds < BRIEF_TASK ? COST_BRIEF : 0) |
           (!spawns && nanoseconds < SHORT_TASK ? COST_SHORT : 0) | score;
}

#endif
