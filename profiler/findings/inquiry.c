#include "profiler/findings/inquiry.h"

#include <math.h>
#include <string.h>

void inquiry_open(struct inquiry *q, const struct analysis *a)
{
    const struct graph *g = &a->graph;
    double cpus = a->trace.machine.cpus;
    size_t workers = cpus >= 1 ? (size_t)fmin(cpus, (double)a->trace.workers) : a->trace.workers;
    double wall = fmin(simulate(g, g->nodes, workers), a->trace.wall);
    *q = (struct inquiry){
        a,
        &a->trace,
        g,
        workers,
        memcpy(NEW(struct node, g->n_nodes), g->nodes, g->n_nodes * sizeof *g->nodes),
        wall,
        a->trace.wall - wall,
        NEW(struct suspect, a->trace.n_strings)};
}

void inquiry_close(struct inquiry *q)
{
    free((void *)q->nodes);
    free(q->suspects);
    free(q->changes);
}

void inquiry_reset(struct inquiry *q)
{
    for (; q->n_changes; q->n_changes--) {
        const struct change *change = &q->changes[q->n_changes - 1];
        *(struct node *)&q->nodes[change->node] = change->before;
    }
    memset(q->suspects, 0, q->trace->n_strings * sizeof *q->suspects);
    q->count = 0;
    q->total = 0;
}

struct node *mend(struct inquiry *q, uint32_t node)
{
    APPEND(q->changes, q->n_changes) = (struct change){node, q->nodes[node]};
    return (struct node *)&q->nodes[node];
}

void shorten(struct inquiry *q, uint32_t node, double time)
{
    if (time > 0 && q->nodes[node].time > 0) {
        struct node *mended = mend(q, node);
        mended->time = fmax(mended->time - time, 0);
    }
}

void spread(struct inquiry *q, uint32_t node)
{
    struct node *mended = mend(q, node);
    mended->pieces = (uint32_t)MAX(mended->pieces, q->workers);
    mended->resource = A_WORKER;
}

double gain(struct inquiry *q)
{
    double gained = q->n_changes ? q->wall - simulate(q->graph, q->nodes, q->workers) : 0;
    if (gained <= 0)
        return 0;
    q->wall -= gained;
    q->n_changes = 0;
    return gained;
}

double claim(struct inquiry *q, double most)
{
    double claimed = fmin(q->unexplained, most);
    q->unexplained -= claimed;
    return claimed;
}

bool is_notable(const struct inquiry *q, double cost)
{
    return cost >= fmax(q->trace->wall / 10, MILLISECOND);
}

void blame(struct inquiry *q, uint32_t node, double time)
{
    struct suspect *suspect = &q->suspects[q->nodes[node].is_work ? span_of(q, node)->name : 0];
    *suspect = (struct suspect){suspect->time + time, node};
    q->count++;
    q->total += time;
}

uint32_t culprit(const struct inquiry *q)
{
    const struct suspect *most = q->suspects;
    for (const struct suspect *s = q->suspects; s < q->suspects + q->trace->n_strings; s++)
        most = s->time > most->time ? s : most;
    return most->node;
}

const struct span *started_by(const struct inquiry *q, uint32_t node)
{
    FOR_EACH_NEXT (v, q->graph, node) {
        const struct span *s = span_of(q, *v);
        if (!q->nodes[*v].is_program &&
            (is_loop(s) || (s->submitted >= 0 && s->submitted == q->graph->histories[node].end)))
            return s;
    }
    return q->trace->spans;
}

enum construct construct_of(const struct inquiry *q, uint32_t node)
{
    const struct span *s = span_of(q, node);
    return s->kind == OP                                          ? AN_OP
           : s->kind == PART || q->graph->histories[node].loop    ? A_LOOP
           : s->kind == STAGE                                     ? A_STAGE
           : s->kind == CALLBACK                                  ? A_CALLBACK
           : s->parent && q->trace->spans[s->parent].kind == TASK ? A_CHILD
                                                                  : A_TASK;
}

bool is_serial_stage(const struct trace *t, const struct span *s)
{
    const char *name = text_of(t, s->name);
    return s->kind == STAGE && (!strcmp(name, "read") || !strcmp(name, "write"));
}
