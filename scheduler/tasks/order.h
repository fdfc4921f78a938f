/* How calls wait in the lines of their data, and are made ready; see data/line.h. */
#ifndef SCHEDULER_TASKS_ORDER_H
#define SCHEDULER_TASKS_ORDER_H

#include "scheduler/tasks/call.h"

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
        line->reducers_to_come += mode == RILL_REDUCE;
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

/* For a call that is entering its locked lines: splits, joins, refused writers, versions and
 * taints. */
rill_status lines_meet_unusual(rill_call *call);

#endif
