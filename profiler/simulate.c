/* Greedy scheduling: whatever is free takes the ready node that started first in the run. The
 * memory serves one share's traffic after another, and a share does not end before it has been
 * served. */
#include "profiler/graph.h"

struct entry {
    double time;
    uint32_t node;
};

struct heap {
    struct entry *entries; /* from index 1, the earliest first */
    size_t count, capacity;
};

struct resource {
    size_t idle;
    struct heap ready;
};

struct progress {
    uint32_t waits_for;
    uint16_t unstarted, unfinished; /* shares */
};

struct simulation {
    const struct span *spans;
    const struct node *nodes;
    size_t workers;
    struct progress *progress;
    struct resource *resources;
    struct heap running;
    double now, memory_busy_until;
    double resumed; /* how many have */
};

static void push(struct heap *h, struct entry entry)
{
    size_t i = ++h->count;
    if (i >= h->capacity)
        h->entries = must(reallocarray(h->entries, h->capacity = 4 * i, sizeof entry));
    for (; i > 1 && h->entries[i / 2].time > entry.time; i /= 2)
        h->entries[i] = h->entries[i / 2];
    h->entries[i] = entry;
}

static struct entry pop(struct heap *h)
{
    struct entry first = h->entries[1], last = h->entries[h->count--];
    size_t i = 1;
    for (size_t child; (child = 2 * i) <= h->count; i = child) {
        child += child < h->count && h->entries[child + 1].time < h->entries[child].time;
        if (last.time <= h->entries[child].time)
            break;
        h->entries[i] = h->entries[child];
    }
    h->entries[i] = last;
    return first;
}

static uint32_t shares_of(const struct simulation *s, const struct node *node)
{
    bool is_on_workers = node->resource == A_WORKER || node->resource == A_WORKER_OF_THE_RUN;
    return is_on_workers ? (uint32_t)MIN(node->pieces, 2 * s->workers) : 1;
}

/* One that has its thread already goes before all others. */
static void make_ready(struct simulation *s, uint32_t u)
{
    const struct node *node = &s->nodes[u];
    s->progress[u].unstarted = s->progress[u].unfinished = (uint16_t)shares_of(s, node);
    push(&s->resources[node->resource].ready,
         (struct entry){node->resumes ? -++s->resumed : s->spans[node->span].start, u});
}

static void start_some(struct simulation *s, struct resource *r)
{
    for (; r->idle && r->ready.count; r->idle--) {
        uint32_t u = r->ready.entries[1].node;
        const struct node *node = &s->nodes[u];
        double shares = shares_of(s, node), end = s->now + (node->time + node->overhead) / shares;
        if (node->memory_time > 0) {
            s->memory_busy_until = MAX(s->memory_busy_until, s->now) + node->memory_time / shares;
            end = MAX(end, s->memory_busy_until);
        }
        push(&s->running, (struct entry){end, u});
        if (!--s->progress[u].unstarted)
            pop(&r->ready);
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
    struct simulation s = {graph->trace->spans, nodes, workers,
                           NEW(struct progress, graph->n_nodes), NEW(struct resource, n_resources)};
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
    while (s.running.count) {
        struct entry ending = pop(&s.running);
        struct resource *r = &s.resources[nodes[ending.node].resource];
        s.now = ending.time;
        r->idle++;
        if (!--s.progress[ending.node].unfinished)
            finish(&s, graph, ending.node);
        start_some(&s, r);
    }
    for (size_t i = 0; i < n_resources; i++)
        free(s.resources[i].ready.entries);
    free(s.progress);
    free(s.resources);
    free(s.running.entries);
    return s.now;
}
