/* What keeps a device from its work. */
#include "profiler/findings/copies.h"
#include "profiler/findings/rules.h"

/* A driver may hold up its kernels while it builds, so a build costs its whole time. A brief one
 * is only the loading of a program from the cache. */
struct finding find_compile_time(struct inquiry *q)
{
    enum { A_BUILD = 10 * MILLISECOND };
    for (uint32_t u = 1; u < q->graph->n_nodes; u++) {
        if (q->nodes[u].is_work && span_of(q, u)->kind == COMPILE) {
            blame(q, u, q->nodes[u].time >= A_BUILD ? q->nodes[u].time : 0);
            shorten(q, u, q->nodes[u].time);
        }
    }
    gain(q);
    if (!is_notable(q, q->total))
        return (struct finding){0};
    return (struct finding){
        q->total,
        json_sprintf("Building programs for a device takes %s, mostly in \"%s\".", TIME(q->total),
                     name_of(q, culprit(q))),
        "Keep the folder RILL_CACHE between runs, so that each is built only once. Give a kernel "
        "of yours its values as arguments, and not in its source or options."};
}

/* How fast the device would have been is unknown, so they cost their whole time and their copies'.
 */
struct finding find_fall_backs(struct inquiry *q)
{
    const struct trace *t = q->trace;
    size_t *counts = NEW(size_t, t->n_strings), count = 0;
    struct finding found = {0};
    FOR_EACH_SPAN (s, t) {
        if (s->kind == FALL_BACK) {
            count++;
            found.name = ++counts[s->name] > counts[found.name] ? s->name : found.name;
        }
    }
    FOR_EACH_SPAN (s, t) {
        const struct span *task = s->kind == COPY ? &t->spans[s->parent] : s;
        if (task->kind <= OP && !task->is_step && counts[task->name])
            found.cost += q->analysis->work[s - t->spans];
    }
    free(counts);
    if (count) {
        found.what = json_sprintf(
            "%s %s, mostly \"%s\", ran on the CPU because the device could not.", COUNT(count),
            count == 1 ? "op or task" : "ops or tasks", text_of(t, found.name));
        found.advice = q->analysis->tallies[found.name].kind == TASK
                           ? "Give the task a variant for that device, or submit it to the CPU."
                           : "Run with RILL_STRICT=1 to learn why; then change the dtype, or keep "
                             "that part on the CPU.";
    }
    return found;
}

struct finding find_thrash(struct inquiry *q)
{
    return find_returns(
        q, "input after eviction", "eviction",
        "data that a device had evicted was sent to it again",
        "Finish with one block of data before the next, or raise RILL_DEVICE_MEMORY.");
}
