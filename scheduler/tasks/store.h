/* Where calls come from, and go back to. */
#ifndef SCHEDULER_TASKS_STORE_H
#define SCHEDULER_TASKS_STORE_H

#include "scheduler/tasks/ancestry.h"

#include <stdlib.h>

enum { SLAB_CALLS = 64 };

struct slab {
    rill_call calls[SLAB_CALLS];
    struct slab *next;
    size_t number; /* of slabs, counting this and the older ones */
};

/* Workers keep free calls of their own, and trade them here a slab's worth at a time. */
struct call_store {
    _Alignas(CACHE_LINE) struct spin lock;
    rill_call *batches;
    _Atomic(struct slab *) slabs; /* only grows; storing it publishes the new slab */
    size_t lent, crowd;           /* calls that seats have taken, and how many are too many */
    _Alignas(CACHE_LINE) atomic_bool is_crowded; /* a hint, which seldom changes */
};

/* A list of SLAB_CALLS free calls; NULL if there is no memory. */
rill_call *call_store_take(struct call_store *store);
void call_store_give(struct call_store *store, rill_call *batch);
void call_store_free(struct call_store *store);

/* How many calls it has ever made. */
static inline int64_t call_store_size(const struct call_store *store)
{
    const struct slab *newest = atomic_load(&store->slabs);
    return newest ? (int64_t)newest->number * SLAB_CALLS : 0;
}

#define FOR_EACH_CALL(call, rt)                                                         \
    for (struct slab *slab = atomic_load(&(rt)->calls->slabs); slab; slab = slab->next) \
        for (rill_call *call = slab->calls; (call) < slab->calls + SLAB_CALLS; (call)++)

static inline rill_call *worker_new_call(struct worker *self)
{
    if (UNLIKELY(self->n_free == 0)) {
        self->free_calls = self->spare_calls ? self->spare_calls : call_store_take(self->rt->calls);
        self->spare_calls = NULL;
        if (!self->free_calls)
            return NULL;
        self->n_free = SLAB_CALLS;
    }
    rill_call *call = self->free_calls;
    self->free_calls = call->next;
    self->n_free--;
    return call;
}

static inline void worker_recycle(struct worker *self, rill_call *call)
{
    if (UNLIKELY(call->parts & (HAS_HEAP_STORAGE | HAS_PLACING | HAS_TRACE))) {
        if (call->parts & HAS_HEAP_STORAGE)
            free(call->heap_storage);
        if (call->parts & HAS_PLACING)
            free(call->placing);
        if (call->parts & HAS_TRACE)
            traced_free(&call->traced);
    }
    if (UNLIKELY(self->n_free == SLAB_CALLS)) {
        if (self->spare_calls)
            call_store_give(self->rt->calls, self->spare_calls);
        self->spare_calls = self->free_calls;
        self->n_free = 0;
    }
    call_set_state(call, CALL_FREE);
    call->next = self->free_calls;
    self->free_calls = call;
    self->n_free++;
}

static ALWAYS_INLINE void call_join_group(rill_call *call, rill_group *group)
{
    rill_call *parent = group->parent;
    uint32_t depth = group_depth(group);
    STORE_RELAXED(&call->group, group);
    /* Pairs with call_ancestor(), which may not have seen the parent's slab yet. */
    atomic_store_explicit(&call->parent, parent, memory_order_release);
    STORE_RELAXED(&call->depth, depth);
    if (parent && UNLIKELY(depth % MILESTONE == 0))
        milestone_init(call);
}

/* Everything but its storage. The name is still the submitter's. */
static ALWAYS_INLINE void call_init(rill_call *call, rill_group *group, const rill_task *task)
{
    call_set_state(call, CALL_CLAIMED);
    call->options = (uint16_t)task->flags;
    call->steps = (task->flags & RILL_BLOCKING ? STEP_BLOCKING : 0) |
                  (task->flags & CALL_POSTPONED ? STEP_POSTPONE : 0);
    call->parts = 0;
    call->priority = task->priority;
    call->function = task->cpu;
    call->done = task->done;
    call->name = task_name(task);
    call->failure = NULL;
    call->device = NULL;
    call->index = group->submitted;
    STORE_RELAXED(&call->wanted_by, 0);
    call_join_group(call, group);
}

#endif
