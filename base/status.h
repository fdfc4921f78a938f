/* Messages: this thread's last error, and failures that travel between threads. */
#ifndef BASE_STATUS_H
#define BASE_STATUS_H

#include <rill/status.h>
#include <stdarg.h>
#include <stdatomic.h>

enum { MESSAGE_SIZE = 1024 };

struct last_error {
    uint64_t serial; /* counts failures, so that an old message is not taken for a new one */
    rill_status status;
    char message[MESSAGE_SIZE];
};

struct last_error *last_error(void);
rill_status fail_v(rill_status status, const char *format, va_list args) RILL_PRINTF(2, 0);
rill_status fail_memory(size_t bytes, const char *purpose);
const char *status_text(rill_status status);

/* RILL_ERR_INVALID, for a NULL handle. A failed call most likely gave it, so that is quoted. */
rill_status fail_null(const char *format, ...) RILL_PRINTF(1, 2);

/* RILL_ERR_IO: "cannot ACTION it", with errno's text. */
rill_status fail_io(const char *action);

/* An immutable, counted status and message. */
struct failure {
    atomic_size_t refs;
    atomic_bool seen; /* a caller has been told */
    rill_status status;
    const char *message;
};

/* These never return NULL: without memory they give failure_no_memory. */
extern struct failure failure_no_memory;
struct failure *failure_new(rill_status status, const char *format, ...) RILL_PRINTF(2, 3);
struct failure *failure_from_last_error(void);

/* These accept NULL, which stands for success. */
struct failure *failure_retain(struct failure *failure);
void failure_release(struct failure *failure);
rill_status failure_report(struct failure *failure);

#endif
