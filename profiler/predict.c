#include "profiler/predict.h"

#include "profiler/summary.h"

#include <math.h>
#include <string.h>

enum { MOST_PREDICTED = 128 };

/* What tasks wait for, such as a lock or a disk, does not grow with the workers. Returns
 * whether there are any such. */
static bool confine_blockers(const struct graph *g, struct node nodes[])
{
    const struct trace *t = g->trace;
    double *excess = NEW(double, t->n_strings); /* of each name's blocked time, over a fifth */
    for (size_t u = 1; u < g->n_nodes; u++)
        if (nodes[u].is_work && nodes[u].resource == A_WORKER)
            excess[t->spans[nodes[u].span].name] += g->histories[u].blocked - nodes[u].time / 5;
    bool has_any = false;
    for (struct node *node = nodes; node < nodes + g->n_nodes; node++) {
        if (node->is_work && node->resource == A_WORKER && excess[t->spans[node->span].name] > 0) {
            node->resource = A_WORKER_OF_THE_RUN;
            has_any = true;
        }
    }
    free(excess);
    return has_any;
}

/* A kernel is cut for the workers that there are, down to pieces of about this size. */
static void cut_ops_finer(const struct graph *g, struct node nodes[])
{
    enum { A_PIECE = 50 * MICROSECOND };
    for (size_t u = 1; u < g->n_nodes; u++)
        if (g->histories[u].loop && nodes[u].pieces > 1 &&
            g->trace->spans[nodes[u].span].kind == OP)
            nodes[u].pieces =
                (uint32_t)fmax(nodes[u].pieces, fmin(nodes[u].time / A_PIECE, 2 * MOST_PREDICTED));
}

static json_t *assumptions(const struct trace *t, bool has_blockers)
{
    char memory[96] = "memory and the submit window set no limit";
    if (t->machine.bandwidth > 0)
        snprintf(memory, sizeof memory, "ops share the %.0f GB/s that this machine's memory gave",
                 t->machine.bandwidth);
    return json_sprintf(
        "tasks take as long as they did, with a CPU each; your loops keep their pieces; "
        "devices and the program's own time stay as they are; %s%s%s",
        memory, has_blockers ? "; no more of the tasks that block run at once" : "",
        t->n_files > 1 ? "; a worker may run any rank's task" : "");
}

json_t *predict(const struct graph *g)
{
    struct node *nodes = memcpy(NEW(struct node, g->n_nodes), g->nodes, g->n_nodes * sizeof *nodes);
    for (size_t u = 1; u < g->n_nodes; u++)
        nodes[u].time = fmax(nodes[u].time - g->histories[u].preempted, 0);
    json_t *predicted = json_array();
    bool has_blockers = false;
    for (size_t workers = 1; workers <= MOST_PREDICTED; workers *= 2) {
        if (workers > g->trace->workers && workers / 2 <= g->trace->workers) {
            has_blockers = confine_blockers(g, nodes);
            cut_ops_finer(g, nodes);
        }
        json_array_append_new(predicted,
                              json_pack("{sI sf}", "workers", (json_int_t)workers, "wall_us",
                                        microseconds(simulate(g, nodes, workers))));
    }
    free(nodes);
    return must(json_pack("{so so}", "predicted", predicted, "assumptions",
                          assumptions(g->trace, has_blockers)));
}
