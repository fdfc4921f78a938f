/* Ending a recording. */
#ifndef SCHEDULER_API_TRACE_H
#define SCHEDULER_API_TRACE_H

#include <rill/runtime.h>

/* If `rt` is recording, say what the machine had to give. It comes after all that is timed. */
void trace_machine(rill_runtime *rt);

#endif
