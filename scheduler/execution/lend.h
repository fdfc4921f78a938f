/* Running a call on another thread, in place of a submitter that is held at a limit.
 *
 * A call that runs on top of its submitter buries it. If the call then waits for something that the
 * submitter was about to do, no limit can give way. So the submitter runs only functions that have
 * been seen to return. For any other it lends its turn to a thread of the blocking lane, and
 * sleeps. A runtime of one worker has asked for no such thread.
 *
 * A call can wait for the end of a submitter that is a task. It can wait for any other only through
 * a deferral or an acquire, so most programs never lend outside their tasks.
 */
#ifndef SCHEDULER_EXECUTION_LEND_H
#define SCHEDULER_EXECUTION_LEND_H

#include "scheduler/queues/goal.h"
#include "scheduler/queues/lane.h"

enum turn {
    TURN_KEPT,   /* the waiter should run the call */
    TURN_LENT,   /* the call is no longer the waiter's */
    TURN_REFUSED /* it would bury the waiter, and no thread is to be had: the limit gives way */
};

/* For a wait at a limit, which owns the call. It need not ask again for the wait's `trusted`. */
enum turn lend_turn(struct worker *self, struct wait *wait, rill_call *call);

/* The call that has the wait's turn, if any. It is only a hint. */
static inline const rill_call *lend_borrower(const struct worker *self, const struct wait *wait)
{
    return wait->has_lent ? atomic_load(&self->borrower) : NULL;
}

/* For a wait that gives way while a call has its turn: always lend for that function. */
void lend_note_stall(struct worker *self);

/* It runs blocking tasks, and those that have a `lender`. */
extern const struct lane_service blocking_service;

#endif
