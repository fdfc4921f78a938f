/* A NUMA domain's shared queue, for calls with a priority and calls sent to their data: a binary
 * heap under a lock, highest priority first and then oldest first.
 *
 * A seat has two. Its inbox has the calls whose data are in its cache. The other has copies of the
 * letters that its tasks have sent. There the latest sender's come first, so a waiting task finds
 * its children however many other letters lie above them.
 */
#ifndef SCHEDULER_QUEUES_MAILBOX_H
#define SCHEDULER_QUEUES_MAILBOX_H

#include "base/spin.h"

#include <rill/task.h>

#define MAILBOX_EMPTY INT64_MIN

struct letter {
    rill_call *call;
    int64_t rank; /* its priority, plus its sender's number times 2^32 if it is a copy */
    uint64_t arrival;
};

struct mailbox {
    /* The first letter's priority. Sequentially consistent, like a deque's `bottom`. */
    _Alignas(CACHE_LINE) _Atomic int64_t best;
    atomic_size_t length;      /* this and the next are hints for thieves */
    _Atomic int64_t move_time; /* see affinity.h */
    struct spin lock;
    struct letter *heap;
    size_t count, capacity;
    uint64_t arrivals;
};

/* False if there is no memory. */
bool mailbox_post(struct mailbox *mailbox, rill_call *call, int32_t priority);

/* Copy the letter that was just posted to a seat's mailbox, if there is memory. */
void mailbox_copy(struct mailbox *mailbox, rill_call *call, int32_t priority, uint64_t sender);

/* Take the best call among the heap's top `reach` that `wanted`, unless it is NULL, accepts. */
rill_call *mailbox_take(struct mailbox *mailbox, size_t reach,
                        bool (*wanted)(rill_call *, const void *), const void *context);

#endif
