/* What a recording keeps in the runtime, in each seat and in each call.
 *
 * Each seat writes events as text to a sheet of its own, which goes to the file when it is full or
 * old. Ids rise from one recording to the next, so whatever an earlier one left behind is told by
 * being below `first_id`.
 */
#ifndef SCHEDULER_TRACE_STATE_H
#define SCHEDULER_TRACE_STATE_H

#include "base/spin.h"

#include <pthread.h>
#include <stdlib.h>

struct sheet {
    struct spin lock; /* any thread may flush it */
    bool is_named;    /* its seat's track is, in this recording */
    char *text;
    size_t used;
    int64_t flushed_at;
};

struct recorder {
    /* 0 unless it is recording. Storing it releases the next two fields to sheet_open(), which
     * reads it under the sheet's lock. */
    _Atomic uint64_t first_id;
    int64_t origin;
    struct ended *ended;   /* see calls.c */
    atomic_bool keeps_old; /* the file still has an older trace. It changes under `lock` */

    _Alignas(CACHE_LINE) _Atomic uint64_t ids_taken;
    atomic_size_t dropped;
    atomic_size_t host_bytes, shown_bytes; /* of data allocated while recording */
    _Atomic int64_t all_flushed_at;
    struct sheet shared; /* for events that belong to no seat */

    pthread_mutex_t switching; /* held to start or stop */
    pthread_mutex_t lock;      /* for the rest */
    struct target *target;     /* NULL unless it is recording */
    struct track *tracks;      /* those that are no seat's */
    size_t n_tracks, track_capacity;
};

/* What a seat is in the middle of. */
struct trace_context {
    uint64_t task;
    uint64_t item; /* of a batch, plus 1 */
};

struct seat_trace {
    struct sheet sheet;
    struct trace_context context;
    uint64_t last_id, spare_ids, last_written;
    int64_t now; /* when it last finished something, and so made others ready */
    size_t arrows;
};

/* A task's event, until it is written. */
struct traced {
    uint64_t id, group;
    struct trace_context origin;
    int64_t submitted, ready;
    int64_t longest_piece;   /* of a loop's part: the most time that could not have been split */
    uint32_t by, readied_by; /* tracks */
    uint32_t n_after, capacity;
    uint64_t *after; /* `few`, or on the heap */
    char *notes;     /* more of its arguments, as JSON */
    bool is_detached, is_part, is_written;
    uint64_t few[6];
};

static inline void traced_free(struct traced *traced)
{
    if (traced->after != traced->few)
        free(traced->after);
    if (traced->notes)
        free(traced->notes);
}

/* Where a datum's value has been. */
enum journey { STAYED, DOWNLOADED, EVICTED };

#endif
