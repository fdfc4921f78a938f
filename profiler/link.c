/* Nesting the spans, and turning ids into indices. Whatever a trace has lost becomes index 0. */
#include "profiler/trace.h"

#include <math.h>
#include <string.h>

/* A caller's program lasts until the last thing that it did. */
static void measure_programs(struct trace *t)
{
    double *last = NEW(double, t->n_tracks);
    FOR_EACH_SPAN (s, t) {
        double end = s->kind == SLEEP ? 0 : s->end;
        t->wall = fmax(t->wall, end);
        last[s->track] = fmax(last[s->track], end);
        last[s->by] = fmax(last[s->by], s->submitted);
    }
    FOR_EACH_SPAN (s, t) {
        s->end = s->kind == PROGRAM ? last[s->track] : fmin(s->end, t->wall);
        s->start = fmin(s->start, s->end);
    }
    free(last);
}

static int outer_first(const void *first, const void *second)
{
    const struct span *a = first, *b = second;
    return a->track != b->track   ? ORDER(a->track, b->track)
           : a->start != b->start ? ORDER(a->start, b->start)
           : a->end != b->end     ? ORDER(b->end, a->end)
                                  : ORDER(b->kind, a->kind);
}

static void nest(struct trace *t)
{
    qsort(t->spans + 1, t->n_spans - 1, sizeof *t->spans, outer_first);
    FOR_EACH_SPAN (s, t) {
        struct span *outer = s - 1;
        while (outer > t->spans && (outer->track != s->track || outer->end <= s->start))
            outer = t->spans + outer->outer;
        if (outer > t->spans) {
            s->outer = (uint32_t)(outer - t->spans);
            s->depth = (uint16_t)MIN(outer->depth + (outer->kind != PROGRAM), UINT16_MAX);
            s->end = fmin(s->end, outer->end);
            outer->own -= s->end - s->start;
        }
        s->own = s->end - s->start;
        s->drawn = s->kind == PROGRAM ? 0 : (uint32_t)(s - t->spans);
        if (s->kind == PROGRAM)
            t->tracks[s->track].program = (uint32_t)(s - t->spans);
    }
}

struct entry {
    uint64_t id, index;
};

static int by_id(const void *a, const void *b)
{
    return ORDER(((const struct entry *)a)->id, ((const struct entry *)b)->id);
}

static uint64_t find(const struct entry entries[], size_t n, uint64_t id)
{
    const struct entry *found =
        id ? bsearch(&(struct entry){id}, entries, n, sizeof *entries, by_id) : NULL;
    return found ? found->index : 0;
}

static struct entry *index_ids(const struct trace *t, size_t *n)
{
    struct entry *entries = NEW(struct entry, t->n_spans);
    *n = 0;
    FOR_EACH_SPAN (s, t)
        if (s->id)
            entries[(*n)++] = (struct entry){s->id, (uint64_t)(s - t->spans)};
    SORT(entries, *n, by_id);
    return entries;
}

/* A task that was still running at the end has no event, but its waits show where it was. */
static void restore_parents(struct trace *t)
{
    size_t n, n_orphans = 0;
    struct entry *entries = index_ids(t, &n), *orphans = NULL;
    FOR_EACH_SPAN (s, t)
        if (s->parent && s->submitted >= 0 && !find(entries, n, s->parent))
            APPEND(orphans, n_orphans) = (struct entry){s->parent, (uint64_t)(s - t->spans)};
    SORT(orphans, n_orphans, by_id);
    for (size_t i = 0; i < n_orphans;) {
        struct span parent = {
            .start = INFINITY, .submitted = -1, .id = orphans[i].id, .kind = BOOKKEEPING};
        for (; i < n_orphans && orphans[i].id == parent.id; i++) {
            const struct span *child = &t->spans[orphans[i].index];
            const struct span *wait = &t->spans[find(entries, n, child->group)];
            parent.start = fmin(parent.start, child->submitted);
            parent.end = fmax(fmax(parent.end, child->submitted), wait->end);
            parent.track = child->is_detached || !wait->track ? parent.track : wait->track;
        }
        parent.end += 1;
        if (parent.track)
            APPEND(t->spans, t->n_spans) = parent;
    }
    free(orphans);
    free(entries);
}

static void resolve(struct trace *t)
{
    size_t n;
    struct entry *entries = index_ids(t, &n);
    for (size_t i = 0; i < t->n_after; i++)
        t->after[i] = find(entries, n, t->after[i]);
    FOR_EACH_SPAN (s, t) {
        s->is_detached |= s->by != 0;
        s->parent = s->by ? t->tracks[s->by].program : find(entries, n, s->parent);
        s->group = find(entries, n, s->group);
    }
    free(entries);
}

static void resolve_data(struct trace *t)
{
    struct entry *entries = NEW(struct entry, t->n_data);
    for (size_t i = 0; i < t->n_data; i++)
        entries[i] = (struct entry){t->data[i].id, i};
    SORT(entries, t->n_data, by_id);
    for (struct access *a = t->accesses; a < t->accesses + t->n_accesses; a++)
        a->datum = find(entries, t->n_data, a->datum);
    free(entries);
}

/* A launch's work is what the device reported for it; or failing that, the launch itself. A
 * copy is no part of the time of the span that queues it. */
static void settle_launches(struct trace *t, double done[])
{
    FOR_EACH_SPAN (s, t) {
        struct span *launch = &t->spans[s->parent];
        if (s->is_step && s->kind == COPY && s->track != launch->track &&
            place_of(t, launch) == DEVICE)
            launch->own = fmax(launch->own - s->own, 0);
        if (s->is_step && s->kind <= OP && launch->kind == LAUNCH) {
            launch->drawn = s->drawn;
            done[s->parent] = fmax(done[s->parent], s->end);
            s->annotation = launch->annotation;
            s->detail = launch->detail;
            s->amount = launch->amount;
        }
    }
    FOR_EACH_SPAN (s, t)
        if (s->kind == LAUNCH && s->drawn == s - t->spans)
            s->kind = s->launched;
}

/* A download begins by waiting for the kernel that computes its value, which is no part of it. */
static void trim_copies(struct trace *t, const double done[])
{
    FOR_EACH_SPAN (s, t) {
        const struct span *task = &t->spans[s->parent];
        bool is_download = s->kind == COPY && !strcmp(text_of(t, s->detail), "needed elsewhere");
        for (size_t i = 0; is_download && i < task->n_after; i++) {
            s->start = fmin(fmax(s->start, done[t->after[task->first_after + i]]), s->end);
            s->own = fmin(s->own, s->end - s->start);
        }
    }
}

/* A task is queued once the kernels before it are, but cannot start until their results arrive. */
static void await_devices(struct trace *t, const double done[])
{
    FOR_EACH_SPAN (s, t) {
        for (size_t i = 0; i < s->n_after; i++)
            s->ready = fmax(s->ready, fmin(done[t->after[s->first_after + i]], s->start));
        struct span *task = &t->spans[s->parent];
        if (s->kind == COPY && s->parent)
            task->ready = fmax(task->ready, fmin(s->end, task->start));
    }
}

void trace_link(struct trace *t)
{
    restore_parents(t);
    measure_programs(t);
    nest(t);
    resolve(t);
    resolve_data(t);
    double *done = NEW(double, t->n_spans);
    settle_launches(t, done);
    trim_copies(t, done);
    await_devices(t, done);
    free(done);
    find_messages(t);
}
