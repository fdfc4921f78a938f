#include "scheduler/tasks/store.h"

#include "base/alloc.h"

#include <string.h>

/* With the lock held. */
static void set_lent(struct call_store *store, size_t lent)
{
    store->lent = lent;
    if (LOAD_RELAXED(&store->is_crowded) != (lent > store->crowd))
        STORE_RELAXED(&store->is_crowded, lent > store->crowd);
}

rill_call *call_store_take(struct call_store *store)
{
    spin_lock(&store->lock);
    rill_call *batch = store->batches;
    if (batch) {
        store->batches = batch->next_batch;
        set_lent(store, store->lent + SLAB_CALLS);
    }
    spin_unlock(&store->lock);
    if (batch)
        return batch;

    struct slab *slab = alloc_aligned(sizeof *slab, "tasks");
    if (!slab)
        return NULL;
    memset(slab, 0, sizeof *slab);
    for (size_t i = 0; i < SLAB_CALLS; i++) {
        call_set_state(&slab->calls[i], CALL_FREE);
        slab->calls[i].next = i + 1 < SLAB_CALLS ? &slab->calls[i + 1] : NULL;
    }
    spin_lock(&store->lock);
    slab->next = atomic_load(&store->slabs);
    slab->number = slab->next ? slab->next->number + 1 : 1;
    atomic_store(&store->slabs, slab);
    set_lent(store, store->lent + SLAB_CALLS);
    spin_unlock(&store->lock);
    return slab->calls;
}

void call_store_give(struct call_store *store, rill_call *batch)
{
    spin_lock(&store->lock);
    batch->next_batch = store->batches;
    store->batches = batch;
    set_lent(store, store->lent - SLAB_CALLS);
    spin_unlock(&store->lock);
}

void call_store_free(struct call_store *store)
{
    for (struct slab *slab = atomic_load(&store->slabs), *next; slab; slab = next) {
        next = slab->next;
        free(slab);
    }
}
