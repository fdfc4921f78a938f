/* The graph for Graphviz: a box for each span, or for each name if there are many. */
#include "profiler/escape.h"
#include "profiler/units.h"
#include "profiler/views.h"

enum { MOST_SPANS = 500, MOST_NAMES = 100 };

static const char critical[] = "color=\"#d9480f\" penwidth=2";

struct box {
    const struct span *first;
    size_t count;
    double time;
    bool is_critical;
};

struct drawing {
    const struct analysis *analysis;
    uint32_t *box_of; /* each span */
    struct box *boxes;
    size_t n_boxes;
    uint32_t others; /* the box for names that have none, if there is one */
};

/* Graphviz reads both backslashes and HTML entities in a label. */
static void print_text(FILE *out, const char *text)
{
    char *printable;
    FILE *memory = must(open_memstream(&printable, &(size_t){0}));
    print_escaped(memory, text, "");
    must(fclose(memory) ? NULL : printable);
    for (const char *c = printable; *c; c++)
        fprintf(out, *c == '&' ? "%camp;" : *c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
    fputs("\\n", out);
    free(printable);
}

static uint32_t new_box(struct drawing *d, const struct span *first)
{
    APPEND(d->boxes, d->n_boxes) = (struct box){first};
    return (uint32_t)d->n_boxes - 1;
}

/* With no more names than fit, or else if it has a fair share of the work. */
static bool deserves_a_box(const struct drawing *d, const struct span *s)
{
    const struct analysis *a = d->analysis;
    return d->n_boxes < MOST_NAMES || a->tallies[s->name].total * MOST_NAMES > a->graph.work;
}

static void fill_boxes(struct drawing *d, const struct edge links[], size_t n_links)
{
    const struct analysis *a = d->analysis;
    const struct trace *t = &a->trace;
    size_t n_drawn = 0;
    for (size_t i = 0; i < n_links; i++)
        d->box_of[links[i].from] = d->box_of[links[i].to] = 1;
    for (size_t i = 1; i < t->n_spans; i++)
        n_drawn += d->box_of[i] |= a->work[i] > 0;
    uint32_t *named = NEW(uint32_t, t->n_strings);
    new_box(d, NULL);
    FOR_EACH_SPAN (s, t) {
        size_t i = (size_t)(s - t->spans);
        if (!d->box_of[i])
            continue;
        if (n_drawn <= MOST_SPANS || (!named[s->name] && deserves_a_box(d, s)))
            named[s->name] = new_box(d, s);
        else if (!named[s->name])
            named[s->name] = d->others = d->others ? d->others : new_box(d, s);
        struct box *box = &d->boxes[d->box_of[i] = named[s->name]];
        box->count++;
        box->time += a->work[i];
        box->is_critical |= a->on_path[i] > 0;
    }
    free(named);
}

static struct edge *critical_links(const struct drawing *d, size_t *count)
{
    const struct graph *g = &d->analysis->graph;
    struct edge *links = NEW(struct edge, g->path.count);
    *count = 0;
    for (size_t i = 0, before = 0; i < g->path.count; i++) {
        uint32_t box = d->box_of[g->trace->spans[g->nodes[g->path.nodes[i]].span].drawn];
        if (box && before && g->nodes[g->path.nodes[i]].span != g->nodes[g->path.nodes[i - 1]].span)
            links[(*count)++] = (struct edge){(uint32_t)before, box};
        before = box ? box : before;
    }
    SORT(links, *count, edge_order);
    return links;
}

static void print_box(FILE *out, const struct drawing *d, size_t index)
{
    const struct trace *t = &d->analysis->trace;
    const struct box *box = &d->boxes[index];
    fprintf(out, "  n%zu [label=\"", index);
    print_text(out, index == d->others ? "(other names)" : text_of(t, box->first->name));
    if (box->count > 1)
        fprintf(out, "× %s\\n", COUNT(box->count));
    else if (box->first->annotation)
        print_text(out, text_of(t, box->first->annotation));
    fprintf(out, "%s\" %s %s];\n", box->time > 0 ? TIME(box->time) : "",
            box->is_critical ? critical : "",
            box->time > 0 ? box->first->kind == COPY ? "shape=ellipse" : "" : "style=dashed");
}

void write_dot(FILE *out, const struct analysis *a)
{
    size_t n_links, n_critical;
    struct edge *links = graph_links(&a->graph, &n_links);
    struct drawing d = {a, NEW(uint32_t, a->trace.n_spans)};
    fill_boxes(&d, links, n_links);
    struct edge *path = critical_links(&d, &n_critical);
    fputs("digraph rill {\n"
          "  node [shape=box style=rounded fontname=\"sans-serif\" color=\"#868e96\"];\n"
          "  edge [fontname=\"sans-serif\" color=\"#868e96\"];\n",
          out);
    for (size_t i = 1; i < d.n_boxes; i++)
        print_box(out, &d, i);
    for (size_t i = 0; i < n_links; i++)
        links[i] = (struct edge){d.box_of[links[i].from], d.box_of[links[i].to]};
    SORT(links, n_links, edge_order);
    for (size_t begin = 0, end = 0; begin < n_links; begin = end) {
        while (end < n_links && !edge_order(&links[begin], &links[end]))
            end++;
        fprintf(out, "  n%u -> n%u [label=\"%s\" %s];\n", links[begin].from, links[begin].to,
                end - begin > 1 ? COUNT(end - begin) : "",
                bsearch(&links[begin], path, n_critical, sizeof *path, edge_order) ? critical : "");
    }
    fputs("}\n", out);
    free(path);
    free(links);
    free(d.box_of);
    free(d.boxes);
}
