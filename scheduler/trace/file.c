#include "scheduler/trace/file.h"

#include "base/alloc.h"
#include "scheduler/devices/device.h"
#include "scheduler/trace/spans.h"
#include "scheduler/trace/target.h"

#include <rill/trace.h>
#include <stdio.h>

enum {
    FORMAT_VERSION = 1,
    SHEET_SIZE = 128 * KIB,
    FEW_EVENTS = 4 * KIB,
    FLUSH_INTERVAL = 10 * MILLISECOND,
    FIRST_ADDED_TRACK = 1 << 20, /* above any seat's */
    MOST_ADDED_TRACKS = 1024
};

/* ---- Tracks ---- */

struct track {
    char name[2 * DEVICE_NAME_SIZE];
    int64_t busy_until;
};

static char *put_track(char *out, uint32_t track, const char *name, const char *kind)
{
    out =
        PUT_NUMBER(PUT(out, ",\n{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":1,"), "tid", track);
    return put_end(PUT_STRING(PUT_STRING(PUT(out, "\"args\":{"), "name", name), "kind", kind));
}

static char *put_seat(char *out, struct worker *seat)
{
    const char *kind = seat->for_callers    ? "caller"
                       : !seat->lane        ? "worker"
                       : seat->lane->device ? "device"
                                            : "blocking";
    seat->trace.sheet.is_named = true;
    return put_track(out, track_of(seat), seat->name, kind);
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
uint32_t track_for(rill_runtime *rt, const char *name, const char *kind, int64_t start, int64_t end)
{
    struct recorder *r = &rt->recorder;
    pthread_mutex_lock(&r->lock);
    size_t i = 0;
    while (i < r->n_tracks &&
           (r->tracks[i].busy_until > start || strcmp(r->tracks[i].name, name) != 0))
        i++;
    bool found = r->target && (i < r->n_tracks || add_track(r, name, kind));
    if (found)
        r->tracks[i].busy_until = end;
    else
        note_dropped(rt);
    pthread_mutex_unlock(&r->lock);
    return found ? (uint32_t)(FIRST_ADDED_TRACK + i) : 0;
}

/* ---- Sheets ---- */

static struct sheet *sheet_of(rill_runtime *rt, struct worker *seat)
{
    return seat ? &seat->trace.sheet : &rt->recorder.shared;
}

static void flush_locked(struct recorder *r, struct sheet *sheet)
{
    if (!sheet->used)
        return;
    pthread_mutex_lock(&r->lock);
    target_write(r->target, sheet->text, sheet->text + sheet->used);
    pthread_mutex_unlock(&r->lock);
    sheet->used = 0;
}

char *sheet_open(rill_runtime *rt, struct worker *self, uint64_t id)
{
    struct sheet *sheet = sheet_of(rt, self);
    spin_lock(&sheet->lock);
    uint64_t first = atomic_load(&rt->recorder.first_id);
    if (first && (!id || id >= first)) {
        if (sheet->text || (sheet->text = malloc(SHEET_SIZE))) {
            char *out = sheet->text + sheet->used;
            return self && UNLIKELY(!sheet->is_named) ? put_seat(out, self) : out;
        }
        note_dropped(rt);
    }
    spin_unlock(&sheet->lock);
    return NULL;
}

void sheet_close(rill_runtime *rt, struct worker *self, const char *end, int64_t now)
{
    struct sheet *sheet = sheet_of(rt, self);
    sheet->used = (size_t)(end - sheet->text);
    /* Few events mean long tasks, beside which a write costs nothing. */
    int64_t interval = sheet->used < FEW_EVENTS ? MILLISECOND : FLUSH_INTERVAL;
    if (UNLIKELY(sheet->used > SHEET_SIZE - LONGEST_EVENT || now - sheet->flushed_at > interval)) {
        flush_locked(&rt->recorder, sheet);
        sheet->flushed_at = now;
    }
    spin_unlock(&sheet->lock);
}

static void flush(struct recorder *r, struct sheet *sheet, bool is_last)
{
    spin_lock(&sheet->lock);
    flush_locked(r, sheet);
    if (is_last) {
        free(sheet->text);
        sheet->text = NULL;
        sheet->is_named = false;
    }
    spin_unlock(&sheet->lock);
}

static void flush_all(rill_runtime *rt, bool is_last)
{
    FOR_EACH_WORKER (seat, rt->workers)
        flush(&rt->recorder, &seat->trace.sheet, is_last);
    flush(&rt->recorder, &rt->recorder.shared, is_last);
}

void sheet_flush(struct worker *self)
{
    flush(&self->rt->recorder, &self->trace.sheet, false);
}

void sheets_flush_at_times(rill_runtime *rt, int64_t now)
{
    if (now - LOAD_RELAXED(&rt->recorder.all_flushed_at) > FLUSH_INTERVAL) {
        STORE_RELAXED(&rt->recorder.all_flushed_at, now);
        flush_all(rt, false);
    }
}

char *put_span(char *out, const rill_runtime *rt, uint32_t track, const rill_span *span)
{
    int64_t start = MAX(span->start, rt->recorder.origin);
    out = PUT_STRING(PUT_STRING(PUT(out, ",\n{\"ph\":\"X\","), "name", span->name), "cat",
                     span->category);
    out = PUT_TIME(PUT_NUMBER(PUT(out, "\"pid\":1,"), "tid", track), "ts",
                   start - rt->recorder.origin);
    return PUT(PUT_TIME(out, "dur", MAX(span->end, start) - start), "\"args\":{");
}

/* ---- Starting and stopping ---- */

/* Some versions of Perfetto stop reading at a top-level key that they do not know. */
static void write_header(rill_runtime *rt)
{
    char event[LONGEST_EVENT];
    char *out = PUT(event, "{\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":1,"
                           "\"args\":{\"name\":\"rill\",");
    out = PUT_NUMBER(PUT_NUMBER(out, "rill_trace_version", FORMAT_VERSION), "workers",
                     rt->settings.workers);
    target_write(rt->recorder.target, event, put_end(out));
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

static rill_status open_file(rill_runtime *rt, const char *path)
{
    struct recorder *r = &rt->recorder;
    if (r->target)
        return rill_fail(RILL_ERR_INVALID, "rill_trace_start: it is recording already, into %s",
                         target_path(r->target));
    if (!r->ended && !(r->ended = alloc_zeroed(RECENT_TASKS, sizeof *r->ended, "the trace")))
        return RILL_ERR_MEMORY;
    if (!(r->target = target_open(path)))
        return last_error()->status;
    STORE_RELAXED(&r->keeps_old, target_has_draft(r->target));
    write_header(rt);
    return target_has_failed(r->target) ? close_file(r) : RILL_OK;
}

static void begin(rill_runtime *rt)
{
    struct recorder *r = &rt->recorder;
    r->origin = clock_now();
    atomic_store(&r->dropped, 0);
    atomic_store(&r->all_flushed_at, 0);
    atomic_store(&r->first_id, atomic_load(&r->ids_taken) + 1);
    atomic_store(&rt->watched, true);
    for (struct worker *seat = rt->workers; seat < rt->workers + rt->settings.workers; seat++) {
        char *out = sheet_open(rt, seat, 0); /* which names it, though it may never have work */
        if (out)
            sheet_close(rt, seat, out, 0);
    }
    flush_all(rt, false);
}

rill_status rill_trace_start(rill_runtime *rt, const char *path)
{
    rill_status status = runtime_check(rt, __func__);
    if (status || !path)
        return status ? status : rill_fail(RILL_ERR_INVALID, "rill_trace_start: the path is NULL");
    struct recorder *r = &rt->recorder;
    pthread_mutex_lock(&r->switching);
    pthread_mutex_lock(&r->lock);
    status = open_file(rt, path);
    pthread_mutex_unlock(&r->lock);
    if (!status)
        begin(rt);
    pthread_mutex_unlock(&r->switching);
    return status;
}

void replace_old_trace(rill_runtime *rt)
{
    struct recorder *r = &rt->recorder;
    if (!keeps_old_trace(rt))
        return;
    flush_all(rt, false);
    pthread_mutex_lock(&r->lock);
    if (atomic_exchange(&r->keeps_old, false))
        target_replace_old(r->target);
    pthread_mutex_unlock(&r->lock);
}

static rill_status stop(rill_runtime *rt)
{
    struct recorder *r = &rt->recorder;
    rill_status status = RILL_OK;
    pthread_mutex_lock(&r->switching);
    if (atomic_exchange(&r->first_id, 0)) {
        atomic_store(&rt->watched, rt->settings.check != 0);
        flush_all(rt, true);
        pthread_mutex_lock(&r->lock);
        write_footer(r);
        status = close_file(r);
        pthread_mutex_unlock(&r->lock);
    }
    pthread_mutex_unlock(&r->switching);
    return status;
}

rill_status rill_trace_stop(rill_runtime *rt)
{
    struct visit visit;
    struct worker *self = worker_enter(rt, &visit, __func__);
    if (!self)
        return last_error()->status;
    if (is_recording(rt)) {
        FOR_EACH_DEVICE (device, rt)
            device_await_queue(device, __func__); /* a lost one is for its own tasks to report */
        trace_wait(self, __func__, clock_now(), NULL, 0);
        replace_old_trace(rt); /* the caller expects this recording there, even if it is empty */
    }
    worker_leave(self, &visit);
    return stop(rt);
}

rill_status recorder_close(rill_runtime *rt)
{
    rill_status status = stop(rt);
    free(rt->recorder.ended);
    free(rt->recorder.tracks);
    return status;
}
