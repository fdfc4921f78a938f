/* Of numbered items that run side by side, the first to fail. Earlier ones still run, so the
 * failure that is reported does not depend on the schedule. */
#ifndef SCHEDULER_SUBMISSION_FIRST_FAILURE_H
#define SCHEDULER_SUBMISSION_FIRST_FAILURE_H

#include "base/spin.h"
#include "base/status.h"

struct first_failure {
    atomic_size_t sound; /* the items before the first that has failed */
    struct spin lock;    /* for storing that, and the failure */
    struct failure *failure;
};

static inline bool first_failure_allows(struct first_failure *first, size_t item)
{
    return item < atomic_load(&first->sound);
}

/* With this thread's last message. */
static inline void first_failure_note(struct first_failure *first, size_t item, rill_status status)
{
    struct failure *failure = failure_new(status, "%s", rill_last_error());
    spin_lock(&first->lock);
    if (first_failure_allows(first, item)) {
        struct failure *later = first->failure;
        first->failure = failure;
        atomic_store(&first->sound, item);
        failure = later;
    }
    spin_unlock(&first->lock);
    failure_release(failure);
}

/* Once all have ended: report it, if there is one. */
static inline rill_status first_failure_end(struct first_failure *first)
{
    rill_status status = failure_report(first->failure);
    failure_release(first->failure);
    return status;
}

#endif
