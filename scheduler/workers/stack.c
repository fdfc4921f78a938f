#include "scheduler/workers/stack.h"

#include "scheduler/tuning.h"

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

/* ThreadSanitizer keeps a list of frames for each stack, and cannot hold those of several. */
#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
#include <sanitizer/tsan_interface.h>
#define UNDER_TSAN(...) __VA_ARGS__
#else
#define UNDER_TSAN(...)
#endif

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

static void run_on(void *memory)
{
    ucontext_t here, there;
    getcontext(&there);
    there.uc_stack =
        (stack_t){.ss_sp = (char *)memory + GUARD_SIZE, .ss_size = STACK_SIZE - GUARD_SIZE};
    there.uc_link = &here;
    makecontext(&there, start, 0);
    UNDER_TSAN(void *outer = __tsan_get_current_fiber(), *inner = __tsan_create_fiber(0));
    UNDER_TSAN(__tsan_switch_to_fiber(inner, 0));
    swapcontext(&here, &there);
    UNDER_TSAN(__tsan_switch_to_fiber(outer, 0), __tsan_destroy_fiber(inner));
}

void stack_switch(struct stack *stack, void **spare, void (*function)(void *), void *arg)
{
    struct stack outer = *stack;
    void *memory = *spare;
    *spare = NULL;
    *stack = stack_over(memory, STACK_SIZE);
    starting.function = function;
    starting.arg = arg;
    run_on(memory);
    *stack = outer;
    stack_free(*spare);
    *spare = memory;
}
