#include "scheduler/trace/events.h"

#include "scheduler/trace/cpu_time.h"

/* Arrows double the size of an event, so after a thread's first few only long tasks get them. */
enum { FIRST_ARROWS = 2000, WORTH_AN_ARROW = 100 * MICROSECOND };

uint64_t trace_new_id(struct tracer *tracer)
{
    enum { AT_ONCE = 256 };
    struct recorder *r = tracer->recorder;
    if (UNLIKELY(tracer->last_id < LOAD_RELAXED(&r->first_id))) {
        tracer->spare_ids = 0;
        tracer->arrows = 0;
    }
    if (UNLIKELY(!tracer->spare_ids)) {
        tracer->last_id = atomic_fetch_add(&r->ids_taken, AT_ONCE);
        tracer->spare_ids = AT_ONCE;
    }
    tracer->spare_ids--;
    return ++tracer->last_id;
}

void traced_begin(struct tracer *tracer, struct traced *t, _Atomic uint64_t *wait)
{
    t->id = trace_new_id(tracer);
    if (wait && !trace_is_current(tracer, LOAD_RELAXED(wait)))
        STORE_RELAXED(wait, trace_new_id(tracer));
    t->group = wait ? LOAD_RELAXED(wait) : 0;
    t->origin = tracer->context;
    t->submitted = t->ready = tracer->now = cpu_time_note(tracer, clock_now());
    t->by = t->readied_by = tracer->track;
    t->longest_piece = 0;
    t->pieces = 0;
    t->n_after = 0;
    t->capacity = COUNT_OF(t->few);
    t->after = t->few;
    t->notes = NULL;
    t->is_detached = t->is_written = false;
}

enum { LONGEST_NOTES = 3 * LONGEST_STRING + 128 };

static char *put_kernel(char *out, struct recorder *r, const struct kernel_notes *notes)
{
    enum { LARGE_OP = 256 * KIB };
    uint64_t flops = (uint64_t)MIN(notes->flops, 0x1p53),
             bytes = (uint64_t)MIN(notes->bytes, 0x1p53);
    if (bytes >= LARGE_OP)
        atomic_fetch_add(&r->traffic, bytes);
    out = notes->shapes ? PUT_STRING(out, "shapes", notes->shapes) : out;
    out = notes->layer ? PUT_STRING(out, "layer", notes->layer) : out;
    out = flops || notes->layer ? PUT_NUMBER(out, "flops", flops) : out;
    out = bytes || notes->layer ? PUT_NUMBER(out, "bytes", bytes) : out;
    return notes->only_moves ? PUT(out, "\"moves\":true,") : out;
}

static void put_notes(char *out, struct recorder *r, const char *annotation,
                      const struct kernel_notes *notes)
{
    out = annotation ? PUT_STRING(out, "annotation", annotation) : out;
    out = notes ? put_kernel(out, r, notes) : out;
    *out = '\0';
}

void traced_annotate(struct tracer *tracer, struct traced *t, const char *annotation,
                     const struct kernel_notes *kernel)
{
    char notes[LONGEST_NOTES];
    put_notes(notes, tracer->recorder, annotation, kernel);
    if (!(t->notes = strdup(notes)))
        note_dropped(tracer->recorder);
}

/* ---- Dependencies ---- */

static char *put_after(char *out, const uint64_t ids[], size_t n)
{
    out = PUT(out, "\"after\":[");
    for (size_t i = 0; i < n; i++)
        out = PUT(put_number(out, ids[i]), ",");
    return PUT(out - (n > 0), "],");
}

uint64_t trace_join(struct tracer *tracer, const uint64_t ids[], size_t n)
{
    uint64_t id = trace_new_id(tracer);
    char *out = sheet_open(tracer, id);
    if (out) {
        int64_t now = clock_now();
        out = put_span(out, tracer->recorder, tracer->track,
                       &(rill_span){NULL, "bookkeeping", "join", now, now});
        sheet_close(tracer, put_end(put_after(PUT_NUMBER(out, "id", id), ids, n)), now);
    }
    return id;
}

void traced_depend(struct tracer *tracer, struct traced *t, uint64_t id)
{
    for (size_t i = 0; i < t->n_after; i++)
        if (t->after[i] == id)
            return;
    if (!trace_is_current(tracer, id) || id == t->id)
        return;
    uint64_t *more = t->n_after == COUNT_OF(t->few) && t->after == t->few
                         ? malloc(MOST_LISTED * sizeof *more)
                         : NULL;
    if (more) {
        t->after = memcpy(more, t->few, sizeof t->few);
        t->capacity = MOST_LISTED;
    }
    if (t->n_after == t->capacity) {
        t->after[0] = trace_join(tracer, t->after, t->n_after);
        t->n_after = 1;
    }
    t->after[t->n_after++] = id;
}

/* ---- Arrows. One starts within the earlier task's span, so recent tasks' places are kept. ---- */

enum { TIME_BITS = 48 };

/* The id is cleared around the place, so that a reader that finds it twice has the right one. Each
 * release pairs with the load of the same word. */
static void remember(struct recorder *r, uint64_t id, uint32_t track, int64_t time)
{
    struct ended *entry = &r->ended[id % RECENT_TASKS];
    uint64_t since = (uint64_t)MAX(time - r->origin, 0) % (UINT64_C(1) << TIME_BITS);
    STORE_RELAXED(&entry->id, 0);
    atomic_store_explicit(&entry->place, (uint64_t)track << TIME_BITS | since,
                          memory_order_release);
    atomic_store_explicit(&entry->id, id, memory_order_release);
}

static char *put_arrow_end(char *out, uint64_t id, uint64_t track, int64_t time)
{
    out = PUT_NUMBER(PUT(out, "\"name\":\"after\",\"cat\":\"flow\",\"pid\":1,"), "id", id);
    return PUT(PUT_TIME(PUT_NUMBER(out, "tid", track), "ts", time) - 1, "}");
}

static void draw_arrow(struct tracer *tracer, uint64_t from, int64_t to)
{
    const struct recorder *r = tracer->recorder;
    char *out = sheet_open(tracer, from);
    if (!out)
        return;
    const struct ended *entry = &r->ended[from % RECENT_TASKS];
    uint64_t place = atomic_load(&entry->id) == from ? atomic_load(&entry->place) : 0;
    int64_t time = (int64_t)(place % (UINT64_C(1) << TIME_BITS));
    if (place && atomic_load(&entry->id) == from && time < to - r->origin) {
        uint64_t id = trace_new_id(tracer);
        out = put_arrow_end(PUT(out, ",\n{\"ph\":\"s\","), id, place >> TIME_BITS, time);
        out = put_arrow_end(PUT(out, ",\n{\"ph\":\"f\",\"bp\":\"e\","), id, tracer->track,
                            to - r->origin);
        tracer->arrows++;
    }
    sheet_close(tracer, out, to);
}

/* ---- Writing ---- */

static char *put_origin(char *out, const struct tracer *tracer, const struct traced *t)
{
    int64_t origin = tracer->recorder->origin;
    if (trace_is_current(tracer, t->origin.task)) {
        out = PUT_NUMBER(out, "parent", t->origin.task);
        out = t->is_detached ? PUT(out, "\"detached\":true,") : out;
    } else if (t->by != FIRST_TRACK && t->submitted) {
        out = PUT_NUMBER(out, "by", t->by);
    }
    out = t->submitted ? out : PUT(out, "\"earlier\":true,");
    out = t->group ? PUT_NUMBER(out, "group", t->group) : out;
    out = t->origin.item ? PUT_NUMBER(out, "item", t->origin.item - 1) : out;
    out = PUT_TIME(PUT_TIME(out, "submitted", t->submitted - origin), "ready", t->ready - origin);
    bool is_stolen = !tracer->serves_a_lane && t->readied_by != tracer->track;
    return is_stolen ? PUT_NUMBER(out, "stolen", t->readied_by) : out;
}

void traced_write(struct tracer *tracer, struct traced *t, const rill_span *span, const char *more)
{
    struct recorder *r = tracer->recorder;
    t->is_written = true;
    tracer->last_written = t->id;
    tracer->now = span->end;
    cpu_time_note(tracer, span->end);
    char *out = sheet_open(tracer, t->id);
    if (!out)
        return;
    bool is_wait = *span->category == 'w';
    out = PUT_NUMBER(put_span(out, r, tracer->track, span), "id", t->id);
    out = is_wait ? out : put_origin(out, tracer, t);
    out = t->n_after ? put_after(out, t->after, t->n_after) : out;
    out = t->notes ? stpcpy(out, t->notes) : out;
    out = t->longest_piece ? PUT_TIME(out, "longest", t->longest_piece) : out;
    out = t->pieces ? PUT_NUMBER(out, "pieces", t->pieces) : out;
    bool has_room = span->end - span->start > 1; /* for an arrow's end, strictly within it */
    if (has_room)
        remember(r, t->id, tracer->track, span->end - 1);
    sheet_close(tracer, put_end(more ? stpcpy(out, more) : out),
                strcmp(span->category, "part") ? span->end : 0);
    if (keeps_old_trace(r) && !is_wait && strcmp(span->category, "bookkeeping") != 0)
        replace_old_trace(r);
    if (has_room && (tracer->arrows < FIRST_ARROWS || span->end - span->start >= WORTH_AN_ARROW))
        for (size_t i = 0; i < t->n_after; i++)
            draw_arrow(tracer, t->after[i], is_wait ? span->end - 1 : span->start + 1);
}

void traced_write_sequel(struct tracer *tracer, const struct traced *t, const rill_span *span)
{
    cpu_time_note(tracer, span->end);
    char *out = sheet_open(tracer, t->id);
    if (out) {
        out = PUT_NUMBER(put_span(out, tracer->recorder, tracer->track, span), "for", t->id);
        sheet_close(tracer, put_end(out), span->end);
    }
}

uint64_t trace_step_end(struct tracer *tracer, struct traced_step *step, const char *category,
                        const char *name, const char *annotation, const struct kernel_notes *kernel)
{
    struct traced *t = &step->traced;
    if (UNLIKELY(t->id)) {
        char notes[LONGEST_NOTES];
        put_notes(notes, tracer->recorder, annotation, kernel);
        t->origin.item = tracer->context.item;
        traced_write(tracer, t, &(rill_span){NULL, category, name, t->submitted, clock_now()},
                     notes);
        traced_free(t);
    }
    tracer->context = step->outer;
    return t->id;
}
