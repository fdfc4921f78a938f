/* Reading trace files. */
#ifndef PROFILER_LOAD_H
#define PROFILER_LOAD_H

#include "profiler/trace.h"

/* Says on stderr what is wrong with the files; false if they are no use. Free it either way. */
bool trace_read(struct trace *trace, char *const paths[], size_t n);

#endif
