/* A trace in memory. Times are whole nanoseconds. In each table, index 0 means none. */
#ifndef PROFILER_TRACE_H
#define PROFILER_TRACE_H

#include "profiler/arrays.h"

#include <jansson.h>

/* The categories of docs/profiling.md. Those up to COMPILE are work. PROGRAM is in no file: it is
 * a caller's own code, around all else on its track. */
#define SPAN_KINDS(X)             \
    X(TASK, "task")               \
    X(OP, "op")                   \
    X(STAGE, "batch")             \
    X(PART, "part")               \
    X(CALLBACK, "callback")       \
    X(COPY, "copy")               \
    X(COMPILE, "compile")         \
    X(LAUNCH, "launch")           \
    X(BOOKKEEPING, "bookkeeping") \
    X(WAIT, "wait")               \
    X(THROTTLE, "throttle")       \
    X(SLEEP, "sleep")             \
    X(EVICT, "evict")             \
    X(FALL_BACK, "fall-back")     \
    X(USER, "user")               \
    X(PROGRAM, "program")

#define AS_KIND(name, text) name,
enum kind { SPAN_KINDS(AS_KIND) N_KINDS };
extern const char *const kind_names[N_KINDS];

enum place { WORKER, CALLER, BLOCKING, DEVICE, QUEUE, ELSEWHERE };
extern const char *const place_names[ELSEWHERE + 1];

struct track {
    uint32_t name;
    uint32_t program; /* its span, if it has one */
    uint64_t number;  /* in the file */
    enum place place;
};

struct span {
    double start, end;
    double own;              /* without the spans within it */
    double submitted, ready; /* negative if it was not submitted */
    uint64_t amount; /* a copy's bytes, a loop's pieces, a part's longest, or a batch item plus 1 */

    /* Ids as read, and then indices of spans. */
    uint64_t id;
    uint64_t parent; /* who submitted it; or, if it `is_step`, whom it is for */
    uint64_t group;  /* the wait that comes after it */

    uint32_t first_after, n_after;
    uint32_t drawn; /* the span that stands for it in a drawing: for a launch, its kernel */
    uint32_t outer; /* the span around it on its track */
    uint32_t name, annotation, detail; /* strings; the last is its shapes, or a copy's cause */
    uint32_t kernel;                   /* 1 more than its index among the layers' kernels */
    uint16_t track, by, depth;
    uint8_t kind, launched; /* `launched` is the kind of what a launch queued */
    bool is_step : 1, is_detached : 1, is_stolen : 1, has_failed : 1;
};

/* What a kernel that belongs to a layer says of itself. */
struct layer_kernel {
    uint32_t layer; /* a string */
    double flops, bytes;
};

struct point {
    uint32_t name;
    bool is_memory;
    double time, value;
};

/* One rank's part in a message or a collective. The other parts have its span's annotation. */
struct message {
    uint32_t span;
    bool sends, receives;
    double sent, arrived; /* when all its parts had started, and when this one was complete */
    double time;          /* that it counts as having travelled */
};

struct trace {
    const char *path; /* the first of its files */
    size_t n_files;
    struct span *spans; /* by track, and then by start, outer ones first */
    struct track *tracks;
    struct point *points;
    uint64_t *after;
    struct message *messages;
    struct layer_kernel *kernels;
    struct string {
        char *text;
    } * strings;
    size_t n_spans, n_tracks, n_points, n_after, n_messages, n_kernels, n_strings;
    size_t workers, dropped;
    bool is_complete;
    double wall;
};

void trace_free(struct trace *trace);

/* link.c: from spans as they were read to the above. */
void trace_link(struct trace *trace);

/* messages.c: the last step of that, which fills in `messages`. */
void find_messages(struct trace *trace);

#define FOR_EACH_SPAN(s, trace) \
    for (struct span *s = (trace)->spans + 1; s < (trace)->spans + (trace)->n_spans; s++)

static inline const char *text_of(const struct trace *trace, uint32_t string)
{
    return trace->strings[string].text;
}

static inline enum place place_of(const struct trace *trace, const struct span *span)
{
    return trace->tracks[span->track].place;
}

static inline bool is_work(const struct span *span)
{
    return span->kind <= COMPILE;
}

static inline bool is_pause(const struct span *span)
{
    return span->kind == WAIT || span->kind == THROTTLE || span->kind == SLEEP;
}

#endif
