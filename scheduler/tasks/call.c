#include "scheduler/tasks/call.h"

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
    for (size_t i = 0; i + 1 < SLAB_CALLS; i++)
        slab->calls[i].next = &slab->calls[i + 1];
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

struct access *call_access(const rill_call *call, const rill_data *data)
{
    size_t low = 0, high = call->n_access;
    while (high - low > FEW_ACCESSES) {
        size_t middle = (low + high) / 2;
        *((uintptr_t)call->access[middle].data <= (uintptr_t)data ? &low : &high) = middle;
    }
    while (low < high && call->access[low].data != data)
        low++;
    return low < high ? &call->access[low] : NULL;
}

void call_fail(rill_call *call, rill_status status)
{
    static const char about_a_task[] = "task \"";
    const char *message = rill_last_error();
    failure_release(call->failure);
    if (!strncmp(message, about_a_task, strlen(about_a_task))) /* a child's, passed up */
        call->failure = failure_new(status, "%s", message);
    else if (call->flags & CALL_QUIET)
        call->failure = failure_new(status, "%s: %s", call->name, message);
    else
        call->failure = failure_new(status, "task \"%s\" failed: %s", call->name, message);
}

void call_skip(rill_call *call, struct failure *cause)
{
    if (!call->failure) {
        call->failure = failure_retain(cause);
        call->flags |= CALL_SKIPPED;
    }
}

rill_status call_nothing(rill_call *call, void *const buffers[], void *arg)
{
    (void)call, (void)buffers, (void)arg;
    return RILL_OK;
}
