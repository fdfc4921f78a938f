/* A callback cannot wait at a limit on memory, so its tasks wait instead.
 *
 * One that would allocate goes to a lane when it is ready. The lane's thread lets those through in
 * order, as fast as the data of the earlier ones are freed. */
#ifndef SCHEDULER_SUBMISSION_POSTPONE_H
#define SCHEDULER_SUBMISSION_POSTPONE_H

#include "scheduler/queues/lane.h"

/* Whether the task would allocate enough for that, and has not been promised to start at once. */
bool postpone_suits(const rill_task *task);

extern const struct lane_service postponed_service;

#endif
