#include "profiler/analysis.h"

#include "profiler/layers.h"
#include "profiler/load.h"
#include "profiler/waiting.h"

#include <math.h>

enum { SUMMARY_VERSION = 1, MOST_PREDICTED = 128 };

#define ASSUMPTIONS                                                                                \
    "tasks take as long as they did; loops keep their pieces; devices and the program's own time " \
    "stay as they are; memory and the submit window set no limit"

/* ---- By name ---- */

static void share_out(struct analysis *a)
{
    const struct graph *g = &a->graph;
    a->work = NEW(double, a->trace.n_spans);
    a->on_path = NEW(double, a->trace.n_spans);
    for (const struct node *node = g->nodes; node < g->nodes + g->n_nodes; node++)
        a->work[node->span] += node->is_work ? node->time : 0;
    for (size_t i = 0; i < g->n_path; i++)
        a->on_path[g->nodes[g->path[i]].span] += least_time(&g->nodes[g->path[i]]);
}

static bool is_tallied(const struct analysis *a, const struct span *s)
{
    return a->work[s - a->trace.spans] > 0 || (is_work(s) && s->kind != PART);
}

static void tally(struct analysis *a)
{
    const struct trace *t = &a->trace;
    a->tallies = NEW(struct tally, t->n_strings);
    FOR_EACH_SPAN (s, t) {
        struct tally *y = &a->tallies[s->name];
        double work = a->work[s - t->spans], on_path = a->on_path[s - t->spans];
        if (is_tallied(a, s))
            *y = (struct tally){s->name,
                                s->kind == WAIT ? PART : s->kind,
                                y->count + 1,
                                y->on_path + (on_path > 0),
                                y->total + work,
                                .longest = fmax(y->longest, work),
                                .path = y->path + on_path};
    }
    size_t *ends = NEW(size_t, t->n_strings);
    double *times = NEW(double, t->n_spans);
    for (size_t i = 1; i < t->n_strings; i++)
        ends[i] = ends[i - 1] + a->tallies[i - 1].count;
    FOR_EACH_SPAN (s, t)
        if (is_tallied(a, s))
            times[ends[s->name]++] = a->work[s - t->spans];
    for (size_t i = 0; i < t->n_strings; i++)
        a->tallies[i].median =
            median_of(times + ends[i] - a->tallies[i].count, a->tallies[i].count);
    free(times);
    free(ends);
}

static int most_work_first(const void *first, const void *second)
{
    const struct tally *a = first, *b = second;
    return a->total != b->total ? ORDER(b->total, a->total) : ORDER(a->name, b->name);
}

/* A program may give each task a name of its own. */
static json_t *list_names(const struct analysis *a, size_t *unlisted)
{
    enum { MOST = 1000 };
    struct tally *sorted = NEW(struct tally, a->trace.n_strings);
    size_t n = 0;
    for (size_t i = 0; i < a->trace.n_strings; i++)
        if (a->tallies[i].count)
            sorted[n++] = a->tallies[i];
    SORT(sorted, n, most_work_first);
    *unlisted = n - MIN(n, MOST);
    json_t *names = json_array();
    for (const struct tally *y = sorted; y < sorted + MIN(n, MOST); y++)
        json_array_append_new(
            names,
            json_pack("{ss ss sI sf sf sf sI sf}", "name", text_of(&a->trace, y->name), "category",
                      kind_names[y->kind], "count", (json_int_t)y->count, "total_us",
                      microseconds(y->total), "median_us", microseconds(y->median), "longest_us",
                      microseconds(y->longest), "path_count", (json_int_t)y->on_path, "path_us",
                      microseconds(y->path)));
    free(sorted);
    return names;
}

/* ---- The rest ---- */

static json_t *list_tracks(const struct trace *t)
{
    double *busy = NEW(double, t->n_tracks);
    FOR_EACH_SPAN (s, t)
        busy[s->track] += is_work(s) ? s->own : 0;
    json_t *tracks = json_array();
    for (size_t i = 1; i < t->n_tracks; i++)
        if (t->tracks[i].place == WORKER || busy[i] > 0)
            json_array_append_new(tracks,
                                  json_pack("{ss ss sf}", "name", text_of(t, t->tracks[i].name),
                                            "kind", place_names[t->tracks[i].place], "busy_us",
                                            microseconds(busy[i])));
    free(busy);
    return tracks;
}

static json_t *predict(const struct graph *graph)
{
    json_t *predicted = json_array();
    for (int workers = 1; workers <= MOST_PREDICTED; workers *= 2)
        json_array_append_new(
            predicted, json_pack("{si sf}", "workers", workers, "wall_us",
                                 microseconds(simulate(graph, graph->nodes, (size_t)workers))));
    return predicted;
}

static void add_counts(json_t *summary, const struct trace *t)
{
    json_int_t tasks = 0, stages = 0, failed = 0, steals = 0, copies = 0;
    double bytes = 0, program = 0;
    FOR_EACH_SPAN (s, t) {
        bool is_task = (s->kind <= OP && !s->is_step) || s->kind == LAUNCH;
        tasks += is_task;
        failed += is_task && s->has_failed;
        stages += s->kind == STAGE;
        steals += s->is_stolen;
        copies += s->kind == COPY;
        bytes += s->kind == COPY ? (double)s->amount : 0;
        program += s->kind == PROGRAM && place_of(t, s) == WORKER ? s->own : 0;
    }
    json_object_update_new(
        summary, json_pack("{sI sI sI sI sI sI sI sf}", "ranks", (json_int_t)t->n_files, "tasks",
                           tasks, "stages", stages, "failed", failed, "steals", steals, "copies",
                           copies, "copied_bytes", (json_int_t)fmin(bytes, 0x1p62), "program_us",
                           microseconds(program / (double)t->n_files)));
}

bool analyse(struct analysis *a, char *const paths[], size_t n)
{
    *a = (struct analysis){0};
    const struct trace *t = &a->trace;
    const struct graph *g = &a->graph;
    if (!trace_read(&a->trace, paths, n))
        return false;
    graph_build(&a->graph, t);
    share_out(a);
    tally(a);
    a->summary = must(json_pack("{si sb sI sI sf sf sf sf}", "version", SUMMARY_VERSION, "complete",
                                t->is_complete, "dropped_events", (json_int_t)t->dropped, "workers",
                                (json_int_t)t->workers, "wall_us", microseconds(t->wall), "work_us",
                                microseconds(g->work), "span_us", microseconds(g->span),
                                "parallelism", g->span > 0 ? g->work / g->span : 0));
    add_counts(a->summary, t);
    json_object_set_new(a->summary, "layers", find_layers(t));
    size_t unlisted;
    json_t *names = list_names(a, &unlisted);
    json_object_update_new(
        a->summary,
        must(json_pack("{so sI so so so ss}", "names", names, "unlisted_names",
                       (json_int_t)unlisted, "tracks", list_tracks(t), "waiting", find_waiting(t),
                       "predicted", predict(g), "assumptions",
                       n > 1 ? ASSUMPTIONS "; a worker may run any rank's task" : ASSUMPTIONS)));
    return true;
}

void analysis_free(struct analysis *a)
{
    json_decref(a->summary);
    free(a->tallies);
    free(a->on_path);
    free(a->work);
    graph_free(&a->graph);
    trace_free(&a->trace);
}

json_t *analysis_next_on_path(const struct analysis *a, size_t *position)
{
    double time;
    uint32_t index = path_next(&a->graph, position, &time);
    if (!index)
        return NULL;
    const struct span *s = &a->trace.spans[index];
    return must(json_pack("{ss ss ss* sf sf}", "name", text_of(&a->trace, s->name), "category",
                          kind_names[s->kind == WAIT ? PART : s->kind], "annotation",
                          s->annotation ? text_of(&a->trace, s->annotation) : NULL, "start_us",
                          microseconds(s->start), "path_us", microseconds(time)));
}
