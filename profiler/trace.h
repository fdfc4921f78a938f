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
    uint64_t extra;  /* an upload's digest, or the pieces that a part has run */

    /* Ids as read, and then indices of spans. */
    uint64_t id;
    uint64_t parent; /* who submitted it; or, if it `is_step`, whom it is for */
    uint64_t group;  /* the wait that comes after it */

    uint32_t first_after, n_after, first_access;
    uint32_t drawn; /* the span that stands for it in a drawing: for a launch, its kernel */
    uint32_t outer; /* the span around it on its track */
    uint32_t name, annotation, detail; /* strings; the last is its shapes, or a copy's cause */
    uint32_t kernel;                   /* 1 more than its index among the kernels */
    uint16_t track, by, depth;
    uint8_t n_access;
    uint8_t kind, launched; /* `launched` is the kind of what a launch queued */
    bool is_step : 1, is_detached : 1, is_stolen : 1, has_failed : 1;
};

/* What an op's kernel says of itself. */
struct kernel {
    uint32_t layer; /* a string */
    bool only_moves;
    double flops, bytes;
};

struct datum {
    uint64_t id;
    uint32_t name;
    double bytes;
};

/* The letters are those of the file. */
enum mode { READS = 'r', WRITES = 'w', UPDATES = 'u', COMMUTES = 'c', ACCUMULATES = 'a' };

struct access {
    uint64_t datum : 56; /* an id as read, and then an index */
    uint64_t mode : 8;
};

/* Time on a thread's track. */
struct interval {
    double start, end;
    uint16_t track;
};

/* Within the interval, the thread was off its CPU for this long. */
struct absence {
    struct interval when;
    double blocked, preempted;
    double disk; /* the bytes that it read from one, for a file or a page fault */
};

/* A thread's copy between the program's memory and a tensor on a device. It counts as a part of
 * the code around it. */
struct host_copy {
    struct interval when;
    uint32_t name;
    bool is_input;
    double bytes;
    uint64_t digest;
};

/* Each is 0 if the trace does not say. Rates are in bytes a nanosecond. */
struct machine {
    double cpus, cpu_time;  /* that the process had, and used */
    double others_cpu_time; /* the part of that which was not the workers' or the callers' */
    double cache, bandwidth, bandwidth_of_one;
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
    struct kernel *kernels;
    struct datum *data;
    struct access *accesses;
    struct absence *absences;
    struct host_copy *host_copies;
    struct string {
        char *text;
    } * strings;
    size_t n_spans, n_tracks, n_points, n_after, n_messages, n_kernels, n_strings;
    size_t n_data, n_accesses, n_absences, n_host_copies;
    size_t workers, dropped;
    struct machine machine;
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

#define FOR_EACH_ACCESS(a, trace, span)                                     \
    for (const struct access *a = (trace)->accesses + (span)->first_access; \
         a < (trace)->accesses + (span)->first_access + (span)->n_access; a++)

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

/* The wait for a parallel loop's parts. */
static inline bool is_loop(const struct span *span)
{
    return span->kind == WAIT && span->amount;
}

/* That of an op, or of its span on a device's queue; NULL if it has none. */
static inline const struct kernel *kernel_of(const struct trace *trace, const struct span *span)
{
    const struct span *op = span->is_step && span->kind == OP ? &trace->spans[span->parent] : span;
    return op->kernel && !op->has_failed ? &trace->kernels[op->kernel - 1] : NULL;
}

#endif
