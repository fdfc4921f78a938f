#ifndef GRAPH_BRIDGE_REPLICAS_H
#define GRAPH_BRIDGE_REPLICAS_H

#include "graph/plan.h"

/* Run a step of NODE_PACK: make its copy, in each domain if it has replicas. */
rill_status replicas_fill(const struct step *step, void *copy, void *source);

#endif
