/* The summary's reasons why workers waited. */
#ifndef PROFILER_WAITING_H
#define PROFILER_WAITING_H

#include "profiler/summary.h"
#include "profiler/trace.h"

json_t *find_waiting(const struct trace *trace);

#endif
