/* The layers beneath know no tensors, so this is where a runtime gets room for them. */
#include "ops/runtime.h"

static void end_state(void *state)
{
    recent_plans_clear(&((struct ops_state *)state)->recent);
}

rill_runtime *rill_runtime_new(const rill_options *options)
{
    rill_runtime *rt = bridge_runtime_new(options, sizeof(struct ops_state), end_state);
    if (rt)
        pthread_mutex_init(&ops_state(rt)->lock, NULL);
    return rt;
}
