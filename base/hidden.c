/* ThreadSanitizer intercepts the C library, so it sees these calls even from a library that is not
 * instrumented. It does not see the atomics that order them, and would report them as races. So the
 * linker sends Rill's calls here, where they are hidden from it.
 *
 * A race needs a write, so these are the functions that write to what Rill's threads may share.
 */
#include "base/sanitizers.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/types.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
 */

/* The slow way is a function of its own, so that the usual one is a test and a jump. `keep` and
 * `give` are what it takes to pass a result on. */
#define WRAP(type, name, parameters, arguments, keep, give)                     \
    type __real_##name parameters;                                              \
    type __wrap_##name parameters;                                              \
    static COLD type hidden_##name parameters                                   \
    {                                                                           \
        tsan_hide();                                                            \
        keep __real_##name arguments;                                           \
        tsan_show();                                                            \
        give;                                                                   \
    }                                                                           \
    __attribute__((used)) type __wrap_##name parameters                         \
    {                                                                           \
        keep(under_tsan() ? hidden_##name arguments : __real_##name arguments); \
        give;                                                                   \
    }
#define HIDE(type, name, parameters, arguments) \
    WRAP(type, name, parameters, arguments, type result =, return result)
#define HIDE_VOID(name, parameters, arguments) WRAP(void, name, parameters, arguments, , return )

/* base/Makefile.mk names the same functions. */
HIDE(void *, malloc, (size_t bytes), (bytes))
HIDE(void *, calloc, (size_t count, size_t size), (count, size))
HIDE(void *, aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes))
HIDE(void *, reallocarray, (void *old, size_t count, size_t size), (old, count, size))
HIDE(char *, strdup, (const char *text), (text))
HIDE(void *, mmap, (void *at, size_t bytes, int access, int flags, int file, off_t offset),
     (at, bytes, access, flags, file, offset))
HIDE_VOID(free, (void *memory), (memory))
HIDE(void *, memcpy, (void *to, const void *from, size_t bytes), (to, from, bytes))
HIDE(void *, memmove, (void *to, const void *from, size_t bytes), (to, from, bytes))
HIDE(void *, memset, (void *to, int value, size_t bytes), (to, value, bytes))
HIDE(void *, mempcpy, (void *to, const void *from, size_t bytes), (to, from, bytes))
HIDE(char *, stpcpy, (char *to, const char *from), (to, from))
HIDE_VOID(qsort, (void *items, size_t count, size_t size, int (*order)(const void *, const void *)),
          (items, count, size, order))
HIDE(int, pthread_mutex_init, (pthread_mutex_t * mutex, const pthread_mutexattr_t *how),
     (mutex, how))
HIDE(int, pthread_cond_init, (pthread_cond_t * bell, const pthread_condattr_t *how), (bell, how))
HIDE(int, vsnprintf, (char *to, size_t room, const char *format, va_list list),
     (to, room, format, list))

int __wrap_snprintf(char *to, size_t room, const char *format, ...);

__attribute__((used)) int __wrap_snprintf(char *to, size_t room, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    int length = __wrap_vsnprintf(to, room, format, list);
    va_end(list);
    return length;
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */
