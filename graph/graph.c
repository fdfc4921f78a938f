#include "graph/graph.h"

#define ROW(kind, maps, traits, passes, ...) [kind] = {#kind, maps, traits, passes},
const struct kind kinds[N_NODE_KINDS] = {NODE_KINDS(ROW)};

/* Passes walk all the nodes, or all the values. In a large graph, those come from memory twice as
 * fast if each sort lies together. */
static ALWAYS_INLINE void *take_from(struct graph *graph, struct shelf *shelf, size_t bytes)
{
    size_t room = MIN(graph->n_values / 64, 64) * KIB;
    if (bytes > room)
        return region_take(&graph->region, bytes);
    if (bytes > shelf->room) {
        char *more = region_take(&graph->region, room);
        if (!more)
            return NULL;
        *shelf = (struct shelf){more, room};
    }
    shelf->room -= bytes;
    shelf->free += bytes;
    return shelf->free - bytes;
}

struct value *graph_new_values(struct graph *graph, size_t n)
{
    struct value *values = take_from(graph, &graph->for_values, n * sizeof *values);
    for (size_t i = 0; values && i < n; i++) {
        values[i] = (struct value){.next = graph->values};
        graph->values = &values[i];
        graph->n_values++;
    }
    return values;
}

struct node *graph_new_node(struct graph *graph, const struct operation *op, rill_device *device,
                            size_t n_operands, size_t n_results)
{
    static const struct origin unknown;
    struct node *node =
        take_from(graph, &graph->for_nodes, sizeof *node + n_operands * sizeof *node->operands);
    struct value *results = node ? graph_new_values(graph, n_results) : NULL;
    if (!results)
        return NULL;
    *node = (struct node){op,
                          &unknown,
                          .device = device,
                          .results = results,
                          .n_results = (uint32_t)n_results,
                          .n_operands = (uint32_t)n_operands};
    for (size_t i = 0; i < n_results; i++)
        results[i].producer = node;
    return node;
}

void graph_append(struct graph *graph, struct node *node)
{
    node->previous = graph->last;
    node->next = NULL;
    *(graph->last ? &graph->last->next : &graph->first) = node;
    graph->last = node;
    graph->n_nodes++;
}

void graph_remove(struct graph *graph, struct node *node)
{
    *(node->previous ? &node->previous->next : &graph->first) = node->next;
    *(node->next ? &node->next->previous : &graph->last) = node->previous;
    graph->n_nodes--;
}

static int64_t size_at(const struct view *view, size_t back)
{
    return back <= view->rank ? view->dims[view->rank - back] : 1;
}

bool views_agree(const struct view *a, const struct view *b)
{
    if (a->dtype != b->dtype || a->offset != b->offset)
        return false;
    for (size_t back = a->dims == b->dims ? 0 : MAX(a->rank, b->rank); back > 0; back--)
        if (size_at(a, back) != size_at(b, back) || view_stride(a, back) != view_stride(b, back))
            return false;
    return true;
}

bool operand_covers(const struct operand *operand)
{
    const struct view *view = &operand->view, *whole = &operand->value->view;
    if (view->dtype != whole->dtype || view->offset || view_count(view) != view_count(whole))
        return false;
    size_t order[MAX_RANK], n = strides_order(view_shape(view), view->strides, order);
    for (int64_t step = 1; n-- > 0; step *= view->dims[order[n]])
        if (view->strides[order[n]] != step)
            return false;
    return true;
}
