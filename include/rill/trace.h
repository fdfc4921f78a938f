/* Recording a run, for `rill report` or a viewer of Chrome traces. Any thread may call these. */
#ifndef RILL_TRACE_H
#define RILL_TRACE_H

#include <rill/runtime.h>

RILL_BEGIN_DECLS

/**
 * Record into a file from now on, as the option `trace` does. Fails if `rt` is recording. What the
 * file holds stays until a task, a span or a point has been recorded, or until rill_trace_stop().
 */
RILL_API rill_status rill_trace_start(rill_runtime *rt, const char *path);

/**
 * Complete the file, and report any write to it that has failed. It waits for the devices' queues,
 * but not for tasks: those that have not ended are left out. Does nothing if `rt` is not recording.
 */
RILL_API rill_status rill_trace_stop(rill_runtime *rt);

/** Whether `rt` is recording, and so whether an annotation is worth making. */
RILL_API bool rill_trace_is_on(const rill_runtime *rt);

/** The time, in nanoseconds from some moment in the past. */
RILL_API int64_t rill_trace_clock(void);

/** If `rt` is recording, add a span from `start`, a rill_trace_clock(), to now. */
RILL_API rill_status rill_trace_span(rill_runtime *rt, const char *name, int64_t start);

/** If `rt` is recording, add a point to a curve. `value` must be finite. */
RILL_API rill_status rill_trace_counter(rill_runtime *rt, const char *name, double value);

RILL_END_DECLS
#endif
