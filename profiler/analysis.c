#include "profiler/analysis.h"

#include "profiler/layers.h"
#include "profiler/load.h"
#include "profiler/predict.h"
#include "profiler/waiting.h"

#include <math.h>

enum { SUMMARY_VERSION = 1 };

/* ---- By name ---- */

static void share_out(struct analysis *a)
{
    const struct graph *g = &a->graph;
    a->work = NEW(double, a->trace.n_spans);
    a->on_path = NEW(double, a->trace.n_spans);
    a->blocked = NEW(double, a->trace.n_spans);
    a->preempted = NEW(double, a->trace.n_spans);
    for (size_t u = 1; u < g->n_nodes; u++) {
        const struct node *node = &g->nodes[u];
        if (node->is_work) {
            a->work[node->span] += node->time;
            a->blocked[node->span] += g->histories[u].blocked;
            a->preempted[node->span] += g->histories[u].preempted;
        }
    }
    for (size_t i = 0; i < g->path.count; i++)
        a->on_path[g->nodes[g->path.nodes[i]].span] += least_time(&g->nodes[g->path.nodes[i]]);
}

static bool is_tallied(const struct analysis *a, const struct span *s)
{
    return a->work[s - a->trace.spans] > 0 || (is_work(s) && s->kind != PART);
}

static void add_to_tally(struct analysis *a, size_t i)
{
    const struct span *s = &a->trace.spans[i];
    struct tally *y = &a->tallies[s->name];
    y->name = s->name;
    y->kind = s->kind == WAIT ? PART : s->kind;
    y->count++;
    y->on_path += a->on_path[i] > 0;
    y->total += a->work[i];
    y->longest = fmax(y->longest, a->work[i]);
    y->path += a->on_path[i];
    y->blocked += a->blocked[i];
    y->preempted += a->preempted[i];
    load_add(&y->load, load_of(&a->trace, s, a->work[i] - a->blocked[i] - a->preempted[i]));
}

static void tally(struct analysis *a)
{
    const struct trace *t = &a->trace;
    a->tallies = NEW(struct tally, t->n_strings);
    FOR_EACH_SPAN (s, t) {
        if (is_tallied(a, s))
            add_to_tally(a, (size_t)(s - t->spans));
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

static json_t *describe_name(const struct trace *t, const struct tally *y)
{
    json_t *entry = must(json_pack(
        "{ss ss sI sf sf sf sI sf sf sf}", "name", text_of(t, y->name), "category",
        kind_names[y->kind], "count", (json_int_t)y->count, "total_us", microseconds(y->total),
        "median_us", microseconds(y->median), "longest_us", microseconds(y->longest), "path_count",
        (json_int_t)y->on_path, "path_us", microseconds(y->path), "blocked_us",
        microseconds(y->blocked), "preempted_us", microseconds(y->preempted)));
    const char *bound = bound_names[bound_of(&t->machine, &y->load)];
    if (bound)
        json_object_update_new(entry, json_pack("{ss sf sf}", "bound", bound, "gflop_per_s",
                                                y->load.flops / y->load.elapsed, "gb_per_s",
                                                y->load.bytes / y->load.elapsed));
    return entry;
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
        json_array_append_new(names, describe_name(&a->trace, y));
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

static void add_stalls(const struct analysis *a)
{
    double blocked = 0, preempted = 0;
    for (size_t i = 0; i < a->trace.n_strings; i++) {
        blocked += a->tallies[i].blocked;
        preempted += a->tallies[i].preempted;
    }
    json_object_update_new(a->summary, json_pack("{sf sf}", "blocked_us", microseconds(blocked),
                                                 "preempted_us", microseconds(preempted)));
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
    bounds_raise_bandwidth(&a->trace);
    bounds_add_traffic(&a->graph, a->work);
    tally(a);
    a->summary = must(json_pack("{si sb sI sI sf sf sf sf}", "version", SUMMARY_VERSION, "complete",
                                t->is_complete, "dropped_events", (json_int_t)t->dropped, "workers",
                                (json_int_t)t->workers, "wall_us", microseconds(t->wall), "work_us",
                                microseconds(g->work), "span_us", microseconds(g->path.length),
                                "parallelism", g->path.length > 0 ? g->work / g->path.length : 0));
    add_counts(a->summary, t);
    add_stalls(a);
    json_object_set_new(a->summary, "bandwidth_gb_per_s", json_real(t->machine.bandwidth));
    json_object_set_new(a->summary, "layers", find_layers(t));
    size_t unlisted;
    json_t *names = list_names(a, &unlisted);
    json_object_update_new(
        a->summary,
        must(json_pack("{so sI so so}", "names", names, "unlisted_names", (json_int_t)unlisted,
                       "tracks", list_tracks(t), "waiting", find_waiting(t))));
    json_object_update_new(a->summary, predict(g));
    return true;
}

void analysis_free(struct analysis *a)
{
    json_decref(a->summary);
    free(a->tallies);
    free(a->on_path);
    free(a->work);
    free(a->blocked);
    free(a->preempted);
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
