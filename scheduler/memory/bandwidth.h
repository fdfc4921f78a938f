/* Measuring how fast the machine reads its memory. It takes some tens of milliseconds. */
#ifndef SCHEDULER_MEMORY_BANDWIDTH_H
#define SCHEDULER_MEMORY_BANDWIDTH_H

#include "scheduler/topology/topology.h"

/* In bytes a second, on one CPU and on all of them. */
struct bandwidth {
    double one, all;
};

/* Zeros, if `most_bytes` are too few to get past the caches, or cannot be had. */
struct bandwidth bandwidth_measure(const struct topology *topology, size_t most_bytes);

#endif
