/* What Rill tells the sanitizer that a program was built with; see docs/debugging.md.
 *
 * The references are weak, so they are NULL in any other program, and each function here then
 * costs one test.
 */
#ifndef BASE_SANITIZERS_H
#define BASE_SANITIZERS_H

#include "base/util.h"

#include <stdbool.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define WEAK __attribute__((weak))
WEAK void __asan_poison_memory_region(const volatile void *start, size_t bytes);
WEAK void __asan_unpoison_memory_region(const volatile void *start, size_t bytes);
WEAK void __tsan_acquire(void *clock);
WEAK void __tsan_release(void *clock);
WEAK void __tsan_mutex_destroy(void *clock, unsigned flags);
WEAK void *__tsan_get_current_fiber(void);
WEAK void *__tsan_create_fiber(unsigned flags);
WEAK void __tsan_destroy_fiber(void *fiber);
WEAK void __tsan_switch_to_fiber(void *fiber, unsigned flags);
WEAK void __tsan_set_fiber_name(void *fiber, const char *name);
WEAK void AnnotateIgnoreWritesBegin(const char *file, int line);
WEAK void AnnotateIgnoreWritesEnd(const char *file, int line);
WEAK void AnnotateIgnoreSyncBegin(const char *file, int line);
WEAK void AnnotateIgnoreSyncEnd(const char *file, int line);
WEAK void AnnotateBenignRaceSized(const char *file, int line, const volatile void *start,
                                  size_t bytes, const char *description);
#undef WEAK

#ifndef __has_feature
#define __has_feature(feature) 0
#endif
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* ---- AddressSanitizer ---- */

static ALWAYS_INLINE bool under_asan(void)
{
    return UNLIKELY(__asan_poison_memory_region);
}

/* Have any use of these bytes reported, until they are unpoisoned. */
static inline void asan_poison(const void *start, size_t bytes)
{
    if (under_asan())
        __asan_poison_memory_region(start, bytes);
}

static inline void asan_unpoison(const void *start, size_t bytes)
{
    if (under_asan())
        __asan_unpoison_memory_region(start, bytes);
}

/* ---- ThreadSanitizer ---- */

/* False if Rill itself is instrumented. ThreadSanitizer then sees its atomics, and annotations
 * would only hide its own races. */
static ALWAYS_INLINE bool under_tsan(void)
{
#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
    return false;
#else
    return UNLIKELY(__tsan_acquire);
#endif
}

/* Any address can name a clock. What comes before a release of it happens before what comes after
 * a later acquire. A clock in the heap ends when its block is freed. */
static ALWAYS_INLINE void tsan_release(const void *clock)
{
    if (under_tsan())
        __tsan_release((void *)clock);
}

static ALWAYS_INLINE void tsan_acquire(const void *clock)
{
    if (under_tsan())
        __tsan_acquire((void *)clock);
}

/* Between these two, ThreadSanitizer sees neither accesses nor locks. */
static inline void tsan_hide(void)
{
    if (under_tsan()) {
        AnnotateIgnoreWritesBegin("", 0); /* which covers reads too */
        AnnotateIgnoreSyncBegin("", 0);
    }
}

static inline void tsan_show(void)
{
    if (under_tsan()) {
        AnnotateIgnoreSyncEnd("", 0);
        AnnotateIgnoreWritesEnd("", 0);
    }
}

/* Forget the releases so far, because the address has a new owner. */
static inline void tsan_reset(const void *clock)
{
    if (under_tsan()) {
        tsan_hide(); /* it would count as a write */
        __tsan_mutex_destroy((void *)clock, 0);
        tsan_show();
    }
}

#endif
