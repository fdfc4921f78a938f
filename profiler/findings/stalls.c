/* Time that tasks spend off their CPUs. */
#include "profiler/findings/rules.h"

#include <math.h>

/* What the process's own threads may have taken from the workers, as a CPU driver's do, is not
 * lost; and nor is more than it left unused. Every run loses a time slice now and then. */
struct finding find_lost_cpu_time(struct inquiry *q)
{
    enum { A_FEW_SLICES = 8 * MILLISECOND };
    const struct trace *t = q->trace;
    double between = q->graph->preempted_between, lost = between;
    for (uint32_t u = 1; u < q->graph->n_nodes; u++) {
        shorten(q, u, q->graph->histories[u].preempted);
        lost += q->nodes[u].resource == NOTHING && !q->nodes[u].is_program
                    ? 0
                    : q->graph->histories[u].preempted;
    }
    double cost = gain(q);
    q->n_changes = 0; /* no later rule should see that time, even where it cost nothing */
    q->unexplained += cost;
    cost = fmin(cost + between, q->unexplained) * (1 - t->machine.others_cpu_time / fmax(lost, 1));
    if (t->machine.cpus > 0)
        cost = fmin(cost, t->wall - t->machine.cpu_time / t->machine.cpus);
    if (!is_notable(q, cost) || cost < A_FEW_SLICES)
        return (struct finding){0};
    claim(q, cost);
    return (struct finding){
        cost,
        json_sprintf("Threads were ready to run but had no CPU, for %s in all. Other programs, a "
                     "CPU quota or a hypervisor took it.",
                     TIME(lost)),
        "Stop those programs, or give this run CPUs of its own. Its code is not at fault."};
}

/* ---- Blocking ---- */

/* How many tasks are running or ready after each change, and how long there have been several. */
struct demand {
    struct step {
        double time, level, crowded;
    } * steps;
    size_t count;
};

static int by_time(const void *a, const void *b)
{
    return ORDER(((const struct step *)a)->time, ((const struct step *)b)->time);
}

static void add_demand(struct demand *d, double start, double end, int level)
{
    if (level && start < end) {
        APPEND(d->steps, d->count) = (struct step){start, level};
        APPEND(d->steps, d->count) = (struct step){end, -level};
    }
}

static struct demand find_demand(const struct trace *t)
{
    struct demand d = {0};
    APPEND(d.steps, d.count) = (struct step){-1};
    FOR_EACH_SPAN (s, t) {
        if (place_of(t, s) == WORKER) {
            add_demand(&d, s->start, s->end, is_work(s) - is_work(&t->spans[s->outer]));
            add_demand(&d, s->ready, s->start, is_work(s) && s->submitted >= 0);
        }
    }
    SORT(d.steps, d.count, by_time);
    for (struct step *s = d.steps + 1; s < d.steps + d.count; s++) {
        s->crowded = s[-1].crowded + (s[-1].level > 1) * (s->time - s[-1].time);
        s->level += s[-1].level;
    }
    return d;
}

static double crowded_until(const struct demand *d, double time)
{
    size_t low = 0, high = d->count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(d->steps[middle].time <= time ? &low : &high) = middle;
    }
    return d->steps[low].crowded + (d->steps[low].level > 1) * (time - d->steps[low].time);
}

/* With no other task running or ready, nobody held its lock or wanted its worker. */
static bool is_in_the_way(const struct inquiry *q, const struct demand *d, uint32_t u)
{
    const struct span *s = span_of(q, u);
    const struct history *h = &q->graph->histories[u];
    if (h->loop || s->kind == STAGE)
        return h->loop ? q->trace->spans[h->loop].amount > 1 : !is_serial_stage(q->trace, s);
    return 2 * (crowded_until(d, s->end) - crowded_until(d, s->start)) >= h->blocked;
}

struct finding find_blocked_tasks(struct inquiry *q)
{
    static const char for_tasks[] =
        "If they wait for I/O, submit them with RILL_BLOCKING. If for a lock, hold it for less "
        "time, or name what it guards as a datum, with RILL_COMMUTE or RILL_REDUCE.";
    static const char for_disk[] =
        "A file, such as a model, is this slow only until the system has cached it. Read files of "
        "your own in tasks with RILL_BLOCKING, or in a batch's read stage.";
    static const char *const advice[N_CONSTRUCTS] = {
        [A_TASK] = for_tasks,
        [A_CHILD] = for_tasks,
        [A_LOOP] = "If the loop's body takes a lock, let each piece keep a result of its own and "
                   "take the lock once. If it waits for I/O, use tasks with RILL_BLOCKING.",
        [AN_OP] = "An op blocks only on its memory. Check that the machine is not short of that.",
        [A_STAGE] = "Do its I/O in a child task with RILL_BLOCKING; or in the read or write stage, "
                    "if one item at a time is fast enough. Move what needs a lock to the write "
                    "stage, which needs none.",
        [A_CALLBACK] = "A callback runs on a worker. Do that in a task with RILL_BLOCKING.",
    };
    if (!is_notable(q, 1000 * number_at(q->analysis->summary, "blocked_us")))
        return (struct finding){0};
    double on_disk = 0;
    struct demand demand = find_demand(q->trace);
    for (uint32_t u = 1; u < q->graph->n_nodes; u++) {
        double blocked = q->graph->histories[u].blocked;
        if (blocked > 0 && is_on_workers(&q->nodes[u]) && is_in_the_way(q, &demand, u)) {
            blame(q, u, blocked);
            shorten(q, u, blocked);
            on_disk += q->graph->histories[u].awaits_disk ? blocked : 0;
        }
    }
    free(demand.steps);
    double cost = gain(q);
    if (!is_notable(q, cost))
        return (struct finding){0};
    uint32_t worst = culprit(q);
    const struct tally *alike = &q->analysis->tallies[span_of(q, worst)->name];
    bool awaits_disk = 2 * on_disk > q->total;
    return (struct finding){
        cost,
        json_sprintf("\"%s\" is blocked for %s of its %s, waiting for %s, and its worker can do "
                     "nothing else.",
                     name_of(q, worst), TIME(alike->blocked), TIME(alike->total),
                     awaits_disk ? "the disk" : "a lock, I/O or a timer"),
        awaits_disk ? for_disk : advice[construct_of(q, worst)], alike->name};
}
