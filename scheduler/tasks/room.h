/* Bounded submission: past a limit of tasks or bytes in flight, the submitter helps or waits.
 * Inside a task it only runs that task's ready children, and then exceeds the limit. */
#ifndef SCHEDULER_TASKS_ROOM_H
#define SCHEDULER_TASKS_ROOM_H

#include "scheduler/workers/worker.h"

rill_status room_make_slowly(struct worker *self, rill_group *group, const rill_task *task,
                             const rill_device *device, unsigned cost);

/* Fails only if the task's new data cannot fit in the memory budget. */
static inline rill_status room_make(struct worker *self, rill_group *group, const rill_task *task,
                                    const rill_device *device, unsigned cost)
{
    const rill_runtime *rt = self->rt;
    /* `unposted` errs on the high side, and reading it leaves the shared count alone. */
    if (UNLIKELY(group->unposted >= (int64_t)rt->settings.window || rt->settings.memory ||
                 LOAD_RELAXED(&rt->memory.backlog) > BACKLOG_LIMIT))
        return room_make_slowly(self, group, task, device, cost);
    return RILL_OK;
}

#endif
