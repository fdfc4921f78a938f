/* An item's failure, as the batch's user is told of it. */
#ifndef BATCH_FAILURES_H
#define BATCH_FAILURES_H

#include "batch/state.h"

#include <rill/batch.h>

extern const char *const stage_names[STAGES];

/* Its message is also this thread's last error, and is copied to `message`. `name` may be NULL. */
rill_batch_failure failure_describe(uint64_t index, const char *name, enum stage stage,
                                    rill_status status, const char *cause,
                                    char message[MESSAGE_SIZE]);

#endif
