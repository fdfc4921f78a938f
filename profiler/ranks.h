/* The files that a trace is read from: one, or one for each rank of a run over MPI. */
#ifndef PROFILER_RANKS_H
#define PROFILER_RANKS_H

#include "profiler/trace.h"

struct source {
    const char *path;
    size_t first_span, first_point, first_track;
    size_t rank, ranks; /* the latter is 0 if the file does not say */
    double met_at;      /* on its own clock, a moment that all ranks shared */
};

/* For the file that was read last. */
void source_find_rank(struct source *source, const struct trace *trace);

/* Says on stderr what is amiss. */
bool sources_belong_together(const struct source sources[], size_t n);

void sources_line_up(const struct source sources[], size_t n, struct trace *trace);

#endif
