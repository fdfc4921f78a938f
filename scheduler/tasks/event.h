/* An event is an empty datum: its task writes it, and the tasks that come after it read it. */
#ifndef SCHEDULER_TASKS_EVENT_H
#define SCHEDULER_TASKS_EVENT_H

#include "scheduler/workers/worker.h"

/* submit_users() for a checked task that uses events. */
rill_status event_submit(struct worker *self, rill_group *group, const rill_task *task);

#endif
