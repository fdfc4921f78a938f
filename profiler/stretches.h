/* Which spans a thread was in during an interval, and so where it was off its CPU. */
#ifndef PROFILER_STRETCHES_H
#define PROFILER_STRETCHES_H

#include "profiler/trace.h"

/* Unbroken time of a span's own. Span 0 is time between spans. */
struct stretch {
    uint32_t span;
    double end, length;
};

/* In no order. To be freed. */
struct stretch *find_stretches(const struct trace *trace, struct interval when, size_t *count);

/* An absence's share in the stretch that ends at `time`. */
struct stall {
    uint32_t span;
    uint16_t track;
    double time, blocked, preempted;
    bool awaits_disk;
};

/* To be freed. */
struct stall *find_stalls(const struct trace *trace, size_t *count);

#endif
