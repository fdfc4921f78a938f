/* Why workers were not working: at each moment, the first of these causes that held. */
#include "profiler/waiting.h"

enum level {
    READY,
    COMPILING,
    ON_DEVICE,
    COPYING,
    TRAVELLING,
    IN_BLOCKING,
    THROTTLED,
    BLOCKED,
    IN_PROGRAM,
    BUSY,
    N_LEVELS
};

static const char *const causes[N_LEVELS] = {
    [READY] = "scheduling",     [COMPILING] = "compiles",         [ON_DEVICE] = "devices",
    [COPYING] = "copies",       [IN_BLOCKING] = "blocking tasks", [THROTTLED] = "throttling",
    [BLOCKED] = "dependencies", [IN_PROGRAM] = "the program",     [BUSY] = "no more tasks",
    [TRAVELLING] = "messages",
};

/* A change is its time, then its level, then 1 if that rises. */
enum { LEVEL_BITS = 4 };

struct changes {
    uint64_t *items;
    size_t count;
};

static void change(struct changes *c, enum level level, double start, double end, int by)
{
    for (int is_end = 0; by && start < end && is_end < 2; is_end++)
        APPEND(c->items, c->count) = ((uint64_t)(is_end ? end : start) << LEVEL_BITS | level) << 1 |
                                     (by > 0 ? !is_end : is_end);
}

static bool is_busy(const struct span *s)
{
    return s->kind < WAIT || s->kind == PROGRAM;
}

static void note_span(struct changes *c, const struct trace *t, const struct span *s)
{
    const struct span *outer = &t->spans[s->outer];
    enum place place = place_of(t, s);
    if (place == WORKER) {
        change(c, BUSY, s->start, s->end, is_busy(s) - is_busy(outer));
        change(c, IN_PROGRAM, s->start, s->end, (s->kind == PROGRAM) - (outer->kind == PROGRAM));
    }
    if (s->submitted >= 0) {
        change(c, BLOCKED, s->submitted, s->ready, 1);
        change(c, READY, s->ready, s->start, place == WORKER);
    }
    if (s->kind == THROTTLE || s->kind == COMPILE || s->kind == COPY)
        change(c,
               s->kind == THROTTLE ? THROTTLED
               : s->kind == COPY   ? COPYING
                                   : COMPILING,
               s->start, s->end, 1);
    else if (is_work(s) && (place == BLOCKING || place == QUEUE || place == DEVICE))
        change(c, place == BLOCKING ? IN_BLOCKING : ON_DEVICE, s->start, s->end, 1);
}

static int by_time(const void *a, const void *b)
{
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

json_t *find_waiting(const struct trace *t)
{
    struct changes c = {0};
    FOR_EACH_SPAN (s, t)
        note_span(&c, t, s);
    for (const struct message *m = t->messages; m < t->messages + t->n_messages; m++)
        change(&c, TRAVELLING, m->arrived - m->time, m->arrived, 1);
    APPEND(c.items, c.count) = ((uint64_t)t->wall << LEVEL_BITS | BUSY) << 1;
    SORT(c.items, c.count, by_time);
    double waited[N_LEVELS] = {0}, now = 0;
    int64_t levels[N_LEVELS] = {0};
    for (size_t i = 0; i < c.count; i++) {
        double time = (double)(c.items[i] >> (LEVEL_BITS + 1));
        size_t cause = 0;
        while (cause < BUSY && levels[cause] <= 0)
            cause++;
        waited[cause] += (time - now) * (double)MAX((int64_t)t->workers - levels[BUSY], 0);
        now = time;
        levels[(c.items[i] >> 1) % (1 << LEVEL_BITS)] += c.items[i] & 1 ? 1 : -1;
    }
    free(c.items);
    json_t *waiting = json_array();
    for (size_t i = 0; i < N_LEVELS; i++)
        if (waited[i] > 0)
            json_array_append_new(waiting, json_pack("{ss sf}", "cause", causes[i], "idle_us",
                                                     microseconds(waited[i])));
    rank_by(waiting, "idle_us");
    return waiting;
}
