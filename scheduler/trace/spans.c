#include "scheduler/trace/spans.h"

#include "scheduler/trace/cpu_time.h"

#include <stdio.h>

void trace_span(struct tracer *tracer, const char *category, const char *name, int64_t start)
{
    char *out = start ? sheet_open(tracer, 0) : NULL;
    if (!out)
        return;
    rill_span span = {NULL, category, name, start, clock_now()};
    sheet_close(tracer, put_end(put_span(out, tracer->recorder, tracer->track, &span)), span.end);
    cpu_time_note(tracer, span.end);
}

void trace_counter(struct recorder *r, const char *category, const char *name, const char *value,
                   size_t length)
{
    char *out = sheet_open(&r->shared, 0);
    if (!out)
        return;
    int64_t now = clock_now();
    out = PUT_STRING(PUT_STRING(PUT(out, ",\n{\"ph\":\"C\","), "name", name), "cat", category);
    out = PUT(PUT_TIME(out, "ts", now - r->origin), "\"pid\":1,\"args\":{\"value\":");
    sheet_close(&r->shared, put_end(mempcpy(out, value, length)), now);
}

void trace_bytes(struct recorder *r, const char *place, size_t bytes, atomic_size_t *shown)
{
    size_t before = LOAD_RELAXED(shown);
    if (MAX(bytes, before) - MIN(bytes, before) <= before / 64 + KIB)
        return;
    STORE_RELAXED(shown, bytes);
    char name[TRACK_NAME_SIZE], value[32];
    snprintf(name, sizeof name, "%s memory", place);
    trace_counter(r, "memory", name, value, (size_t)(put_number(value, bytes) - value));
}
