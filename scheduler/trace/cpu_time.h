/* Recording when a thread was off its CPU, and whether it was blocked or preempted.
 *
 * A thread's CPU time costs a system call to read, so it is read where a span starts or ends, and
 * only if the last reading is old. Whatever took long ends in a reading, and so is told apart. */
#ifndef SCHEDULER_TRACE_CPU_TIME_H
#define SCHEDULER_TRACE_CPU_TIME_H

#include "scheduler/trace/recorder.h"

enum { READING_INTERVAL = 500 * MICROSECOND };

int64_t cpu_time_read(struct tracer *tracer, int64_t now);

/* On the tracer's own thread, with its sheet closed. Returns the time after any reading. */
static inline int64_t cpu_time_note(struct tracer *tracer, int64_t now)
{
    return UNLIKELY(now - tracer->reading.time >= READING_INTERVAL) ? cpu_time_read(tracer, now)
                                                                    : now;
}

#endif
