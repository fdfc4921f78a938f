/* A recording: its file, its tracks, and the sheets that lead to it.
 *
 * Each thread writes events as text to a sheet of its own, which goes to the file when it is full
 * or old. Ids rise from one recording to the next, so whatever an earlier one left behind is told
 * by being below `first_id`.
 */
#ifndef SCHEDULER_TRACE_RECORDER_H
#define SCHEDULER_TRACE_RECORDER_H

#include "base/spin.h"
#include "scheduler/trace/json.h"

#include <pthread.h>
#include <rill/backend.h>

enum { LONGEST_EVENT = 16 * KIB, RECENT_TASKS = 1 << 16, TRACK_NAME_SIZE = 96 };

/* Where and when a recent task ended. */
struct ended {
    _Atomic uint64_t id, place;
};

/* Track 0 would be the idle task to a viewer, and track 1 the process. */
enum { FIRST_TRACK = 2 };

struct sheet {
    struct spin lock; /* any thread may flush it */
    char *text;
    size_t used;
    int64_t flushed_at;
};

/* What a thread is in the middle of. */
struct trace_context {
    uint64_t task;
    uint64_t item; /* of a batch, plus 1 */
};

/* See cpu_time.h. */
struct cpu_reading {
    int64_t time, cpu_time;
    int64_t off;      /* the first less the second, when an absence was last recorded */
    pthread_t thread; /* callers take turns at a track */
    uint64_t recording;
    int64_t run_delay, sleeps, disk_bytes;
};

/* One thread's part in a recording. */
struct tracer {
    struct recorder *recorder;
    uint32_t track;
    const char *name, *kind; /* of the track */
    bool is_named;           /* in this recording; under the sheet's lock */
    bool serves_a_lane;      /* so its tasks were sent to it, and not stolen */
    struct sheet sheet;
    struct trace_context context;
    uint64_t last_id, spare_ids, last_written;
    int64_t now; /* when it last finished something, and so made others ready */
    size_t arrows;
    struct cpu_reading reading;
    _Atomic int64_t cpu_time;      /* of its threads, up to that reading, in all recordings */
    _Atomic(struct tracer *) next; /* the list only grows; storing it publishes the next one */
};

struct recorder {
    /* 0 unless it is recording. Storing it releases the next four fields to sheet_open(), which
     * reads it under the sheet's lock. */
    _Atomic uint64_t first_id;
    int64_t origin;
    int64_t process_time, workers_time; /* CPU time at the start */
    struct ended *ended;                /* see events.c */
    atomic_bool keeps_old; /* the file still has an older trace. It changes under `lock` */

    _Alignas(CACHE_LINE) _Atomic uint64_t ids_taken;
    atomic_size_t dropped;
    atomic_size_t host_bytes, shown_bytes; /* of data allocated while recording */
    _Atomic uint64_t traffic;              /* the bytes that large ops have read and written */
    _Atomic int64_t all_flushed_at;
    struct tracer shared; /* for events that belong to no thread; it heads the list */

    pthread_mutex_t switching; /* held to start or stop */
    pthread_mutex_t lock;      /* for the rest */
    struct target *target;     /* NULL unless it is recording */
    struct track *tracks;      /* those that are no thread's */
    struct tracer *last_tracer;
    size_t n_tracks, track_capacity;
};

void recorder_init(struct recorder *r);

/* Give a zeroed tracer its track. The texts must last as long as it does. */
void recorder_add(struct recorder *r, struct tracer *tracer, size_t index, const char *name,
                  const char *kind);

/* Start to record. The first `workers` tracers get a track even if they never have work. `watched`
 * is set meanwhile. */
rill_status recorder_start(struct recorder *r, const char *path, size_t workers,
                           atomic_bool *watched);

/* Reports a write that failed at any time. `watched` is cleared, unless it is NULL. */
rill_status recorder_stop(struct recorder *r, atomic_bool *watched);

/* Once every thread has stopped. */
rill_status recorder_close(struct recorder *r);

/* The CPU time of the tracers that serve no lane. Only its differences mean anything. */
int64_t recorder_workers_time(const struct recorder *r);

/* A track of this name that is free from `start` to `end`; 0, and an event dropped, if none is. */
uint32_t track_for(struct recorder *r, const char *name, const char *kind, int64_t start,
                   int64_t end);

/* Lock the tracer's sheet, and return room for an event. NULL if it is not recording, or if `id` is
 * not 0 and is from an earlier recording. */
char *sheet_open(struct tracer *tracer, uint64_t id);

/* With a `now` of 0 it writes the sheet out only if that is full. Within a loop, the write would
 * count as the op's serial work. */
void sheet_close(struct tracer *tracer, const char *end, int64_t now);

/* So that a crash loses little: a thread's sheet before it sleeps, and now and then all of them. */
void sheet_flush(struct tracer *tracer);
void sheets_flush_at_times(struct recorder *r, int64_t now);

static inline bool keeps_old_trace(const struct recorder *r)
{
    return UNLIKELY(LOAD_RELAXED(&r->keeps_old));
}

/* Once the recording has something of the user's in it. Does nothing if no old trace is kept. */
void replace_old_trace(struct recorder *r);

static inline void note_dropped(struct recorder *r)
{
    atomic_fetch_add(&r->dropped, 1);
}

/* The start of a span's event, up to where its arguments go. */
char *put_span(char *out, const struct recorder *r, uint32_t track, const rill_span *span);

/* Its end. The arguments each end in a comma. */
static inline char *put_end(char *out)
{
    return PUT(out - (out[-1] == ','), "}}");
}

#define PUT_NUMBER(out, key, number) PUT(put_number(PUT(out, "\"" key "\":"), number), ",")
#define PUT_STRING(out, key, text) PUT(put_string(PUT(out, "\"" key "\":"), text), ",")
#define PUT_TIME(out, key, time) PUT(put_time(PUT(out, "\"" key "\":"), time), ",")

#endif
