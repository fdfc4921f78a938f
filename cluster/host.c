#include "cluster/host.h"

#include "cluster/rank.h"

#include <ctype.h>
#include <hwloc.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* This rank's place among some of its host's. */
struct seat {
    int index, count;
};

static struct seat seat_in(MPI_Comm comm)
{
    struct seat seat;
    MPI_Comm_rank(comm, &seat.index);
    MPI_Comm_size(comm, &seat.count);
    return seat;
}

static unsigned mix(unsigned colour, unsigned value)
{
    return colour * 16777619 + value + 1;
}

static struct seat seat_by_colour(MPI_Comm host, unsigned colour)
{
    MPI_Comm alike;
    MPI_Comm_split(host, (int)(colour % INT_MAX), 0, &alike);
    struct seat seat = seat_in(alike);
    MPI_Comm_free(&alike);
    return seat;
}

/* ---- Control groups ---- */

/* Of version 2 or 1. Where there is no limit, the files say "max", -1 or a huge number. */
static bool sets_a_limit(const char *folder)
{
    static const char *const names[] = {"cpu.max", "memory.max", "memory.high", "cpu.cfs_quota_us",
                                        "memory.limit_in_bytes"};
    bool is_limited = false;
    for (size_t i = 0; !is_limited && i < sizeof names / sizeof *names; i++) {
        char path[2 * PATH_MAX], text[32];
        snprintf(path, sizeof path, "%s/%s", folder, names[i]);
        FILE *file = fopen(path, "re");
        long long limit = file && fgets(text, sizeof text, file) ? strtoll(text, NULL, 10) : 0;
        is_limited = limit > 0 && limit < 1LL << 60;
        if (file)
            fclose(file);
    }
    return is_limited;
}

/* Ranks share the nearest group that sets a limit. That is often not their own: Slurm gives each a
 * group of its own, and limits the job. */
static size_t count_sharers(MPI_Comm host)
{
    unsigned colour = 0;
    FILE *file = fopen("/proc/self/cgroup", "re");
    for (char line[PATH_MAX]; file && fgets(line, sizeof line, file);) {
        char *path = line, folder[PATH_MAX + 32]; /* "number:controllers:path" */
        strsep(&path, ":");
        const char *controllers = strsep(&path, ":");
        if (!path)
            continue;
        path[strcspn(path, "\n")] = '\0';
        int root = snprintf(folder, sizeof folder, "/sys/fs/cgroup%s%s", *controllers ? "/" : "",
                            controllers);
        snprintf(folder + root, sizeof folder - (size_t)root, "%s", path);
        for (char *last; !sets_a_limit(folder) && (last = strrchr(folder + root, '/'));)
            *last = '\0';
        for (const char *letter = folder; *letter; letter++)
            colour = mix(colour, (unsigned char)*letter);
    }
    if (file)
        fclose(file);
    return (size_t)seat_by_colour(host, colour).count;
}

/* ---- Cores ---- */

/* Ranks that the launcher has bound to the same CPUs, or not at all, are rivals for them. */
static struct seat seat_among_rivals(MPI_Comm host, hwloc_const_bitmap_t cpus)
{
    unsigned colour = 0;
    for (int cpu = cpus ? hwloc_bitmap_first(cpus) : -1; cpu >= 0;
         cpu = hwloc_bitmap_next(cpus, cpu))
        colour = mix(colour, (unsigned)cpu);
    return seat_by_colour(host, colour);
}

struct cores {
    hwloc_topology_t machine;
    hwloc_bitmap_t callers; /* the calling thread's binding */
    hwloc_bitmap_t given;   /* the rank's CPUs; NULL if they are unknown */
};

static rill_status read_binding(rill_call *call, void *const buffers[], void *arg)
{
    (void)call, (void)buffers;
    struct cores *cores = arg;
    hwloc_get_cpubind(cores->machine, cores->given, HWLOC_CPUBIND_THREAD);
    return RILL_OK;
}

/* OpenMP may have bound the caller to one of the rank's CPUs. A runtime sees through that, and its
 * thread for a blocking task is bound to all that it has found. */
static void widen_as_a_runtime_does(struct cores *cores)
{
    rill_runtime *probe =
        rill_runtime_new(RILL_OPTIONS(.workers = 1, .device = "cpu", .trace = ""));
    rill_group *group = rill_group_new(probe);
    rill_submit(group, RILL_TASK(.cpu = read_binding, .arg = cores, .flags = RILL_BLOCKING));
    rill_group_free(group);
    rill_runtime_free(probe);
}

static struct cores cores_find(const rill_options *options)
{
    struct cores cores = {0};
    if (hwloc_topology_init(&cores.machine))
        return (struct cores){0};
    if (!(cores.callers = hwloc_bitmap_alloc()) ||
        hwloc_topology_set_flags(cores.machine, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING) ||
        hwloc_topology_load(cores.machine) || !hwloc_topology_is_thissystem(cores.machine) ||
        hwloc_get_cpubind(cores.machine, cores.callers, HWLOC_CPUBIND_THREAD))
        return cores;
    cores.given = hwloc_bitmap_dup(cores.callers);
    if (cores.given && options && !options->keep_affinity &&
        !hwloc_bitmap_isequal(cores.given, hwloc_topology_get_allowed_cpuset(cores.machine)))
        widen_as_a_runtime_does(&cores);
    return cores;
}

static bool is_one_core_of_several(const struct cores *cores)
{
    hwloc_obj_t first = hwloc_get_next_obj_covering_cpuset_by_type(cores->machine, cores->given,
                                                                   HWLOC_OBJ_CORE, NULL);
    return first && hwloc_bitmap_isincluded(cores->given, first->cpuset) &&
           !hwloc_bitmap_isequal(hwloc_topology_get_complete_cpuset(cores->machine),
                                 first->complete_cpuset);
}

/* Shares follow the caches and NUMA nodes. Returns whether it has bound the caller; a failure only
 * affects speed. */
static bool bind_to_share(const struct cores *cores, struct seat seat)
{
    bool is_bound = false;
    hwloc_bitmap_t *shares = calloc((size_t)seat.count, sizeof(hwloc_bitmap_t));
    if (shares && !hwloc_topology_restrict(cores->machine, cores->given, 0)) {
        hwloc_obj_t root = hwloc_get_root_obj(cores->machine);
        hwloc_distrib(cores->machine, &root, 1, shares, (unsigned)seat.count, INT_MAX, 0);
        is_bound = shares[seat.index] &&
                   !hwloc_set_cpubind(cores->machine, shares[seat.index], HWLOC_CPUBIND_THREAD);
    }
    for (int i = 0; shares && i < seat.count; i++)
        hwloc_bitmap_free(shares[i]);
    free(shares);
    return is_bound;
}

/* ---- The runtime ---- */

/* A kind with no number, such as "gpu", becomes this rank's turn among the devices of that kind.
 * Whatever goes wrong here is left for the runtime to report. */
static const char *device_for(const rill_options *options, struct seat seat, char *name,
                              size_t size)
{
    const char *given = options->device ? options->device : getenv("RILL_DEVICE");
    if (!given || seat.index == 0 || strchr(given, ':') || strlen(given) > size / 2)
        return given;
    size_t length = 0, count = 0;
    for (; given[length]; length++)
        name[length] = (char)tolower((unsigned char)given[length]);
    name[length] = '\0';
    rill_runtime *probe = rill_runtime_new(RILL_OPTIONS(.workers = 1, .device = "cpu", .trace = "",
                                                        .plugin_path = options->plugin_path,
                                                        .cache = options->cache));
    if (!rill_device_count(probe, name, &count) && count)
        snprintf(name + length, size - length, ":%zu", (size_t)seat.index % count);
    rill_runtime_free(probe);
    return count ? name : given;
}

/* run.json becomes run.rank3.json. A device, such as /dev/null, keeps its name. */
static rill_status name_trace(const rill_options *options, int rank, char **name)
{
    const char *given = options->trace ? options->trace : getenv("RILL_TRACE");
    struct stat info;
    if (!given || !*given || (!stat(given, &info) && !S_ISREG(info.st_mode)))
        return RILL_OK;
    const char *dot = strrchr(basename(given), '.');
    int stem = (int)(dot ? (size_t)(dot - given) : strlen(given));
    if (asprintf(name, "%.*s.rank%d%s", stem, given, rank, given + stem) >= 0)
        return RILL_OK;
    *name = NULL;
    return rill_fail(RILL_ERR_MEMORY, "out of memory for the trace's name");
}

static rill_status start_runtime(rill_mpi *mpi, rill_options options, struct seat seat,
                                 size_t sharers)
{
    char device[128], *trace = NULL;
    rill_status status = name_trace(&options, mpi->rank, &trace);
    if (status)
        return status;
    options.trace = trace ? trace : options.trace;
    options.device = device_for(&options, seat, device, sizeof device);
    options.sharers = options.sharers ? options.sharers : sharers;
    mpi->rt = rill_runtime_new(&options);
    free(trace);
    return mpi->rt ? RILL_OK : RILL_ERR_INVALID;
}

/* A runtime takes the CPUs of the thread that starts it, so that is bound for a moment. */
rill_status host_start_runtime(MPI_Comm comm, rill_mpi *mpi, const rill_options *options)
{
    MPI_Comm host;
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    struct cores cores = cores_find(options);
    struct seat on_host = seat_in(host), among_rivals = seat_among_rivals(host, cores.given);
    size_t sharers = count_sharers(host);
    MPI_Comm_free(&host);
    rill_status status = RILL_OK;
    if (options) {
        bool shares = cores.given && among_rivals.count > 1;
        mpi->has_one_core = cores.given && is_one_core_of_several(&cores);
        rill_options ours = *options;
        ours.keep_affinity |= shares && bind_to_share(&cores, among_rivals);
        status = start_runtime(mpi, ours, on_host, sharers);
        if (shares)
            hwloc_set_cpubind(cores.machine, cores.callers, HWLOC_CPUBIND_THREAD);
    }
    hwloc_bitmap_free(cores.callers);
    hwloc_bitmap_free(cores.given);
    if (cores.machine)
        hwloc_topology_destroy(cores.machine);
    return status;
}
