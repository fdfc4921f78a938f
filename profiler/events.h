/* Reading a Chrome trace, plain or gzipped, one event at a time. */
#ifndef PROFILER_EVENTS_H
#define PROFILER_EVENTS_H

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

/* `key` is NULL for an event, and otherwise names another member of the top-level object. */
typedef void event_fn(const char *key, const json_t *value, void *context);

struct ending {
    bool is_unreadable; /* as opposed to cut short or damaged */
    char trouble[256];  /* empty if all of it was read */
};

struct ending events_read(const char *path, event_fn *take, void *context);

#endif
