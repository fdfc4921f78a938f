#include "ops/unwatch.h"

#include "base/alloc.h"
#include "ops/records.h"
#include "ops/runtime.h"

/* See escape.h. */
static void lapse_escapes(rill_scope *s)
{
    struct ops_state *state = ops_state(s->rt);
    bool any = false;
    for (size_t i = 0; i < s->n_watched; i++) {
        struct record *r = atomic_load(&s->watched[i]->record);
        r->is_watch = false;
        if (r->first_escape) {
            LIST_UNLINK(state->escaped, r);
            any = true;
        }
    }
    if (!any)
        return;
    uint64_t least = state->escapes + 1;
    for (const struct record *r = state->escaped; r; r = r->next)
        least = MIN(least, r->first_escape);
    bridge_lapse_taints(s->rt, least);
}

static void lose_input(struct record *r, struct record **ending)
{
    if (--r->live > 0)
        return;
    r->next_in_turn = *ending;
    *ending = r;
}

void unwatch_all(rill_scope *s)
{
    if (s->n_watched == 0)
        return;
    struct ops_state *state = ops_state(s->rt);
    struct record *ending = NULL, *ended = NULL, *r;
    pthread_mutex_lock(&state->lock);
    lapse_escapes(s);
    for (size_t i = 0; i < s->n_watched; i++)
        lose_input(atomic_load(&s->watched[i]->record), &ending);
    while ((r = ending)) {
        ending = r->next_in_turn;
        r->next_in_turn = ended;
        ended = r;
        for (struct edge *edge = r->consumers; edge; edge = edge->next) {
            edge->source = NULL;
            lose_input(edge->consumer, &ending);
        }
        atomic_store(&r->owner->record, NULL); /* from here on, another thread may free the owner */
    }
    pthread_mutex_unlock(&state->lock);

    rill_tensor *dead = NULL;
    while ((r = ended)) {
        ended = r->next_in_turn;
        record_release(r, &dead);
    }
    while (s->n_watched > 0)
        tensor_drop(s->watched[--s->n_watched], &dead);
    tensors_bury(dead);
}
