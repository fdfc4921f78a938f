#ifndef SCHEDULER_SUBMISSION_PARALLEL_H
#define SCHEDULER_SUBMISSION_PARALLEL_H

#include <rill/backend.h>

/* rill_host.split: a kernel's parts, under the name of the running op. */
rill_status parallel_split(rill_runtime *rt, size_t count, rill_part_fn *part, void *context);

#endif
