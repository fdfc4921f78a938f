/* A worker's ready calls: a Chase-Lev deque. tests/models/deque.pml checks it.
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

struct worker;

/* A full ring is copied to one of twice the size. The old one is kept, since a thief may be reading
 * it. */
struct ring {
    _Atomic(rill_call *) *slots;
    uint64_t mask;
    struct ring *older;
};

enum { FIRST_RING_SIZE = 512 };

struct deque {
    _Alignas(CACHE_LINE) _Atomic int64_t top;
    _Atomic(struct worker *) thief; /* the last one; a hint for queues/needs.c */
    _Alignas(CACHE_LINE) _Atomic int64_t bottom;
    int64_t top_seen; /* the owner's last look at `top`, which only grows */
    _Atomic(struct ring *) ring;
    _Atomic int64_t move_time, task_time; /* hints for thieves; see queues/affinity.h */
    _Alignas(CACHE_LINE) struct ring first;
    _Alignas(CACHE_LINE) _Atomic(rill_call *) first_slots[FIRST_RING_SIZE];
};

/* For a zeroed one. */
void deque_init(struct deque *deque);
void deque_free(struct deque *deque);

/* For a full one. False if there is no memory. Sets no message. */
bool deque_grow(struct deque *deque);

static inline int64_t deque_length(const struct deque *deque)
{
    int64_t top = atomic_load(&deque->top);
    return atomic_load(&deque->bottom) - top;
}

static inline _Atomic(rill_call *) *deque_slot(const struct deque *deque, int64_t index)
{
    const struct ring *ring = atomic_load(&deque->ring);
    return &ring->slots[(uint64_t)index & ring->mask];
}

/* False if it is full. */
static inline bool deque_push(struct deque *deque, rill_call *call)
{
    int64_t bottom = LOAD_RELAXED(&deque->bottom);
    int64_t mask = (int64_t)LOAD_RELAXED(&deque->ring)->mask;
    if (UNLIKELY(bottom - deque->top_seen > mask) &&
        bottom - (deque->top_seen = atomic_load(&deque->top)) > mask)
        return false;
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

/* What deque_steal() would return, as a hint. */
static inline rill_call *deque_oldest(const struct deque *deque)
{
    int64_t top = atomic_load(&deque->top);
    return top < atomic_load(&deque->bottom) ? LOAD_RELAXED(deque_slot(deque, top)) : NULL;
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
