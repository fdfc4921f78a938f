#include "scheduler/devices/spans.h"

#include "scheduler/devices/device.h"
#include "scheduler/trace/spans.h"

#include <stdio.h>
#include <string.h>

uint64_t trace_served_task(rill_device *device)
{
    const struct worker *self = is_recording(device->rt) ? worker_here(device->rt) : NULL;
    return self ? self->trace.context.task : 0;
}

void trace_copying(rill_device *device, rill_data *data, enum last_move move)
{
    static const char *const uploads[] = {"input", "round trip", "input after eviction"};
    if (!is_recording(device->rt))
        return;
    device->copy_cause = move == MOVED_NOT           ? uploads[LOAD_RELAXED(&data->trace.last_move)]
                         : move == MOVED_BY_EVICTION ? "eviction"
                                                     : "needed elsewhere";
    device->copied = data;
    if (move != MOVED_NOT)
        STORE_RELAXED(&data->trace.last_move, (uint8_t)move);
}

void trace_here(rill_device *device, const rill_span *span)
{
    rill_runtime *rt = device->rt;
    struct worker *self = is_recording(rt) ? worker_here(rt) : NULL;
    if (!self)
        return;
    uint32_t track = self->trace.track;
    if (span->queue) {
        char name[2 * DEVICE_NAME_SIZE];
        snprintf(name, sizeof name, "%s %s", device->name, span->queue);
        track = track_for(&rt->recorder, name, "queue", span->start, span->end);
    }
    char *out = track ? sheet_open(&self->trace, span->task) : NULL;
    if (!out)
        return;
    uint64_t task = span->task ? span->task : self->trace.context.task;
    out = put_span(out, &rt->recorder, track, span);
    out = task ? PUT_NUMBER(out, "for", task) : out;
    out = span->bytes ? PUT_NUMBER(out, "bytes", span->bytes) : out;
    if (device->copied && !strcmp(span->category, "copy")) {
        out = PUT_STRING(out, "cause", device->copy_cause);
        out = device->copied->name ? PUT_STRING(out, "annotation", device->copied->name) : out;
    }
    sheet_close(&self->trace, put_end(out), span->end);
}

void trace_device_memory(rill_device *device)
{
    if (is_recording(device->rt))
        trace_bytes(&device->rt->recorder, device->name, device->in_use, &device->shown_bytes);
}
