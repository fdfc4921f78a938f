#include "ops/release.h"

#include "base/alloc.h"
#include "ops/boxes.h"
#include "ops/recipe.h"
#include "ops/records.h"
#include "ops/runtime.h"

static void add_to(rill_tensor **dead, rill_tensor *t)
{
    t->life.next_dead = *dead;
    *dead = t;
}

void tensor_drop(rill_tensor *t, rill_tensor **dead)
{
    if (t && t->rt && drop_visibly(&t->life.refs, 1))
        add_to(dead, t);
}

void tensor_unref(rill_tensor *t)
{
    rill_tensor *dead = NULL;
    tensor_drop(t, &dead);
    tensors_bury(dead);
}

void tensor_leave_scope(rill_tensor *t)
{
    if (!t->rt || !drop_visibly(&t->life.refs, 1 + TENSOR_IN_SCOPE))
        return;
    t->life.next_dead = NULL;
    tensors_bury(t);
}

void tensor_unlink(rill_tensor *t, rill_tensor **dead)
{
    if (atomic_fetch_sub(&t->life.links, 1) == 1)
        add_to(dead, t);
}

/* ---- What a tensor owns ---- */

void recipe_free(struct recipe *recipe, rill_tensor **dead)
{
    for (size_t i = 0; i < recipe->n; i++)
        tensor_drop(recipe->parts[i].tensor, dead);
    for (struct remake *r = atomic_load(&recipe->remakes), *next; r; r = next) {
        next = r->next;
        tensor_drop(r->tensor, dead);
        free(r);
    }
    detail_release(recipe->held.op.detail);
    free(recipe);
}

void record_release(struct record *r, rill_tensor **dead)
{
    if (atomic_fetch_sub(&r->refs, 1) > 1)
        return;
    for (size_t i = 0; i < r->n_inputs; i++) {
        if (r->edges[i].is_read)
            count_reader(r->inputs[i], -1);
        (r->edges[i].has_value ? tensor_drop : tensor_unlink)(r->inputs[i], dead);
    }
    free(r);
}

/* It has no consumers, since they would have kept it alive. */
static void record_forget(rill_tensor *t, rill_tensor **dead)
{
    struct ops_state *state = ops_state(t->rt);
    pthread_mutex_lock(&state->lock);
    struct record *r = atomic_load(&t->record);
    for (size_t i = 0; r && i < r->n_inputs; i++)
        if (r->edges[i].source)
            LIST_UNLINK(r->edges[i].source->consumers, &r->edges[i]);
    pthread_mutex_unlock(&state->lock);
    if (r)
        record_release(r, dead);
}

static void free_memory(rill_tensor *t)
{
    if (t->label)
        free(t->label);
    if (t->is_in_datum) {
        rill_data_release(tensor_data(t));
        return;
    }
    bridge_release(t->rt, t);
    free(t);
}

static void end_storage(struct storage *storage, rill_tensor **dead)
{
    struct producer *producer = storage->producer;
    for (size_t i = 0; producer && producer->is_held && i < producer->n_operands; i++)
        tensor_drop(producer->operands[i], dead);
    if (producer && (producer->op.detail || producer->origin.layer)) {
        detail_release(producer->op.detail);
        detail_release((struct detail *)producer->origin.layer);
    }
    /* The datum has the boxes too. Releasing it last frees nested variants without recursion. */
    if (storage->boxes)
        boxes_release(storage->boxes);
    if (LOAD_RELAXED(&storage->failure))
        failure_release(LOAD_RELAXED(&storage->failure));
    if (LOAD_RELAXED(&storage->data) && !storage->maker->is_in_datum)
        rill_data_release(LOAD_RELAXED(&storage->data));
}

static void drop_value(rill_tensor *t, rill_tensor **dead)
{
    struct storage *storage = t->storage;
    tensor_drop(t->reduced, dead);
    if (t->recipe)
        recipe_free(t->recipe, dead);
    t->has_no_value = true;
    if (!storage->maker || !drop_visibly(&storage->refs, 1))
        return;
    end_storage(storage, dead);
    if (t->is_maker) /* which is still here, so that nobody else has a half to give up */
        STORE_RELAXED(&storage->halves, 1);
    else if (drop_reference(&storage->halves))
        free_memory(storage->maker);
}

void tensors_bury(rill_tensor *dead)
{
    for (rill_tensor *t; (t = dead);) {
        dead = t->life.next_dead;
        if (!t->has_no_value) {
            drop_value(t, &dead);
            if (!drop_reference(&t->life.links))
                continue;
        }
        if (is_recorded(t))
            record_forget(t, &dead);
        if (!t->is_maker || drop_reference(&t->storage->halves))
            free_memory(t);
    }
}

void tensor_settle(rill_tensor *t, rill_data *data, struct failure *failure)
{
    struct storage *storage = t->storage;
    struct producer *producer = storage->producer;
    spin_lock(&producer->lock);
    bool is_first = producer->is_held;
    if (is_first) {
        atomic_store_explicit(&storage->data, data, memory_order_release);
        if (failure)
            atomic_store(&storage->failure, failure);
        producer->is_held = producer->is_stealing = false;
    }
    spin_unlock(&producer->lock);
    for (size_t i = 0; is_first && i < producer->n_operands; i++)
        tensor_unref(producer->operands[i]);
    if (!is_first) {
        rill_data_release(data);
        failure_release(failure);
    }
}

void rill_release(rill_tensor *t)
{
    if (!t || (t->rt && bridge_is_inherited(t->rt)))
        return;
    size_t retains =
        atomic_load(&t->life.retains); /* one too many must not take the scope's share */
    while (retains > 0 && !atomic_compare_exchange_weak(&t->life.retains, &retains, retains - 1)) {
    }
    if (retains > 0)
        tensor_unref(t);
}
