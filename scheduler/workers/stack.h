/* Stacks that grow. A task that waits runs other tasks on top of itself, so the program decides how
 * deep a thread's stack gets. When the one in use runs short, the wait moves to a new one. */
#ifndef SCHEDULER_WORKERS_STACK_H
#define SCHEDULER_WORKERS_STACK_H

#include "base/util.h"

#include <rill/status.h>

/* The addresses at which the stack in use has enough left for a task. Only its thread uses this. */
struct stack {
    uintptr_t floor, span;
};

/* A stack of unknown extent, such as a coroutine's, is always short. The builtin gives the frame's
 * address without the cost of a frame pointer. */
static ALWAYS_INLINE bool stack_is_short(const struct stack *stack)
{
    return (uintptr_t)__builtin_dwarf_cfa() - stack->floor >= stack->span;
}

/* Describe the calling thread's own stack. */
void stack_measure(struct stack *stack);

/* Allocate a stack unless `*spare` is one. Sets no message. */
bool stack_reserve(void **spare);

/* Call `function` on the stack in `*spare`, which holds one again afterwards. */
void stack_switch(struct stack *stack, void **spare, void (*function)(void *), void *arg);

/* Call it on the stack at `memory`, as a fiber that the switch does not order with the caller; see
 * fibers.h. */
void stack_switch_to_fiber(struct stack *stack, void *memory, void *fiber, void (*function)(void *),
                           void *arg);

/* Accepts NULL. */
void stack_free(void *spare);

#endif
