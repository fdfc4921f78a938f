/* Submitting a user's task, with its events and devices. */
#ifndef SCHEDULER_API_SUBMIT_H
#define SCHEDULER_API_SUBMIT_H

#include "scheduler/workers/worker.h"

/* rill_submit() from a seat, the long way, for a task that has our size. */
rill_status submit_users(struct worker *self, rill_group *group, const rill_task *task);

#endif
