/* Graphs: tasks recorded once and submitted many times. */
#ifndef RILL_GRAPH_H
#define RILL_GRAPH_H

#include <rill/task.h>

RILL_BEGIN_DECLS

typedef struct rill_graph rill_graph;

/** An empty graph. One thread at a time adds to it. */
RILL_API rill_graph *rill_graph_new(rill_runtime *rt);

/**
 * Record a task, which cannot use events, without running it. The graph copies its name and
 * argument, and keeps its data alive. After a refusal, every replay refuses all the tasks.
 */
RILL_API rill_status rill_graph_add(rill_graph *graph, const rill_task *task);

/**
 * Submit the recorded tasks to `group`, as rill_submit() would one by one. Short ones may run
 * before it returns. Several threads may replay a graph at once, as long as none is adding to it.
 */
RILL_API rill_status rill_graph_replay(const rill_graph *graph, rill_group *group);

/** Does not wait: replays in flight do not need the graph. */
RILL_API void rill_graph_free(rill_graph *graph);

RILL_END_DECLS
#endif
