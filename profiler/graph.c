#include "profiler/graph.h"

#include <math.h>

/* Something that happened within a span. At the same time, they come in this order. */
struct mark {
    double time;
    uint32_t owner, span : 30;
    unsigned what : 2;
};
enum { STEP, WAITED, SUBMITTED, NESTED };

struct builder {
    struct graph *graph;
    const struct span *spans;
    struct mark *marks;
    struct edge *edges;
    size_t n_marks, n_edges;
    uint32_t *first, *last; /* each span's nodes */
    bool *has_marks;
};

static uint32_t add_node(struct builder *b, struct node node)
{
    node.pieces = MAX(node.pieces, 1);
    APPEND(b->graph->nodes, b->graph->n_nodes) = node;
    return (uint32_t)b->graph->n_nodes - 1;
}

static uint32_t add_edge(struct builder *b, uint32_t from, uint32_t to)
{
    if (from && to && from != to)
        APPEND(b->edges, b->n_edges) = (struct edge){from, to};
    return to;
}

static uint32_t resource_of(const struct trace *t, const struct span *s)
{
    enum place place = place_of(t, s);
    if (place == DEVICE || place == QUEUE)
        return FIRST_DEVICE + s->track;
    return place == WORKER || (place == CALLER && s->kind != PROGRAM) ? A_WORKER : NOTHING;
}

static bool runs_code(const struct span *s)
{
    return s->kind == PROGRAM || (s->kind < WAIT && !s->is_step);
}

/* ---- The cost of a task ---- */

static bool was_queued(const struct trace *t, const struct span *s)
{
    return s->submitted >= 0 && s->submitted < s->start && place_of(t, s) == WORKER &&
           (!s->outer || is_pause(&t->spans[s->outer]));
}

/* The usual gap between two tasks on a worker, when the second was ready in time. */
static double usual_overhead(const struct trace *t)
{
    double *gaps = NEW(double, t->n_spans);
    size_t n = 0;
    FOR_EACH_SPAN (s, t) {
        const struct span *before = s - 1;
        if (was_queued(t, s) && was_queued(t, before) && before->track == s->track &&
            before->outer == s->outer && s->ready <= before->end)
            gaps[n++] = s->start - before->end;
    }
    double median = n >= 8 ? median_of(gaps, n) : 0;
    free(gaps);
    return median;
}

/* ---- Marks ---- */

static void mark(struct builder *b, uint64_t owner, const struct span *s, unsigned what,
                 double time)
{
    const struct span *around = &b->spans[owner];
    if (around == s || !(runs_code(around) || (around->kind == WAIT && what == STEP)))
        return;
    APPEND(b->marks, b->n_marks) =
        (struct mark){time, (uint32_t)owner, (uint32_t)(s - b->spans), what};
    b->has_marks[owner] = true;
}

static int by_owner_and_time(const void *first, const void *second)
{
    const struct mark *a = first, *b = second;
    return a->owner != b->owner ? ORDER(a->owner, b->owner)
           : a->time != b->time ? ORDER(a->time, b->time)
           : a->what != b->what ? ORDER(a->what, b->what)
                                : ORDER(a->span, b->span);
}

static void find_marks(struct builder *b, const struct trace *t)
{
    FOR_EACH_SPAN (s, t) {
        mark(b, s->outer, s, NESTED, s->start);
        if (s->kind == WAIT)
            mark(b, s->outer, s, WAITED, s->end);
        else if (s->is_step && is_work(s) && s->kind != CALLBACK)
            mark(b, s->parent, s, STEP, s->start - t->wall - 1); /* before all else */
        else if (s->submitted >= 0)
            mark(b, s->parent, s, SUBMITTED, s->submitted);
    }
    SORT(b->marks, b->n_marks, by_owner_and_time);
}

/* ---- Nodes ---- */

static bool is_loop(const struct span *s)
{
    return s->kind == WAIT && s->amount;
}

/* How the workers happened to share a loop says nothing, so its parts are merged. */
static bool is_merged(const struct builder *b, const struct span *s)
{
    return s->kind == PART && !b->has_marks[s - b->spans] && is_loop(&b->spans[s->group]);
}

static struct node code_of(const struct builder *b, const struct span *s, double time)
{
    const struct trace *t = b->graph->trace;
    return (struct node){.time = s->kind == LAUNCH ? 0 : time,
                         .span = (uint32_t)(s - b->spans),
                         .resource = s->kind == LAUNCH ? NOTHING : resource_of(t, s),
                         .is_work = is_work(s),
                         .is_program = s->kind == PROGRAM};
}

static void add_ends(struct builder *b, const struct trace *t)
{
    FOR_EACH_SPAN (s, t) {
        uint32_t i = (uint32_t)(s - t->spans);
        if (s->kind == WAIT || b->has_marks[i]) {
            bool is_within = s->kind == WAIT && is_work(&t->spans[s->outer]);
            struct node end = {.span = is_within            ? s->outer
                                       : s->kind == PROGRAM ? 0
                                                            : i,
                               .resumes = s->kind == WAIT};
            b->first[i] = add_node(b, end);
            b->last[i] = b->has_marks[i] || is_loop(s) ? add_node(b, end) : b->first[i];
        } else if ((is_work(s) || runs_code(s)) && !is_merged(b, s)) {
            struct node node = code_of(b, s, s->own);
            node.overhead = was_queued(t, s) ? (float)b->graph->overhead : 0;
            b->first[i] = b->last[i] = add_node(b, node);
        }
    }
}

static void add_pieces(struct builder *b, uint32_t loop, double time, uint64_t pieces)
{
    struct node node = {time,
                        .span = b->graph->nodes[b->first[loop]].span,
                        .pieces = (uint32_t)MIN(pieces, INT32_MAX),
                        .resource = A_WORKER,
                        .is_work = time > 0,
                        .resumes = true};
    add_edge(b, add_edge(b, b->first[loop], add_node(b, node)), b->last[loop]);
}

/* A loop's pieces count as equal, but for one that stands out. */
static void add_loops(struct builder *b, const struct trace *t)
{
    double *total = NEW(double, t->n_spans), *longest = NEW(double, t->n_spans);
    FOR_EACH_SPAN (s, t) {
        if (is_merged(b, s)) {
            total[s->group] += s->own;
            longest[s->group] = fmax(longest[s->group], fmin((double)s->amount, s->own));
        }
    }
    for (uint32_t i = 1; i < t->n_spans; i++) {
        uint64_t pieces = t->spans[i].amount;
        if (!is_loop(&t->spans[i]))
            continue;
        bool stands_out = longest[i] * (double)pieces > FAR_LONGER * total[i];
        add_pieces(b, i, total[i] - stands_out * longest[i], pieces - stands_out);
        if (stands_out)
            add_pieces(b, i, longest[i], 1);
    }
    free(total);
    free(longest);
}

/* A part whose pieces use Rill stays a chain of nodes. But those, and all that they submit, could
 * be shared among as many workers as it has pieces. */
static void spread_parts(const struct builder *b)
{
    enum { MOST_ANCESTORS = 16 };
    for (struct node *node = b->graph->nodes; node < b->graph->nodes + b->graph->n_nodes; node++) {
        const struct span *s = &b->spans[node->span];
        for (int i = 0; i < MOST_ANCESTORS && s != b->spans; i++, s = &b->spans[s->parent])
            if (s->kind == PART && s->amount)
                node->pieces = (uint32_t)fmin(
                    node->pieces * fmax(round((s->end - s->start) / (double)s->amount), 1),
                    INT32_MAX);
    }
}

struct chain {
    const struct span *owner;
    uint32_t tail, last_wait;
    double clock, gathered, left; /* of the owner's own time */
    size_t submits, submits_to_come;
    bool has_begun;
};

static void advance(struct chain *c, double time)
{
    time = fmax(fmin(time, c->owner->end), c->clock);
    c->gathered += time - c->clock;
    c->clock = time;
}

static void cut(struct builder *b, struct chain *c)
{
    struct node node = code_of(b, c->owner, fmin(c->gathered, c->left));
    node.resumes = c->has_begun || node.is_program;
    if (node.is_program) {
        node.span = c->last_wait;
        node.submits_more = c->submits && c->submits_to_come;
    } else if (!c->has_begun && was_queued(b->graph->trace, c->owner)) {
        node.overhead = (float)b->graph->overhead;
    }
    c->left -= node.time;
    c->gathered = 0;
    c->has_begun = true;
    c->tail = add_edge(b, c->tail, add_node(b, node));
}

static void follow(struct builder *b, struct chain *c, const struct mark *m)
{
    const struct span *s = &b->spans[m->span];
    uint32_t first = b->first[m->span];
    if (m->what == NESTED) {
        advance(c, s->start);
        c->clock = fmax(c->clock, s->end);
    } else if (m->what == SUBMITTED && first) {
        advance(c, m->time);
        cut(b, c);
        add_edge(b, c->tail, first);
        if (!s->is_detached)
            add_edge(b, b->last[m->span], b->last[m->owner]);
        c->submits++;
        c->submits_to_come--;
    } else if (m->what == WAITED) {
        cut(b, c);
        add_edge(b, c->tail, first);
        c->tail = b->last[m->span];
        c->last_wait = m->span;
    } else if (m->what == STEP) {
        c->tail = add_edge(b, c->tail, first);
    }
}

static void add_chain(struct builder *b, const struct mark *begin, const struct mark *end)
{
    const struct span *owner = &b->spans[begin->owner];
    struct chain c = {owner, b->first[begin->owner], .clock = owner->start, .left = owner->own};
    for (const struct mark *m = begin; m < end; m++)
        c.submits_to_come += m->what == SUBMITTED && b->first[m->span];
    for (const struct mark *m = begin; m < end; m++)
        follow(b, &c, m);
    advance(&c, owner->end);
    if (owner->kind != WAIT)
        cut(b, &c);
    add_edge(b, c.tail, b->last[begin->owner]);
}

/* Whatever waits for the task now waits for this node too. */
static void append(struct builder *b, uint64_t task, uint32_t node)
{
    b->last[task] = add_edge(b, b->last[task], node);
    if (!b->spans[task].is_detached)
        add_edge(b, node, b->last[b->spans[task].parent]);
}

static void append_callbacks(struct builder *b, const struct trace *t)
{
    FOR_EACH_SPAN (s, t)
        if (s->kind == CALLBACK && b->last[s->parent])
            append(b, s->parent, b->first[s - t->spans]);
}

/* All who send meet in one node, and each who receives has a node for the transit from there. */
static void append_messages(struct builder *b, const struct trace *t)
{
    const struct message *end = t->messages + t->n_messages;
    uint32_t *meetings = NEW(uint32_t, t->n_strings);
    for (const struct message *m = t->messages; m < end; m++) {
        uint32_t *meeting = &meetings[t->spans[m->span].annotation];
        if (m->sends && !*meeting)
            *meeting = add_node(b, (struct node){.span = m->span});
        if (m->sends)
            add_edge(b, b->last[m->span], *meeting);
    }
    for (const struct message *m = t->messages; m < end; m++) {
        uint32_t meeting = meetings[t->spans[m->span].annotation];
        struct node transit = {m->time, .span = m->span, .is_work = true};
        if (m->receives && meeting)
            append(b, m->span, add_edge(b, meeting, add_node(b, transit)));
    }
    free(meetings);
}

void graph_build(struct graph *graph, const struct trace *t)
{
    *graph = (struct graph){t, .overhead = usual_overhead(t)};
    struct builder b = {graph, t->spans, .first = NEW(uint32_t, t->n_spans),
                        .last = NEW(uint32_t, t->n_spans), .has_marks = NEW(bool, t->n_spans)};
    add_node(&b, (struct node){0});
    find_marks(&b, t);
    add_ends(&b, t);
    add_loops(&b, t);
    for (size_t begin = 0, end = 0; begin < b.n_marks; begin = end) {
        while (end < b.n_marks && b.marks[end].owner == b.marks[begin].owner)
            end++;
        add_chain(&b, b.marks + begin, b.marks + end);
    }
    free(b.marks);
    append_messages(&b, t);
    append_callbacks(&b, t);
    spread_parts(&b);
    FOR_EACH_SPAN (s, t) {
        size_t i = (size_t)(s - t->spans);
        for (size_t j = 0; j < s->n_after; j++)
            add_edge(&b, b.last[t->after[s->first_after + j]], b.first[i]);
        add_edge(&b, b.last[i], (is_loop(&t->spans[s->group]) ? b.last : b.first)[s->group]);
    }
    free(b.first);
    free(b.last);
    free(b.has_marks);
    graph_connect(graph, b.edges, b.n_edges);
    free(b.edges);
}

void graph_free(struct graph *graph)
{
    free(graph->nodes);
    free(graph->first_next);
    free(graph->next);
    free(graph->n_before);
    free(graph->path);
}
