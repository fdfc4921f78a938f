/* What to change. A fault of the graph costs what the simulation gains once it is mended, on top of
 * those before it; a fault on a device costs the time of its spans. */
#include "profiler/findings.h"

#include "profiler/units.h"

#include <math.h>
#include <string.h>

/* A finding costs a tenth of the run and a millisecond; or, on a device, has come up four times. */
#define NOTABLE_SHARE 0.1
enum {
    NOTABLE_TIME = MILLISECOND,
    A_HABIT = 4,
    SMALL_TASK = 5 * MICROSECOND,
    A_SUBMIT = 2 * MICROSECOND, /* at most; any more is the program's own */
};

struct inquiry {
    const struct analysis *analysis;
    const struct trace *trace;
    const struct graph *graph;
    struct node *nodes; /* as mended so far */
    double wall;        /* with those */
    json_t *findings;

    /* What the present finding is about. */
    double *weights; /* by name */
    size_t count;
    double total;
};

static void blame(struct inquiry *q, uint32_t name, double time)
{
    q->weights[name] += time;
    q->count++;
    q->total += time;
}

static const char *most_blamed(const struct inquiry *q)
{
    uint32_t most = 0;
    for (uint32_t i = 1; i < q->trace->n_strings; i++)
        most = q->weights[i] > q->weights[most] ? i : most;
    return text_of(q->trace, most);
}

static double if_notable(const struct inquiry *q, double cost)
{
    return cost >= fmax(NOTABLE_SHARE * q->trace->wall, NOTABLE_TIME) ? cost : 0;
}

static double gain(struct inquiry *q, size_t workers)
{
    double before = q->wall;
    q->wall = q->count ? simulate(q->graph, q->nodes, workers) : before;
    return if_notable(q, before - q->wall);
}

/* Each of these sets `*cost`, and says what it has found; NULL if nothing. */

static json_t *small_tasks(struct inquiry *q, double *cost)
{
    const struct trace *t = q->trace;
    FOR_EACH_SPAN (s, t)
        if (s->kind <= STAGE && !s->is_step && q->analysis->work[s - t->spans] < SMALL_TASK)
            blame(q, s->name, q->analysis->work[s - t->spans] + 1);
    for (size_t u = 1; u < q->graph->n_nodes; u++) {
        struct node *node = &q->nodes[u];
        if (q->analysis->work[node->span] < SMALL_TASK)
            node->overhead = 0;
        FOR_EACH_NEXT (v, q->graph, u) {
            const struct span *next = &t->spans[q->nodes[*v].span];
            if (node->resumes && !q->nodes[*v].resumes && next->submitted >= 0 &&
                q->nodes[*v].span != node->span && q->analysis->work[next - t->spans] < SMALL_TASK)
                node->time = fmax(node->time - A_SUBMIT, 0);
        }
    }
    return (*cost = gain(q, t->workers)) > 0
               ? json_sprintf("%s tasks, mostly \"%s\", take %s on average, so much of the time "
                              "goes on submitting and scheduling.",
                              COUNT(q->count), most_blamed(q), TIME(q->total / (double)q->count))
               : NULL;
}

static json_t *slow_submitter(struct inquiry *q, double *cost)
{
    for (struct node *node = q->nodes; node < q->nodes + q->graph->n_nodes; node++) {
        if (node->submits_more && node->time > A_SUBMIT) {
            blame(q, 0, node->time);
            node->pieces = (uint32_t)q->trace->workers;
            node->resource = A_WORKER;
        }
    }
    return (*cost = gain(q, q->trace->workers)) > 0
               ? json_sprintf("The program spends %s in its own code between submits, and the "
                              "workers run out of tasks.",
                              TIME(q->total))
               : NULL;
}

static bool straggles(const struct analysis *a, uint32_t span)
{
    const struct tally *alike = &a->tallies[a->trace.spans[span].name];
    return a->on_path[span] > 0.6 * a->graph.span ||
           (alike->count >= 3 && a->work[span] > FAR_LONGER * alike->median &&
            a->work[span] > SMALL_TASK);
}

static json_t *straggler(struct inquiry *q, double *cost)
{
    const struct analysis *a = q->analysis;
    uint32_t worst = 0;
    for (size_t i = 0; i < q->graph->n_path; i++) {
        struct node *node = &q->nodes[q->graph->path[i]];
        if (node->is_work && node->resource == A_WORKER && straggles(a, node->span)) {
            blame(q, 0, node->time);
            node->pieces = (uint32_t)MAX(node->pieces, q->trace->workers);
            worst = a->on_path[node->span] > a->on_path[worst] ? node->span : worst;
        }
    }
    if (!((*cost = gain(q, q->trace->workers)) > 0))
        return NULL;
    const struct span *s = &q->trace->spans[worst];
    const struct tally *alike = &a->tallies[s->name];
    bool stands_out = a->work[worst] > 2 * alike->median;
    return json_sprintf(
        "%s \"%s\"%s%s%s takes %s%s%s, and the other workers wait for it.",
        s->kind == WAIT ? "A piece of" : "The task", text_of(q->trace, s->name),
        s->annotation ? " (" : "", text_of(q->trace, s->annotation), s->annotation ? ")" : "",
        TIME(s->kind == WAIT ? a->on_path[worst] : a->work[worst]),
        stands_out ? " where most take " : "", stands_out ? TIME(alike->median) : "");
}

/* Mended, every task uses all of the workers, which is one worker that is as fast. */
static json_t *serial_chain(struct inquiry *q, double *cost)
{
    double workers = (double)q->trace->workers;
    for (size_t i = 0; i < q->graph->n_path; i++) {
        const struct node *node = &q->nodes[q->graph->path[i]];
        if (node->is_work && node->resource == A_WORKER && node->pieces < q->trace->workers)
            blame(q, q->trace->spans[node->span].name, least_time(node));
    }
    if (q->total < q->wall / 2)
        return NULL;
    for (struct node *node = q->nodes; node < q->nodes + q->graph->n_nodes; node++) {
        if (node->resource == A_WORKER) {
            node->time = node->is_work || node->pieces > 1 ? node->time / workers : node->time;
            node->pieces = 1;
        }
    }
    return (*cost = gain(q, 1)) > 0
               ? json_sprintf(
                     "A chain of tasks, mostly \"%s\", takes %s, and each needs the one before.",
                     most_blamed(q), TIME(q->total))
               : NULL;
}

static void blame_copies(struct inquiry *q, const char *cause, double *bytes)
{
    const struct trace *t = q->trace;
    FOR_EACH_SPAN (s, t) {
        if (s->kind == COPY && !strcmp(text_of(t, s->detail), cause)) {
            blame(q, t->spans[s->parent].name, s->own + 1);
            *bytes += (double)s->amount;
        }
    }
}

/* With as many of the copies `back` to the host. */
static json_t *repeated_copies(struct inquiry *q, double *cost, const char *cause, const char *back,
                               const char *what)
{
    double bytes = 0, back_bytes = 0;
    blame_copies(q, cause, &bytes);
    size_t count = q->count;
    *cost = q->total;
    if (count < A_HABIT)
        return NULL;
    json_t *text = json_sprintf("%s times, %s in all, %s, mostly for \"%s\".", COUNT(count),
                                BYTES(bytes), what, most_blamed(q));
    blame_copies(q, back, &back_bytes);
    *cost += (q->total - *cost) * (back_bytes > bytes ? bytes / back_bytes : 1);
    return text;
}

static json_t *bouncing(struct inquiry *q, double *cost)
{
    return repeated_copies(q, cost, "round trip", "needed elsewhere",
                           "data came from a device and went back");
}

static json_t *thrash(struct inquiry *q, double *cost)
{
    return repeated_copies(q, cost, "input after eviction", "eviction",
                           "data that a device had evicted was sent to it again");
}

static json_t *fall_back(struct inquiry *q, double *cost)
{
    const struct trace *t = q->trace;
    FOR_EACH_SPAN (s, t)
        if (s->kind == FALL_BACK)
            blame(q, s->name, 1);
    FOR_EACH_SPAN (s, t) {
        const struct span *task = s->kind == COPY ? &t->spans[s->parent] : s;
        if ((task->kind == OP || task->kind == TASK) && !task->is_step &&
            q->weights[task->name] > 0)
            *cost += q->analysis->work[s - t->spans];
    }
    return q->count
               ? json_sprintf("%s %s, mostly \"%s\", ran on the CPU because the device could not.",
                              COUNT(q->count), q->count == 1 ? "op or task" : "ops or tasks",
                              most_blamed(q))
               : NULL;
}

static json_t *compile_time(struct inquiry *q, double *cost)
{
    FOR_EACH_SPAN (s, q->trace)
        if (s->kind == COMPILE)
            blame(q, s->name, s->own);
    return (*cost = if_notable(q, q->total)) > 0
               ? json_sprintf("Building programs for a device takes %s, mostly in \"%s\".",
                              TIME(q->total), most_blamed(q))
               : NULL;
}

static const struct {
    const char *kind;
    json_t *(*look)(struct inquiry *q, double *cost);
    const char *advice;
} rules[] = {
    {"tasks too small", small_tasks,
     "Give each task at least 20 µs of work, or use rill_parallel_for()."},
    {"slow submitter", slow_submitter,
     "Move that code into the tasks, or into the read stage of a batch."},
    {"straggler", straggler, "Split it, or submit it first with a higher priority."},
    {"serial chain", serial_chain,
     "Split them; or if they only add to one datum, use RILL_REDUCE; or drop a needless wait."},
    {"data bouncing", bouncing,
     "Give the step on the host a device variant, drop a needless wait, or stay on the CPU."},
    {"eviction thrash", thrash,
     "Finish with one block of data before the next, or raise RILL_DEVICE_MEMORY."},
    {"fall-back", fall_back,
     "Run with RILL_STRICT=1 to learn why; then change the dtype, or keep that part on the CPU."},
    {"compile time", compile_time,
     "Keep the folder RILL_CACHE between runs, so that each is built only once."},
};

json_t *find_findings(const struct analysis *a)
{
    const struct graph *g = &a->graph;
    struct inquiry q = {a,
                        &a->trace,
                        g,
                        NEW(struct node, g->n_nodes),
                        simulate(g, g->nodes, a->trace.workers),
                        json_array(),
                        NEW(double, a->trace.n_strings)};
    memcpy(q.nodes, g->nodes, g->n_nodes * sizeof *q.nodes);
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        memset(q.weights, 0, a->trace.n_strings * sizeof *q.weights);
        q.count = 0;
        q.total = 0;
        double cost = 0;
        json_t *what = rules[i].look(&q, &cost);
        if (what)
            json_array_append_new(q.findings, json_pack("{ss sf so ss}", "kind", rules[i].kind,
                                                        "cost_us", microseconds(cost), "what", what,
                                                        "advice", rules[i].advice));
    }
    free(q.nodes);
    free(q.weights);
    rank_by(q.findings, "cost_us");
    return q.findings;
}
