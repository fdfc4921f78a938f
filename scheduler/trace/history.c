/* A line forgets finished accesses, so a recording keeps their ids beside it, under its lock: those
 * of the latest set that shares the datum, and of the set before. Large sets shrink to joins, so
 * memory stays bounded, and a task adds only a few edges. */
#include "scheduler/data/data.h"
#include "scheduler/devices/device.h"
#include "scheduler/trace/calls.h"
#include "scheduler/trace/file.h"

struct history {
    uint8_t mode; /* of the latest set */
    uint8_t n_before, n_latest, capacity;
    uint64_t commuter; /* the last RILL_COMMUTE task that ran */
    uint64_t ids[];    /* the set before, and then the latest */
};

static bool make_room(struct line *line)
{
    struct history *old = line->history;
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
    line->history = grown;
    return true;
}

static void depend_on_all(struct worker *self, struct traced *t, const uint64_t ids[], size_t n)
{
    for (size_t i = 0; i < n; i++)
        traced_depend(self, t, ids[i]);
}

static void enter(struct worker *self, struct traced *t, struct history *h, unsigned mode)
{
    enum { FEW = 4 };
    uint64_t *latest = h->ids + h->n_before;
    if (!modes_share(h->mode, mode)) {
        for (size_t i = 0; i < h->n_latest; i++)
            h->ids[i] = latest[i];
        h->mode = (uint8_t)mode;
        h->n_before = h->n_latest;
        h->n_latest = 0;
    } else if (h->n_latest == MOST_LISTED) {
        *latest = trace_join(self, latest, h->n_latest);
        h->n_latest = 1;
    } else if (h->n_before > FEW) {
        *h->ids = trace_join(self, h->ids, h->n_before);
        memmove(h->ids + 1, latest, h->n_latest * sizeof *latest);
        h->n_before = 1;
    }
    depend_on_all(self, t, h->ids, h->n_before);
    h->ids[h->n_before + h->n_latest++] = t->id;
}

static void depend_on_latest(struct worker *self, struct traced *t, const struct history *h)
{
    if (h)
        depend_on_all(self, t, h->ids + h->n_before, h->n_latest);
}

void history_follow(struct worker *self, rill_call *call, rill_data *data)
{
    spin_lock(&data->line.lock);
    depend_on_latest(self, &call->traced, data->line.history);
    spin_unlock(&data->line.lock);
}

static void take_turn(struct worker *self, struct traced *t, const rill_data *data,
                      struct line *line, unsigned mode)
{
    if (data->frozen) /* nothing will come after its readers */
        depend_on_latest(self, t, line->history);
    else if (make_room(line))
        enter(self, t, line->history, mode);
    else
        note_dropped(self->rt);
}

void history_enter(struct worker *self, rill_call *call)
{
    for (const struct access *a = call->access; a < call->access + call->n_access; a++)
        take_turn(self, &call->traced, a->data, a->line, a->mode);
}

void history_enter_step(struct worker *self, struct traced_step *step, rill_access access)
{
    spin_lock(&access.data->line.lock);
    take_turn(self, &step->traced, access.data, &access.data->line, access.mode);
    spin_unlock(&access.data->line.lock);
}

static void follow_commuter(struct worker *self, rill_call *call, struct line *line)
{
    spin_lock(&line->lock);
    uint64_t before = line->history ? line->history->commuter : 0;
    if (line->history)
        line->history->commuter = call->traced.id;
    spin_unlock(&line->lock);
    traced_depend(self, &call->traced, before);
}

/* A task comes after the prefetch that brought its input, though both only read. And what the host
 * computes from a device's result makes a round trip, if it goes back. */
static void follow_copies(struct worker *self, rill_call *call)
{
    const struct access *begin = call->access, *end = begin + call->n_access;
    uint64_t slot = call->device ? call->device->slot : 0, slots = MAX_DEVICES + 1;
    bool only_brings =
        call->flags & CALL_UNTRACED && call->n_access == 1 && begin->mode == RILL_READ;
    enum journey journey = STAYED;
    for (const struct access *a = begin; a < end; a++) {
        uint64_t bringer = a->mode & RILL_READ ? LOAD_RELAXED(&a->data->bringer) : 0;
        if (bringer % slots == slot)
            traced_depend(self, &call->traced, bringer / slots);
        if (only_brings)
            STORE_RELAXED(&a->data->bringer, call->traced.id * slots + slot);
        if (!slot && a->mode & RILL_READ && LOAD_RELAXED(&a->data->journey) == DOWNLOADED)
            journey = DOWNLOADED;
    }
    for (const struct access *a = begin; a < end; a++) {
        if (a->mode & RILL_WRITE && !(call->flags & CALL_LOOKS)) {
            STORE_RELAXED(&a->data->bringer, 0);
            STORE_RELAXED(&a->data->journey, (uint8_t)journey);
        }
    }
}

void history_note_run(struct worker *self, rill_call *call)
{
    for (const struct access *a = call->access; a < call->access + call->n_access; a++)
        if (UNLIKELY(a->mode == RILL_COMMUTE))
            follow_commuter(self, call, a->line);
    if (UNLIKELY(LOAD_RELAXED(&self->rt->devices[1])))
        follow_copies(self, call);
}
