#include "profiler/bounds.h"

#include <math.h>

/* The operations for each byte above which a product is bound by arithmetic. */
enum { CPU_BALANCE = 4, DEVICE_BALANCE = 16 };

/* In bytes a nanosecond, for a run that moved too little to have its machine measured. */
enum { USUAL_BANDWIDTH_OF_ONE = 25 };

const char *const bound_names[OVERHEAD_BOUND + 1] = {NULL, "memory", "arithmetic", "overhead"};

struct load load_of(const struct trace *t, const struct span *s, double running)
{
    const struct kernel *k = s->kind == OP ? kernel_of(t, s) : NULL;
    enum place place = place_of(t, s);
    return k ? (struct load){1,
                             k->flops,
                             k->bytes,
                             running,
                             s->end - s->start,
                             !k->only_moves,
                             place == QUEUE || place == DEVICE}
             : (struct load){0};
}

void load_add(struct load *sum, struct load more)
{
    *sum = (struct load){sum->count + more.count,
                         sum->flops + more.flops,
                         sum->bytes + more.bytes,
                         sum->running + more.running,
                         sum->elapsed + more.elapsed,
                         sum->computes | more.computes,
                         sum->is_on_device | more.is_on_device};
}

/* Its rate, as a share of what the memory gives to as many workers as it used. */
static double use_of_memory(const struct machine *m, const struct load *load)
{
    double workers = fmax(load->running / load->elapsed, 1);
    double each = m->bandwidth > 0 ? fmin(m->bandwidth_of_one, m->bandwidth / workers)
                                   : USUAL_BANDWIDTH_OF_ONE;
    return load->bytes / load->running / each;
}

/* Only products count their operations, so the rest are judged by how fast they move their data.
 * Writing is slower than the reading that was measured. */
enum bound bound_of(const struct machine *m, const struct load *load)
{
    if (!(load->bytes > 0 && load->running > 0 && load->elapsed > 0))
        return UNKNOWN_BOUND;
    if (load->running < load->count * MICROSECOND)
        return OVERHEAD_BOUND;
    if (load->flops >= (load->is_on_device ? DEVICE_BALANCE : CPU_BALANCE) * load->bytes)
        return ARITHMETIC_BOUND;
    return !load->computes || load->is_on_device || use_of_memory(m, load) >= 0.4
               ? MEMORY_BOUND
               : ARITHMETIC_BOUND;
}

void bounds_raise_bandwidth(struct trace *t)
{
    struct machine *m = &t->machine;
    FOR_EACH_SPAN (s, t) {
        struct load load = load_of(t, s, 0);
        if (m->bandwidth > 0 && !load.is_on_device && load.elapsed > 0 &&
            load.bytes > 4 * fmax(m->cache, 16 * MIB))
            m->bandwidth = fmax(m->bandwidth, load.bytes / load.elapsed);
    }
}

/* A small op's data may have been in the cache, unless it ran just as the memory allows. */
static bool reaches_memory(const struct machine *m, const struct load *load)
{
    enum bound bound = bound_of(m, load);
    return bound != UNKNOWN_BOUND && !load->is_on_device &&
           (2 * load->bytes > m->cache || (bound == MEMORY_BOUND && use_of_memory(m, load) < 1.2));
}

void bounds_add_traffic(struct graph *g, const double work[])
{
    const struct machine *m = &g->trace->machine;
    for (struct node *node = g->nodes; m->bandwidth > 0 && node < g->nodes + g->n_nodes; node++) {
        struct load load = load_of(g->trace, &g->trace->spans[node->span], work[node->span]);
        if (node->is_work && reaches_memory(m, &load))
            node->memory_time =
                (float)(fmin(load.bytes / m->bandwidth, load.elapsed) * node->time / load.running);
    }
}
