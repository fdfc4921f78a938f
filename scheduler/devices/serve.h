/* A device's thread.
 *
 * A call lets go of its data as soon as its work is queued, so that the next can follow with no
 * wait. A user's task is counted off only later, after a sync, so that a wait means that it is
 * done. The thread syncs for those when it has nothing else to do.
 */
#ifndef SCHEDULER_DEVICES_SERVE_H
#define SCHEDULER_DEVICES_SERVE_H

#include "scheduler/queues/lane.h"

extern const struct lane_service device_service;

#endif
