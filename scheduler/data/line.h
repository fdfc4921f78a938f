/* A line holds the unfinished accesses to one datum, in submission order, under a lock.
 *
 * The accesses at the front that can share the datum are granted. A call is ready once all of its
 * accesses are. A submit holds the locks of all its lines at once, taken in address order, which
 * puts all submits in one order and so rules out cycles. Children queue in a line of their own,
 * inside their parent's access.
 */
#ifndef SCHEDULER_DATA_LINE_H
#define SCHEDULER_DATA_LINE_H

#include "scheduler/tasks/call.h"

enum line_state { LINE_OPEN, LINE_SPLIT, LINE_JOINED };

struct line {
    struct spin lock;
    uint8_t state;
    bool released;   /* the datum has no handles left */
    bool exclusive;  /* a RILL_COMMUTE call is running, or a reducer has the datum's own bytes */
    uint32_t blocks; /* from splits, that keep the datum alive */
    struct access *last;
    struct failure *refusal; /* a refused task was to write it, and nothing has since */
    rill_call *parked;       /* RILL_COMMUTE calls that wait for `exclusive` */
    struct partial *partials;
    struct partition *partition;
    union {
        void *bytes;            /* in a nested line, the parent's partial result, if it has one */
        _Atomic uint64_t taint; /* in a datum's own line; see taint.h */
    };
    struct history *history; /* see trace/history.c */
};

_Static_assert(sizeof(struct line) <= CACHE_LINE, "a submit touches one cache line of it");

/* Calls that the holder of the list owns, because it has unblocked them. */
struct call_list {
    rill_call *first, *last;
};

static inline void call_list_add(struct call_list *list, rill_call *call)
{
    call->next = NULL;
    *(list->first ? &list->last->next : &list->first) = call;
    list->last = call;
}

static inline rill_call *call_list_take(struct call_list *list)
{
    rill_call *call = list->first;
    if (call)
        list->first = call->next;
    return call;
}

static inline bool modes_share(unsigned a, unsigned b)
{
    return a == b && a != RILL_WRITE && a != RILL_READ_WRITE;
}

static inline void lines_lock(const rill_call *call)
{
    for (size_t i = 0; i < call->n_access; i++)
        spin_lock(&call->access[i].line->lock);
}

static inline void lines_unlock(const rill_call *call)
{
    for (size_t i = 0; i < call->n_access; i++)
        spin_unlock(&call->access[i].line->lock);
}

/* With the lock held. Returns whether the access is granted. */
static inline bool line_enter(struct line *line, struct access *access)
{
    struct access *last = line->last;
    access->previous = last;
    access->next = NULL;
    access->granted = !last || (last->granted && modes_share(last->mode, access->mode));
    if (last)
        last->next = access;
    line->last = access;
    return access->granted;
}

/* With the lock held, for a granted access. */
static inline void line_leave(struct line *line, struct access *access, struct call_list *unblocked)
{
    struct access *previous = access->previous, *next = access->next;
    if (previous)
        previous->next = next;
    if (!next) {
        line->last = previous;
        return;
    }
    next->previous = previous;
    if (previous || next->granted)
        return;
    unsigned mode = next->mode;
    do {
        next->granted = true;
        if (call_unblock(next->call))
            call_list_add(unblocked, next->call);
    } while (modes_share(mode, mode) && (next = next->next) && next->mode == mode);
}

/* With the lock held: turn a writer into a reader, and grant what only its writing held back. */
static inline void line_weaken(struct access *access, struct call_list *unblocked)
{
    const struct access *previous = access->previous;
    access->mode = RILL_READ;
    if (previous && !(previous->granted && previous->mode == RILL_READ))
        return;
    for (; access && access->mode == RILL_READ; access = access->next) {
        if (!access->granted && call_unblock(access->call))
            call_list_add(unblocked, access->call);
        access->granted = true;
    }
}

/* With the lock held: whether nothing keeps the datum alive. */
static inline bool line_is_dead(const struct line *line)
{
    return line->released && !line->last && !line->blocks;
}

#endif
