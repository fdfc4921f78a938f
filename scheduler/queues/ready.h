/* Where a call goes once nothing blocks it, and who is woken for it.
 *
 * A worker whose deque or inbox may have an entry is in the runtime's `stocked`, and guests have
 * one flag for all, so thieves look at no empty queue. Whoever adds an entry then sets the bit.
 * Only a thief that is about to sleep clears it, and then looks again.
 */
#ifndef SCHEDULER_QUEUES_READY_H
#define SCHEDULER_QUEUES_READY_H

#include "scheduler/queues/mailbox.h"
#include "scheduler/tasks/order.h"

/* Hand over calls that the caller owns. */
void ready_add(struct worker *self, rill_call *call);
void ready_add_all(struct worker *self, struct call_list *calls);

/* The same, but return one for `self` to run next, if it would be the first choice anyway. */
rill_call *ready_keep_one(struct worker *self, struct call_list *calls);

/* ready_add() for a call with no data or priority, which that worker gets if it is idle. */
void ready_offer(struct worker *self, rill_call *call, size_t worker);

/* Have a worker finish a call that has nothing left to do. The caller needs no seat. */
void ready_return(rill_runtime *rt, rill_call *call);

/* Wake someone for an entry near that worker. `call` is a hint of what it is, or NULL. */
void ready_announce(rill_runtime *rt, size_t near, const rill_call *call);

/* For a full deque. False if there is no memory. */
bool ready_make_room(struct worker *self);

/* Add an entry to its own deque, and tell nobody. False if there is no memory. */
static ALWAYS_INLINE bool ready_push(struct worker *self, rill_call *call)
{
    return deque_push(&self->deque, call) ||
           (ready_make_room(self) && deque_push(&self->deque, call));
}

/* Whether any queue has an entry. */
bool ready_any(const rill_runtime *rt);

static inline int64_t seat_entries(const struct worker *seat)
{
    int64_t length = deque_length(&seat->deque);
    bool has_mail = atomic_load(&seat->inbox->best) != MAILBOX_EMPTY;
    return MAX(length, 0) + (has_mail ? (int64_t)MAX(LOAD_RELAXED(&seat->inbox->length), 1) : 0);
}

#endif
