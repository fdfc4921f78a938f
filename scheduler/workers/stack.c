#include "scheduler/workers/stack.h"

#include "base/sanitizers.h"
#include "scheduler/tuning.h"

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#define GUARD_SIZE (64 * KIB) /* a whole number of pages on any machine */

static struct stack stack_over(void *bottom, size_t size)
{
    size_t kept = MIN(MAX(size, 2 * STACK_LEAST), STACK_SIZE) / 2;
    return (struct stack){(uintptr_t)bottom + kept, size - MIN(size, kept)};
}

void stack_measure(struct stack *stack)
{
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes))
        return;
    void *bottom;
    size_t size;
    if (!pthread_attr_getstack(&attributes, &bottom, &size))
        *stack = stack_over(bottom, size);
    pthread_attr_destroy(&attributes);
}

bool stack_reserve(void **spare)
{
    if (*spare)
        return true;
    void *memory = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    if (mprotect(memory, GUARD_SIZE, PROT_NONE))
        stack_free(memory);
    else
        *spare = memory;
    return *spare != NULL;
}

void stack_free(void *spare)
{
    if (spare)
        munmap(spare, STACK_SIZE);
}

/* makecontext() can pass no pointers. */
static _Thread_local struct {
    void (*function)(void *);
    void *arg;
} starting;

static void start(void)
{
    starting.function(starting.arg);
}

/* If there is a `fiber`, ThreadSanitizer follows the switch. */
static void run_on(void *memory, void *fiber, unsigned flags)
{
    void *outer = fiber ? __tsan_get_current_fiber() : NULL;
    ucontext_t here, there;
    getcontext(&there);
    there.uc_stack =
        (stack_t){.ss_sp = (char *)memory + GUARD_SIZE, .ss_size = STACK_SIZE - GUARD_SIZE};
    there.uc_link = &here;
    makecontext(&there, start, 0);
    if (fiber)
        __tsan_switch_to_fiber(fiber, flags);
    swapcontext(&here, &there);
    if (fiber)
        __tsan_switch_to_fiber(outer, flags);
}

static void call_on(struct stack *stack, void *memory, void *fiber, unsigned flags,
                    void (*function)(void *), void *arg)
{
    struct stack outer = *stack;
    *stack = stack_over(memory, STACK_SIZE);
    starting.function = function;
    starting.arg = arg;
    run_on(memory, fiber, flags);
    *stack = outer;
}

/* ThreadSanitizer keeps a list of frames for each fiber, and cannot hold those of several stacks.
 * The stack is also a clock, which puts its users in order. */
void stack_switch(struct stack *stack, void **spare, void (*function)(void *), void *arg)
{
    void *memory = *spare, *fiber = __tsan_create_fiber ? __tsan_create_fiber(0) : NULL;
    *spare = NULL;
    tsan_acquire(memory);
    call_on(stack, memory, fiber, 0, function, arg);
    tsan_release(memory);
    if (fiber)
        __tsan_destroy_fiber(fiber);
    stack_free(*spare);
    *spare = memory;
}

void stack_switch_to_fiber(struct stack *stack, void *memory, void *fiber, void (*function)(void *),
                           void *arg)
{
    enum { NO_SYNC = 1 }; /* __tsan_switch_to_fiber_no_sync */
    call_on(stack, memory, fiber, NO_SYNC, function, arg);
}
