/* The page in page/, with the run written into it: as JSON, deflated, in base 64. */
#include "profiler/views.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

#include "profiler/page.inc"

static void write_member(FILE *out, const char *key, json_t *value)
{
    fprintf(out, "\"%s\":", key);
    json_dumpf(must(value), out, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15));
    fputs(",", out);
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

/* ---- Spans. A column of like numbers packs far smaller than rows do. ---- */

/* The page shows no more of these times than three digits. */
static double rounded(double time)
{
    double unit = time >= 1000 ? pow(10, floor(log10(time)) - 2) : 1;
    return round(time / unit) * unit;
}

/* Of those with names, if there are any. */
static const struct datum *largest_datum(const struct trace *t, const struct span *s)
{
    const struct datum *largest = t->data;
    FOR_EACH_ACCESS(a, t, s)
    {
        const struct datum *d = &t->data[a->datum];
        if (!d->name != !largest->name ? d->name : d->bytes > largest->bytes)
            largest = d;
    }
    return largest;
}

/* Each span's fields, in nanoseconds if they are times. `idle` is the rest of it, beside its work.
 * A loop has its parts' figures. */
#define FIELDS(X)                                                       \
    X(track, s->track)                                                  \
    X(depth, s->depth)                                                  \
    X(kind, s->kind)                                                    \
    X(name, s->name)                                                    \
    X(annotation, s->annotation)                                        \
    X(detail, s->detail)                                                \
    X(datum, largest_datum(&a->trace, s)->name)                         \
    X(start, s->start)                                                  \
    X(length, s->end - s->start)                                        \
    X(idle, s->end - s->start - (is_part ? s->own : a->work[i]))        \
    X(blocked, rounded(a->blocked[i]))                                  \
    X(preempted, rounded(a->preempted[i]))                              \
    X(onPath, a->on_path[is_part ? s->group : i] > 0)                   \
    X(waited, s->submitted < 0 ? -1 : rounded(s->ready - s->submitted)) \
    X(queued, s->submitted < 0 ? 0 : rounded(s->start - s->ready))      \
    X(amount, (double)s->amount)                                        \
    X(parent, (double)s->parent)                                        \
    X(failed, s->has_failed)

#define AS_FIELD(name, value) FIELD_##name,
enum field { FIELDS(AS_FIELD) N_FIELDS };

static double field_of(const struct analysis *a, size_t i, enum field field)
{
    const struct span *s = &a->trace.spans[i];
    bool is_part = s->kind == PART && !(a->work[i] > 0);
#define AS_CASE(name, value) \
    case FIELD_##name: return value;
    switch (field) {
        FIELDS(AS_CASE)
    default: return 0;
    }
}

/* Each number is written as its difference from the one before. */
static void write_step(FILE *out, long long *last, size_t index, double value)
{
    fprintf(out, index ? ",%lld" : "%lld", (long long)value - *last);
    *last = (long long)value;
}

/* A start is counted from the end of the span before. */
static void write_spans(FILE *out, const struct analysis *a)
{
#define AS_KEY(name, value) #name,
    static const char *const keys[] = {FIELDS(AS_KEY)};
    for (enum field field = 0; field < N_FIELDS; field++) {
        long long last = 0;
        fprintf(out, "%s\"%s\":[", field ? "]," : "\"spans\":{", keys[field]);
        for (size_t i = 0; i < a->trace.n_spans; i++) {
            write_step(out, &last, i, field_of(a, i, field));
            last += field == FIELD_start ? (long long)field_of(a, i, FIELD_length) : 0;
        }
    }
    fputs("]},", out);
}

static void write_links(FILE *out, const struct graph *g)
{
    size_t n;
    struct edge *links = graph_links(g, &n);
    for (int is_to = 0; is_to < 2; is_to++) {
        long long last = 0;
        fputs(is_to ? "],[" : "\"links\":[[", out);
        for (size_t i = 0; i < n; i++)
            write_step(out, &last, i, is_to ? links[i].to : links[i].from);
    }
    fputs("]]", out);
    free(links);
}

/* ---- Packing ---- */

static void write_base64(FILE *out, const unsigned char *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t bit = 0; bit < 8 * size; bit += 6) {
        unsigned pair =
            (unsigned)bytes[bit / 8] << 8 | (bit / 8 + 1 < size ? bytes[bit / 8 + 1] : 0);
        fputc(digits[pair >> (10 - bit % 8) & 63], out);
    }
}

static void write_run(FILE *out, const struct analysis *a)
{
    char *text;
    size_t size;
    FILE *memory = must(open_memstream(&text, &size));
    json_t *title = json_string(basename(a->trace.path));
    fputc('{', memory);
    write_member(memory, "title", title ? title : json_string("trace"));
    write_member(memory, "summary", json_incref(a->summary));
    write_tables(memory, &a->trace);
    write_spans(memory, a);
    write_links(memory, &a->graph);
    fputc('}', memory);
    must(fclose(memory) ? NULL : text);
    uLongf packed_size = compressBound(size);
    unsigned char *packed = NEW(unsigned char, packed_size);
    must(compress(packed, &packed_size, (const Bytef *)text, size) == Z_OK ? packed : NULL);
    write_base64(out, packed, packed_size);
    free(packed);
    free(text);
}

void write_html(FILE *out, const struct analysis *a)
{
    fprintf(out, "%s<style>\n%s</style>\n<script id=\"packed\" type=\"text/plain\">", page_html,
            page_css);
    write_run(out, a);
    fprintf(out, "</script>\n<script id=\"code\" type=\"text/plain\">\n%s%s%s</script>\n", page_js,
            charts_js, timeline_js);
    fprintf(out, "<script>\n%s</script>\n", unpack_js);
}
