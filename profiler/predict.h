/* The run on other numbers of workers. */
#ifndef PROFILER_PREDICT_H
#define PROFILER_PREDICT_H

#include "profiler/graph.h"

/* An object with the summary's `predicted` and `assumptions`. */
json_t *predict(const struct graph *graph);

#endif
