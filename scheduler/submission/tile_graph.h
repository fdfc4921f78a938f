/* A kernel's graph of tasks on tiles; see run_tiles() in rill_host. */
#ifndef SCHEDULER_SUBMISSION_TILE_GRAPH_H
#define SCHEDULER_SUBMISSION_TILE_GRAPH_H

#include <rill/backend.h>

rill_status tile_graph_run(rill_runtime *rt, size_t n_tiles, const rill_tile_task tasks[],
                           size_t count, rill_part_fn *part, void *context);

#endif
