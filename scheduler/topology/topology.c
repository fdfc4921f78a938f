#include "scheduler/topology/topology.h"

#include "base/alloc.h"
#include "base/status.h"
#include "scheduler/tuning.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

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

/* hwloc takes a lock of its own to start or end a topology. A fork waits for this one, so that the
 * child does not inherit that one held. */
static pthread_mutex_t fork_lock = PTHREAD_MUTEX_INITIALIZER;

static void hold_forks(void)
{
    pthread_mutex_lock(&fork_lock);
}

static void allow_forks(void)
{
    pthread_mutex_unlock(&fork_lock);
}

static void watch_forks(void)
{
    pthread_atfork(hold_forks, allow_forks, allow_forks);
}

static bool find_function(const char *name, void *function)
{
    void *symbol = dlsym(RTLD_DEFAULT, name);
    memcpy(function, &symbol, sizeof symbol);
    return symbol != NULL;
}

/* An OpenMP library that is asked to bind its threads binds the program's main thread too, to the
 * first of its places. The process was given all of them, so they replace such a `set`. */
static void widen_past_openmp(hwloc_topology_t machine, hwloc_bitmap_t set)
{
    static const char *const binders[] = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY",
                                          "KMP_AFFINITY"};
    bool is_asked = false;
    for (size_t i = 0; i < COUNT_OF(binders); i++)
        is_asked |= getenv(binders[i]) != NULL;
    int (*count_places)(void), (*count_cpus)(int place);
    void (*list_cpus)(int place, int cpus[]);
    if (!is_asked || !find_function("omp_get_num_places", &count_places) ||
        !find_function("omp_get_place_num_procs", &count_cpus) ||
        !find_function("omp_get_place_proc_ids", &list_cpus))
        return;
    int n_places = count_places();
    hwloc_set_cpubind(machine, set, HWLOC_CPUBIND_THREAD); /* LLVM's binds when it is first asked */
    hwloc_bitmap_t all = hwloc_bitmap_alloc();
    for (int place = 0; all && place < n_places; place++) {
        int n = count_cpus(place), *cpus = calloc((size_t)n + 1, sizeof *cpus);
        if (cpus)
            list_cpus(place, cpus);
        for (int i = 0; cpus && i < n; i++)
            hwloc_bitmap_set(all, (unsigned)cpus[i]);
        free(cpus);
        if (place == 0 && !hwloc_bitmap_isequal(all, set))
            break; /* someone else has chosen this mask */
        hwloc_bitmap_or(set, set, all);
    }
    hwloc_bitmap_free(all);
}

/* hwloc ignores the caller's mask by itself. `here` becomes the CPU that the caller is on. */
static rill_status discover(struct topology *topology, bool keeps_affinity, size_t *here)
{
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    bool failed =
        !set || hwloc_topology_init(&topology->machine) ||
        hwloc_topology_set_flags(topology->machine, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING) ||
        hwloc_topology_load(topology->machine);
    hwloc_topology_t machine = topology->machine;
    if (!failed && hwloc_topology_is_thissystem(machine)) {
        if (!hwloc_get_cpubind(machine, set, HWLOC_CPUBIND_THREAD)) {
            if (!keeps_affinity)
                widen_past_openmp(machine, set);
            failed = hwloc_topology_restrict(machine, set, 0);
        }
        if (!failed && !hwloc_get_last_cpu_location(machine, set, HWLOC_CPUBIND_THREAD)) {
            hwloc_obj_t cpu = hwloc_get_obj_inside_cpuset_by_type(machine, set, HWLOC_OBJ_PU, 0);
            *here = cpu ? cpu->logical_index : 0;
        }
    }
    int cause = errno;
    hwloc_bitmap_free(set);
    if (failed)
        return rill_fail(cause == ENOMEM ? RILL_ERR_MEMORY : RILL_ERR_UNSUPPORTED,
                         "hwloc cannot read this machine's topology: %s", strerror(cause));
    return RILL_OK;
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
        hwloc_obj_t cpu = hwloc_get_obj_by_type(machine, HWLOC_OBJ_PU, (unsigned)i);
        int kind = hwloc_cpukinds_get_by_cpuset(machine, cpu->cpuset, 0); /* rises with speed */
        uint64_t thread = cpu->parent->type == HWLOC_OBJ_CORE ? cpu->sibling_rank : 0;
        uint64_t slowness = (uint64_t)(MAX(kinds, 0) - kind);
        order[i] = (struct ranked){thread << 48 | slowness << 32 | (i + n - here) % n, i};
    }
    qsort(order, n, sizeof *order, by_key);
}

static int domain_for(struct topology *topology, hwloc_obj_t node)
{
    size_t domain = 0;
    while (domain < topology->n_domains && topology->nodes[domain] != node)
        domain++;
    if (domain == topology->n_domains)
        topology->nodes[topology->n_domains++] = node;
    return (int)domain;
}

/* A worker is bound to its node, and in a pool that fills the machine also to its last-level
 * cache. Within that, the kernel balances better than pinning would beside other programs. */
static rill_status seat(struct topology *topology, struct place *place, hwloc_obj_t cpu)
{
    hwloc_topology_t machine = topology->machine;
    hwloc_obj_t node = node_of(machine, cpu);
    hwloc_obj_t cache = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_L3CACHE, cpu);
    hwloc_obj_t around = hwloc_bitmap_intersects(node->cpuset, cpu->cpuset) ? node : cpu->parent;
    if (cache && topology->n_workers >= count_of(machine, HWLOC_OBJ_CORE) &&
        hwloc_bitmap_isincluded(cache->cpuset, around->cpuset))
        around = cache;
    *place = (struct place){cpu, domain_for(topology, node), around->cpuset, NULL};
    place->victims = alloc_zeroed(topology->n_workers, sizeof *place->victims, "the topology");
    return place->victims ? RILL_OK : RILL_ERR_MEMORY;
}

/* Other nodes come last, by measured latency where there is one; then by the shared ancestor. */
static uint64_t distance(const struct topology *topology, struct hwloc_distances_s *latencies,
                         const struct place *a, const struct place *b)
{
    hwloc_uint64_t there = 0, back = 0;
    if (a->domain != b->domain && latencies)
        hwloc_distances_obj_pair_values(latencies, topology->nodes[a->domain],
                                        topology->nodes[b->domain], &there, &back);
    uint64_t across = a->domain == b->domain ? 0 : 1 + MIN(there, UINT32_MAX - 1);
    hwloc_obj_t shared = hwloc_get_common_ancestor_obj(topology->machine, a->cpu, b->cpu);
    return across << 8 | (uint64_t)(a->cpu->depth - shared->depth);
}

static void order_victims(struct topology *topology, struct ranked order[])
{
    struct hwloc_distances_s *latencies = NULL;
    unsigned found = 1;
    hwloc_distances_get_by_type(topology->machine, HWLOC_OBJ_NUMANODE, &found, &latencies,
                                HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0);
    size_t n = topology->n_workers;
    for (size_t thief = 0; thief < n; thief++) {
        struct place *place = &topology->places[thief];
        for (size_t step = 1; step < n; step++) { /* ties go round, so thieves spread out */
            size_t victim = (thief + step) % n;
            uint64_t far = distance(topology, latencies, place, &topology->places[victim]);
            order[step - 1] = (struct ranked){far << 16 | step, victim};
        }
        qsort(order, n - 1, sizeof *order, by_key);
        for (size_t i = 0; i + 1 < n; i++)
            place->victims[i] = (uint16_t)order[i].index;
    }
    if (latencies)
        hwloc_distances_release(topology->machine, latencies);
}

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
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    hold_forks();
    rill_status status = discover(topology, keeps_affinity, &here);
    allow_forks();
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
    topology->nodes = alloc_zeroed(n, sizeof(hwloc_obj_t), "the topology");
    if (!order || !topology->places || !topology->nodes) {
        free(order);
        return RILL_ERR_MEMORY;
    }
    topology->n_workers = n;
    rank_cpus(machine, here, order, cpus);
    for (size_t i = 0; !status && i < n; i++)
        status =
            seat(topology, &topology->places[i],
                 hwloc_get_obj_by_type(machine, HWLOC_OBJ_PU, (unsigned)order[i % cpus].index));
    if (!status)
        order_victims(topology, order);
    describe(topology, quota);
    free(order);
    return status;
}

void topology_free(struct topology *topology)
{
    for (size_t i = 0; i < topology->n_workers; i++)
        free(topology->places[i].victims);
    free(topology->places);
    free(topology->nodes);
    hold_forks();
    if (topology->machine)
        hwloc_topology_destroy(topology->machine);
    allow_forks();
}

size_t topology_cache_bytes(const struct topology *topology, unsigned level)
{
    for (hwloc_obj_t at = topology->places->cpu; at; at = at->parent)
        if (hwloc_obj_type_is_dcache(at->type) && at->attr->cache.depth == level)
            return at->attr->cache.size;
    return 0;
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
    if (domain != NO_DOMAIN)
        hwloc_set_area_membind(topology->machine, memory, bytes, topology->nodes[domain]->nodeset,
                               HWLOC_MEMBIND_BIND, HWLOC_MEMBIND_BYNODESET);
}

int topology_domain_of(const struct topology *topology, const void *memory)
{
    int found = NO_DOMAIN;
    hwloc_bitmap_t nodes = hwloc_bitmap_alloc();
    if (nodes &&
        !hwloc_get_area_memlocation(topology->machine, memory, 1, nodes, HWLOC_MEMBIND_BYNODESET) &&
        hwloc_bitmap_weight(nodes) == 1)
        for (size_t domain = 0; domain < topology->n_domains; domain++)
            if (hwloc_bitmap_isequal(nodes, topology->nodes[domain]->nodeset))
                found = (int)domain;
    hwloc_bitmap_free(nodes);
    return found;
}
