/* What a recording is told of calls, from their submit to their end. */
#ifndef SCHEDULER_TASKS_RECORD_H
#define SCHEDULER_TASKS_RECORD_H

#include "scheduler/tasks/call.h"

/* Before the call enters its lines. The last two may be NULL. */
void trace_submit(struct worker *self, rill_call *call, const char *annotation,
                  const struct kernel_notes *kernel);

/* These two are for a call that has HAS_TRACE. */
void trace_ready(struct worker *self, rill_call *call);
void trace_finish(struct worker *self, rill_call *call);

/* Whether trace_finish() has nothing to do, since the call has only just been written. */
static inline bool trace_is_complete(const struct worker *self, const rill_call *call)
{
    return call->parts & HAS_TRACE && !(call->options & CALL_HOLD) &&
           self->trace.last_written == call->traced.id;
}

/* Make the call this seat's context, which the caller puts back. Returns the time. */
int64_t trace_enter(struct worker *self, rill_call *call);

/* It has run; or a hold has had its turn; or a device has queued it. */
void trace_call(struct worker *self, rill_call *call, int64_t start, int64_t end);

/* Its `done` has returned. */
void trace_callback(struct worker *self, const rill_call *call, int64_t start);

/* If it is recording. `group`, which may be NULL, is the one whose wait it comes before. */
void trace_step_begin(struct worker *self, struct traced_step *step, rill_group *group);

/* A wait from `start`, unless that is 0. If it has seen `group` to its end, it comes after that
 * group's tasks. Those may be sharing `parts` pieces of a loop. */
void trace_wait(struct worker *self, const char *name, int64_t start, rill_group *group,
                size_t parts);

/* A span of no length on this thread's track, if `rt` is recording. */
void trace_moment(rill_runtime *rt, const char *category, const char *name);

/* With its lines locked: find what the call comes after, finished or not. */
void history_enter(struct worker *self, rill_call *call);

/* The same for a step that is recorded, and uses a datum that no call stands in the way of. */
void history_enter_step(struct worker *self, struct traced_step *step, rill_access access);

/* For a call that takes no turn in the datum's line: it comes after those that last did. */
void history_follow(struct worker *self, rill_call *call, rill_data *data);

#endif
