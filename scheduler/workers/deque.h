/* A worker's ready calls: a Chase-Lev deque of fixed size. tests/models/deque.pml checks it.
 *
 * The owner pushes and pops at the bottom; any thread steals from the top. All accesses that other
 * threads depend on are sequentially consistent: pop's store of `bottom` must not pass its load of
 * `top`, and push's store must not pass the look at the sleepers that follows it (see sleep.h).
 * Slots are relaxed, because the store of `bottom` publishes them.
 */
#ifndef SCHEDULER_WORKERS_DEQUE_H
#define SCHEDULER_WORKERS_DEQUE_H

#include "base/spin.h"

#include <rill/task.h>

enum { DEQUE_SIZE = 4096 };

struct deque {
    _Alignas(CACHE_LINE) _Atomic int64_t top;
    _Alignas(CACHE_LINE) _Atomic int64_t bottom;
    int64_t top_seen; /* the owner's last look at `top`, which only grows */
    _Alignas(CACHE_LINE) _Atomic(rill_call *) slots[DEQUE_SIZE];
};

static inline int64_t deque_length(const struct deque *deque)
{
    int64_t top = atomic_load(&deque->top);
    return atomic_load(&deque->bottom) - top;
}

static inline _Atomic(rill_call *) *deque_slot(struct deque *deque, int64_t index)
{
    return &deque->slots[(uint64_t)index % DEQUE_SIZE];
}

/* False if it is full. */
static inline bool deque_push(struct deque *deque, rill_call *call)
{
    int64_t bottom = LOAD_RELAXED(&deque->bottom);
    if (UNLIKELY(bottom - deque->top_seen >= DEQUE_SIZE)) {
        deque->top_seen = atomic_load(&deque->top);
        if (bottom - deque->top_seen >= DEQUE_SIZE)
            return false;
    }
    STORE_RELAXED(deque_slot(deque, bottom), call);
    atomic_store(&deque->bottom, bottom + 1);
    return true;
}

/* What deque_pop() would return, unless a thief is quicker. */
static inline rill_call *deque_peek(struct deque *deque)
{
    int64_t bottom = LOAD_RELAXED(&deque->bottom);
    return bottom > atomic_load(&deque->top) ? LOAD_RELAXED(deque_slot(deque, bottom - 1)) : NULL;
}

static inline rill_call *deque_pop(struct deque *deque)
{
    int64_t last = LOAD_RELAXED(&deque->bottom) - 1;
    if (last < atomic_load(&deque->top))
        return NULL;
    atomic_store(&deque->bottom, last);
    int64_t top = atomic_load(&deque->top);
    rill_call *call = LOAD_RELAXED(deque_slot(deque, last));
    if (top < last)
        return call;
    if (top > last || !atomic_compare_exchange_strong(&deque->top, &top, top + 1))
        call = NULL; /* a thief took the only one */
    atomic_store(&deque->bottom, last + 1);
    return call;
}

/* NULL only if it was seen empty. */
static inline rill_call *deque_steal(struct deque *deque)
{
    int64_t top = atomic_load(&deque->top);
    while (top < atomic_load(&deque->bottom)) {
        rill_call *call = LOAD_RELAXED(deque_slot(deque, top));
        if (atomic_compare_exchange_strong(&deque->top, &top, top + 1))
            return call;
    }
    return NULL;
}

#endif
