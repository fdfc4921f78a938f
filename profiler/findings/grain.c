/* Work that is cut so fine that handing it out takes much of the time. */
#include "profiler/findings/rules.h"

#include <math.h>

/* In nanoseconds: taking a loop's next piece and calling it; and calling and timing a task, or
 * a kernel. */
enum { A_PIECE = 10, A_CALL = 40, A_KERNEL_CALL = 300 };

/* The pieces that each loop has really run. Its `amount` counts items if Rill chose the grain. */
static double *count_pieces(const struct trace *t)
{
    double *pieces = NEW(double, t->n_spans);
    FOR_EACH_SPAN (s, t)
        if (s->kind == PART)
            pieces[s->group] += (double)s->extra;
    return pieces;
}

/* How much dearer it is to hand out work than among two workers, as measured on sixteen. */
static double contention(const struct inquiry *q)
{
    return fmin(fmax((double)q->workers / 2, 1), 16);
}

static bool is_small(const struct inquiry *q, uint32_t node)
{
    const struct span *s = span_of(q, node);
    return q->nodes[node].is_work && (s->kind <= STAGE || is_loop(s)) && !s->is_step &&
           net_work(q, q->nodes[node].span) < SMALL_TASK * (is_loop(s) ? 2 * contention(q) : 1);
}

/* Recording makes small tasks dearer, so they must cost more than other faults do. */
struct finding find_small_tasks(struct inquiry *q)
{
    static const char *const advice[N_CONSTRUCTS] = {
        [A_TASK] = "Give each task at least 20 µs of work, or use rill_parallel_for().",
        [A_CHILD] = "Stop dividing once a task has less than about 20 µs of work, and do the rest "
                    "in plain C.",
        [A_LOOP] = "Pass rill_parallel_for() a grain of 0, so that it chooses one. Run a loop that "
                   "is itself under 20 µs in plain C, or make the loop around it the parallel one.",
        [AN_OP] = "Stack many small tensors into one, so that each op does more, or make the ops a "
                  "program.",
        [A_STAGE] = "Put several records in each item of the batch.",
    };
    const struct graph *g = q->graph;
    double *pieces = count_pieces(q->trace), count = 0, time = 0, handed_out = 0;
    double a_piece = A_PIECE * contention(q), a_submit = A_SUBMIT * contention(q);
    for (uint32_t u = 1; u < g->n_nodes; u++) {
        const struct node *node = &q->nodes[u];
        uint32_t loop = g->histories[u].loop;
        double n = loop && u == g->code[loop].end - 1 ? pieces[loop] : 0;
        if (is_small(q, u)) {
            bool is_first = u == g->code[node->span].begin;
            count += is_first, handed_out += is_first, time += node->time;
            blame(q, u, is_first * A_SUBMIT / 4.0 + node->time);
            mend(q, u)->overhead = 0;
            bool is_op = construct_of(q, u) == AN_OP;
            shorten(q, u, is_op ? A_KERNEL_CALL : loop ? a_submit : A_CALL);
            if (is_op && node->resource == A_WORKER) /* as a larger one would be */
                spread(q, u);
        } else if (n > 0 && node->time < n * SMALL_TASK / 10) {
            count += n, time += node->time;
            blame(q, u, n * a_piece);
            shorten(q, u, fmin(n * a_piece, 0.95 * node->time));
        }
        if (is_small(q, g->code[started_by(q, u) - q->trace->spans].begin))
            shorten(q, u, a_submit);
    }
    free(pieces);
    double cost = gain(q) + claim(q, handed_out * a_submit);
    if (!is_notable(q, cost) || cost < q->trace->wall / 4 || !(count > 0))
        return (struct finding){0};
    uint32_t worst = culprit(q);
    enum construct construct = construct_of(q, worst);
    return (struct finding){
        cost,
        json_sprintf("%s %s, mostly \"%s\", take %s on average, so much of the time goes on "
                     "handing them out.",
                     COUNT(count),
                     construct == A_LOOP    ? "pieces of loops"
                     : construct == AN_OP   ? "ops"
                     : construct == A_STAGE ? "stages of a batch"
                                            : "tasks",
                     name_of(q, worst), TIME(time / count)),
        advice[construct], span_of(q, worst)->name};
}
