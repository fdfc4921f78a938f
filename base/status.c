#include "base/status.h"

#include "base/util.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local struct last_error latest;

struct failure failure_no_memory = {.status = RILL_ERR_MEMORY, .message = "out of memory"};

struct last_error *last_error(void)
{
    return &latest;
}

const char *rill_last_error(void)
{
    return latest.message;
}

rill_status fail_v(rill_status status, const char *format, va_list args)
{
    char text[MESSAGE_SIZE] = ""; /* an argument may be the message that this replaces */
    if (format)
        vsnprintf(text, sizeof text, format, args);
    snprintf(latest.message, MESSAGE_SIZE, "%s", format ? text : status_text(status));
    latest.status = status;
    latest.serial++;
    return status;
}

rill_status rill_fail(rill_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fail_v(status, format, args);
    va_end(args);
    return status;
}

rill_status fail_memory(size_t bytes, const char *purpose)
{
    return rill_fail(RILL_ERR_MEMORY, "out of memory: %zu bytes for %s", bytes, purpose);
}

rill_status fail_null(const char *format, ...)
{
    static const char quote[] = ", and this thread's last failure was: ";
    char earlier[MESSAGE_SIZE];
    const char *quoted = strstr(latest.message, quote); /* NULLs follow from NULLs */
    snprintf(earlier, sizeof earlier, "%s", quoted ? quoted + strlen(quote) : latest.message);
    va_list args;
    va_start(args, format);
    fail_v(RILL_ERR_INVALID, format, args);
    va_end(args);
    return rill_fail(RILL_ERR_INVALID, "%s%s%s", latest.message, *earlier ? quote : "", earlier);
}

rill_status fail_io(const char *action)
{
    return rill_fail(errno == ENOMEM ? RILL_ERR_MEMORY : RILL_ERR_IO, "cannot %s it: %s", action,
                     strerror(errno));
}

const char *status_text(rill_status status)
{
#define NAMED(status) [status] = #status
    static const char *const names[] = {
        NAMED(RILL_OK),          NAMED(RILL_ERR_INVALID),
        NAMED(RILL_ERR_MEMORY),  NAMED(RILL_ERR_UNSUPPORTED),
        NAMED(RILL_ERR_LIMIT),   NAMED(RILL_ERR_IO),
        NAMED(RILL_ERR_FORMAT),  NAMED(RILL_ERR_DEVICE),
        NAMED(RILL_ERR_TASK),    NAMED(RILL_ERR_CANCELLED),
        NAMED(RILL_ERR_TIMEOUT), NAMED(RILL_END),
    };
    return (size_t)status < COUNT_OF(names) ? names[status] : "an unknown status";
}

struct failure *failure_new(rill_status status, const char *format, ...)
{
    char text[MESSAGE_SIZE];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    size_t bytes = strlen(text) + 1;
    struct failure *failure = malloc(sizeof *failure + bytes);
    if (!failure)
        return &failure_no_memory;
    *failure = (struct failure){.refs = 1, .status = status};
    failure->message = memcpy(failure + 1, text, bytes);
    return failure;
}

struct failure *failure_from_last_error(void)
{
    return failure_new(latest.status, "%s", latest.message);
}

struct failure *failure_retain(struct failure *failure)
{
    if (failure)
        atomic_fetch_add(&failure->refs, 1);
    return failure;
}

void failure_release(struct failure *failure)
{
    if (failure && failure != &failure_no_memory && atomic_fetch_sub(&failure->refs, 1) == 1)
        free(failure);
}

rill_status failure_report(struct failure *failure)
{
    if (!failure)
        return RILL_OK;
    atomic_store(&failure->seen, true);
    return rill_fail(failure->status, "%s", failure->message);
}
