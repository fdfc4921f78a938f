/* Where each worker sits, and whom it steals from first. Immutable once loaded.
 *
 * A domain is a NUMA node that has workers. Domains are built from the allowed CPUs, because a
 * node's own CPU set can be empty or overlap another's.
 */
#ifndef SCHEDULER_TOPOLOGY_TOPOLOGY_H
#define SCHEDULER_TOPOLOGY_TOPOLOGY_H

#include <hwloc.h>
#include <rill/status.h>

enum { NO_DOMAIN = -1 };

struct place {
    hwloc_obj_t cpu;
    int domain;
    hwloc_bitmap_t binding;
    uint16_t *victims; /* the other workers, nearest first */
};

struct topology {
    hwloc_topology_t machine;
    size_t n_workers, n_domains;
    struct place *places;
    hwloc_obj_t *nodes; /* one for each domain */
    char description[512];
};

/* 0 workers: one for each CPU that the caller's mask and `quota` allow. Free even after failure. */
rill_status topology_load(struct topology *topology, size_t workers, size_t quota,
                          bool keeps_affinity);
void topology_free(struct topology *topology);

/* Of the first worker's data cache at a level from 1; 0 if it is not known. */
size_t topology_cache_bytes(const struct topology *topology, unsigned level);

/* These only affect speed, so they cannot fail. A thread outside the pool gets all its CPUs. */
void topology_bind_thread(const struct topology *topology, size_t worker);
void topology_bind_memory(const struct topology *topology, void *memory, size_t bytes, int domain);
int topology_domain_of(const struct topology *topology, const void *memory);

#endif
