/* Tasks' events. One is gathered from the task's submit on, and written once it has run. */
#ifndef SCHEDULER_TRACE_EVENTS_H
#define SCHEDULER_TRACE_EVENTS_H

#include "scheduler/trace/recorder.h"

#include <stdlib.h>

/* An event lists no more dependencies than this; the rest go through joins. */
enum { MOST_LISTED = 64 };

/* What a trace says of a kernel. The texts may be NULL, and the numbers 0. */
struct kernel_notes {
    const char *shapes, *layer;
    double flops, bytes;
    bool only_moves; /* it computes nothing */
};

/* A task's event, until it is written. */
struct traced {
    uint64_t id, group;
    struct trace_context origin;
    int64_t submitted, ready;
    int64_t longest_piece;   /* of a loop's part: the most time that could not have been split */
    uint64_t pieces;         /* that such a part has run */
    uint32_t by, readied_by; /* tracks */
    uint32_t n_after, capacity;
    uint64_t *after; /* `few`, or on the heap */
    char *notes;     /* more of its arguments, as JSON */
    bool is_detached, is_written;
    uint64_t few[6];
};

static inline void traced_free(struct traced *traced)
{
    if (traced->after != traced->few)
        free(traced->after);
    if (traced->notes)
        free(traced->notes);
}

uint64_t trace_new_id(struct tracer *tracer);

/* Whether an id is from this recording. */
static inline bool trace_is_current(const struct tracer *tracer, uint64_t id)
{
    return id && id >= LOAD_RELAXED(&tracer->recorder->first_id);
}

/* `wait`, which may be NULL, keeps the id of the wait that the task comes before. */
void traced_begin(struct tracer *tracer, struct traced *t, _Atomic uint64_t *wait);

/* Either may be NULL. */
void traced_annotate(struct tracer *tracer, struct traced *t, const char *annotation,
                     const struct kernel_notes *kernel);

void traced_depend(struct tracer *tracer, struct traced *t, uint64_t id);

/* The id of a new node that comes after all of these, at most MOST_LISTED. */
uint64_t trace_join(struct tracer *tracer, const uint64_t ids[], size_t n);

/* `more`, which may be NULL, is further arguments, as JSON. */
void traced_write(struct tracer *tracer, struct traced *t, const rill_span *span, const char *more);

/* A later span that belongs to the task. */
void traced_write_sequel(struct tracer *tracer, const struct traced *t, const rill_span *span);

/* A task of the graph that has no call of its own, within the one that is running. */
struct traced_step {
    struct traced traced;
    struct trace_context outer;
};

/* Returns its id, or 0. `annotation` and `kernel` may be NULL. */
uint64_t trace_step_end(struct tracer *tracer, struct traced_step *step, const char *category,
                        const char *name, const char *annotation,
                        const struct kernel_notes *kernel);

#endif
