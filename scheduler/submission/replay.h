/* Replaying short tasks as they were dealt, with no queues and no turns in their lines.
 *
 * The caller leases the lines of all the deal's data, and it and a helper for each other hand run
 * their tasks in order, waiting on flags. Whoever waits for a task that nobody has begun runs that
 * too. Anything unusual breaks the lease: another submit that names the data, a failure, a child, a
 * cancel or a long wait. The unfinished tasks then become ordinary calls, so every promise holds as
 * it does for those.
 */
#ifndef SCHEDULER_SUBMISSION_REPLAY_H
#define SCHEDULER_SUBMISSION_REPLAY_H

#include "scheduler/submission/deal.h"
#include "scheduler/workers/worker.h"

/* Outside any task, for a top-level group. `tasks` are those that were dealt. False if their data
 * are not all idle and on the host, and nothing was done. Otherwise they have run or been
 * submitted, and `status` is set if one was refused. */
bool replay_dealt(struct worker *self, rill_group *group, const rill_task tasks[],
                  struct deal *deal, rill_status *status);

#endif
