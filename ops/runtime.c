/* The scheduler knows no tensors or kernels, so this is where a runtime gets them. */
#include "ops/runtime.h"

#include "kernels/cpu/entry.h"

rill_runtime *rill_runtime_new(const rill_options *options)
{
    rill_runtime *rt = runtime_new(options, cpu_backend_entry, sizeof(struct ops_state));
    if (rt)
        pthread_mutex_init(&ops_state(rt)->lock, NULL);
    return rt;
}
