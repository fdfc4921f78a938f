/* What RILL_COMMUTE and RILL_REDUCE need beyond their shared turn in a line. */
#ifndef SCHEDULER_TASKS_MODES_H
#define SCHEDULER_TASKS_MODES_H

#include "scheduler/tasks/order.h"

/* Take all the call's commutative data, or none. If false, the call is parked and no longer the
 * caller's. Either way, other calls may have been unblocked. */
bool commute_take(rill_call *call, struct call_list *unblocked);

/* With the line's lock held. */
void commute_give_back(struct line *line, struct call_list *unblocked);

/* Give the access a buffer to accumulate into. */
rill_status reduce_begin(struct access *access);

/* With the line's lock held, which this may drop meanwhile. Once no reducer is still to begin, each
 * that ends folds in the results of those before it, so they are combined in parallel. The last one
 * out folds what is left into the datum, which is thus whole whenever no reducer is in flight. */
void reduce_end(struct access *access);

#endif
