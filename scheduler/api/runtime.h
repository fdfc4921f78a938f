/* Making a runtime, which joins the folders beneath together. */
#ifndef SCHEDULER_API_RUNTIME_H
#define SCHEDULER_API_RUNTIME_H

#include <rill/backend.h>

/* With `above` zeroed bytes for the layer above, which go to `end_above` as it is freed. */
rill_runtime *runtime_new(const rill_options *options, rill_backend_entry_fn *cpu_backend,
                          size_t above, void (*end_above)(void *));

#endif
