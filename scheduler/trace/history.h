/* A datum forgets finished tasks, so a recording keeps their ids beside it: those of the latest set
 * that shares the datum, and of the set before. Large sets shrink to joins, so memory stays
 * bounded, and a task adds only a few edges. A history starts as NULL, ends in free(), and has no
 * lock. */
#ifndef SCHEDULER_TRACE_HISTORY_H
#define SCHEDULER_TRACE_HISTORY_H

#include <stdbool.h>
#include <stdint.h>

struct history;
struct traced;
struct tracer;

/* Make the task come after what it must, and note it. If it `shares`, it joins a latest set that
 * has the same mode. */
void history_note(struct tracer *tracer, struct traced *t, struct history **history, unsigned mode,
                  bool shares);

void history_depend_on_latest(struct tracer *tracer, struct traced *t, const struct history *h);

/* Note the RILL_COMMUTE task that is running, and return the one before it, or 0. */
uint64_t history_swap_commuter(struct history *h, uint64_t id);

#endif
