/* The page in page/, with the run written into it as JSON. */
#include "profiler/views.h"

#include <string.h>

#include "profiler/page.inc"

/* No name can end the script element that it is in. */
static int write_within_script(const char *text, size_t size, void *out)
{
    for (const char *c = text; c < text + size; c++)
        *c == '<' ? fputs("\\u003c", out) : fputc(*c, out);
    return 0;
}

static void write_member(FILE *out, const char *key, json_t *value)
{
    fprintf(out, "\"%s\":", key);
    json_dump_callback(must(value), write_within_script, out,
                       JSON_ENCODE_ANY | JSON_COMPACT | JSON_ENSURE_ASCII |
                           JSON_REAL_PRECISION(15));
    fputs(",\n", out);
    json_decref(value);
}

static void write_tables(FILE *out, const struct trace *t)
{
    json_t *kinds = json_array(), *strings = json_array(), *tracks = json_array(),
           *points = json_array();
    for (size_t i = 0; i < N_KINDS; i++)
        json_array_append_new(kinds, json_string(kind_names[i]));
    for (size_t i = 0; i < t->n_strings; i++)
        json_array_append_new(strings, json_string(t->strings[i].text));
    for (const struct track *k = t->tracks; k < t->tracks + t->n_tracks; k++)
        json_array_append_new(
            tracks, json_pack("{si ss}", "name", (int)k->name, "kind", place_names[k->place]));
    for (size_t i = 0; i < t->n_points; i++)
        json_array_append_new(points,
                              json_pack("[ibff]", (int)t->points[i].name, t->points[i].is_memory,
                                        t->points[i].time, t->points[i].value));
    write_member(out, "kinds", kinds);
    write_member(out, "strings", strings);
    write_member(out, "tracks", tracks);
    write_member(out, "points", points);
}

/* The columns are those of FIELDS in page.js. */
static void write_spans(FILE *out, const struct analysis *a)
{
    fputs("\"spans\":[", out);
    for (size_t i = 0; i < a->trace.n_spans; i++) {
        const struct span *s = &a->trace.spans[i];
        bool is_part = s->kind == PART && !(a->work[i] > 0); /* its loop has the figures */
        const double row[] = {s->track,
                              s->depth,
                              s->kind,
                              s->name,
                              s->annotation,
                              s->detail,
                              s->start,
                              s->end - s->start,
                              is_part ? s->own : a->work[i],
                              a->on_path[is_part ? s->group : i] > 0,
                              s->submitted < 0 ? -1 : s->start - s->submitted,
                              s->start - s->ready,
                              (double)s->amount,
                              (double)s->parent,
                              s->has_failed};
        for (size_t j = 0; j < COUNT_OF(row); j++)
            fprintf(out, "%s%lld", j ? "," : i ? ",\n" : "", (long long)row[j]);
    }
    size_t n_links;
    struct edge *links = graph_links(&a->graph, &n_links);
    fputs("],\n\"links\":[", out);
    for (size_t i = 0; i < n_links; i++)
        fprintf(out, "%s%u,%u", i ? "," : "", links[i].from, links[i].to);
    fputs("]", out);
    free(links);
}

void write_html(FILE *out, const struct analysis *a)
{
    const char *file = basename(a->trace.path);
    fprintf(out, "%s<style>\n%s</style>\n<script id=\"run\" type=\"application/json\">{", page_html,
            page_css);
    json_t *title = json_string(file);
    write_member(out, "title", title ? title : json_string("trace"));
    write_member(out, "summary", json_incref(a->summary));
    write_tables(out, &a->trace);
    write_spans(out, a);
    fprintf(out, "}</script>\n<script>\n%s%s%s</script>\n", page_js, charts_js, timeline_js);
}
