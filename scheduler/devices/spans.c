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

#define GOLDEN UINT64_C(0x9e3779b97f4a7c15)

/* A hash of a sixteenth of a large input, scattered so that no stride of its own is met, shows well
 * enough when the same one is sent again. A small one has none, since that could give its value
 * away. */
static char *put_digest(char *out, const rill_device *device, const char *bytes, size_t size)
{
    enum { LEAST = 64 * KIB, MOST_SAMPLES = 1024 };
    if (size < LEAST || !bytes)
        return out;
    size_t samples = MIN(size / (16 * CACHE_LINE), MOST_SAMPLES);
    uint64_t digest = device_bit(device), words[CACHE_LINE / sizeof digest];
    for (size_t i = 0; i < samples; i++) {
        size_t share = size / samples, offset = (i * GOLDEN >> 32) % (share - sizeof words);
        memcpy(words, bytes + i * share + offset, sizeof words);
        for (size_t j = 0; j < COUNT_OF(words); j++)
            digest = (digest ^ digest >> 32 ^ words[j]) * GOLDEN;
    }
    return PUT_NUMBER(out, "digest", digest >> 16 | 1);
}

void trace_host_copy(rill_device *device, const rill_span *span, const void *input)
{
    struct visit visit;
    struct worker *self = worker_enter(device->rt, &visit, span->name);
    char *out = self ? sheet_open(&self->trace, 0) : NULL;
    if (out) {
        out = put_span(out, &device->rt->recorder, self->trace.track, span);
        out = PUT_STRING(PUT_NUMBER(out, "bytes", span->bytes), "cause",
                         input ? "input" : "needed elsewhere");
        sheet_close(&self->trace, put_end(put_digest(out, device, input, span->bytes)), span->end);
    }
    if (self)
        worker_leave(self, &visit);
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
        if (!strcmp(device->copy_cause, "input") && span->bytes == device->copied->bytes)
            out = put_digest(out, device, device->copied->host, span->bytes);
    }
    sheet_close(&self->trace, put_end(out), span->end);
}

void trace_device_memory(rill_device *device)
{
    if (is_recording(device->rt))
        trace_bytes(&device->rt->recorder, device->name, device->in_use, &device->shown_bytes);
}
