/* Recording tasks. A task's event is gathered from its submit on, and written once it has run. */
#ifndef SCHEDULER_TRACE_CALLS_H
#define SCHEDULER_TRACE_CALLS_H

#include "scheduler/workers/worker.h"

/* An event lists no more dependencies than this; the rest go through joins. */
enum { MOST_LISTED = 64 };

struct submit_extras;

/* What a trace says of a kernel. The texts may be NULL, and the numbers go only with a layer. */
struct kernel_notes {
    const char *shapes, *layer;
    double flops, bytes;
};

/* Before the call enters its lines. `extras` may be NULL. */
void trace_submit(struct worker *self, rill_call *call, const rill_task *task,
                  const struct submit_extras *extras);

/* These two are for a call that has CALL_TRACED. */
void trace_ready(struct worker *self, rill_call *call);
void trace_finish(struct worker *self, rill_call *call);

/* Whether trace_finish() has nothing to do, since the call has only just been written. */
static inline bool trace_is_complete(const struct worker *self, const rill_call *call)
{
    return (call->flags & (CALL_TRACED | CALL_HOLD)) == CALL_TRACED &&
           self->trace.last_written == call->traced.id;
}

/* Make the call this seat's context, which the caller puts back. */
void trace_enter(struct worker *self, rill_call *call);

/* It has run; or a hold has had its turn; or a device has queued it. */
void trace_call(struct worker *self, rill_call *call, int64_t start, int64_t end);

/* Its `done` has returned. */
void trace_callback(struct worker *self, const rill_call *call, int64_t start);

/* A task of the graph that has no call of its own, within the one that is running. */
struct traced_step {
    struct traced traced;
    struct trace_context outer;
};

/* If it is recording. `group`, which may be NULL, is the one whose wait it comes before. */
void trace_step_begin(struct worker *self, struct traced_step *step, rill_group *group);

/* Returns its id, or 0. `annotation` and `kernel` may be NULL. */
uint64_t trace_step_end(struct worker *self, struct traced_step *step, const char *category,
                        const char *name, const char *annotation,
                        const struct kernel_notes *kernel);

void traced_depend(struct worker *self, struct traced *traced, uint64_t id);

/* The id of a new node that comes after all of these, at most MOST_LISTED. */
uint64_t trace_join(struct worker *self, const uint64_t ids[], size_t n);

/* ---- history.c ---- */

/* With its lines locked: find what the call comes after, finished or not. */
void history_enter(struct worker *self, rill_call *call);

/* The same for a step that is recorded, and uses a datum that no call stands in the way of. */
void history_enter_step(struct worker *self, struct traced_step *step, rill_access access);

/* For a call that takes no turn in the datum's line: it comes after those that last did. */
void history_follow(struct worker *self, rill_call *call, rill_data *data);

/* While it has its turn: add what only running has settled. */
void history_note_run(struct worker *self, rill_call *call);

#endif
