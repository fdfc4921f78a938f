#include "scheduler/topology/topology.h"

#include "base/alloc.h"
#include "scheduler/topology/machine.h"
#include "scheduler/tuning.h"

#include <sched.h>
#include <stdio.h>

/* Something to be sorted by `key`. */
struct ranked {
    uint64_t key;
    size_t index;
};

static int by_key(const void *a, const void *b)
{
    uint64_t x = ((const struct ranked *)a)->key, y = ((const struct ranked *)b)->key;
    return (x > y) - (x < y);
}

static size_t count_of(hwloc_topology_t machine, hwloc_obj_type_t type)
{
    int count = hwloc_get_nbobjs_by_type(machine, type);
    return (size_t)MAX(count, 0);
}

/* ---- Seating the workers ---- */

static hwloc_obj_t cpu_at(hwloc_topology_t machine, size_t index)
{
    return hwloc_get_obj_by_type(machine, HWLOC_OBJ_PU, (unsigned)index);
}

/* The smallest node around a CPU; among equals the first, which is the ordinary memory. */
static hwloc_obj_t node_of(hwloc_topology_t machine, hwloc_obj_t cpu)
{
    hwloc_obj_t best = NULL, node = NULL;
    while ((node = hwloc_get_next_obj_by_type(machine, HWLOC_OBJ_NUMANODE, node)))
        if (hwloc_bitmap_intersects(node->cpuset, cpu->cpuset) &&
            (!best || hwloc_bitmap_weight(node->cpuset) < hwloc_bitmap_weight(best->cpuset)))
            best = node;
    return best ? best : hwloc_get_obj_by_type(machine, HWLOC_OBJ_NUMANODE, 0);
}

/* Whole cores before their second threads, fast cores before slow ones, and then in order from
 * the caller's CPU, so that small pools in different processes do not all pick the same ones. */
static void rank_cpus(hwloc_topology_t machine, size_t here, struct ranked order[], size_t n)
{
    int kinds = hwloc_cpukinds_get_nr(machine, 0);
    for (size_t i = 0; i < n; i++) {
        hwloc_obj_t cpu = cpu_at(machine, i);
        int kind = hwloc_cpukinds_get_by_cpuset(machine, cpu->cpuset, 0); /* rises with speed */
        uint64_t thread = cpu->parent->type == HWLOC_OBJ_CORE ? cpu->sibling_rank : 0;
        uint64_t slowness = (uint64_t)(MAX(kinds, 0) - kind);
        order[i] = (struct ranked){thread << 48 | slowness << 32 | (i + n - here) % n, i};
    }
    qsort(order, n, sizeof *order, by_key);
}

/* What a worker shares with those at that distance. A core's threads, or a cluster of small cores,
 * share a second-level cache. */
static hwloc_obj_t shared_at(hwloc_topology_t machine, hwloc_obj_t cpu, enum distance distance)
{
    if (distance == SAME_DOMAIN)
        return node_of(machine, cpu);
    hwloc_obj_t shared = hwloc_get_ancestor_obj_by_type(
        machine, distance == SAME_CORE ? HWLOC_OBJ_L2CACHE : HWLOC_OBJ_L3CACHE, cpu);
    if (shared || distance == SAME_CACHE)
        return shared ? shared : node_of(machine, cpu);
    return cpu->parent->type == HWLOC_OBJ_CORE ? cpu->parent : cpu;
}

/* Put together those that share something, keeping the order in which those first come up. The keys
 * then hold the former position and, in 16 more bits for each distance, who shares what. */
static rill_status group_workers(hwloc_topology_t machine, struct ranked order[], size_t n)
{
    hwloc_obj_t *shared = alloc_zeroed(n, sizeof(hwloc_obj_t), "the topology");
    if (!shared)
        return RILL_ERR_MEMORY;
    for (size_t i = 0; i < n; i++)
        order[i].key = i;
    for (enum distance distance = SAME_CORE; distance < ELSEWHERE; distance++) {
        for (size_t i = 0; i < n; i++) {
            shared[i] = shared_at(machine, cpu_at(machine, order[i].index), distance);
            uint64_t first = 0;
            while (shared[first] != shared[i])
                first++;
            order[i].key |= first << 16 * (distance + 1);
        }
    }
    free(shared);
    qsort(order, n, sizeof *order, by_key);
    return RILL_OK;
}

static void set_ranges(struct topology *topology, const struct ranked order[],
                       enum distance distance)
{
    unsigned shift = 16 * (distance + 1);
    for (size_t begin = 0, end = 0; begin < topology->n_workers; begin = end) {
        while (end < topology->n_workers && order[end].key >> shift == order[begin].key >> shift)
            end++;
        for (size_t i = begin; i < end; i++)
            topology->places[i].within[distance] =
                (struct worker_range){(uint16_t)begin, (uint16_t)end};
    }
}

/* A worker is bound to its node, and in a pool that fills the machine also to its last-level
 * cache. Within that, the kernel balances better than pinning would beside other programs. */
static void seat(struct topology *topology, size_t worker, hwloc_obj_t cpu)
{
    hwloc_topology_t machine = topology->machine;
    hwloc_obj_t node = node_of(machine, cpu);
    hwloc_obj_t cache = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_L3CACHE, cpu);
    hwloc_obj_t around = hwloc_bitmap_intersects(node->cpuset, cpu->cpuset) ? node : cpu->parent;
    if (cache && topology->n_workers >= count_of(machine, HWLOC_OBJ_CORE) &&
        hwloc_bitmap_isincluded(cache->cpuset, around->cpuset))
        around = cache;
    struct place *place = &topology->places[worker];
    if (place->within[SAME_DOMAIN].begin == worker)
        topology->domains[topology->n_domains++] =
            (struct domain){node, place->within[SAME_DOMAIN]};
    place->cpu = cpu;
    place->domain = (int)topology->n_domains - 1;
    place->binding = around->cpuset;
}

/* By measured latency where there is one, and then by the shared ancestor. */
static uint64_t domain_distance(const struct topology *topology,
                                struct hwloc_distances_s *latencies, const struct domain *a,
                                const struct domain *b)
{
    hwloc_uint64_t there = 0, back = 0;
    if (latencies)
        hwloc_distances_obj_pair_values(latencies, a->node, b->node, &there, &back);
    hwloc_obj_t ours = topology->places[a->workers.begin].cpu;
    hwloc_obj_t shared = hwloc_get_common_ancestor_obj(topology->machine, ours,
                                                       topology->places[b->workers.begin].cpu);
    return MIN(there, UINT32_MAX) << 8 | (uint64_t)(ours->depth - shared->depth);
}

static rill_status order_domains(struct topology *topology, struct ranked order[])
{
    struct hwloc_distances_s *latencies = NULL;
    unsigned found = 1;
    hwloc_distances_get_by_type(topology->machine, HWLOC_OBJ_NUMANODE, &found, &latencies,
                                HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0);
    size_t n = topology->n_domains, ours = 0;
    for (; ours < n; ours++) {
        struct domain *domain = &topology->domains[ours];
        if (!(domain->others = alloc_zeroed(n, sizeof *domain->others, "the topology")))
            break;
        for (size_t step = 1; step < n; step++) { /* ties go round, so thieves spread out */
            size_t other = (ours + step) % n;
            uint64_t far = domain_distance(topology, latencies, domain, &topology->domains[other]);
            order[step - 1] = (struct ranked){far << 16 | step, other};
        }
        qsort(order, n - 1, sizeof *order, by_key);
        for (size_t i = 0; i + 1 < n; i++)
            domain->others[i] = (uint16_t)order[i].index;
    }
    if (latencies)
        hwloc_distances_release(topology->machine, latencies);
    return ours < n ? RILL_ERR_MEMORY : RILL_OK;
}

/* ---- Loading ---- */

static void describe(struct topology *topology, size_t quota)
{
    hwloc_topology_t machine = topology->machine;
    hwloc_obj_t package = hwloc_get_obj_by_type(machine, HWLOC_OBJ_PACKAGE, 0);
    const char *model = package ? hwloc_obj_get_info_by_name(package, "CPUModel") : NULL;
    char limit[48] = "";
    if (quota != SIZE_MAX)
        snprintf(limit, sizeof limit, ", CPU quota %zu", quota);
    snprintf(topology->description, sizeof topology->description,
             "%.200s: packages %zu, NUMA nodes %zu, cores %zu, allowed CPUs %zu%s, workers %zu",
             model ? model : "CPU", count_of(machine, HWLOC_OBJ_PACKAGE),
             count_of(machine, HWLOC_OBJ_NUMANODE), count_of(machine, HWLOC_OBJ_CORE),
             count_of(machine, HWLOC_OBJ_PU), limit, topology->n_workers);
}

rill_status topology_load(struct topology *topology, size_t workers, size_t quota,
                          bool keeps_affinity)
{
    *topology = (struct topology){0};
    size_t here = 0;
    rill_status status = machine_load(&topology->machine, keeps_affinity, &here);
    if (status)
        return status;
    hwloc_topology_t machine = topology->machine;
    size_t cpus = count_of(machine, HWLOC_OBJ_PU);
    cpus = MAX(cpus, 1);
    if (!hwloc_topology_is_thissystem(machine))
        quota = SIZE_MAX;
    size_t n = workers ? workers : MIN(MIN(cpus, quota), MAX_WORKERS);

    struct ranked *order = alloc_zeroed(MAX(n, cpus), sizeof *order, "the topology");
    topology->places = alloc_zeroed(n, sizeof *topology->places, "the topology");
    topology->domains = alloc_zeroed(n, sizeof *topology->domains, "the topology");
    if (!order || !topology->places || !topology->domains) {
        free(order);
        return RILL_ERR_MEMORY;
    }
    topology->n_workers = n;
    topology->n_cpus = MIN(cpus, quota);
    topology->n_regular = MIN(n, MAX(topology->n_cpus, 2));
    rank_cpus(machine, here, order, cpus);
    for (size_t i = cpus; i < n; i++)
        order[i] = order[i % cpus];
    if (!(status = group_workers(machine, order, n))) {
        for (enum distance distance = SAME_CORE; distance < ELSEWHERE; distance++)
            set_ranges(topology, order, distance);
        for (size_t i = 0; i < n; i++) {
            seat(topology, i, cpu_at(machine, order[i].index));
            topology->places[i].is_spare = (uint16_t)order[i].key >= topology->n_regular;
        }
        status = order_domains(topology, order);
    }
    topology->places_memory = topology->n_domains > 1 && !machine_has_memory_policy();
    topology->slow_cpus = machine_slow_cpus(machine);
    describe(topology, quota);
    free(order);
    return status;
}

void topology_free(struct topology *topology)
{
    for (size_t i = 0; i < topology->n_domains; i++)
        free(topology->domains[i].others);
    hwloc_bitmap_free(topology->slow_cpus);
    free(topology->places);
    free(topology->domains);
    machine_free(topology->machine);
}

size_t topology_cache_bytes(const struct topology *topology, unsigned level)
{
    for (hwloc_obj_t at = topology->places->cpu; at; at = at->parent)
        if (hwloc_obj_type_is_dcache(at->type) && at->attr->cache.depth == level)
            return at->attr->cache.size;
    return 0;
}

size_t topology_domain_bytes(const struct topology *topology, size_t domain)
{
    return (size_t)MIN(topology->domains[domain].node->attr->numanode.local_memory, SIZE_MAX);
}

void topology_bind_thread(const struct topology *topology, size_t worker)
{
    hwloc_set_cpubind(topology->machine,
                      worker < topology->n_workers
                          ? topology->places[worker].binding
                          : hwloc_topology_get_topology_cpuset(topology->machine),
                      HWLOC_CPUBIND_THREAD);
}

/* Without HWLOC_MEMBIND_STRICT this is a preference: a full node spills to its neighbours. */
void topology_bind_memory(const struct topology *topology, void *memory, size_t bytes, int domain)
{
    hwloc_set_area_membind(topology->machine, memory, bytes,
                           topology->domains[domain].node->nodeset, HWLOC_MEMBIND_BIND,
                           HWLOC_MEMBIND_BYNODESET);
}

int topology_domain_of(const struct topology *topology, const void *memory)
{
    int found = NO_DOMAIN;
    hwloc_bitmap_t nodes = hwloc_bitmap_alloc();
    if (nodes &&
        !hwloc_get_area_memlocation(topology->machine, memory, 1, nodes, HWLOC_MEMBIND_BYNODESET) &&
        hwloc_bitmap_weight(nodes) == 1)
        for (size_t domain = 0; domain < topology->n_domains; domain++)
            if (hwloc_bitmap_isequal(nodes, topology->domains[domain].node->nodeset))
                found = (int)domain;
    hwloc_bitmap_free(nodes);
    return found;
}

bool topology_is_on_slow_cpu(const struct topology *topology)
{
    return topology->slow_cpus && hwloc_bitmap_isset(topology->slow_cpus, (unsigned)sched_getcpu());
}
