/* All that a report says. The figures are gathered in `summary`, which is what --json prints and
 * what the other forms are made from; docs/profiling.md lists its members. */
#ifndef PROFILER_ANALYSIS_H
#define PROFILER_ANALYSIS_H

#include "profiler/graph.h"

/* The work of one name. */
struct tally {
    uint32_t name;
    enum kind kind;
    size_t count, on_path;
    double total, median, longest, path;
};

struct analysis {
    struct trace trace;
    struct graph graph;
    double *work, *on_path; /* of each span */
    struct tally *tallies;  /* of each string */
    json_t *summary;
};

/* As trace_read(). */
bool analyse(struct analysis *analysis, char *const paths[], size_t n);
void analysis_free(struct analysis *analysis);

/* The next entry of the critical path from `*position`, which starts at 0; NULL at its end. They
 * are kept out of the summary, as there may be millions. */
json_t *analysis_next_on_path(const struct analysis *analysis, size_t *position);

static inline double microseconds(double nanoseconds)
{
    return __builtin_round(nanoseconds) / 1000;
}

static inline double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static inline const char *string_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

/* Each item of the list `key`, and its index `i`. */
#define FOR_EACH_IN(item, object, key) \
    for (size_t i = 0; ((item) = json_array_get(json_object_get(object, key), i)); i++)

/* Sorts an array of objects by a number of theirs, largest first. */
void rank_by(json_t *array, const char *key);

json_t *find_layers(const struct trace *trace);
json_t *find_waiting(const struct trace *trace);
json_t *find_findings(const struct analysis *analysis);

#endif
