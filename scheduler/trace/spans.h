/* Recording what is no task: waits, copies, memory and the like. */
#ifndef SCHEDULER_TRACE_SPANS_H
#define SCHEDULER_TRACE_SPANS_H

#include "scheduler/workers/worker.h"

/* The start of a span; 0 if it is not recording. Given 0, the next two do nothing. */
static inline int64_t trace_start(const rill_runtime *rt)
{
    return UNLIKELY(is_recording(rt)) ? clock_now() : 0;
}

/* From `start` to now, on this thread's track. */
void trace_span(struct worker *self, const char *category, const char *name, int64_t start);

/* The same for a wait. If it has seen `group` to its end, it comes after that group's tasks.
 * Those may be sharing `parts` pieces of a loop. */
void trace_wait(struct worker *self, const char *name, int64_t start, rill_group *group,
                size_t parts);

/* A span of no length on this thread's track, if `rt` is recording. */
void trace_moment(rill_runtime *rt, const char *category, const char *name);

/* See rill_host. */
void trace_here(rill_device *device, const rill_span *span);
uint64_t trace_served_task(rill_device *device);

/* On its thread, before the device copies a datum to the host, or with STAYED, from it. */
void trace_copying(rill_device *device, rill_data *data, enum journey journey);

/* A datum has been given bytes on the host while recording, or has lost those that were counted. */
void trace_host_memory(rill_data *data, bool allocated);
void trace_device_memory(rill_device *device);

#endif
