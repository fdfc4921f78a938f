/* Whether ops are bound by memory or by arithmetic. */
#ifndef PROFILER_BOUNDS_H
#define PROFILER_BOUNDS_H

#include "profiler/graph.h"

/* What one op has done, or several. */
struct load {
    double count, flops, bytes;
    double running, elapsed; /* the first is summed over the workers */
    bool computes, is_on_device;
};

/* Nothing, unless the span is an op's. */
struct load load_of(const struct trace *trace, const struct span *span, double running);
void load_add(struct load *sum, struct load more);

enum bound { UNKNOWN_BOUND, MEMORY_BOUND, ARITHMETIC_BOUND, OVERHEAD_BOUND };
extern const char *const bound_names[OVERHEAD_BOUND + 1]; /* the first is NULL */

enum bound bound_of(const struct machine *machine, const struct load *load);

/* A measurement may have been disturbed, so an op far larger than the cache overrules it. */
void bounds_raise_bandwidth(struct trace *trace);

/* Set the nodes' `memory_time`. `work` is each span's. */
void bounds_add_traffic(struct graph *graph, const double work[]);

#endif
