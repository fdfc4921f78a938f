/* The file of a recording, its tracks, and the sheets that lead to it. */
#ifndef SCHEDULER_TRACE_FILE_H
#define SCHEDULER_TRACE_FILE_H

#include "scheduler/trace/json.h"
#include "scheduler/workers/worker.h"

enum { LONGEST_EVENT = 12 * KIB, RECENT_TASKS = 1 << 16 };

/* Where and when a recent task ended. */
struct ended {
    _Atomic uint64_t id, place;
};

/* Track 0 would be the idle task to a viewer, and track 1 the process. */
enum { FIRST_TRACK = 2 };

static inline uint32_t track_of(const struct worker *seat)
{
    return (uint32_t)seat->index + FIRST_TRACK;
}

/* A track of this name that is free from `start` to `end`; 0, and an event dropped, if none is. */
uint32_t track_for(rill_runtime *rt, const char *name, const char *kind, int64_t start,
                   int64_t end);

/* Lock the seat's sheet, or without `self` the shared one, and return room for an event. NULL if it
 * is not recording, or if `id` is not 0 and is from an earlier recording. */
char *sheet_open(rill_runtime *rt, struct worker *self, uint64_t id);
void sheet_close(rill_runtime *rt, struct worker *self, const char *end, int64_t now);

/* So that a crash loses little: a seat's sheet before it sleeps, and now and then all of them. */
void sheet_flush(struct worker *self);
void sheets_flush_at_times(rill_runtime *rt, int64_t now);

static inline bool keeps_old_trace(const rill_runtime *rt)
{
    return UNLIKELY(LOAD_RELAXED(&rt->recorder.keeps_old));
}

/* Once the recording has something of the user's in it. Does nothing if no old trace is kept. */
void replace_old_trace(rill_runtime *rt);

static inline void note_dropped(rill_runtime *rt)
{
    atomic_fetch_add(&rt->recorder.dropped, 1);
}

/* The start of a span's event, up to where its arguments go. */
char *put_span(char *out, const rill_runtime *rt, uint32_t track, const rill_span *span);

/* Its end. The arguments each end in a comma. */
static inline char *put_end(char *out)
{
    return PUT(out - (out[-1] == ','), "}}");
}

#define PUT_NUMBER(out, key, number) PUT(put_number(PUT(out, "\"" key "\":"), number), ",")
#define PUT_STRING(out, key, text) PUT(put_string(PUT(out, "\"" key "\":"), text), ",")
#define PUT_TIME(out, key, time) PUT(put_time(PUT(out, "\"" key "\":"), time), ",")

/* Once the workers have stopped. Reports a write that failed at any time. */
rill_status recorder_close(rill_runtime *rt);

#endif
