#include "scheduler/trace/calls.h"

#include "scheduler/devices/device.h"
#include "scheduler/tasks/submit.h"
#include "scheduler/trace/file.h"

/* Arrows double the size of an event, so after a seat's first few only long tasks get them. */
enum { FIRST_ARROWS = 2000, WORTH_AN_ARROW = 100 * MICROSECOND };

static uint64_t new_id(struct worker *self)
{
    enum { AT_ONCE = 256 };
    struct seat_trace *seat = &self->trace;
    struct recorder *r = &self->rt->recorder;
    if (UNLIKELY(seat->last_id < LOAD_RELAXED(&r->first_id))) {
        seat->spare_ids = 0;
        seat->arrows = 0;
    }
    if (UNLIKELY(!seat->spare_ids)) {
        seat->last_id = atomic_fetch_add(&r->ids_taken, AT_ONCE);
        seat->spare_ids = AT_ONCE;
    }
    seat->spare_ids--;
    return ++seat->last_id;
}

static bool is_current(const struct worker *self, uint64_t id)
{
    return id && id >= LOAD_RELAXED(&self->rt->recorder.first_id);
}

/* The id that the group's next wait will have. */
static uint64_t id_of_wait(struct worker *self, rill_group *group)
{
    if (!group || group == &self->group)
        return 0;
    if (!is_current(self, LOAD_RELAXED(&group->traced)))
        STORE_RELAXED(&group->traced, new_id(self));
    return LOAD_RELAXED(&group->traced);
}

static void begin(struct worker *self, struct traced *t, rill_group *group)
{
    t->id = new_id(self);
    t->group = id_of_wait(self, group);
    t->origin = self->trace.context;
    t->submitted = t->ready = self->trace.now = clock_now();
    t->by = t->readied_by = track_of(self);
    t->longest_piece = 0;
    t->n_after = 0;
    t->capacity = COUNT_OF(t->few);
    t->after = t->few;
    t->notes = NULL;
    t->is_detached = t->is_part = t->is_written = false;
}

enum { LONGEST_NOTES = 3 * LONGEST_STRING + 128 };

static void put_notes(char *out, const char *annotation, const struct kernel_notes *notes)
{
    out = annotation ? PUT_STRING(out, "annotation", annotation) : out;
    out = notes && notes->shapes ? PUT_STRING(out, "shapes", notes->shapes) : out;
    if (notes && notes->layer) {
        out = PUT_STRING(out, "layer", notes->layer);
        out = PUT_NUMBER(out, "flops", (uint64_t)MIN(notes->flops, 0x1p53));
        out = PUT_NUMBER(out, "bytes", (uint64_t)MIN(notes->bytes, 0x1p53));
    }
    *out = '\0';
}

void trace_submit(struct worker *self, rill_call *call, const rill_task *task,
                  const struct submit_extras *extras)
{
    struct traced *t = &call->traced;
    rill_group *group = LOAD_RELAXED(&call->group);
    begin(self, t, call->flags & CALL_HOLD ? NULL : group);
    call->flags |= CALL_TRACED;
    t->is_detached = !self->current || group->parent != self->current;
    t->is_part = extras && extras->is_part;
    if (task->annotation || (extras && extras->notes)) {
        char notes[LONGEST_NOTES];
        put_notes(notes, task->annotation, extras ? extras->notes : NULL);
        if (!(t->notes = strdup(notes)))
            note_dropped(self->rt);
    }
}

void trace_ready(struct worker *self, rill_call *call)
{
    if (!call->traced.ready) {
        call->traced.ready = MAX(self->trace.now, call->traced.submitted);
        call->traced.readied_by = track_of(self);
    }
}

void trace_enter(struct worker *self, rill_call *call)
{
    if (UNLIKELY(!(call->flags & CALL_TRACED) || !is_current(self, call->traced.id))) {
        if (call->flags & CALL_TRACED)
            traced_free(&call->traced);
        begin(self, &call->traced, NULL); /* it was submitted before the recording began */
        call->flags |= CALL_TRACED;
        call->traced.origin = (struct trace_context){0};
        call->traced.submitted = 0;
    }
    self->trace.context = (struct trace_context){call->traced.id, call->traced.origin.item};
}

/* ---- Dependencies ---- */

static char *put_after(char *out, const uint64_t ids[], size_t n)
{
    out = PUT(out, "\"after\":[");
    for (size_t i = 0; i < n; i++)
        out = PUT(put_number(out, ids[i]), ",");
    return PUT(out - (n > 0), "],");
}

uint64_t trace_join(struct worker *self, const uint64_t ids[], size_t n)
{
    uint64_t id = new_id(self);
    char *out = sheet_open(self->rt, self, id);
    if (out) {
        int64_t now = clock_now();
        out = put_span(out, self->rt, track_of(self),
                       &(rill_span){NULL, "bookkeeping", "join", now, now});
        sheet_close(self->rt, self, put_end(put_after(PUT_NUMBER(out, "id", id), ids, n)), now);
    }
    return id;
}

void traced_depend(struct worker *self, struct traced *t, uint64_t id)
{
    for (size_t i = 0; i < t->n_after; i++)
        if (t->after[i] == id)
            return;
    if (!is_current(self, id) || id == t->id)
        return;
    uint64_t *more = t->n_after == COUNT_OF(t->few) && t->after == t->few
                         ? malloc(MOST_LISTED * sizeof *more)
                         : NULL;
    if (more) {
        t->after = memcpy(more, t->few, sizeof t->few);
        t->capacity = MOST_LISTED;
    }
    if (t->n_after == t->capacity) {
        t->after[0] = trace_join(self, t->after, t->n_after);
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

static void draw_arrow(struct worker *self, uint64_t from, int64_t to)
{
    const struct recorder *r = &self->rt->recorder;
    char *out = sheet_open(self->rt, self, from);
    if (!out)
        return;
    const struct ended *entry = &r->ended[from % RECENT_TASKS];
    uint64_t place = atomic_load(&entry->id) == from ? atomic_load(&entry->place) : 0;
    int64_t time = (int64_t)(place % (UINT64_C(1) << TIME_BITS));
    if (place && atomic_load(&entry->id) == from && time < to - r->origin) {
        uint64_t id = new_id(self);
        out = put_arrow_end(PUT(out, ",\n{\"ph\":\"s\","), id, place >> TIME_BITS, time);
        out = put_arrow_end(PUT(out, ",\n{\"ph\":\"f\",\"bp\":\"e\","), id, track_of(self),
                            to - r->origin);
        self->trace.arrows++;
    }
    sheet_close(self->rt, self, out, to);
}

/* ---- Writing ---- */

static char *put_origin(char *out, const struct worker *self, const struct traced *t)
{
    int64_t origin = self->rt->recorder.origin;
    if (is_current(self, t->origin.task)) {
        out = PUT_NUMBER(out, "parent", t->origin.task);
        out = t->is_detached ? PUT(out, "\"detached\":true,") : out;
    } else if (t->by != FIRST_TRACK && t->submitted) {
        out = PUT_NUMBER(out, "by", t->by);
    }
    out = t->submitted ? out : PUT(out, "\"earlier\":true,");
    out = t->group ? PUT_NUMBER(out, "group", t->group) : out;
    out = t->origin.item ? PUT_NUMBER(out, "item", t->origin.item - 1) : out;
    out = PUT_TIME(PUT_TIME(out, "submitted", t->submitted - origin), "ready", t->ready - origin);
    bool is_stolen = !self->lane && t->readied_by != track_of(self);
    return is_stolen ? PUT_NUMBER(out, "stolen", t->readied_by) : out;
}

/* `more` is further arguments, as JSON. */
static void write_task(struct worker *self, struct traced *t, const rill_span *span,
                       const char *more)
{
    rill_runtime *rt = self->rt;
    t->is_written = true;
    self->trace.last_written = t->id;
    self->trace.now = span->end;
    char *out = sheet_open(rt, self, t->id);
    if (!out)
        return;
    bool is_wait = *span->category == 'w';
    out = PUT_NUMBER(put_span(out, rt, track_of(self), span), "id", t->id);
    out = is_wait ? out : put_origin(out, self, t);
    out = t->n_after ? put_after(out, t->after, t->n_after) : out;
    out = t->notes ? stpcpy(out, t->notes) : out;
    out = t->longest_piece ? PUT_TIME(out, "longest", t->longest_piece) : out;
    bool has_room = span->end - span->start > 1; /* for an arrow's end, strictly within it */
    if (has_room)
        remember(&rt->recorder, t->id, track_of(self), span->end - 1);
    sheet_close(rt, self, put_end(more ? stpcpy(out, more) : out), span->end);
    if (keeps_old_trace(rt) && !is_wait && strcmp(span->category, "bookkeeping") != 0)
        replace_old_trace(rt);
    if (has_room &&
        (self->trace.arrows < FIRST_ARROWS || span->end - span->start >= WORTH_AN_ARROW))
        for (size_t i = 0; i < t->n_after; i++)
            draw_arrow(self, t->after[i], is_wait ? span->end - 1 : span->start + 1);
}

static const char *category_of(const rill_call *call)
{
    return call->flags & CALL_HOLD                      ? "wait"
           : call->traced.is_part                       ? "part"
           : call->flags & CALL_OP                      ? "op"
           : call->flags & (CALL_QUIET | CALL_UNTRACED) ? "bookkeeping"
                                                        : "task";
}

void trace_call(struct worker *self, rill_call *call, int64_t start, int64_t end)
{
    rill_span span = {NULL, category_of(call), call->name, start, end};
    if (!call->traced.ready)
        call->traced.ready = start;
    history_note_run(self, call);
    bool launches = call->device && self->lane == &call->device->lane && *span.category != 'b';
    if (!launches && !call->failure) {
        write_task(self, &call->traced, &span, NULL);
        return;
    }
    char more[2 * LONGEST_STRING], *out = more;
    if (launches) { /* the backend's span has its name */
        out = PUT_STRING(PUT_STRING(out, "name", span.name), "cat", span.category);
        span.name = span.category = "launch";
    }
    if (call->failure)
        out = PUT_STRING(out, "status", call->flags & CALL_SKIPPED ? "skipped" : "failed");
    *out = '\0';
    write_task(self, &call->traced, &span, more);
}

static void write_sequel(struct worker *self, const rill_call *call, const rill_span *span)
{
    char *out = sheet_open(self->rt, self, call->traced.id);
    if (out) {
        out = PUT_NUMBER(put_span(out, self->rt, track_of(self), span), "for", call->traced.id);
        sheet_close(self->rt, self, put_end(out), span->end);
    }
}

void trace_finish(struct worker *self, rill_call *call)
{
    if (call->flags & CALL_DEFERRED) {
        int64_t now = self->trace.now = clock_now();
        write_sequel(self, call, &(rill_span){NULL, "bookkeeping", "completed", now, now});
    }
    if (trace_is_complete(self, call))
        return;
    int64_t now = self->trace.now = clock_now();
    if (!call->traced.is_written)
        trace_call(self, call, now, now);
}

void trace_callback(struct worker *self, const rill_call *call, int64_t start)
{
    enum { WORTH_A_SPAN = 2 * MICROSECOND };
    rill_span span = {NULL, "callback", "done", start, self->trace.now = clock_now()};
    if (span.end - start >= WORTH_A_SPAN && *category_of(call) == 't')
        write_sequel(self, call, &span);
}

void trace_step_begin(struct worker *self, struct traced_step *step, rill_group *group)
{
    step->traced.id = 0;
    step->outer = self->trace.context;
    if (UNLIKELY(is_recording(self->rt))) {
        begin(self, &step->traced, group);
        self->trace.context.task = step->traced.id;
    }
}

uint64_t trace_step_end(struct worker *self, struct traced_step *step, const char *category,
                        const char *name, const char *annotation, const struct kernel_notes *kernel)
{
    struct traced *t = &step->traced;
    if (UNLIKELY(t->id)) {
        char notes[LONGEST_NOTES];
        put_notes(notes, annotation, kernel);
        t->origin.item = self->trace.context.item;
        write_task(self, t, &(rill_span){NULL, category, name, t->submitted, clock_now()}, notes);
        traced_free(t);
    }
    self->trace.context = step->outer;
    return t->id;
}
