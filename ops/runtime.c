/* The layers beneath know no tensors, so this is where a runtime gets room for them. */
#include "ops/runtime.h"

rill_runtime *rill_runtime_new(const rill_options *options)
{
    rill_runtime *rt = bridge_runtime_new(options, sizeof(struct ops_state));
    if (rt)
        pthread_mutex_init(&ops_state(rt)->lock, NULL);
    return rt;
}
