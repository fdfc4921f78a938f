#include "scheduler/trace/history.h"

#include "scheduler/trace/events.h"

#include <string.h>

struct history {
    uint8_t mode; /* of the latest set */
    uint8_t n_before, n_latest, capacity;
    uint64_t commuter; /* the last RILL_COMMUTE task that ran */
    uint64_t ids[];    /* the set before, and then the latest */
};

static bool make_room(struct history **history)
{
    struct history *old = *history;
    if (old && old->n_before + old->n_latest < old->capacity)
        return true;
    size_t capacity = old ? MIN(4 * old->capacity, 2 * MOST_LISTED + 1) : 3;
    struct history *grown = malloc(sizeof *grown + capacity * sizeof *grown->ids);
    if (!grown)
        return false;
    *grown = (struct history){0};
    if (old)
        memcpy(grown, old, sizeof *old + old->capacity * sizeof *old->ids);
    grown->capacity = (uint8_t)capacity;
    free(old);
    *history = grown;
    return true;
}

static void depend_on_all(struct tracer *tracer, struct traced *t, const uint64_t ids[], size_t n)
{
    for (size_t i = 0; i < n; i++)
        traced_depend(tracer, t, ids[i]);
}

void history_note(struct tracer *tracer, struct traced *t, struct history **history, unsigned mode,
                  bool shares)
{
    enum { FEW = 4 };
    if (!make_room(history)) {
        note_dropped(tracer->recorder);
        return;
    }
    struct history *h = *history;
    uint64_t *latest = h->ids + h->n_before;
    if (!shares || h->mode != mode) {
        for (size_t i = 0; i < h->n_latest; i++)
            h->ids[i] = latest[i];
        h->mode = (uint8_t)mode;
        h->n_before = h->n_latest;
        h->n_latest = 0;
    } else if (h->n_latest == MOST_LISTED) {
        *latest = trace_join(tracer, latest, h->n_latest);
        h->n_latest = 1;
    } else if (h->n_before > FEW) {
        *h->ids = trace_join(tracer, h->ids, h->n_before);
        memmove(h->ids + 1, latest, h->n_latest * sizeof *latest);
        h->n_before = 1;
    }
    depend_on_all(tracer, t, h->ids, h->n_before);
    h->ids[h->n_before + h->n_latest++] = t->id;
}

void history_depend_on_latest(struct tracer *tracer, struct traced *t, const struct history *h)
{
    if (h)
        depend_on_all(tracer, t, h->ids + h->n_before, h->n_latest);
}

uint64_t history_swap_commuter(struct history *h, uint64_t id)
{
    uint64_t before = h ? h->commuter : 0;
    if (h)
        h->commuter = id;
    return before;
}
