/* Where each worker sits. Immutable once loaded.
 *
 * A domain is a NUMA node that has workers. Domains are built from the allowed CPUs, because a
 * node's own CPU set can be empty or overlap another's. Workers are numbered so that those which
 * share a core, a cache or a domain are consecutive.
 */
#ifndef SCHEDULER_TOPOLOGY_TOPOLOGY_H
#define SCHEDULER_TOPOLOGY_TOPOLOGY_H

#include <hwloc.h>
#include <rill/status.h>
#include <stdbool.h>

/* The second is the home of a buffer that has a part on each. */
enum { NO_DOMAIN = -1, EVERY_DOMAIN = -2 };

struct worker_range {
    uint16_t begin, end;
};

/* What two workers have in common, from the most to the least. */
enum distance { SAME_CORE, SAME_CACHE, SAME_DOMAIN, ELSEWHERE };

struct place {
    hwloc_obj_t cpu;
    int domain;
    bool is_spare; /* see execution/spare.h */
    hwloc_bitmap_t binding;
    struct worker_range within[ELSEWHERE]; /* the workers at each distance or less */
};

struct domain {
    hwloc_obj_t node;
    struct worker_range workers;
    uint16_t *others; /* the other domains, nearest first */
};

struct topology {
    hwloc_topology_t machine;
    size_t n_workers, n_domains;
    size_t n_cpus; /* how many threads can run at once */
    size_t
        n_regular; /* workers that are not spare: one for each of those, and at least one thread */
    struct place *places;
    struct domain *domains;
    bool places_memory;       /* there are several domains, and the process has no memory policy */
    hwloc_bitmap_t slow_cpus; /* NULL unless the processor is a hybrid one */
    char description[512];
};

/* 0 workers: one for each CPU that the caller's mask and `quota` allow. Free even after failure. */
rill_status topology_load(struct topology *topology, size_t workers, size_t quota,
                          bool keeps_affinity);
void topology_free(struct topology *topology);

/* Of the first worker's data cache at a level from 1; 0 if it is not known. */
size_t topology_cache_bytes(const struct topology *topology, unsigned level);

/* The memory of a domain's node; 0 if it is not known. */
size_t topology_domain_bytes(const struct topology *topology, size_t domain);

/* These only affect speed, so they cannot fail. A thread outside the pool gets all its CPUs. */
void topology_bind_thread(const struct topology *topology, size_t worker);
void topology_bind_memory(const struct topology *topology, void *memory, size_t bytes, int domain);
int topology_domain_of(const struct topology *topology, const void *memory);

/* Whether the calling thread is on a slow core just now. */
bool topology_is_on_slow_cpu(const struct topology *topology);

static inline bool range_has(struct worker_range range, size_t worker)
{
    return worker >= range.begin && worker < range.end;
}

static inline enum distance place_distance(const struct place *place, size_t worker)
{
    enum distance distance = SAME_CORE;
    while (distance < ELSEWHERE && !range_has(place->within[distance], worker))
        distance++;
    return distance;
}

#endif
