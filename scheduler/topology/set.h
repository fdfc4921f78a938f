/* A set of workers, one bit each, in which the nearest members are found without a look at the
 * others. Any thread may change it, and every access is sequentially consistent.
 */
#ifndef SCHEDULER_TOPOLOGY_SET_H
#define SCHEDULER_TOPOLOGY_SET_H

#include "base/spin.h"
#include "scheduler/topology/topology.h"

/* A set is an array of these. */
struct worker_set {
    _Alignas(CACHE_LINE) _Atomic uint64_t bits;
};

static inline size_t set_length(size_t workers)
{
    return CEIL_DIV(workers, 64);
}

static inline bool set_has(const struct worker_set *set, size_t worker)
{
    return atomic_load(&set[worker / 64].bits) >> worker % 64 & 1;
}

/* It only reads if the worker is a member already. */
static inline void set_add(struct worker_set *set, size_t worker)
{
    if (UNLIKELY(!set_has(set, worker)))
        atomic_fetch_or(&set[worker / 64].bits, UINT64_C(1) << worker % 64);
}

/* Before any other thread knows of the set. */
static inline void set_add_privately(struct worker_set *set, size_t worker)
{
    _Atomic uint64_t *bits = &set[worker / 64].bits;
    STORE_RELAXED(bits, LOAD_RELAXED(bits) | UINT64_C(1) << worker % 64);
}

static inline void set_remove(struct worker_set *set, size_t worker)
{
    atomic_fetch_and(&set[worker / 64].bits, ~(UINT64_C(1) << worker % 64));
}

static inline bool set_is_empty(const struct worker_set *set, size_t workers)
{
    for (size_t first = 0; first < workers; first += 64)
        if (atomic_load(&set++->bits))
            return false;
    return true;
}

/* Returns true to end the search. */
typedef bool set_visit_fn(size_t worker, void *context);

/* Visit members other than `from`, which is a worker, nearest first: those from the distance
 * `least` up to `most`. True if a visit ended it. */
bool set_search(const struct worker_set *set, const struct topology *topology, size_t from,
                enum distance least, enum distance most, set_visit_fn *visit, void *context);

#endif
