#include "scheduler/execution/poll.h"

#include "scheduler/trace/spans.h"

void wait_poll(struct worker *self)
{
    const rill_options *settings = &self->rt->settings;
    int64_t start = trace_start(self->rt);
    signals_before_work(self);
    rill_call *outer = self->current;
    self->current = NULL; /* it is a callback, and no part of the task that waits */
    self->depth++;
    settings->poll(settings->poll_context);
    self->depth--;
    self->current = outer;
    if (start && clock_now() - start >= BRIEF_TASK)
        trace_span(&self->trace, "bookkeeping", "poll", start);
}
