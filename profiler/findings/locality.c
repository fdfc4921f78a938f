/* Tasks that take longer when another worker was the last to use their data. Only tasks of one name
 * whose data have one size are compared. */
#include "profiler/findings/rules.h"

enum { ENOUGH = 8 };

struct sample {
    uint32_t span, name, datum;
    bool has_moved;
    double start, bytes, time;
};

static int by_start(const void *a, const void *b)
{
    return ORDER(((const struct sample *)a)->start, ((const struct sample *)b)->start);
}

static int by_kind_and_time(const void *first, const void *second)
{
    const struct sample *a = first, *b = second;
    return a->name != b->name             ? ORDER(a->name, b->name)
           : a->bytes != b->bytes         ? ORDER(a->bytes, b->bytes)
           : a->has_moved != b->has_moved ? ORDER(a->has_moved, b->has_moved)
                                          : ORDER(a->time, b->time);
}

/* Its largest. What is only read may be in every cache, so it counts for less. */
static uint32_t main_datum(const struct trace *t, const struct span *s)
{
    uint32_t best = 0;
    double most = -1;
    FOR_EACH_ACCESS(a, t, s)
    {
        double weight = t->data[a->datum].bytes * (a->mode == READS ? 1 : 4);
        if (weight > most)
            best = (uint32_t)a->datum, most = weight;
    }
    return best;
}

/* Those whose data an earlier task has used. */
static struct sample *list_samples(const struct inquiry *q, size_t *count)
{
    const struct trace *t = q->trace;
    struct sample *samples = NULL;
    size_t n = 0;
    FOR_EACH_SPAN (s, t) {
        uint32_t i = (uint32_t)(s - t->spans), datum = main_datum(t, s);
        if (datum && place_of(t, s) == WORKER && !s->has_failed)
            APPEND(samples, n) = (struct sample){i,
                                                 s->name,
                                                 datum,
                                                 false,
                                                 s->start,
                                                 t->data[datum].bytes,
                                                 net_work(q, i) - q->analysis->blocked[i]};
    }
    SORT(samples, n, by_start);
    uint16_t *last_track = NEW(uint16_t, t->n_data);
    *count = 0;
    for (size_t i = 0; i < n; i++) {
        struct sample sample = samples[i];
        const struct span *s = &t->spans[sample.span];
        sample.has_moved = last_track[sample.datum] != s->track;
        if (last_track[sample.datum])
            samples[(*count)++] = sample;
        FOR_EACH_ACCESS(a, t, s)
        last_track[a->datum] = s->track;
    }
    free(last_track);
    SORT(samples, *count, by_kind_and_time);
    return samples;
}

/* Tasks of one kind, sorted by their times. */
struct comparison {
    const struct sample *stayed, *moved, *end;
    double usual, after_moving, excess;
};

static struct comparison next_kind(const struct sample *begin, const struct sample *end)
{
    struct comparison c = {begin, begin, begin};
    for (; c.end < end && c.end->name == begin->name && c.end->bytes == begin->bytes; c.end++)
        c.moved += !c.end->has_moved;
    if (c.moved - c.stayed < ENOUGH || c.end - c.moved < ENOUGH)
        return c;
    c.usual = c.stayed[(c.moved - c.stayed) / 2].time;
    c.after_moving = c.moved[(c.end - c.moved) / 2].time;
    /* So that tasks which merely vary do not differ by chance. */
    bool stands_apart =
        c.moved[(c.end - c.moved) / 4].time > c.stayed[(c.moved - c.stayed) * 3 / 4].time;
    c.excess = stands_apart ? (c.after_moving - c.usual) * (double)(c.end - c.moved) : 0;
    return c;
}

struct finding find_poor_locality(struct inquiry *q)
{
    size_t n;
    struct sample *samples = list_samples(q, &n);
    struct comparison worst = {0};
    for (struct comparison c = {.end = samples}; c.end < samples + n;) {
        c = next_kind(c.end, samples + n);
        worst = c.excess > worst.excess ? c : worst;
        for (const struct sample *s = c.moved; c.excess > 0 && s < c.end; s++)
            for (uint32_t u = q->graph->code[s->span].begin; u < q->graph->code[s->span].end; u++)
                shorten(q, u, q->nodes[u].time * (1 - c.usual / c.after_moving));
    }
    struct finding found = {gain(q)};
    if (worst.moved && is_notable(q, found.cost)) {
        found.name = worst.moved->name;
        found.what = json_sprintf(
            "\"%s\" takes %s on the worker that last used its data, and %s on another, as %s of "
            "its %s runs were.",
            text_of(q->trace, found.name), TIME(worst.usual), TIME(worst.after_moving),
            COUNT(worst.end - worst.moved), COUNT(worst.end - worst.stayed));
        found.advice =
            worst.moved->bytes < 4 * KIB
                ? "Name the memory that they use as their data, so that Rill keeps them near it; "
                  "or do several steps on a block in one task."
                : "Do several steps on a block in one task, or drop the waits between the steps, "
                  "so "
                  "that a worker goes on with the block that it has.";
    }
    free(samples);
    return found;
}
