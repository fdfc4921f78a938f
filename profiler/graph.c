#include "profiler/graph.h"

#include "profiler/stretches.h"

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
    bool *is_barrier; /* a wait that comes after some work */
    struct stall *stalls;
    size_t n_stalls;
};

static uint32_t add_node(struct builder *b, struct node node)
{
    node.pieces = MAX(node.pieces, 1);
    size_t index = b->graph->n_nodes;
    APPEND(b->graph->histories, index) = (struct history){0};
    APPEND(b->graph->nodes, b->graph->n_nodes) = node;
    return (uint32_t)index - 1;
}

/* The next node of the span's own time. */
static uint32_t add_code(struct builder *b, const struct span *s, struct node node,
                         struct history history)
{
    uint32_t u = add_node(b, node);
    struct range *code = &b->graph->code[s - b->spans];
    *code = (struct range){code->begin ? code->begin : u, u + 1};
    b->graph->histories[u] = history;
    return u;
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

/* A device may copy a task's input while the kernel before it still runs. Returns that launch. */
static uint32_t overlapped_by(const struct trace *t, const struct span *s)
{
    const struct span *task = &t->spans[s->parent];
    for (size_t i = 0; s->kind == COPY && s->is_step && i < task->n_after; i++) {
        const struct span *before = &t->spans[t->after[task->first_after + i]];
        if (before->kind == LAUNCH && t->spans[before->drawn].end > s->start)
            return (uint32_t)(before - t->spans);
    }
    return 0;
}

static void find_marks(struct builder *b, const struct trace *t)
{
    FOR_EACH_SPAN (s, t) {
        b->is_barrier[s->group] = true;
        b->is_barrier[s - t->spans] |= s->n_after > 0;
        mark(b, s->outer, s, NESTED, s->start);
        if (s->kind == WAIT)
            mark(b, s->outer, s, WAITED, s->end);
        else if (s->is_step && is_work(s) && s->kind != CALLBACK && !overlapped_by(t, s))
            mark(b, s->parent, s, STEP, s->start - t->wall - 1); /* before all else */
        else if (s->submitted >= 0)
            mark(b, s->parent, s, SUBMITTED, s->submitted);
    }
    SORT(b->marks, b->n_marks, by_owner_and_time);
}

/* ---- Nodes ---- */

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
            b->first[i] = b->last[i] = add_code(b, s, node, (struct history){s->end});
        }
    }
}

static uint32_t add_pieces(struct builder *b, uint32_t loop, double time, uint64_t pieces)
{
    struct node node = {time,
                        .span = b->graph->nodes[b->first[loop]].span,
                        .pieces = (uint32_t)MIN(pieces, INT32_MAX),
                        .resource = A_WORKER,
                        .is_work = time > 0,
                        .resumes = true};
    return add_code(b, &b->spans[loop], node, (struct history){.loop = loop});
}

/* A loop's pieces count as equal, but for one that stands out, and not by having lost its CPU. */
static void add_loops(struct builder *b, const struct trace *t)
{
    double *total = NEW(double, t->n_spans), *longest = NEW(double, t->n_spans);
    double *preempted = NEW(double, t->n_spans);
    for (const struct stall *stall = b->stalls; stall < b->stalls + b->n_stalls; stall++)
        preempted[stall->span] += stall->preempted;
    FOR_EACH_SPAN (s, t) {
        if (is_merged(b, s)) {
            total[s->group] += s->own;
            longest[s->group] =
                fmax(longest[s->group], fmin((double)s->amount, s->own) - preempted[s - t->spans]);
        }
    }
    for (uint32_t i = 1; i < t->n_spans; i++) {
        uint64_t pieces = t->spans[i].amount;
        if (!is_loop(&t->spans[i]))
            continue;
        bool stands_out = longest[i] * (double)pieces > FAR_LONGER * total[i];
        uint32_t alone = stands_out ? add_pieces(b, i, longest[i], 1) : 0;
        uint32_t rest = add_pieces(b, i, total[i] - stands_out * longest[i], pieces - stands_out);
        add_edge(b, add_edge(b, b->first[i], rest), b->last[i]);
        add_edge(b, add_edge(b, b->first[i], alone), b->last[i]);
    }
    FOR_EACH_SPAN (s, t)
        if (is_merged(b, s))
            b->graph->code[s - t->spans] = b->graph->code[s->group];
    free(total);
    free(longest);
    free(preempted);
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
    const struct mark *next, *end;
    const struct mark *next_submit, *next_barrier; /* `end` if there is none */
    bool has_submitted, is_submitting;             /* ever; and since the last barrier */
    bool has_begun;
};

static void advance(struct chain *c, double time)
{
    time = fmax(fmin(time, c->owner->end), c->clock);
    c->gathered += time - c->clock;
    c->clock = time;
}

static bool is_submit(const struct builder *b, const struct mark *m)
{
    return m->what == SUBMITTED && b->first[m->span];
}

static bool starts_work(const struct builder *b, const struct mark *m)
{
    return is_submit(b, m) || (m->what == WAITED && is_loop(&b->spans[m->span]));
}

static bool is_barrier(const struct builder *b, const struct mark *m)
{
    return m->what == WAITED && b->is_barrier[m->span];
}

static enum phase phase_of(const struct builder *b, struct chain *c)
{
    for (c->next_submit = MAX(c->next_submit, c->next);
         c->next_submit < c->end && !starts_work(b, c->next_submit);)
        c->next_submit++;
    for (c->next_barrier = MAX(c->next_barrier, c->next);
         c->next_barrier < c->end && !is_barrier(b, c->next_barrier);)
        c->next_barrier++;
    return !c->has_submitted                                      ? AT_THE_START
           : c->next_submit == c->end                             ? AT_THE_END
           : c->is_submitting && c->next_submit < c->next_barrier ? BETWEEN_SUBMITS
                                                                  : BETWEEN_WAITS;
}

static void cut(struct builder *b, struct chain *c)
{
    struct node node = code_of(b, c->owner, fmin(c->gathered, c->left));
    struct history history = {c->clock};
    node.resumes = c->has_begun || node.is_program;
    if (node.is_program) {
        node.span = c->last_wait;
        history.phase = phase_of(b, c);
    } else if (!c->has_begun && was_queued(b->graph->trace, c->owner)) {
        node.overhead = (float)b->graph->overhead;
    }
    c->left -= node.time;
    c->gathered = 0;
    c->has_begun = true;
    c->tail = add_edge(b, c->tail, add_code(b, c->owner, node, history));
}

static void follow(struct builder *b, struct chain *c, const struct mark *m)
{
    const struct span *s = &b->spans[m->span];
    uint32_t first = b->first[m->span];
    if (m->what == NESTED) {
        advance(c, s->start);
        c->clock = fmax(c->clock, s->end);
    } else if (is_submit(b, m)) {
        advance(c, m->time);
        cut(b, c);
        add_edge(b, c->tail, first);
        if (!s->is_detached)
            add_edge(b, b->last[m->span], b->last[m->owner]);
        c->has_submitted = c->is_submitting = true;
    } else if (m->what == WAITED) {
        cut(b, c);
        add_edge(b, c->tail, first);
        c->tail = b->last[m->span];
        c->last_wait = m->span;
        c->has_submitted |= starts_work(b, m);
        c->is_submitting &= !is_barrier(b, m);
    } else if (m->what == STEP) {
        c->tail = add_edge(b, c->tail, first);
    }
}

static void add_chain(struct builder *b, const struct mark *begin, const struct mark *end)
{
    const struct span *owner = &b->spans[begin->owner];
    struct chain c = {owner,
                      b->first[begin->owner],
                      .clock = owner->start,
                      .left = owner->own,
                      .next = begin,
                      .end = end,
                      .next_submit = begin,
                      .next_barrier = begin};
    for (; c.next < end; c.next++)
        follow(b, &c, c.next);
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

/* ---- Time off the CPU ---- */

uint32_t graph_node_at(const struct graph *g, uint32_t span, double time)
{
    struct range code = g->code[span];
    while (code.end - code.begin > 1) {
        uint32_t middle = code.begin + (code.end - code.begin) / 2;
        *(g->histories[middle - 1].end < time ? &code.begin : &code.end) = middle;
    }
    return code.begin;
}

/* Move as much of `*time` into `*share` as the node has room for. */
static void fill(const struct graph *g, uint32_t u, float *share, double *time)
{
    const struct history *h = &g->histories[u];
    double moved = fmin(*time, fmax(g->nodes[u].time - h->blocked - h->preempted, 0));
    *share += (float)moved;
    *time -= moved;
}

/* What one node has no room for goes to the few before it. A long block is why a loop's piece
 * stands out. */
static void add_stall(struct graph *g, struct stall stall)
{
    enum { FEW = 8 };
    uint32_t first = g->code[stall.span].begin;
    uint32_t last =
        g->trace->spans[stall.span].kind == WAIT ? 0 : graph_node_at(g, stall.span, stall.time);
    g->histories[last].awaits_disk |= stall.awaits_disk;
    if (g->histories[last].loop && 2 * stall.blocked > g->nodes[first].time) {
        fill(g, first, &g->histories[first].blocked, &stall.blocked);
        g->histories[first].awaits_disk |= stall.awaits_disk;
    }
    for (uint32_t u = last; u && u >= first && last - u < FEW; u--) {
        fill(g, u, &g->histories[u].preempted, &stall.preempted);
        fill(g, u, &g->histories[u].blocked, &stall.blocked);
    }
    if (g->trace->tracks[stall.track].place == WORKER)
        g->preempted_between += stall.preempted;
}

void graph_build(struct graph *graph, const struct trace *t)
{
    *graph =
        (struct graph){t, .code = NEW(struct range, t->n_spans), .overhead = usual_overhead(t)};
    struct builder b = {graph,
                        t->spans,
                        .first = NEW(uint32_t, t->n_spans),
                        .last = NEW(uint32_t, t->n_spans),
                        .has_marks = NEW(bool, t->n_spans),
                        .is_barrier = NEW(bool, t->n_spans)};
    b.stalls = find_stalls(t, &b.n_stalls);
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
        if (overlapped_by(t, s))
            add_edge(&b, add_edge(&b, b.first[overlapped_by(t, s)], b.first[i]),
                     b.first[s->parent]);
        add_edge(&b, b.last[i], (is_loop(&t->spans[s->group]) ? b.last : b.first)[s->group]);
    }
    free(b.first);
    free(b.last);
    free(b.has_marks);
    free(b.is_barrier);
    for (size_t i = 0; i < b.n_stalls; i++)
        add_stall(graph, b.stalls[i]);
    free(b.stalls);
    graph_connect(graph, b.edges, b.n_edges);
    free(b.edges);
}

void graph_free(struct graph *graph)
{
    free(graph->nodes);
    free(graph->first_next);
    free(graph->next);
    free(graph->n_before);
    free(graph->order);
    free(graph->path.nodes);
    free(graph->histories);
    free(graph->code);
}
