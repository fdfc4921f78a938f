#include "scheduler/topology/machine.h"

#include "base/status.h"
#include "scheduler/tuning.h"

#include <dlfcn.h>
#include <errno.h>
#include <linux/mempolicy.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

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

/* hwloc ignores the caller's mask by itself. */
static rill_status discover(hwloc_topology_t *found, bool keeps_affinity, size_t *here)
{
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    bool failed = !set || hwloc_topology_init(found) ||
                  hwloc_topology_set_flags(*found, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING) ||
                  hwloc_topology_load(*found);
    hwloc_topology_t machine = *found;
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

rill_status machine_load(hwloc_topology_t *machine, bool keeps_affinity, size_t *here)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    hold_forks();
    rill_status status = discover(machine, keeps_affinity, here);
    allow_forks();
    return status;
}

void machine_free(hwloc_topology_t machine)
{
    hold_forks();
    if (machine)
        hwloc_topology_destroy(machine);
    allow_forks();
}

/* A figure that rises with the speed of a kind of core. Many processors have a few cores that only
 * boost a little higher, so the rank alone is used only where nothing else is known. */
static double speed_of_kind(hwloc_topology_t machine, unsigned kind, hwloc_bitmap_t cpus)
{
    unsigned n = 0;
    struct hwloc_info_s *infos;
    hwloc_cpukinds_get_info(machine, kind, cpus, NULL, &n, &infos, 0);
    double speed = (double)(1u << MIN(kind, 16));
    bool has_capacity = false;
    for (const struct hwloc_info_s *info = infos; n-- > 0; info++) {
        if (!strcmp(info->name, "CoreType") && !strcmp(info->value, "IntelAtom"))
            return 0;
        bool is_capacity = !strcmp(info->name, "LinuxCapacity");
        if (is_capacity || (!has_capacity && !strcmp(info->name, "FrequencyMaxMHz")))
            speed = (double)strtoul(info->value, NULL, 10);
        has_capacity |= is_capacity;
    }
    return speed;
}

hwloc_bitmap_t machine_slow_cpus(hwloc_topology_t machine)
{
    int kinds = hwloc_cpukinds_get_nr(machine, 0);
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc(), slow = hwloc_bitmap_alloc();
    double best = 0;
    for (int kind = kinds - 1; cpus && slow && kind >= 0; kind--) { /* from the fastest */
        double speed = speed_of_kind(machine, (unsigned)kind, cpus);
        best = MAX(best, speed);
        if (speed < SLOW_CORE * best)
            hwloc_bitmap_or(slow, slow, cpus);
    }
    hwloc_bitmap_free(cpus);
    if (slow && !hwloc_bitmap_iszero(slow))
        return slow;
    hwloc_bitmap_free(slow);
    return NULL;
}

bool machine_has_memory_policy(void)
{
    int mode = MPOL_DEFAULT;
    syscall(SYS_get_mempolicy, &mode, NULL, 0, NULL, 0);
    return mode != MPOL_DEFAULT;
}
