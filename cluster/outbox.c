#include "cluster/outbox.h"

#include <stdlib.h>
#include <string.h>

bool outbox_open(struct outbox *o, struct wire *wire)
{
    o->wire = wire;
    return (o->routes = calloc((size_t)wire->size, sizeof *o->routes));
}

void outbox_close(struct outbox *o)
{
    for (int peer = 0; o->routes && peer < o->wire->size; peer++)
        free(o->routes[peer].cause);
    free(o->routes);
}

static void refuse(struct outbox *o, struct transfer *t)
{
    struct wire *w = o->wire;
    int peer = t->address.peer;
    transfer_fail(t, RILL_ERR_LIMIT, "%s was not sent: %s",
                  ADDRESS_TEXT(&t->address, w->rank, peer), o->routes[peer].cause);
    t->is_interrupted = true;
    if (t->address.channel == RELATIVE)
        tags_end_send(&w->tags, &t->address);
    enqueue(&w->finished, t);
}

/* For a send that has its credit. A farewell must come after every message. */
static bool start(struct outbox *o, struct transfer *t)
{
    uint32_t channel = t->address.channel;
    if (channel == ROOM)
        enqueue(&o->wire->finished, t);
    else if (o->routes[t->address.peer].cause && channel != FAREWELL)
        refuse(o, t);
    else if (wire_lacks_tag(o->wire, t) || (channel == FAREWELL && o->tagless.first))
        enqueue(&o->tagless, t);
    else
        return wire_send(o->wire, t);
    return true;
}

bool outbox_send(struct outbox *o, struct transfer *t)
{
    struct queue *held = &o->routes[t->address.peer].held;
    if (!held->first && !wire_is_crowded(o->wire, t->address.peer))
        return start(o, t);
    enqueue(held, t);
    o->n_held++;
    return true;
}

static void resume_held(struct outbox *o, int peer)
{
    struct queue *held = &o->routes[peer].held;
    for (struct transfer *t; (t = held->first) && !wire_is_crowded(o->wire, peer); o->n_held--) {
        struct transfer *next = t->next;
        if (!start(o, t))
            break;
        held->first = next;
    }
}

void outbox_resume(struct outbox *o)
{
    struct wire *w = o->wire;
    for (struct transfer *t; (t = o->tagless.first) && !wire_lacks_tag(w, t);) {
        struct transfer *next = t->next;
        if (!wire_send(w, t))
            break;
        o->tagless.first = next;
    }
    for (int peer = 0; o->n_held && peer < w->size; peer++)
        resume_held(o, peer);
}

static size_t count_tasks(const struct queue *queue)
{
    size_t count = 0;
    for (const struct transfer *t = queue->first; t; t = t->next)
        count += t->call != NULL;
    return count;
}

size_t outbox_count_tasks(const struct outbox *o)
{
    size_t count = count_tasks(&o->tagless);
    for (int peer = 0; o->n_held && peer < o->wire->size; peer++)
        count += count_tasks(&o->routes[peer].held);
    return count;
}

void outbox_sweep(struct outbox *o)
{
    for (int peer = 0; o->n_held && peer < o->wire->size; peer++) {
        struct queue *held = &o->routes[peer].held;
        for (struct transfer *t = dequeue_all(held), *next; t; t = next) {
            next = t->next;
            bool ends = t->address.channel == ROOM && rill_call_is_cancelled(t->call);
            o->n_held -= ends;
            enqueue(ends ? &o->wire->finished : held, t);
        }
    }
}

bool outbox_give_up(struct outbox *o, int peer, const char *cause)
{
    char *kept = strdup(cause);
    if (!kept || !wire_tell(o->wire, (struct address){peer, FAREWELL}, RILL_ERR_LIMIT, cause)) {
        free(kept);
        return false;
    }
    o->routes[peer].cause = kept;
    wire_add_credit(o->wire, peer, INT64_MAX / 2); /* nothing waits for it again */
    for (struct transfer *t = dequeue_all(&o->tagless), *next; t; t = next) {
        next = t->next;
        if (t->address.peer == peer && t->address.channel != FAREWELL)
            refuse(o, t);
        else
            enqueue(&o->tagless, t);
    }
    return true;
}
