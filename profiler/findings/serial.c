/* Code that one thread runs while the workers have too little to do. */
#include "profiler/findings/rules.h"

#include <math.h>
#include <string.h>

static bool is_mostly_blocked(double blocked, double time)
{
    return 2 * blocked > time;
}

/* The name of the serial stage that a node's work belongs to, as its own, an op's or a child's; 0
 * if there is none, or if such stages are too small to matter. */
static uint32_t stage_of(const struct inquiry *q, uint32_t node)
{
    enum { MOST_ANCESTORS = 16 };
    const struct span *s = span_of(q, node);
    for (int i = 0; i < MOST_ANCESTORS && s->parent && s->kind != STAGE; i++)
        s = &q->trace->spans[s->parent];
    return q->nodes[node].is_work && is_serial_stage(q->trace, s) && s->end - s->start >= SMALL_TASK
               ? s->name
               : 0;
}

/* If a stage is nearly always under way, so is each delay in passing work between threads. */
static double claim_hand_overs(struct inquiry *q, uint32_t name)
{
    enum { A_HAND_OVER = 20 * MICROSECOND };
    double count = 0, elapsed = 0;
    FOR_EACH_SPAN (s, q->trace)
        if (s->kind == STAGE && s->name == name)
            count++, elapsed += s->end - s->start;
    return 3 * elapsed > 2 * q->trace->wall ? claim(q, count * A_HAND_OVER) : 0;
}

struct finding find_serial_stage(struct inquiry *q)
{
    static const char *const advice[2][2] = {
        {"Only fetch the item in read, and move the rest, such as decoding, to compute.",
         "Only name the item in read, and fetch it in compute, in a child task with "
         "RILL_BLOCKING."},
        {"Only store the result in write, and move the rest, such as encoding, to compute.",
         "Flush less often, or store each result from compute, in a child task with "
         "RILL_BLOCKING."}};
    struct stage {
        uint32_t name;
        double time, blocked;
    } stages[2] = {0}; /* read, and write */
    for (uint32_t u = 1; u < q->graph->n_nodes; u++) {
        uint32_t name = stage_of(q, u);
        if (!name)
            continue;
        struct stage *stage = &stages[!strcmp(text_of(q->trace, name), "write")];
        *stage = (struct stage){name, stage->time + q->nodes[u].time,
                                stage->blocked + q->graph->histories[u].blocked};
        if (q->nodes[u].resource < FIRST_DEVICE)
            spread(q, u);
    }
    const struct stage *stage = &stages[stages[1].time > stages[0].time];
    double cost = is_notable(q, stage->time) ? gain(q) + claim_hand_overs(q, stage->name) : 0;
    if (!is_notable(q, cost))
        return (struct finding){0};
    const char *name = text_of(q->trace, stage->name);
    bool waits = is_mostly_blocked(stage->blocked, stage->time);
    return (struct finding){
        cost,
        json_sprintf("The batch's \"%s\" stage takes one item at a time, for %s in all%s, and the "
                     "workers wait for it.",
                     name, TIME(stage->time), waits ? ", mostly blocked" : ""),
        advice[stage - stages][waits], stage->name};
}

/* ---- The program's own code ---- */

struct own_code {
    double by_phase[AT_THE_END + 1], blocked;
    uint32_t longest;
};

/* Another caller's track does not show when its thread was there, so only its submits count. */
static struct own_code spread_own_code(struct inquiry *q, bool is_between_submits)
{
    enum { A_THREAD = 200 * MICROSECOND };
    const struct trace *t = q->trace;
    struct own_code code = {0};
    for (const struct track *track = t->tracks; track < t->tracks + t->n_tracks; track++) {
        struct range nodes = q->graph->code[track->program];
        for (uint32_t u = nodes.begin; u < nodes.end; u++) {
            const struct history *h = &q->graph->histories[u];
            double time = q->nodes[u].time;
            bool may_start_thread = place_of(t, started_by(q, u)) == BLOCKING;
            if (time <= (may_start_thread ? A_THREAD : A_SUBMIT) ||
                (h->phase == BETWEEN_SUBMITS) != is_between_submits ||
                (track->place != WORKER && !is_between_submits))
                continue;
            blame(q, u, time);
            spread(q, u);
            code.by_phase[h->phase] += time;
            code.blocked += h->blocked;
            code.longest = time > q->nodes[code.longest].time ? u : code.longest;
        }
    }
    return code;
}

struct finding find_slow_submitter(struct inquiry *q)
{
    struct own_code code = spread_own_code(q, true);
    double cost = gain(q);
    if (!is_notable(q, cost))
        return (struct finding){0};
    bool waits = is_mostly_blocked(code.blocked, q->total);
    return (struct finding){
        cost,
        json_sprintf("The program spends %s in its own code between submits%s, and the workers run "
                     "out of tasks.",
                     TIME(q->total), waits ? ", mostly blocked" : ""),
        waits ? "Do that waiting in tasks with RILL_BLOCKING, so that several wait at once."
              : "Move that code into the tasks."};
}

/* The name of the user's span that has most of the node, if that is half of it. */
static uint32_t user_span_in(const struct inquiry *q, uint32_t node)
{
    double end = q->graph->histories[node].end, length = q->graph->nodes[node].time;
    double most = length / 2;
    uint32_t name = 0;
    FOR_EACH_SPAN (s, q->trace) {
        double overlap = fmin(s->end, end) - fmax(s->start, end - length);
        /* Of two that cover it alike, the later starts within the other. */
        if (s->kind == USER && overlap >= most && s->end - s->start < 2 * length)
            name = s->name, most = overlap;
    }
    return name;
}

struct finding find_serial_code(struct inquiry *q)
{
    static const char *const places[] = {[AT_THE_START] = "before its first task",
                                         [BETWEEN_WAITS] = "between a wait and the next tasks",
                                         [AT_THE_END] = "after its last task"};
    struct own_code code = spread_own_code(q, false);
    double cost = gain(q);
    if (!is_notable(q, cost))
        return (struct finding){0};
    enum phase most = AT_THE_START;
    for (enum phase phase = BETWEEN_WAITS; phase <= AT_THE_END; phase++)
        most = code.by_phase[phase] > code.by_phase[most] ? phase : most;
    uint32_t name = user_span_in(q, code.longest);
    bool waits = is_mostly_blocked(code.blocked, q->total);
    return (struct finding){
        cost,
        json_sprintf("The program spends %s in its own code%s, on one thread, %s of it %s%s%s%s.",
                     TIME(q->total), waits ? ", mostly blocked" : "", TIME(code.by_phase[most]),
                     places[most], name ? ". Its longest stretch is in \"" : "",
                     text_of(q->trace, name), name ? "\"" : ""),
        waits ? "Do that waiting in tasks with RILL_BLOCKING, while other tasks compute."
        : name
            ? "Make that code tasks, or a loop of rill_parallel_for()."
            : "Make that code tasks, or a loop of rill_parallel_for(). To see which part of it is "
              "slow, mark the parts with rill_trace_span().",
        name};
}
