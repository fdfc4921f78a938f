/* Finishing a call whose children have ended: mark its data, let go of them, and count it off. */
#ifndef SCHEDULER_EXECUTION_FINISH_H
#define SCHEDULER_EXECUTION_FINISH_H

#include "scheduler/data/lifetime.h"
#include "scheduler/tasks/modes.h"
#include "scheduler/tasks/races.h"
#include "scheduler/tasks/record.h"
#include "scheduler/tasks/store.h"

void finish_call(struct worker *self, rill_call *call);

/* Count calls off. If that ends a parent, it is counted off in turn, without recursion. */
void finish_count_off(struct worker *self, rill_group *group, int64_t count);

/* Tell a group about the calls that this worker has finished for it. */
void finish_flush_tally(struct worker *self);

/* The rest is for run.c, which counts calls off by itself, and has them inline for speed. */

/* Failures, marks, callbacks and checks. */
void finish_unusually(struct worker *self, rill_call *call);
void finish_nested_line(struct line *line);

/* finish_unusually() and finish_leave_lines(), on the call's fiber; see tasks/races.h. */
void finish_on_fiber(struct worker *self, rill_call *call, struct call_list *unblocked);

static ALWAYS_INLINE void finish_leave_lines(rill_call *call, struct call_list *unblocked)
{
    for (struct access *access = call->access, *end = access + call->n_access; access < end;
         access++) {
        struct line *line = access->line;
        if (UNLIKELY(access->nested))
            finish_nested_line(access->nested);
        spin_lock(&line->lock);
        if (UNLIKELY(access->mode == RILL_COMMUTE))
            commute_give_back(line, unblocked);
        else if (UNLIKELY(access->mode == RILL_REDUCE))
            reduce_end(access);
        line_leave(line, access, unblocked);
        bool dead = line_is_dead(line);
        spin_unlock(&line->lock);
        if (UNLIKELY(dead))
            data_destroy(access->data);
    }
}

static ALWAYS_INLINE void finish_retire(struct worker *self, rill_call *call,
                                        struct call_list *unblocked)
{
    bool is_unusual =
        call->failure || call->done || call->parts & (HAS_SCOPE | HAS_DEFERRAL) ||
        (is_watched(self->rt) && (has_checks(self->rt) || !trace_is_complete(self, call))) ||
        (call->parts & HAS_CHILDREN && (call->n_access || group_needs_dissolving(&call->children)));
    if (UNLIKELY(is_unusual) && checks_races(self->rt)) {
        finish_on_fiber(self, call, unblocked);
    } else {
        if (UNLIKELY(is_unusual))
            finish_unusually(self, call);
        finish_leave_lines(call, unblocked);
    }
    worker_recycle(self, call);
    /* Pairs with nothing_in_flight(), after which the runtime may be freed. */
    atomic_store_explicit(&self->finished, LOAD_RELAXED(&self->finished) + 1, memory_order_release);
}

#endif
