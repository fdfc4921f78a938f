/* What tensors keep in their runtime. */
#ifndef OPS_RUNTIME_H
#define OPS_RUNTIME_H

#include "graph/bridge/bridge.h"
#include "graph/recent.h"

#include <pthread.h>
#include <rill/objects.h>

enum { MAX_VARIANT_TYPES = 1024 };

struct ops_state {
    _Atomic uint64_t serial; /* of the last build, or node of one */
    struct recent_plans recent;

    pthread_mutex_t lock; /* for the rest, and for the links between records */
    uint64_t records, traversals, escapes;
    struct record *escaped; /* the watches that have fed an escape; see escape.h */
    size_t n_variant_types;
    const rill_variant_type *variant_types[MAX_VARIANT_TYPES];
};

static inline struct ops_state *ops_state(rill_runtime *rt)
{
    return bridge_above(rt);
}

#endif
