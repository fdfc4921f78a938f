/* Small helpers that every layer uses. */
#ifndef BASE_UTIL_H
#define BASE_UTIL_H

#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define CACHE_LINE 64
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ORDER_OF(a, b) (((a) > (b)) - ((a) < (b))) /* for qsort() */
#define CEIL_DIV(a, b) ((a) / (b) + ((a) % (b) != 0))
#define ROUND_UP(a, b) (((a) + (b)-1) / (b) * (b))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define COLD __attribute__((cold, noinline))

/* Start to fetch a cache line for writing. Any address will do. */
static ALWAYS_INLINE void prefetch(const void *address)
{
#ifdef __x86_64__
    __asm__("prefetchw (%0)" : : "r"(address)); /* the builtin would need a newer baseline */
#else
    __builtin_prefetch(address, 1);
#endif
}

/* An address that may be outside any object, and is only for fetching. */
static ALWAYS_INLINE const char *beyond(const void *address, ptrdiff_t bytes)
{
    return (const char *)((uintptr_t)address + (uintptr_t)bytes); /* NOLINT(*-no-int-to-ptr) */
}

/* Start to fetch a line into the second-level cache, for reading. */
static ALWAYS_INLINE void fetch(const void *address, ptrdiff_t bytes)
{
    __builtin_prefetch(beyond(address, bytes), 0, 2);
}

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

/* Doubly linked lists of structs that have `previous` and `next`. */
#define LIST_PUSH(head, item)          \
    do {                               \
        (item)->previous = NULL;       \
        (item)->next = (head);         \
        if (head)                      \
            (head)->previous = (item); \
        (head) = (item);               \
    } while (0)
#define LIST_UNLINK(head, item)                                                 \
    do {                                                                        \
        *((item)->previous ? &(item)->previous->next : &(head)) = (item)->next; \
        if ((item)->next)                                                       \
            (item)->next->previous = (item)->previous;                          \
    } while (0)

static inline int64_t clock_read(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

#endif
