/* A critical path that is too long: for one task's sake, or as a whole. */
#include "profiler/findings/rules.h"

#include <math.h>

static const char *if_blocked(const struct tally *alike)
{
    return 2 * alike->blocked > alike->total ? " Most of that time is spent blocked." : "";
}

/* ---- What holds the path together ---- */

/* Why a task comes after the one before it on the path. */
enum reason { BY_ORDER, BY_A_WAIT, BY_RESULTS, BY_UPDATES, BY_REUSE, N_REASONS };

struct links {
    double by_reason[N_REASONS];
    struct weight {
        double time;
        uint32_t datum;
    } * by_datum; /* by name, and after those by index if it has none */
};

/* The access of `s` that had to wait for `before`; NULL if there is none. */
static const struct access *conflict(const struct trace *t, const struct span *before,
                                     const struct span *s)
{
    FOR_EACH_ACCESS(a, t, s)
    FOR_EACH_ACCESS(b, t, before)
    if (a->datum && a->datum == b->datum &&
        (a->mode != b->mode || (a->mode != READS && a->mode != ACCUMULATES)))
        return a;
    return NULL;
}

static void add_link(const struct trace *t, struct links *links, const struct span *before,
                     const struct span *s, bool has_waited, double time)
{
    const struct access *a = conflict(t, before, s);
    links->by_reason[!a                  ? has_waited ? BY_A_WAIT : BY_ORDER
                     : a->mode == READS  ? BY_RESULTS
                     : a->mode == WRITES ? BY_REUSE
                                         : BY_UPDATES] += time;
    if (a) {
        uint32_t name = t->data[a->datum].name;
        struct weight *weight = &links->by_datum[name ? name : t->n_strings + a->datum];
        *weight = (struct weight){weight->time + time, (uint32_t)a->datum};
    }
}

/* A callback stands for its task. */
static struct links follow_path(const struct inquiry *q, struct path path)
{
    const struct trace *t = q->trace;
    struct links links = {.by_datum = NEW(struct weight, t->n_strings + t->n_data)};
    const struct span *before = NULL;
    bool has_waited = false;
    for (const uint32_t *u = path.nodes; u < path.nodes + path.count; u++) {
        const struct node *node = &q->nodes[*u];
        const struct span *s = span_of(q, *u);
        has_waited |= node->is_program;
        if (!is_on_workers(node) || s->kind == CALLBACK || s == before)
            continue;
        if (before)
            add_link(t, &links, before, s, has_waited, least_time(node) + 1);
        before = s;
        has_waited = false;
    }
    return links;
}

/* The reason for most of the chain, and the datum if one is behind half of it. A buffer that is
 * filled and read in turns is reused, though half of its links are results. */
static enum reason explain(const struct inquiry *q, struct path path, const struct datum **datum)
{
    const struct trace *t = q->trace;
    struct links links = follow_path(q, path);
    enum reason most = BY_ORDER;
    double total = 0;
    for (enum reason reason = 0; reason < N_REASONS; reason++) {
        most = links.by_reason[reason] > links.by_reason[most] ? reason : most;
        total += links.by_reason[reason];
    }
    for (size_t i = 0; most >= BY_RESULTS && i < t->n_strings + t->n_data; i++)
        if (2 * links.by_datum[i].time > total)
            *datum = &t->data[links.by_datum[i].datum];
    free(links.by_datum);
    return most == BY_RESULTS && *datum && links.by_reason[BY_REUSE] > 0 ? BY_REUSE : most;
}

/* ---- Stragglers ---- */

/* Each span's share of the path. */
static double *share_path(const struct inquiry *q, const struct path *path)
{
    double *on_path = NEW(double, q->trace->n_spans);
    for (size_t i = 0; i < path->count; i++)
        on_path[q->nodes[path->nodes[i]].span] += least_time(&q->nodes[path->nodes[i]]);
    return on_path;
}

static bool stands_out(const struct inquiry *q, uint32_t span)
{
    const struct tally *alike = &q->analysis->tallies[q->trace->spans[span].name];
    return alike->count >= 3 && net_work(q, span) > fmax(FAR_LONGER * alike->median, SMALL_TASK);
}

/* On a chain through one datum, a long task is no more in the way than the rest. */
struct finding find_straggler(struct inquiry *q)
{
    static const char *const advice[N_CONSTRUCTS] = {
        [A_TASK] = "Split it, or submit it first with a higher priority.",
        [A_CHILD] = "Split it, or submit it with a higher priority.",
        [A_LOOP] = "Give the loop a smaller grain, or 0; or split the slow item with a loop of its "
                   "own.",
        [AN_OP] = "This op does not use all the workers. Give it more rows, or start other work "
                  "beside it with rill_start().",
        [A_STAGE] = "Put the largest items first, or split the stage's work with "
                    "rill_parallel_for().",
        [A_CALLBACK] = "Do that work in a task, and keep the callback brief.",
    };
    struct path path = path_find(q->graph, q->nodes);
    double *on_path = share_path(q, &path), longest = 0;
    uint32_t worst = 0;
    const struct datum *datum = NULL;
    bool is_chain = explain(q, path, &datum) >= BY_UPDATES && datum;
    for (const uint32_t *u = path.nodes; u < path.nodes + path.count; u++) {
        const struct node *node = &q->nodes[*u];
        if (!is_on_workers(node) ||
            !(on_path[node->span] > 0.6 * path.length || (!is_chain && stands_out(q, node->span))))
            continue;
        if (least_time(node) > longest)
            longest = least_time(node), worst = *u;
        spread(q, *u);
    }
    free(on_path);
    free(path.nodes);
    double cost = gain(q);
    if (!is_notable(q, cost))
        return (struct finding){0};
    const struct span *s = span_of(q, worst);
    const struct tally *alike = &q->analysis->tallies[s->name];
    enum construct construct = construct_of(q, worst);
    double time = construct == A_LOOP ? longest : net_work(q, q->nodes[worst].span);
    bool is_unusual = time > 2 * alike->median;
    return (struct finding){
        cost,
        json_sprintf("%s \"%s\"%s%s%s takes %s%s%s, and the other workers wait for it.%s",
                     construct == A_LOOP    ? "A piece of"
                     : construct == AN_OP   ? "The op"
                     : construct == A_STAGE ? "The stage"
                                            : "The task",
                     name_of(q, worst), s->annotation ? " (" : "", text_of(q->trace, s->annotation),
                     s->annotation ? ")" : "", TIME(time), is_unusual ? " where most take " : "",
                     is_unusual ? TIME(alike->median) : "", if_blocked(alike)),
        advice[construct], s->name};
}

/* ---- Chains ---- */

static json_t *describe_links(const struct trace *t, enum reason reason, const struct datum *datum)
{
    static const char *const verbs[N_REASONS] = {
        [BY_RESULTS] = "reads", [BY_UPDATES] = "updates", [BY_REUSE] = "reuses"};
    if (!datum)
        return json_string(reason == BY_A_WAIT
                               ? "the program waits for each before it submits the next"
                               : "each needs the one before");
    return datum->name
               ? json_sprintf("each %s the datum \"%s\"", verbs[reason], text_of(t, datum->name))
               : json_sprintf("each %s one datum of %s, which rill_data_set_name() would name",
                              verbs[reason], BYTES(datum->bytes));
}

static const char *advice_for_chain(enum construct construct, enum reason reason)
{
    static const char *const by_reason[N_REASONS] = {
        [BY_ORDER] = "Split their work with rill_parallel_for(), or drop a needless dependency.",
        [BY_A_WAIT] = "Submit them all, and wait once. Their data keep them in order where it "
                      "matters.",
        [BY_RESULTS] = "Split their work with rill_parallel_for(), or run several such chains at "
                       "once.",
        [BY_UPDATES] =
            "If they only add to it, use RILL_REDUCE. If each uses a part of it, split it "
            "with rill_data_split(). If they only read it, say RILL_READ.",
        [BY_REUSE] = "Give each of them a buffer of its own, from rill_data_new().",
    };
    static const char *const by_construct[N_CONSTRUCTS] = {
        [A_LOOP] = "These loops have fewer pieces than there are workers. Give them a smaller "
                   "grain, or 0.",
        [AN_OP] = "These ops are too small for the workers to share. Stack several inputs into "
                  "each, or work on several inputs at once, as a batch does.",
        [A_STAGE] =
            "Too few items are in flight. Raise the batch's max_items or max_bytes, or split "
            "the stage's work with rill_parallel_for().",
        [A_CALLBACK] = "The next task waits for the callback. Do that work in a task of its own.",
    };
    return by_construct[construct] ? by_construct[construct] : by_reason[reason];
}

/* Mended, every task uses all of the workers, which is one worker that is as fast. */
static double gain_of_sharing_all(struct inquiry *q)
{
    for (uint32_t u = 1; u < q->graph->n_nodes; u++) {
        if (q->nodes[u].resource == A_WORKER) {
            struct node *node = mend(q, u);
            node->time /= node->is_work || node->pieces > 1 ? (double)q->workers : 1;
            node->pieces = 1;
        }
    }
    q->workers = 1;
    return gain(q);
}

struct finding find_serial_chain(struct inquiry *q)
{
    struct finding found = {0};
    struct path path = path_find(q->graph, q->nodes);
    enum reason reason = explain(q, path, &found.datum);
    for (const uint32_t *u = path.nodes; u < path.nodes + path.count; u++)
        if (is_on_workers(&q->nodes[*u]) && q->nodes[*u].pieces < q->workers)
            blame(q, *u, least_time(&q->nodes[*u]));
    free(path.nodes);
    uint32_t worst = culprit(q);
    enum construct construct = construct_of(q, worst);
    if (q->total < q->wall / 2 || !is_notable(q, found.cost = gain_of_sharing_all(q)))
        return (struct finding){0};
    json_t *why = must(describe_links(q->trace, reason, found.datum));
    found.name = span_of(q, worst)->name;
    found.what =
        json_sprintf("A chain of %s, mostly \"%s\", takes %s, and %s.%s",
                     construct == AN_OP ? "ops" : "tasks", name_of(q, worst), TIME(q->total),
                     json_string_value(why), if_blocked(&q->analysis->tallies[found.name]));
    found.advice = advice_for_chain(construct, reason);
    json_decref(why);
    return found;
}
