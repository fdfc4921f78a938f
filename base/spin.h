/* A lock for a few instructions' work. Locking acquires what the last unlock released. */
#ifndef BASE_SPIN_H
#define BASE_SPIN_H

#include "base/sanitizers.h"
#include "base/util.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

struct spin {
    atomic_bool held;
};

static inline void cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

static inline bool spin_try_lock(struct spin *spin)
{
    return !atomic_exchange_explicit(&spin->held, true, memory_order_acquire);
}

static inline void spin_lock(struct spin *spin)
{
    while (UNLIKELY(!spin_try_lock(spin))) {
        for (int tries = 0; atomic_load_explicit(&spin->held, memory_order_relaxed); tries++) {
            if (tries < 200)
                cpu_relax();
            else
                sched_yield(); /* the holder has lost its CPU */
        }
    }
}

static inline void spin_unlock(struct spin *spin)
{
    atomic_store_explicit(&spin->held, false, memory_order_release);
}

/* Drop `n` references; true if they were the last. Nobody can add to a count that the caller alone
 * holds, so that needs no locked instruction. The load acquires what the other drops released. */
static inline bool drop_references(atomic_size_t *count, size_t n)
{
    return atomic_load_explicit(count, memory_order_acquire) == n ||
           atomic_fetch_sub(count, n) == n;
}

static inline bool drop_reference(atomic_size_t *count)
{
    return drop_references(count, 1);
}

/* The same where ThreadSanitizer sees it, for what may keep the program's own memory alive. */
static inline bool drop_visibly(atomic_size_t *count, size_t n)
{
    tsan_release(count);
    if (!drop_references(count, n))
        return false;
    tsan_acquire(count);
    return true;
}

/* For hints, and for values that a lock or another atomic already orders. */
#define LOAD_RELAXED(object) atomic_load_explicit(object, memory_order_relaxed)
#define STORE_RELAXED(object, value) atomic_store_explicit(object, value, memory_order_relaxed)

#endif
