/* A lock for brief work. Unlike a mutex, it is released by a plain store, which a small message
 * notices. The exchange acquires what that store releases. */
#ifndef CLUSTER_LOCK_H
#define CLUSTER_LOCK_H

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

/* ThreadSanitizer's, in a program that was built with it. It cannot see the atomics here. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak)) void __tsan_acquire(void *lock), __tsan_release(void *lock);

/* One that is all zeros is free. */
struct lock {
    atomic_bool is_held;
};

static inline bool lock_try(struct lock *lock)
{
    bool is_ours = !atomic_load_explicit(&lock->is_held, memory_order_relaxed) &&
                   !atomic_exchange_explicit(&lock->is_held, true, memory_order_acquire);
    if (__tsan_acquire && is_ours)
        __tsan_acquire(lock);
    return is_ours;
}

static inline void lock_take(struct lock *lock)
{
    while (!lock_try(lock))
        sched_yield();
}

static inline void lock_release(struct lock *lock)
{
    if (__tsan_release)
        __tsan_release(lock);
    atomic_store_explicit(&lock->is_held, false, memory_order_release);
}

#endif
