/* A graph's edges, and its longest path. */
#include "profiler/graph.h"

static void store_edges(struct graph *g, const struct edge edges[], size_t n)
{
    g->first_next = NEW(uint32_t, g->n_nodes);
    g->next = NEW(uint32_t, n);
    for (size_t i = 0; i < n; i++)
        g->first_next[edges[i].from]++;
    for (size_t u = 1; u <= g->n_nodes; u++)
        g->first_next[u] += g->first_next[u - 1];
    for (size_t i = n; i-- > 0;)
        g->next[--g->first_next[edges[i].from]] = edges[i].to;
}

/* Only a damaged trace has a cycle. Its edge that leads back is made to lead to node 0. */
static uint32_t *in_order(struct graph *g, const struct edge edges[], size_t n_edges)
{
    uint32_t *order = NEW(uint32_t, g->n_nodes), *waits = NEW(uint32_t, g->n_nodes);
    g->n_before = NEW(uint32_t, g->n_nodes);
    for (size_t i = 0; i < n_edges; i++)
        waits[edges[i].to]++;
    size_t n = 0;
    for (uint32_t u = 0; u < g->n_nodes; u++)
        if (!waits[u])
            order[n++] = u;
    for (uint32_t done = 0, stuck = 0; done < g->n_nodes; done++) {
        if (done == n) {
            while (!waits[stuck])
                stuck++;
            waits[order[n++] = stuck] = 0;
        }
        for (size_t i = g->first_next[order[done]]; i < g->first_next[order[done] + 1]; i++) {
            uint32_t v = g->next[i] = waits[g->next[i]] ? g->next[i] : 0;
            g->n_before[v]++;
            if (v && !--waits[v])
                order[n++] = v;
        }
    }
    free(waits);
    return order;
}

struct path path_find(const struct graph *g, const struct node nodes[])
{
    struct path path = {0};
    double *earliest = NEW(double, g->n_nodes);
    uint32_t *before = NEW(uint32_t, g->n_nodes), last = 0;
    for (size_t i = 0; i < g->n_nodes; i++) {
        uint32_t u = g->order[i];
        double end = u ? earliest[u] + least_time(&nodes[u]) : 0;
        if (end > path.length) {
            path.length = end;
            last = u;
        }
        FOR_EACH_NEXT (v, g, u) {
            if (end > earliest[*v]) {
                earliest[*v] = end;
                before[*v] = u;
            }
        }
    }
    for (uint32_t u = last; u; u = before[u])
        path.count++;
    path.nodes = NEW(uint32_t, path.count);
    for (size_t u = last, i = path.count; u; u = before[u])
        path.nodes[--i] = (uint32_t)u;
    free(earliest);
    free(before);
    return path;
}

void graph_connect(struct graph *graph, const struct edge edges[], size_t n_edges)
{
    store_edges(graph, edges, n_edges);
    graph->order = in_order(graph, edges, n_edges);
    graph->path = path_find(graph, graph->nodes);
    for (size_t u = 0; u < graph->n_nodes; u++)
        graph->work += graph->nodes[u].is_work ? graph->nodes[u].time : 0;
}

uint32_t path_next(const struct graph *g, size_t *position, double *time)
{
    uint32_t span = 0;
    for (*time = 0; *position < g->path.count; ++*position) {
        const struct node *node = &g->nodes[g->path.nodes[*position]];
        if (node->is_work && span && node->span != span)
            break;
        span = node->is_work ? node->span : span;
        *time += least_time(node);
    }
    return span;
}

/* ---- For drawing ---- */

int edge_order(const void *first, const void *second)
{
    const struct edge *a = first, *b = second;
    return a->from != b->from ? ORDER(a->from, b->from) : ORDER(a->to, b->to);
}

struct edge *graph_links(const struct graph *g, size_t *count)
{
    const struct span *spans = g->trace->spans;
    struct edge *links = NEW(struct edge, g->first_next[g->n_nodes]);
    size_t n = 0;
    for (size_t u = 1; u < g->n_nodes; u++) {
        FOR_EACH_NEXT (v, g, u) {
            uint32_t from = g->nodes[u].span, to = g->nodes[*v].span;
            bool fetches =
                spans[to].parent == from && spans[to].is_step && spans[to].kind != CALLBACK;
            struct edge link = {spans[from].drawn, spans[to].drawn};
            if (link.from && link.to && link.from != link.to && !fetches)
                links[n++] = link;
        }
    }
    SORT(links, n, edge_order);
    *count = 0;
    for (size_t i = 0; i < n; i++)
        if (!i || edge_order(&links[i], &links[*count - 1]))
            links[(*count)++] = links[i];
    return links;
}
