/* Where a call goes once nothing blocks it, and where a worker looks for one. */
#ifndef SCHEDULER_QUEUES_READY_H
#define SCHEDULER_QUEUES_READY_H

#include "scheduler/tasks/order.h"

/* Hand over calls that the caller owns. */
void ready_add(struct worker *self, rill_call *call);
void ready_add_all(struct worker *self, struct call_list *calls);

/* The same, but return one for `self` to run next, if it would be the first choice anyway. */
rill_call *ready_keep_one(struct worker *self, struct call_list *calls);

/* Have a worker finish a call that has nothing left to do. The caller needs no seat. */
void ready_return(rill_runtime *rt, rill_call *call);

/* Claim any call, nearest first. NULL only if every queue was seen empty. */
rill_call *ready_take(struct worker *self);

/* Whether any queue has an entry. */
bool ready_any(const rill_runtime *rt);

#endif
