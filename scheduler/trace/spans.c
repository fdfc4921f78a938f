#include "scheduler/trace/spans.h"

#include "scheduler/data/data.h"
#include "scheduler/devices/device.h"
#include "scheduler/trace/file.h"

#include <jansson.h>
#include <math.h>
#include <rill/trace.h>
#include <stdio.h>

void trace_span(struct worker *self, const char *category, const char *name, int64_t start)
{
    char *out = start ? sheet_open(self->rt, self, 0) : NULL;
    if (!out)
        return;
    rill_span span = {NULL, category, name, start, clock_now()};
    sheet_close(self->rt, self, put_end(put_span(out, self->rt, track_of(self), &span)), span.end);
}

void trace_wait(struct worker *self, const char *name, int64_t start, rill_group *group,
                size_t parts)
{
    char *out = start ? sheet_open(self->rt, self, 0) : NULL;
    if (!out)
        return;
    rill_span span = {NULL, "wait", name, start, clock_now()};
    out = put_span(out, self->rt, track_of(self), &span);
    uint64_t id = group ? atomic_exchange(&group->traced, 0) : 0;
    out = id ? PUT_NUMBER(out, "id", id) : out;
    sheet_close(self->rt, self, put_end(parts ? PUT_NUMBER(out, "parts", parts) : out), span.end);
    if (self->depth == 0)
        sheets_flush_at_times(self->rt, span.end);
}

void trace_moment(rill_runtime *rt, const char *category, const char *name)
{
    struct visit visit;
    struct worker *self = is_recording(rt) ? worker_enter(rt, &visit, name) : NULL;
    if (self) {
        trace_span(self, category, name, clock_now());
        worker_leave(self, &visit);
    }
}

/* ---- Devices ---- */

uint64_t trace_served_task(rill_device *device)
{
    const struct worker *self = is_recording(device->rt) ? worker_here(device->rt) : NULL;
    return self ? self->trace.context.task : 0;
}

void trace_copying(rill_device *device, rill_data *data, enum journey journey)
{
    static const char *const uploads[] = {"input", "round trip", "input after eviction"};
    if (!is_recording(device->rt))
        return;
    device->copy_cause = journey == STAYED    ? uploads[LOAD_RELAXED(&data->journey)]
                         : journey == EVICTED ? "eviction"
                                              : "needed elsewhere";
    device->copied = data;
    if (journey != STAYED)
        STORE_RELAXED(&data->journey, (uint8_t)journey);
}

void trace_here(rill_device *device, const rill_span *span)
{
    rill_runtime *rt = device->rt;
    struct worker *self = is_recording(rt) ? worker_here(rt) : NULL;
    if (!self)
        return;
    uint32_t track = track_of(self);
    if (span->queue) {
        char name[2 * DEVICE_NAME_SIZE];
        snprintf(name, sizeof name, "%s %s", device->name, span->queue);
        track = track_for(rt, name, "queue", span->start, span->end);
    }
    char *out = track ? sheet_open(rt, self, span->task) : NULL;
    if (!out)
        return;
    uint64_t task = span->task ? span->task : self->trace.context.task;
    out = put_span(out, rt, track, span);
    out = task ? PUT_NUMBER(out, "for", task) : out;
    out = span->bytes ? PUT_NUMBER(out, "bytes", span->bytes) : out;
    if (device->copied && !strcmp(span->category, "copy")) {
        out = PUT_STRING(out, "cause", device->copy_cause);
        out = device->copied->name ? PUT_STRING(out, "annotation", device->copied->name) : out;
    }
    sheet_close(rt, self, put_end(out), span->end);
}

/* ---- Counters ---- */

static void add_point(rill_runtime *rt, const char *category, const char *name, const char *value,
                      size_t length)
{
    char *out = sheet_open(rt, NULL, 0);
    if (!out)
        return;
    int64_t now = clock_now();
    out = PUT_STRING(PUT_STRING(PUT(out, ",\n{\"ph\":\"C\","), "name", name), "cat", category);
    out = PUT(PUT_TIME(out, "ts", now - rt->recorder.origin), "\"pid\":1,\"args\":{\"value\":");
    sheet_close(rt, NULL, put_end(mempcpy(out, value, length)), now);
}

/* Only changes that a chart would show. */
static void show_bytes(rill_runtime *rt, const char *place, size_t bytes, atomic_size_t *shown)
{
    size_t before = LOAD_RELAXED(shown);
    if (MAX(bytes, before) - MIN(bytes, before) <= before / 64 + KIB)
        return;
    STORE_RELAXED(shown, bytes);
    char name[2 * DEVICE_NAME_SIZE], value[32];
    snprintf(name, sizeof name, "%s memory", place);
    add_point(rt, "memory", name, value, (size_t)(put_number(value, bytes) - value));
}

void trace_host_memory(rill_data *data, bool allocated)
{
    struct recorder *r = &data->rt->recorder;
    size_t change = allocated ? data->bytes : -data->bytes;
    data->is_counted = allocated;
    show_bytes(data->rt, "host", atomic_fetch_add(&r->host_bytes, change) + change,
               &r->shown_bytes);
}

void trace_device_memory(rill_device *device)
{
    if (is_recording(device->rt))
        show_bytes(device->rt, device->name, device->in_use, &device->shown_bytes);
}

/* ---- The user's ---- */

bool rill_trace_is_on(const rill_runtime *rt)
{
    return runtime_is_open(rt) && is_recording(rt);
}

int64_t rill_trace_clock(void)
{
    return clock_now();
}

static rill_status check_name(const rill_runtime *rt, const char *name, const char *function)
{
    rill_status status = runtime_check(rt, function);
    return status || name ? status : rill_fail(RILL_ERR_INVALID, "%s: the name is NULL", function);
}

rill_status rill_trace_span(rill_runtime *rt, const char *name, int64_t start)
{
    rill_status status = check_name(rt, name, __func__);
    if (status || !is_recording(rt))
        return status;
    rill_span span = {NULL, "user", name, start, clock_now()};
    if (start > span.end)
        return rill_fail(RILL_ERR_INVALID,
                         "rill_trace_span: \"%.*s\" starts in the future; use rill_trace_clock()",
                         MAX_NAME, name);
    uint32_t track = track_for(rt, "spans", "user", start, span.end);
    char *out = track ? sheet_open(rt, NULL, 0) : NULL;
    if (out)
        sheet_close(rt, NULL, put_end(put_span(out, rt, track, &span)), span.end);
    replace_old_trace(rt);
    return RILL_OK;
}

rill_status rill_trace_counter(rill_runtime *rt, const char *name, double value)
{
    rill_status status = check_name(rt, name, __func__);
    if (!status && !isfinite(value))
        return rill_fail(RILL_ERR_INVALID, "rill_trace_counter: \"%.*s\" is %g", MAX_NAME, name,
                         value);
    if (status || !is_recording(rt))
        return status;
    char text[32];
    json_t *number = json_real(value);
    size_t length = json_dumpb(number, text, sizeof text, JSON_ENCODE_ANY);
    json_decref(number);
    if (length)
        add_point(rt, "user", name, text, length);
    else
        note_dropped(rt);
    replace_old_trace(rt);
    return RILL_OK;
}
