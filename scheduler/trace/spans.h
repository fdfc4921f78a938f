/* Recording what is no task: sleeps, limits, counters and the like. */
#ifndef SCHEDULER_TRACE_SPANS_H
#define SCHEDULER_TRACE_SPANS_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

struct recorder;
struct tracer;

/* From `start` to now, on the tracer's track. Does nothing if `start` is 0. */
void trace_span(struct tracer *tracer, const char *category, const char *name, int64_t start);

/* `value` is JSON. */
void trace_counter(struct recorder *r, const char *category, const char *name, const char *value,
                   size_t length);

/* The memory in use at `place`, if a chart would show the change from `shown`. */
void trace_bytes(struct recorder *r, const char *place, size_t bytes, atomic_size_t *shown);

#endif
