/* What the rules share. Each mends its fault in a copy of the graph, on top of the rules before it,
 * and the fault costs what the simulation then gains. So a later rule does not see its effects. */
#ifndef PROFILER_FINDINGS_INQUIRY_H
#define PROFILER_FINDINGS_INQUIRY_H

#include "profiler/analysis.h"
#include "profiler/units.h"

enum {
    SMALL_TASK = 5 * MICROSECOND,
    A_SUBMIT = 2 * MICROSECOND, /* at most; any more is the program's own */
};

/* What the user wrote, which the advice must fit. */
enum construct { A_TASK, A_CHILD, A_LOOP, AN_OP, A_STAGE, A_CALLBACK, N_CONSTRUCTS };

struct finding {
    double cost;
    json_t *what;       /* NULL if there is no finding */
    const char *advice; /* it has none of the user's text */
    uint32_t name;      /* of what is to blame */
    const struct datum *datum;
};

struct inquiry {
    const struct analysis *analysis;
    const struct trace *trace;
    const struct graph *graph;
    size_t workers;           /* that had a CPU */
    const struct node *nodes; /* as mended so far */
    double wall;              /* with those */
    double unexplained;       /* how much longer the run took, which no rule has claimed yet */

    /* The present rule's. */
    struct suspect {
        double time;
        uint32_t node; /* one of them */
    } * suspects;      /* by name */
    size_t count;
    double total;
    struct change {
        uint32_t node;
        struct node before;
    } * changes;
    size_t n_changes;
};

typedef struct finding rule_fn(struct inquiry *q);

void inquiry_open(struct inquiry *q, const struct analysis *analysis);
void inquiry_close(struct inquiry *q);

/* Forget the blame, and undo the changes that no gain() has kept. */
void inquiry_reset(struct inquiry *q);

/* A node, to change. */
struct node *mend(struct inquiry *q, uint32_t node);

/* Take up to `time` off a node. */
void shorten(struct inquiry *q, uint32_t node, double time);

/* Let all the workers share a node. */
void spread(struct inquiry *q, uint32_t node);

/* What the changes gain. They are kept if that is anything. */
double gain(struct inquiry *q);

/* Up to `most` of the unexplained time. */
double claim(struct inquiry *q, double most);

/* A tenth of the run, and a millisecond. */
bool is_notable(const struct inquiry *q, double cost);

void blame(struct inquiry *q, uint32_t node, double time);

/* A node of the name that has most blame. */
uint32_t culprit(const struct inquiry *q);

static inline const struct span *span_of(const struct inquiry *q, uint32_t node)
{
    return &q->trace->spans[q->nodes[node].span];
}

static inline const char *name_of(const struct inquiry *q, uint32_t node)
{
    return text_of(q->trace, span_of(q, node)->name);
}

/* A span's work, had it kept its CPU. */
static inline double net_work(const struct inquiry *q, size_t span)
{
    return q->analysis->work[span] - q->analysis->preempted[span];
}

static inline bool is_on_workers(const struct node *node)
{
    return node->is_work && node->resource == A_WORKER;
}

/* The task that is submitted where the node ends, or the loop that starts there; or span 0. */
const struct span *started_by(const struct inquiry *q, uint32_t node);

enum construct construct_of(const struct inquiry *q, uint32_t node);

/* A batch's stage that takes one item at a time. */
bool is_serial_stage(const struct trace *trace, const struct span *span);

#endif
