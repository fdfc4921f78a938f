/* Calling the runtime's `poll`. */
#ifndef SCHEDULER_EXECUTION_POLL_H
#define SCHEDULER_EXECUTION_POLL_H

#include "scheduler/workers/worker.h"

/* It must be set. */
void wait_poll(struct worker *self);

static inline void poll_if_asked(struct worker *self)
{
    if (UNLIKELY(self->rt->settings.poll))
        wait_poll(self);
}

#endif
