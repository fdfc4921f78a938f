#include "ops/escape.h"

#include "base/alloc.h"
#include "ops/runtime.h"

/* What a record has fed, those beneath it have too, so each is visited once in its life. */
static void mark_beneath(struct ops_state *state, struct record *top, uint64_t escape)
{
    top->first_escape = escape;
    top->next_in_turn = NULL;
    for (struct record *r, *waiting = top; (r = waiting);) {
        waiting = r->next_in_turn;
        if (r->is_watch)
            LIST_PUSH(state->escaped, r);
        for (const struct edge *edge = r->edges; edge < r->edges + r->n_inputs; edge++) {
            if (!edge->source || edge->source->first_escape)
                continue;
            edge->source->first_escape = escape;
            edge->source->next_in_turn = waiting;
            waiting = edge->source;
        }
    }
}

void escape_note(rill_tensor *t, rill_data *data)
{
    struct ops_state *state = ops_state(t->rt);
    pthread_mutex_lock(&state->lock);
    struct record *r = atomic_load(&t->record);
    if (r) {
        uint64_t escape = ++state->escapes;
        if (!r->first_escape)
            mark_beneath(state, r, escape);
        bridge_set_taint(data, escape);
    }
    pthread_mutex_unlock(&state->lock);
}

/* Its memo is the taint. rill_grad() refuses such a path before it applies any rule. */
static rill_tensor *through_datum(const struct backward *back)
{
    return rill_error(back->s, RILL_ERR_UNSUPPORTED, "rill_grad: %s has no gradient", back->name);
}

uint64_t escape_taint_of(const struct record *r)
{
    return r->rule.apply == through_datum ? *(const uint64_t *)r->memo : 0;
}

/* Its inputs are the watched tensors that it may depend on, so the record lasts while they do. */
rill_tensor *escape_record(rill_scope *s, rill_tensor *y, uint64_t taint)
{
    struct ops_state *state = ops_state(s->rt);
    rill_tensor **watched = NULL;
    size_t n = 0, capacity = 0;
    rill_status status = RILL_OK;
    pthread_mutex_lock(&state->lock);
    for (const struct record *r = state->escaped; !status && r; r = r->next)
        if (r->first_escape <= taint &&
            !(status =
                  array_reserve(&watched, &capacity, n + 1, sizeof(rill_tensor *), "gradients")))
            watched[n++] = tensor_ref(r->owner);
    pthread_mutex_unlock(&state->lock);
    y = status ? scope_fail(s)
               : record(s, y, RULE(through_datum, NO_VALUES), watched, n, &taint, sizeof taint);
    while (n > 0)
        tensor_unref(watched[--n]);
    free(watched);
    return y;
}
