#include "scheduler/trace/recorder.h"

#include "base/alloc.h"
#include "base/status.h"
#include "scheduler/trace/target.h"

#include <stdio.h>

enum {
    FORMAT_VERSION = 2,
    SHEET_SIZE = 128 * KIB,
    FEW_EVENTS = 4 * KIB,
    FLUSH_INTERVAL = 10 * MILLISECOND,
    FIRST_ADDED_TRACK = 1 << 20, /* above any thread's */
    MOST_ADDED_TRACKS = 1024
};

/* ---- Tracks ---- */

struct track {
    char name[TRACK_NAME_SIZE];
    int64_t busy_until;
};

static char *put_track(char *out, uint32_t track, const char *name, const char *kind)
{
    out =
        PUT_NUMBER(PUT(out, ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":1,"), "tid", track);
    return put_end(PUT_STRING(PUT_STRING(PUT(out, "\"args\":{"), "name", name), "kind", kind));
}

static bool add_track(struct recorder *r, const char *name, const char *kind)
{
    if (r->n_tracks == MOST_ADDED_TRACKS ||
        array_reserve(&r->tracks, &r->track_capacity, r->n_tracks + 1, sizeof *r->tracks,
                      "a track"))
        return false;
    char event[LONGEST_EVENT];
    snprintf(r->tracks[r->n_tracks].name, sizeof r->tracks->name, "%s", name);
    target_write(r->target, event,
                 put_track(event, (uint32_t)(FIRST_ADDED_TRACK + r->n_tracks++), name, kind));
    return true;
}

/* Viewers drop one of two spans that overlap in part on a track. */
uint32_t track_for(struct recorder *r, const char *name, const char *kind, int64_t start,
                   int64_t end)
{
    pthread_mutex_lock(&r->lock);
    size_t i = 0;
    while (i < r->n_tracks &&
           (r->tracks[i].busy_until > start || strcmp(r->tracks[i].name, name) != 0))
        i++;
    bool found = r->target && (i < r->n_tracks || add_track(r, name, kind));
    if (found)
        r->tracks[i].busy_until = end;
    else
        note_dropped(r);
    pthread_mutex_unlock(&r->lock);
    return found ? (uint32_t)(FIRST_ADDED_TRACK + i) : 0;
}

/* ---- Sheets ---- */

static void flush_locked(struct recorder *r, struct sheet *sheet)
{
    if (!sheet->used)
        return;
    pthread_mutex_lock(&r->lock);
    target_write(r->target, sheet->text, sheet->text + sheet->used);
    pthread_mutex_unlock(&r->lock);
    sheet->used = 0;
}

char *sheet_open(struct tracer *tracer, uint64_t id)
{
    struct sheet *sheet = &tracer->sheet;
    spin_lock(&sheet->lock);
    uint64_t first = atomic_load(&tracer->recorder->first_id);
    if (first && (!id || id >= first)) {
        if (sheet->text || (sheet->text = malloc(SHEET_SIZE))) {
            char *out = sheet->text + sheet->used;
            if (UNLIKELY(!tracer->is_named) && tracer->track) {
                tracer->is_named = true;
                out = put_track(out, tracer->track, tracer->name, tracer->kind);
            }
            return out;
        }
        note_dropped(tracer->recorder);
    }
    spin_unlock(&sheet->lock);
    return NULL;
}

void sheet_close(struct tracer *tracer, const char *end, int64_t now)
{
    struct sheet *sheet = &tracer->sheet;
    sheet->used = (size_t)(end - sheet->text);
    /* Few events mean long tasks, beside which a write costs nothing. */
    int64_t interval = sheet->used < FEW_EVENTS ? MILLISECOND : FLUSH_INTERVAL;
    if (UNLIKELY(sheet->used > SHEET_SIZE - LONGEST_EVENT || now - sheet->flushed_at > interval)) {
        flush_locked(tracer->recorder, sheet);
        sheet->flushed_at = now;
    }
    spin_unlock(&sheet->lock);
}

static void flush(struct tracer *tracer, bool is_last)
{
    struct sheet *sheet = &tracer->sheet;
    spin_lock(&sheet->lock);
    flush_locked(tracer->recorder, sheet);
    if (is_last) {
        free(sheet->text);
        sheet->text = NULL;
        tracer->is_named = false;
    }
    spin_unlock(&sheet->lock);
}

static void flush_all(struct recorder *r, bool is_last)
{
    for (struct tracer *tracer = &r->shared; tracer; tracer = atomic_load(&tracer->next))
        flush(tracer, is_last);
}

void sheet_flush(struct tracer *tracer)
{
    flush(tracer, false);
}

void sheets_flush_at_times(struct recorder *r, int64_t now)
{
    if (now - LOAD_RELAXED(&r->all_flushed_at) > FLUSH_INTERVAL) {
        STORE_RELAXED(&r->all_flushed_at, now);
        flush_all(r, false);
    }
}

char *put_span(char *out, const struct recorder *r, uint32_t track, const rill_span *span)
{
    int64_t start = MAX(span->start, r->origin);
    out = PUT_STRING(PUT_STRING(PUT(out, ",\n{\"ph\":\"X\","), "name", span->name), "cat",
                     span->category);
    out = PUT_TIME(PUT_NUMBER(PUT(out, "\"pid\":1,"), "tid", track), "ts", start - r->origin);
    return PUT(PUT_TIME(out, "dur", MAX(span->end, start) - start), "\"args\":{");
}

/* ---- Starting and stopping ---- */

void recorder_init(struct recorder *r)
{
    *r = (struct recorder){.shared.recorder = r,
                           .switching = PTHREAD_MUTEX_INITIALIZER,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .last_tracer = &r->shared};
}

void recorder_add(struct recorder *r, struct tracer *tracer, size_t index, const char *name,
                  const char *kind)
{
    tracer->recorder = r;
    tracer->track = (uint32_t)index + FIRST_TRACK;
    tracer->name = name;
    tracer->kind = kind;
    pthread_mutex_lock(&r->lock);
    atomic_store(&r->last_tracer->next, tracer);
    r->last_tracer = tracer;
    pthread_mutex_unlock(&r->lock);
}

int64_t recorder_workers_time(const struct recorder *r)
{
    int64_t sum = 0;
    for (const struct tracer *tracer = &r->shared; tracer; tracer = atomic_load(&tracer->next))
        sum += LOAD_RELAXED(&tracer->cpu_time);
    return sum;
}

/* Some versions of Perfetto stop reading at a top-level key that they do not know. */
static void write_header(struct recorder *r, size_t workers)
{
    char event[LONGEST_EVENT];
    char *out = PUT(event, "{\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":1,"
                           "\"args\":{\"name\":\"rill\",");
    out = PUT_NUMBER(PUT_NUMBER(out, "rill_trace_version", FORMAT_VERSION), "workers", workers);
    target_write(r->target, event, put_end(out));
}

static void write_footer(struct recorder *r)
{
    char text[64];
    char *out = put_number(PUT(text, "\n],\"rill_dropped_events\":"), atomic_load(&r->dropped));
    target_write(r->target, text, PUT(out, "}\n"));
}

static rill_status close_file(struct recorder *r)
{
    rill_status status = target_close(r->target);
    STORE_RELAXED(&r->keeps_old, false);
    r->target = NULL;
    r->n_tracks = 0;
    return status;
}

static rill_status open_file(struct recorder *r, const char *path, size_t workers)
{
    if (r->target)
        return rill_fail(RILL_ERR_INVALID, "rill_trace_start: it is recording already, into %s",
                         target_path(r->target));
    if (!r->ended && !(r->ended = alloc_zeroed(RECENT_TASKS, sizeof *r->ended, "the trace")))
        return RILL_ERR_MEMORY;
    if (!(r->target = target_open(path)))
        return last_error()->status;
    STORE_RELAXED(&r->keeps_old, target_has_draft(r->target));
    write_header(r, workers);
    return target_has_failed(r->target) ? close_file(r) : RILL_OK;
}

static void begin(struct recorder *r, size_t workers, atomic_bool *watched)
{
    r->origin = clock_now();
    r->process_time = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    r->workers_time = recorder_workers_time(r);
    atomic_store(&r->traffic, 0);
    atomic_store(&r->dropped, 0);
    atomic_store(&r->all_flushed_at, 0);
    atomic_store(&r->first_id, atomic_load(&r->ids_taken) + 1);
    atomic_store(watched, true);
    for (struct tracer *tracer = &r->shared; workers-- > 0;) {
        tracer = atomic_load(&tracer->next);
        char *out = sheet_open(tracer, 0); /* which names it */
        if (out)
            sheet_close(tracer, out, 0);
    }
    flush_all(r, false);
}

rill_status recorder_start(struct recorder *r, const char *path, size_t workers,
                           atomic_bool *watched)
{
    pthread_mutex_lock(&r->switching);
    pthread_mutex_lock(&r->lock);
    rill_status status = open_file(r, path, workers);
    pthread_mutex_unlock(&r->lock);
    if (!status)
        begin(r, workers, watched);
    pthread_mutex_unlock(&r->switching);
    return status;
}

void replace_old_trace(struct recorder *r)
{
    if (!keeps_old_trace(r))
        return;
    flush_all(r, false);
    pthread_mutex_lock(&r->lock);
    if (atomic_exchange(&r->keeps_old, false))
        target_replace_old(r->target);
    pthread_mutex_unlock(&r->lock);
}

rill_status recorder_stop(struct recorder *r, atomic_bool *watched)
{
    rill_status status = RILL_OK;
    pthread_mutex_lock(&r->switching);
    if (atomic_exchange(&r->first_id, 0)) {
        if (watched)
            atomic_store(watched, false);
        flush_all(r, true);
        pthread_mutex_lock(&r->lock);
        write_footer(r);
        status = close_file(r);
        pthread_mutex_unlock(&r->lock);
    }
    pthread_mutex_unlock(&r->switching);
    return status;
}

rill_status recorder_close(struct recorder *r)
{
    rill_status status = recorder_stop(r, NULL);
    free(r->ended);
    free(r->tracks);
    return status;
}
