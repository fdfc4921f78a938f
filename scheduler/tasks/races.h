/* Telling ThreadSanitizer how calls are ordered, in a program that was built with it.
 *
 * It is told what Rill promises, and nothing of the schedule. A call comes after its submit and
 * the accesses that it must wait for. It ends after its children, and before the waits for its
 * group. Calls, groups and data each have clocks for that, and each step of a call runs as a fiber,
 * so that no thread carries one call's history to the next.
 *
 * Such a runtime is watched, which turns off the shortcuts that make no call.
 */
#ifndef SCHEDULER_TASKS_RACES_H
#define SCHEDULER_TASKS_RACES_H

#include "scheduler/data/clocks.h"
#include "scheduler/tasks/call.h"

static inline bool checks_races(const rill_runtime *rt)
{
    return UNLIKELY(rt->checks_races);
}

/* Only if it checks races: before the call enters its lines. Its argument was copied if `arg_size`
 * is not 0. */
rill_status races_submit(struct worker *self, rill_call *call, size_t arg_size);

/* What this thread does next comes after all that the call has waited for so far. */
void races_join(const rill_call *call);

/* What this thread has done comes before the call's later steps. */
void races_add(const rill_call *call);

/* What this thread has done comes before all that waits for the call. */
void races_end(const rill_call *call);

/* Call `step` on the call's fiber, after races_join(). */
void races_run(struct worker *self, rill_call *call, void (*step)(void *), void *arg);

/* Run a piece of a loop as if it were a task in `group`. */
rill_status races_run_piece(rill_group *group, rill_range_fn *body, size_t begin, size_t end,
                            void *arg);

#endif
