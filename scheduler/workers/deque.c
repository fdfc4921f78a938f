#include "scheduler/workers/deque.h"

#include <stdlib.h>

void deque_init(struct deque *deque)
{
    deque->first = (struct ring){deque->first_slots, FIRST_RING_SIZE - 1};
    STORE_RELAXED(&deque->ring, &deque->first);
}

void deque_free(struct deque *deque)
{
    for (struct ring *ring = LOAD_RELAXED(&deque->ring), *older; (older = ring->older);
         ring = older)
        free(ring);
}

bool deque_grow(struct deque *deque)
{
    struct ring *ring = LOAD_RELAXED(&deque->ring);
    int64_t bottom = LOAD_RELAXED(&deque->bottom), top = atomic_load(&deque->top);
    size_t size = 2 * (ring->mask + 1);
    struct ring *larger = calloc(1, sizeof *larger + size * sizeof *larger->slots);
    if (!larger)
        return false;
    *larger = (struct ring){(void *)(larger + 1), size - 1, ring};
    for (int64_t i = top; i < bottom; i++)
        STORE_RELAXED(&larger->slots[(uint64_t)i & larger->mask],
                      LOAD_RELAXED(deque_slot(deque, i)));
    atomic_store(&deque->ring, larger);
    return true;
}
