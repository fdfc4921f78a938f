#include "scheduler/tasks/record.h"

#include "scheduler/data/mention.h"
#include "scheduler/trace/cpu_time.h"
#include "scheduler/trace/history.h"
#include "scheduler/trace/spans.h"

#include <string.h>

/* Where the id of the group's next wait is kept. Nobody waits for a seat's own group. */
static _Atomic uint64_t *wait_of(const struct worker *self, rill_group *group)
{
    return group && group != self->group ? &group->traced : NULL;
}

/* ---- Dependencies ---- */

void history_follow(struct worker *self, rill_call *call, rill_data *data)
{
    spin_lock(&data->line.lock);
    history_depend_on_latest(&self->trace, &call->traced, data->line.history);
    spin_unlock(&data->line.lock);
}

static void take_turn(struct worker *self, struct traced *t, const rill_data *data,
                      struct line *line, unsigned mode)
{
    if (data->frozen) /* nothing will come after its readers */
        history_depend_on_latest(&self->trace, t, line->history);
    else
        history_note(&self->trace, t, &line->history, mode, modes_share(mode, mode));
}

void history_enter(struct worker *self, rill_call *call)
{
    for (const struct access *a = call->access; a < call->access + call->n_access; a++)
        take_turn(self, &call->traced, a->data, a->line, a->mode);
}

void history_enter_step(struct worker *self, struct traced_step *step, rill_access access)
{
    spin_lock(&access.data->line.lock);
    take_turn(self, &step->traced, access.data, &access.data->line, access.mode);
    spin_unlock(&access.data->line.lock);
}

static void follow_commuter(struct worker *self, rill_call *call, struct line *line)
{
    spin_lock(&line->lock);
    uint64_t before = history_swap_commuter(line->history, call->traced.id);
    spin_unlock(&line->lock);
    traced_depend(&self->trace, &call->traced, before);
}

static uint64_t slot_of(const rill_runtime *rt, const rill_device *device)
{
    uint64_t slot = 0;
    while (slot < MAX_DEVICES && atomic_load(&rt->devices[slot]) != device)
        slot++;
    return slot;
}

/* A task comes after the prefetch that brought its input, though both only read. And what the host
 * computes from a device's result makes a round trip, if it goes back. */
static void follow_copies(struct worker *self, rill_call *call)
{
    const struct access *begin = call->access, *end = begin + call->n_access;
    uint64_t slot = call->device ? slot_of(self->rt, call->device) : 0, slots = MAX_DEVICES + 1;
    bool only_brings =
        call->options & CALL_UNTRACED && call->n_access == 1 && begin->mode == RILL_READ;
    enum last_move move = MOVED_NOT;
    for (const struct access *a = begin; a < end; a++) {
        uint64_t prefetch = a->mode & RILL_READ ? LOAD_RELAXED(&a->data->trace.prefetch) : 0;
        if (prefetch % slots == slot)
            traced_depend(&self->trace, &call->traced, prefetch / slots);
        if (only_brings)
            STORE_RELAXED(&a->data->trace.prefetch, call->traced.id * slots + slot);
        if (!slot && a->mode & RILL_READ &&
            LOAD_RELAXED(&a->data->trace.last_move) == MOVED_TO_HOST)
            move = MOVED_TO_HOST;
    }
    for (const struct access *a = begin; a < end; a++) {
        if (a->mode & RILL_WRITE && !(call->options & CALL_LOOKS)) {
            STORE_RELAXED(&a->data->trace.prefetch, 0);
            STORE_RELAXED(&a->data->trace.last_move, (uint8_t)move);
        }
    }
}

static void history_note_run(struct worker *self, rill_call *call)
{
    for (const struct access *a = call->access; a < call->access + call->n_access; a++)
        if (UNLIKELY(a->mode == RILL_COMMUTE))
            follow_commuter(self, call, a->line);
    if (UNLIKELY(LOAD_RELAXED(&self->rt->devices[1])))
        follow_copies(self, call);
}

/* ---- Calls ---- */

void trace_submit(struct worker *self, rill_call *call, const char *annotation,
                  const struct kernel_notes *kernel)
{
    struct traced *t = &call->traced;
    rill_group *group = LOAD_RELAXED(&call->group);
    traced_begin(&self->trace, t, call->options & CALL_HOLD ? NULL : wait_of(self, group));
    call->parts |= HAS_TRACE;
    t->is_detached =
        !group->parent || (group->parent != self->current && !(call->options & CALL_PART));
    if (annotation || kernel)
        traced_annotate(&self->trace, t, annotation, kernel);
}

void trace_ready(struct worker *self, rill_call *call)
{
    if (!call->traced.ready) {
        call->traced.ready = MAX(self->trace.now, call->traced.submitted);
        call->traced.readied_by = self->trace.track;
    }
}

int64_t trace_enter(struct worker *self, rill_call *call)
{
    if (UNLIKELY(!(call->parts & HAS_TRACE) || !trace_is_current(&self->trace, call->traced.id))) {
        if (call->parts & HAS_TRACE)
            traced_free(&call->traced);
        traced_begin(&self->trace, &call->traced,
                     NULL); /* it was submitted before the recording began */
        call->parts |= HAS_TRACE;
        call->traced.origin = (struct trace_context){0};
        call->traced.submitted = 0;
    }
    self->trace.context = (struct trace_context){call->traced.id, call->traced.origin.item};
    return cpu_time_note(&self->trace, clock_now());
}

static const char *category_of(const rill_call *call)
{
    return call->options & CALL_HOLD                      ? "wait"
           : call->options & CALL_PART                    ? "part"
           : call->options & CALL_OP                      ? "op"
           : call->options & (CALL_QUIET | CALL_UNTRACED) ? "bookkeeping"
                                                          : "task";
}

/* A task that names very many data lists only the first. */
enum { LISTED_DATA = 32, DATA_ROOM = 2 * KIB, LONGEST_DATA = DATA_ROOM + LONGEST_MENTION + 128 };

static char *put_accesses(char *out, struct worker *self, const rill_call *call)
{
    static const char letters[] = {[RILL_READ] = 'r',
                                   [RILL_WRITE] = 'w',
                                   [RILL_READ_WRITE] = 'u',
                                   [RILL_COMMUTE] = 'c',
                                   [RILL_REDUCE] = 'a'};
    const char *full = out + DATA_ROOM;
    size_t n = 0;
    out = PUT(out, "\"data\":[");
    for (; n < MIN(call->n_access, LISTED_DATA) && out < full; n++)
        out = put_mention(out, &self->trace, call->access[n].data);
    out = PUT(out - 1, "],\"modes\":\"");
    for (size_t i = 0; i < n; i++)
        *out++ = letters[call->access[i].mode];
    return PUT(out, "\",");
}

void trace_call(struct worker *self, rill_call *call, int64_t start, int64_t end)
{
    rill_span span = {NULL, category_of(call), call->name, start, end};
    if (!call->traced.ready)
        call->traced.ready = start;
    history_note_run(self, call);
    bool launches = call->device && (void *)self->lane == call->device && *span.category != 'b';
    char more[2 * LONGEST_STRING + LONGEST_DATA], *out = more;
    if (*span.category == 't' && call->n_access)
        out = put_accesses(out, self, call);
    if (launches) { /* the backend's span has its name */
        out = PUT_STRING(PUT_STRING(out, "name", span.name), "cat", span.category);
        span.name = span.category = "launch";
    }
    if (call->failure)
        out = PUT_STRING(out, "status", call->steps & STEP_SKIP ? "skipped" : "failed");
    *out = '\0';
    traced_write(&self->trace, &call->traced, &span, more);
}

void trace_finish(struct worker *self, rill_call *call)
{
    if (call->parts & HAS_DEFERRAL) {
        int64_t now = self->trace.now = clock_now();
        traced_write_sequel(&self->trace, &call->traced,
                            &(rill_span){NULL, "bookkeeping", "completed", now, now});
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
        traced_write_sequel(&self->trace, &call->traced, &span);
}

void trace_step_begin(struct worker *self, struct traced_step *step, rill_group *group)
{
    step->traced.id = 0;
    step->outer = self->trace.context;
    if (UNLIKELY(is_recording(self->rt))) {
        traced_begin(&self->trace, &step->traced, wait_of(self, group));
        self->trace.context.task = step->traced.id;
    }
}

/* ---- Waits and moments ---- */

void trace_wait(struct worker *self, const char *name, int64_t start, rill_group *group,
                size_t parts)
{
    char *out = start ? sheet_open(&self->trace, 0) : NULL;
    if (!out)
        return;
    rill_span span = {NULL, "wait", name, start, clock_now()};
    out = put_span(out, &self->rt->recorder, self->trace.track, &span);
    uint64_t id = group ? atomic_exchange(&group->traced, 0) : 0;
    out = id ? PUT_NUMBER(out, "id", id) : out;
    sheet_close(&self->trace, put_end(parts ? PUT_NUMBER(out, "parts", parts) : out),
                parts ? 0 : span.end);
    cpu_time_note(&self->trace, span.end);
    if (self->depth == 0)
        sheets_flush_at_times(&self->rt->recorder, span.end);
}

void trace_moment(rill_runtime *rt, const char *category, const char *name)
{
    struct visit visit;
    struct worker *self = is_recording(rt) ? worker_enter(rt, &visit, name) : NULL;
    if (self) {
        trace_span(&self->trace, category, name, clock_now());
        worker_leave(self, &visit);
    }
}
