/* Running a call. */
#ifndef SCHEDULER_EXECUTION_RUN_H
#define SCHEDULER_EXECUTION_RUN_H

#include "scheduler/workers/worker.h"

/* Run a call that the caller owns. May return another, now the caller's, that is best run next. */
rill_call *run_call(struct worker *self, rill_call *call);

/* The same for a call that this thread has just submitted, and so can count off by itself. */
void run_at_once(struct worker *self, rill_call *call, unsigned cost);

/* Submit, run and finish an unchecked task, if it is plain and nothing else is using its data. That
 * is how nearly all tiny tasks go, at half the cost. The tasks after it may follow in the same
 * call, up to `count` in all, if they have its function and accesses. Returns how many ran. */
size_t run_directly(struct worker *self, rill_group *group, const rill_task tasks[], size_t count,
                    unsigned cost);

/* Only call the function, for a replay that has leased its data. False if the call now needs the
 * usual finish, or those after it the usual start. */
bool run_leased(struct worker *self, rill_call *call);

/* Fail or skip the call if it cannot run, and return a device that must first yield data that
 * it names, if there is one. `here` has the bits of the copies that would do. */
rill_device *run_check_inputs(rill_call *call, uint64_t here);

/* Fail a call whose function returned `status`. `serial` is this thread's error's, from before. */
void run_fail(struct worker *self, rill_call *call, rill_status status, uint64_t serial);

#endif
