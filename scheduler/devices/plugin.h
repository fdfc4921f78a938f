/* Loading backends, and the table of functions that they are given. */
#ifndef SCHEDULER_DEVICES_PLUGIN_H
#define SCHEDULER_DEVICES_PLUGIN_H

#include <rill/backend.h>

enum { PLUGIN_NAME_SIZE = 24 };

struct plugin {
    char name[PLUGIN_NAME_SIZE];
    rill_backend backend;
    struct plugin *next;
};

/* Agree on a version with a backend, and copy its table. */
rill_status plugin_connect(rill_backend_entry_fn *entry, const char *name, rill_backend *backend);

/* The plugin called `name`, loaded on first use. With the device lock held. NULL on failure. */
const struct plugin *plugin_find(rill_runtime *rt, const char *name);

void plugins_free(rill_runtime *rt);

#endif
