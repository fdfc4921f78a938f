/* The end of a wait for a group, and of the group itself. Nothing may be in flight. */
#ifndef SCHEDULER_TASKS_SETTLE_H
#define SCHEDULER_TASKS_SETTLE_H

#include <rill/task.h>

/* Report the earliest failure, and start afresh. */
rill_status group_settle(rill_group *group);

/* Free what the group holds. Returns its unreported failure, to release. */
struct failure *group_dissolve(rill_group *group);

/* Free a top-level group. */
void group_destroy(rill_group *group);

#endif
