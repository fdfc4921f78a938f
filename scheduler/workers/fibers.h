/* ThreadSanitizer takes all that one thread does to be in order, so it would miss a race between
 * two tasks that happen to share a worker. A fiber is a thread in its eyes alone: tasks that run on
 * different ones are ordered only by what tasks/races.h tells it.
 *
 * A runtime has a fixed number, and lends the one that has been idle longest. Each has a stack, or
 * the local variables of two tasks would seem to race. Serves any thread.
 */
#ifndef SCHEDULER_WORKERS_FIBERS_H
#define SCHEDULER_WORKERS_FIBERS_H

#include "scheduler/workers/stack.h"

/* NULL, with the message set, on failure. */
struct fibers *fibers_new(void);

/* Accepts NULL. */
void fibers_free(struct fibers *fibers);

/* Call `function` on this thread, whose stack is `stack`, as a fiber that is called `name`. It gets
 * the one that `owner` had last, if it can. With no fiber to be had, it is simply called. */
void fibers_call(struct fibers *fibers, struct stack *stack, const void *owner, const char *name,
                 void (*function)(void *), void *arg);

/* The address stands for a new owner from now on. */
void fibers_forget(struct fibers *fibers, const void *owner);

#endif
