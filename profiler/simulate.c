/* Greedy scheduling: whatever is free takes the node that has been ready for longest. The memory
 * serves one share's traffic after another, and a share does not end before it has been served. */
#include "profiler/graph.h"

struct resource {
    size_t idle;
    uint32_t head, tail;
};

struct progress {
    uint32_t waits_for, link;
    uint16_t unstarted, unfinished; /* shares */
};

struct ending {
    double time;
    uint32_t node;
};

struct simulation {
    const struct node *nodes;
    size_t workers;
    struct progress *progress;
    struct resource *resources;
    struct ending *heap; /* from index 1 */
    size_t running;
    double now, memory_busy_until;
};

static void push(struct simulation *s, struct ending ending)
{
    size_t i = ++s->running;
    for (; i > 1 && s->heap[i / 2].time > ending.time; i /= 2)
        s->heap[i] = s->heap[i / 2];
    s->heap[i] = ending;
}

static struct ending pop(struct simulation *s)
{
    struct ending first = s->heap[1], last = s->heap[s->running--];
    size_t i = 1;
    for (size_t child; (child = 2 * i) <= s->running; i = child) {
        child += child < s->running && s->heap[child + 1].time < s->heap[child].time;
        if (last.time <= s->heap[child].time)
            break;
        s->heap[i] = s->heap[child];
    }
    s->heap[i] = last;
    return first;
}

static uint32_t shares_of(const struct simulation *s, const struct node *node)
{
    bool is_on_workers = node->resource == A_WORKER || node->resource == A_WORKER_OF_THE_RUN;
    return is_on_workers ? (uint32_t)MIN(node->pieces, 2 * s->workers) : 1;
}

static void make_ready(struct simulation *s, uint32_t u)
{
    struct resource *r = &s->resources[s->nodes[u].resource];
    struct progress *p = &s->progress[u];
    p->unstarted = p->unfinished = (uint16_t)shares_of(s, &s->nodes[u]);
    if (r->head && !s->nodes[u].resumes) {
        r->tail = s->progress[r->tail].link = u;
    } else {
        r->tail = r->head ? r->tail : u;
        p->link = r->head;
        r->head = u;
    }
}

static void start_some(struct simulation *s, struct resource *r)
{
    for (; r->idle && r->head; r->idle--) {
        const struct node *node = &s->nodes[r->head];
        double shares = shares_of(s, node), end = s->now + (node->time + node->overhead) / shares;
        if (node->memory_time > 0) {
            s->memory_busy_until = MAX(s->memory_busy_until, s->now) + node->memory_time / shares;
            end = MAX(end, s->memory_busy_until);
        }
        push(s, (struct ending){end, r->head});
        if (!--s->progress[r->head].unstarted)
            r->head = s->progress[r->head].link;
    }
}

static void finish(struct simulation *s, const struct graph *graph, uint32_t u)
{
    FOR_EACH_NEXT (v, graph, u)
        if (*v && !--s->progress[*v].waits_for)
            make_ready(s, *v);
    FOR_EACH_NEXT (v, graph, u)
        start_some(s, &s->resources[s->nodes[*v].resource]);
}

double simulate(const struct graph *graph, const struct node nodes[], size_t workers)
{
    size_t n_resources = FIRST_DEVICE + graph->trace->n_tracks;
    struct simulation s = {nodes, workers, NEW(struct progress, graph->n_nodes),
                           NEW(struct resource, n_resources),
                           NEW(struct ending, graph->n_nodes + workers + graph->trace->workers)};
    for (size_t i = 0; i < n_resources; i++)
        s.resources[i].idle = 1;
    s.resources[NOTHING].idle = SIZE_MAX;
    s.resources[A_WORKER].idle = workers;
    s.resources[A_WORKER_OF_THE_RUN].idle = graph->trace->workers;
    for (uint32_t u = 1; u < graph->n_nodes; u++)
        if (!(s.progress[u].waits_for = graph->n_before[u]))
            make_ready(&s, u);
    for (size_t i = 0; i < n_resources; i++)
        start_some(&s, &s.resources[i]);
    while (s.running) {
        struct ending ending = pop(&s);
        struct resource *r = &s.resources[nodes[ending.node].resource];
        s.now = ending.time;
        r->idle++;
        if (!--s.progress[ending.node].unfinished)
            finish(&s, graph, ending.node);
        start_some(&s, r);
    }
    free(s.progress);
    free(s.resources);
    free(s.heap);
    return s.now;
}
