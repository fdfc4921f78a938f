/* The summary's advice, from the rest of it. */
#ifndef PROFILER_FINDINGS_FINDINGS_H
#define PROFILER_FINDINGS_FINDINGS_H

#include "profiler/analysis.h"

json_t *find_findings(const struct analysis *analysis);

#endif
