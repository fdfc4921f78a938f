/* The summary's time by layer. */
#ifndef PROFILER_LAYERS_H
#define PROFILER_LAYERS_H

#include "profiler/summary.h"
#include "profiler/trace.h"

json_t *find_layers(const struct trace *trace);

#endif
