/* What had to come after what. A task, or a caller's program, is cut into a chain of nodes at each
 * submit and wait within it; its copies, compiles and kernels are nodes too. Node 0 means none. */
#ifndef PROFILER_GRAPH_H
#define PROFILER_GRAPH_H

#include "profiler/trace.h"

/* What a node needs to itself: one of these, or else a device's track, as FIRST_DEVICE plus its
 * index. The third does not grow in number with the simulated workers. */
enum { NOTHING, A_WORKER, A_WORKER_OF_THE_RUN, FIRST_DEVICE };

/* A straggler takes this many times as long as its like. */
enum { FAR_LONGER = 4 };

struct node {
    double time;
    float overhead;
    float memory_time; /* that its traffic takes, at the memory's full bandwidth */
    uint32_t span;     /* whose time it is; in a program, the last wait */
    uint32_t pieces;   /* that may run at once */
    uint32_t resource : 24;
    bool is_work : 1, is_program : 1;
    bool resumes : 1; /* it already has its thread */
};

/* Where a program's own code stands. */
enum phase { AT_THE_START, BETWEEN_SUBMITS, BETWEEN_WAITS, AT_THE_END };

/* How a node ran, which no simulation needs. */
struct history {
    double end;
    float blocked, preempted; /* of its time */
    bool awaits_disk;         /* that is why it was blocked */
    uint32_t loop;            /* the span, if it is pieces of one */
    enum phase phase;
};

struct range {
    uint32_t begin, end;
};

struct path {
    uint32_t *nodes; /* in order, with those that are no work */
    size_t count;
    double length;
};

struct graph {
    const struct trace *trace;
    struct node *nodes;
    struct history *histories; /* of each node */
    size_t n_nodes;
    struct range *code;          /* of each span: the nodes that have its own time, in order */
    uint32_t *first_next, *next; /* the nodes that follow each; there is no cycle */
    uint32_t *n_before, *order;
    struct path path; /* the critical one */
    double work;
    double overhead;          /* of taking one task from a queue */
    double preempted_between; /* the workers' time without a CPU that is in no node */
};

#define FOR_EACH_NEXT(v, graph, u)                                   \
    for (const uint32_t *v = (graph)->next + (graph)->first_next[u]; \
         v < (graph)->next + (graph)->first_next[(u) + 1]; v++)

struct edge {
    uint32_t from, to;
};

void graph_build(struct graph *graph, const struct trace *trace);
void graph_free(struct graph *graph);

/* The node that has a span's own time just before `time`; 0 if there is none. */
uint32_t graph_node_at(const struct graph *graph, uint32_t span, double time);

/* ---- path.c ---- */

/* Takes in the edges, and finds the critical path. */
void graph_connect(struct graph *graph, const struct edge edges[], size_t n_edges);

/* The longest, with `nodes` in place of the graph's own. Its list is to be freed. */
struct path path_find(const struct graph *graph, const struct node nodes[]);

/* With no end of workers. */
static inline double least_time(const struct node *node)
{
    return node->is_work ? node->time / node->pieces : 0;
}

/* The next work on the path from `*position`, which starts at 0: its span, and how much of the
 * path that takes. 0 at the end. */
uint32_t path_next(const struct graph *graph, size_t *position, double *time);

/* The edges as they are drawn: between spans, sorted, and each once. To be freed. */
struct edge *graph_links(const struct graph *graph, size_t *count);
int edge_order(const void *first, const void *second);

/* ---- simulate.c ---- */

/* The wall time, with `nodes` in place of the graph's own. */
double simulate(const struct graph *graph, const struct node nodes[], size_t workers);

#endif
