/* Where a worker that may run anything looks for a call. */
#ifndef SCHEDULER_QUEUES_STEAL_H
#define SCHEDULER_QUEUES_STEAL_H

#include "scheduler/workers/worker.h"

enum theft {
    THEFT_PATIENT, /* leaves calls near their data, by the seat's `idle_since`; see affinity.h */
    THEFT_LAST,    /* the same, and takes the seats that it finds empty out of `stocked` */
    THEFT_ANY
};

/* Claim a call, nearest first. NULL only if every queue was seen empty, or the seat's `steal_at`
 * has been set to when one that was left alone will be worth taking. */
rill_call *ready_take(struct worker *self, enum theft theft);

#endif
