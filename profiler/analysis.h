/* All that a report says. The figures are gathered in `summary`, which is what --json prints and
 * what the other forms are made from; docs/profiling.md lists its members. */
#ifndef PROFILER_ANALYSIS_H
#define PROFILER_ANALYSIS_H

#include "profiler/bounds.h"
#include "profiler/summary.h"

/* The work of one name. */
struct tally {
    uint32_t name;
    enum kind kind;
    size_t count, on_path;
    double total, median, longest, path;
    double blocked, preempted;
    struct load load; /* if they are ops */
};

struct analysis {
    struct trace trace;
    struct graph graph;
    double *work, *on_path;      /* of each span */
    double *blocked, *preempted; /* of that work */
    struct tally *tallies;       /* of each string */
    json_t *summary;
};

/* As trace_read(). The summary has no findings yet. */
bool analyse(struct analysis *analysis, char *const paths[], size_t n);
void analysis_free(struct analysis *analysis);

/* The next entry of the critical path from `*position`, which starts at 0; NULL at its end. They
 * are kept out of the summary, as there may be millions. */
json_t *analysis_next_on_path(const struct analysis *analysis, size_t *position);

#endif
