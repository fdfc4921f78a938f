/* Bounded submission: past a limit of tasks or bytes in flight, the submitter helps or waits.
 *
 * A task can run only what it needs, so it waits for the tasks that it has submitted, and exceeds
 * the memory budget once that cannot help: other tasks may hold the memory, and be waiting for this
 * one. So does any submitter whose budget is soft. A callback never waits; see postpone.h. What one
 * task, or the callbacks, keep past the whole of a hard budget is refused all the same. */
#ifndef SCHEDULER_SUBMISSION_ROOM_H
#define SCHEDULER_SUBMISSION_ROOM_H

#include "scheduler/data/data.h"
#include "scheduler/tasks/group.h"
#include "scheduler/workers/worker.h"

/* Derive the runtime's limits from its settings. */
void room_init(rill_runtime *rt);

/* The status of a task that is to be submitted again, with CALL_POSTPONED. */
#define ROOM_LATER RILL_ERR_TIMEOUT

rill_status room_make_slowly(struct worker *self, rill_group *group, const rill_task *task,
                             const rill_device *device, unsigned cost);

/* Help until the group is empty, or it would have to sleep. */
void room_drain(struct worker *self, rill_group *group);

/* For a task that returns with `debts`, or in a crowded runtime. Any number of tasks could
 * otherwise each leave some behind, past every limit. */
void room_repay(struct worker *self, rill_call *parent);

static inline bool room_is_needed(const rill_access *access)
{
    return data_counts_in_budget(access->data) && access->mode & RILL_WRITE &&
           !LOAD_RELAXED(&access->data->charged);
}

/* ROOM_LATER, or a failure if the task's new data cannot fit in the memory budget. */
static inline rill_status room_make(struct worker *self, rill_group *group, const rill_task *task,
                                    const rill_device *device, unsigned cost)
{
    const rill_runtime *rt = self->rt;
    /* `unposted` errs on the high side, and reading it leaves the shared count alone. */
    bool is_tight = group->unposted >= (int64_t)rt->settings.window ||
                    LOAD_RELAXED(&rt->memory.backlog) > rt->backlog_limit;
    size_t least = rt->charged_least, n = least == SIZE_MAX ? 0 : task->n_access;
    for (const rill_access *access = task->access; n-- > 0; access++)
        if (UNLIKELY(access->data->bytes >= least))
            is_tight |= room_is_needed(access);
    return UNLIKELY(is_tight) ? room_make_slowly(self, group, task, device, cost) : RILL_OK;
}

/* Whether work that is done at once, with no task, may allocate `bytes`. That never runs ahead, so
 * only a budget that refuses work has a say. */
static inline bool room_allows(const rill_runtime *rt, size_t bytes)
{
    return !rt->settings.memory || rt->memory_is_soft ||
           LOAD_RELAXED(&rt->memory.charged) + bytes <= rt->settings.memory;
}

#endif
