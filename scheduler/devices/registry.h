/* Finding devices by name, and opening and closing them. */
#ifndef SCHEDULER_DEVICES_REGISTRY_H
#define SCHEDULER_DEVICES_REGISTRY_H

#include <rill/backend.h>

rill_status devices_open_cpu(rill_runtime *rt, rill_backend_entry_fn *entry);
void devices_close(rill_runtime *rt);
void devices_free(rill_runtime *rt);

/* Whether it is OpenCL, built or not, or an installed plugin. Starts no driver. */
bool device_backend_exists(rill_runtime *rt, const char *backend);

#endif
