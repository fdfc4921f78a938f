/* Recording spans as Chrome trace JSON. Each worker fills a buffer of its own and appends it to
 * the file when it is full, so memory stays bounded however long the run is. */
#ifndef SCHEDULER_TRACE_H
#define SCHEDULER_TRACE_H

#include <rill/backend.h>

struct worker;

rill_status trace_open(rill_runtime *rt);

/* `device` owns the span's queue, if it has one. Only while `rt->trace` is set. */
void trace_span(struct worker *self, const rill_device *device, const rill_span *span);

struct traced_item {
    uint64_t batch, index;
    const char *name; /* may be NULL */
    bool is_first, is_last;
};

/* A span on this thread's track that is a stage of a batch's item, with an arrow to its next. */
void trace_item(struct worker *self, const rill_span *span, const struct traced_item *item);

/* trace_span() on a thread that is at work for the device, if its runtime is recording. */
void trace_here(rill_device *device, const rill_span *span);

/* A span of no length on this thread's track, if `rt` is recording. */
void trace_moment(rill_runtime *rt, const char *category, const char *name);

/* Once the workers have stopped. Reports a write that failed at any time. */
rill_status trace_close(rill_runtime *rt);

#endif
