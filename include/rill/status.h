/* Statuses and messages, and the macros that the other headers share. */
#ifndef RILL_STATUS_H
#define RILL_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** \cond These serve the headers alone, and may change. */
#define RILL_API __attribute__((visibility("default")))
#define RILL_PRINTF(text, first) __attribute__((format(printf, text, first)))

/* clang-format off */
#ifdef __cplusplus
#define RILL_BEGIN_DECLS extern "C" {
#define RILL_END_DECLS }
#define RILL_ZERO {} /* lets a designated initialiser skip the field without a warning */
/* C++ has no compound literals: this temporary lasts to the end of the full expression. */
template <class T> const T *rill_temporary(const T &value) { return &value; }
#define RILL_SIZED(type, ...) rill_temporary(type{.size = sizeof(type), __VA_ARGS__})
#else
#define RILL_BEGIN_DECLS
#define RILL_END_DECLS
#define RILL_ZERO
#define RILL_SIZED(type, ...) (&(const type){.size = sizeof(type), __VA_ARGS__})
#endif
/* clang-format on */
/** \endcond */

RILL_BEGIN_DECLS

/** Later releases may add errors. */
typedef enum rill_status {
    RILL_OK = 0,
    RILL_ERR_INVALID = 1,     /**< a mistake in the call */
    RILL_ERR_MEMORY = 2,      /**< memory, or a memory budget, ran out */
    RILL_ERR_UNSUPPORTED = 3, /**< this build or device cannot do it */
    RILL_ERR_LIMIT = 4,       /**< past a documented limit */
    RILL_ERR_IO = 5,          /**< a file could not be read or written */
    RILL_ERR_FORMAT = 6,      /**< a file is damaged */
    RILL_ERR_DEVICE = 7,      /**< a device or its driver failed */
    RILL_ERR_TASK = 8,        /**< for tasks to return when no other status fits */
    RILL_ERR_CANCELLED = 9,   /**< see rill_group_cancel() */
    RILL_ERR_TIMEOUT = 10,    /**< see rill_wait_for() */
    RILL_END = 11             /**< no error: what a batch's `read` returns past its last item */
} rill_status;

/** The message of this thread's last failed call; "" if none. Valid until its next Rill call. */
RILL_API const char *rill_last_error(void);

/** Set this thread's message and return `status`. An argument may be rill_last_error(). */
RILL_API rill_status rill_fail(rill_status status, const char *format, ...) RILL_PRINTF(2, 3);

RILL_END_DECLS
#endif
