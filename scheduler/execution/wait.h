/* The one loop in which a thread runs calls, spins and sleeps until its goal is met. */
#ifndef SCHEDULER_EXECUTION_WAIT_H
#define SCHEDULER_EXECUTION_WAIT_H

#include "scheduler/queues/goal.h"
#include "scheduler/workers/worker.h"

/* RILL_ERR_TIMEOUT, with no message, if it gave up as asked; RILL_ERR_INVALID if the goal can never
 * be met. */
rill_status wait_until(struct worker *self, struct wait *wait);

/* Fails if no more tasks can run on top of this thread's stack. A wait then fails the user's tasks
 * that it would have run. */
rill_status wait_check_nesting(struct worker *self);

/* The body of a pool thread, given its seat. */
void *wait_for_work(void *seat);

#endif
