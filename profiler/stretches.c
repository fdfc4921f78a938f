#include "profiler/stretches.h"

#include <math.h>

/* The last span that is on an earlier track, or starts before the interval's end. */
static const struct span *last_before(const struct trace *t, struct interval when)
{
    size_t low = 0, high = t->n_spans;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        const struct span *s = &t->spans[middle];
        *(s->track < when.track || (s->track == when.track && s->start < when.end) ? &low : &high) =
            middle;
    }
    return &t->spans[low];
}

struct stretch *find_stretches(const struct trace *t, struct interval when, size_t *count)
{
    struct stretch *stretches = NULL;
    *count = 0;
    /* From each span's start to the next one's, the thread is in it and then in those around it. */
    for (const struct span *next = last_before(t, when); when.end > when.start; next--) {
        const struct span *s = next->track == when.track ? next : t->spans;
        double first = s->start;
        double start = first;
        for (;; s = &t->spans[s->outer]) {
            double end = s > t->spans ? fmin(s->end, when.end) : when.end;
            if (end > fmax(start, when.start))
                APPEND(stretches, *count) =
                    (struct stretch){(uint32_t)(s - t->spans), end, end - fmax(start, when.start)};
            if (end >= when.end)
                break;
            start = end;
        }
        if (next == t->spans || next->track != when.track)
            break;
        when.end = first;
    }
    return stretches;
}

static int longest_first(const void *a, const void *b)
{
    return ORDER(((const struct stretch *)b)->length, ((const struct stretch *)a)->length);
}

/* A worker that sleeps is blocked. Any other absence is taken to be in the longest stretches, since
 * it is what made them long. */
struct stall *find_stalls(const struct trace *t, size_t *count)
{
    enum { SLOWEST_BYTE = 2 * MICROSECOND }; /* a seek for each page */
    struct stall *stalls = NULL;
    *count = 0;
    for (size_t i = 0; i < t->n_absences; i++) {
        struct absence left = t->absences[i];
        size_t n;
        struct stretch *stretches = find_stretches(t, left.when, &n);
        for (struct stretch *s = stretches; s < stretches + n; s++) {
            double asleep = t->spans[s->span].kind == SLEEP ? fmin(s->length, left.blocked) : 0;
            s->length -= asleep;
            left.blocked -= asleep;
        }
        bool awaits_disk = left.blocked < left.disk * SLOWEST_BYTE;
        SORT(stretches, n, longest_first);
        for (struct stretch *s = stretches; s < stretches + n; s++) {
            double blocked = fmin(left.blocked, s->length);
            double preempted = fmin(left.preempted, s->length - blocked);
            if (blocked + preempted > 0)
                APPEND(stalls, *count) = (struct stall){s->span, left.when.track, s->end,
                                                        blocked, preempted,       awaits_disk};
            left.blocked -= blocked;
            left.preempted -= preempted;
        }
        free(stretches);
    }
    return stalls;
}
