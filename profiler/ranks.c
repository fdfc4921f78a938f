/* Making one trace of several ranks': naming their tracks, and lining up their clocks. */
#include "profiler/ranks.h"

#include "profiler/escape.h"

#include <math.h>
#include <string.h>

void source_find_rank(struct source *source, const struct trace *t)
{
    static const char marker[] = "mpi rank ";
    for (const struct span *s = t->spans + source->first_span; s < t->spans + t->n_spans; s++) {
        const char *name = text_of(t, s->name);
        if (s->kind != USER || strncmp(name, marker, strlen(marker)) != 0)
            continue;
        char *rest;
        source->rank = strtoul(name + strlen(marker), &rest, 10);
        source->ranks = strncmp(rest, " of ", 4) ? 0 : strtoul(rest + 4, NULL, 10);
        source->met_at = s->end;
        return;
    }
}

bool sources_belong_together(const struct source sources[], size_t n)
{
    for (const struct source *a = sources; a < sources + n; a++) {
        for (const struct source *b = sources; b < a; b++) {
            if (a->ranks != b->ranks || (a->ranks && a->rank == b->rank)) {
                complain(a->path, "it cannot be another rank of the same run as ", b->path);
                return false;
            }
        }
    }
    if (n < sources->ranks)
        complain(sources->path,
                 "warning: the traces of some ranks are missing, so the critical path may be "
                 "too short",
                 "");
    return true;
}

static void delay(double *time, double by)
{
    *time += *time >= 0 ? by : 0;
}

static void delay_interval(struct interval *when, const double by_track[])
{
    when->start += by_track[when->track];
    when->end += by_track[when->track];
}

void sources_line_up(const struct source sources[], size_t n, struct trace *t)
{
    double latest = 0;
    for (size_t i = 0; i < n; i++)
        latest = fmax(latest, sources[i].met_at);
    size_t span = t->n_spans, point = t->n_points, track = t->n_tracks;
    double *by_track = NEW(double, t->n_tracks);
    for (size_t i = n; i-- > 0;) {
        double by = latest - sources[i].met_at;
        for (; span > sources[i].first_span; span--) {
            struct span *s = &t->spans[span - 1];
            s->start += by, s->end += by;
            delay(&s->submitted, by);
            delay(&s->ready, by);
        }
        for (; point > sources[i].first_point; point--)
            t->points[point - 1].time += by;
        for (; track > sources[i].first_track; track--)
            by_track[track - 1] = by;
    }
    for (size_t i = 0; i < t->n_absences; i++)
        delay_interval(&t->absences[i].when, by_track);
    for (size_t i = 0; i < t->n_host_copies; i++)
        delay_interval(&t->host_copies[i].when, by_track);
    free(by_track);
}
