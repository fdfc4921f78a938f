/* Placement and steal order. hwloc simulates the machines, so these test decisions, not speed. */
#include "scheduler/data/data.h"
#include "scheduler/topology/quota.h"
#include "tests/test.h"

#include <glob.h>
#include <linux/mempolicy.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct topology machine;

struct victims {
    size_t count, list[MAX_WORKERS];
};

static bool note_victim(size_t worker, void *context)
{
    struct victims *victims = context;
    victims->list[victims->count++] = worker;
    return false;
}

/* The order in which a thief would visit the others, if all had work. */
static const size_t *victims_of(size_t thief)
{
    static struct victims victims;
    static struct worker_set all[MAX_WORKERS / 64];
    for (size_t i = 0; i < machine.n_workers; i++)
        set_add(all, i);
    victims.count = 0;
    set_search(all, &machine, thief, SAME_CORE, ELSEWHERE, note_victim, &victims);
    EXPECT_EQ(victims.count, machine.n_workers - 1);
    return victims.list;
}

/* What holds on any machine. */
static void load_and_check(size_t workers)
{
    OK(topology_load(&machine, workers, SIZE_MAX, false));
    EXPECT(
        !hwloc_topology_is_thissystem(machine.machine)); /* a bad description loads the real one */
    size_t n = machine.n_workers;
    for (size_t i = 0; i < n; i++) {
        const struct place *place = &machine.places[i];
        EXPECT(place->domain >= 0 && (size_t)place->domain < machine.n_domains);
        EXPECT(hwloc_bitmap_isincluded(place->cpu->cpuset, place->binding));
        EXPECT(hwloc_bitmap_isincluded(place->binding,
                                       hwloc_topology_get_allowed_cpuset(machine.machine)));
        bool seen[MAX_WORKERS] = {0}, went_remote = false;
        seen[i] = true;
        const size_t *victims = victims_of(i);
        for (size_t v = 0; v + 1 < n; v++) {
            bool remote = machine.places[victims[v]].domain != place->domain;
            EXPECT(!seen[victims[v]] && (remote || !went_remote));
            seen[victims[v]] = true;
            went_remote |= remote;
        }
    }
}

static void load_synthetic(const char *description, size_t workers)
{
    setenv("HWLOC_SYNTHETIC", description, 1);
    load_and_check(workers);
}

static unsigned cpu_of(size_t worker)
{
    return machine.places[worker].cpu->logical_index;
}

TEST(thieves_go_from_core_to_cache_to_node_to_the_rest)
{
    load_synthetic("pack:2 numa:1 l3:2 core:2 pu:2", 0);
    EXPECT(machine.n_workers == 16 && machine.n_domains == 2);
    for (size_t thief = 0; thief < 16; thief++) {
        for (unsigned v = 0; v < 15; v++) { /* 2, 4, 8 and 16 CPUs share each level */
            unsigned level = 32 - (unsigned)__builtin_clz(v + 1);
            EXPECT_EQ(32 - __builtin_clz(cpu_of(thief) ^ cpu_of(victims_of(thief)[v])), level);
        }
        EXPECT_EQ(hwloc_bitmap_weight(machine.places[thief].binding), 4);
    }
    topology_free(&machine);
}

TEST(a_small_pool_takes_whole_cores_on_one_node)
{
    load_synthetic("pack:2 numa:1 l3:2 core:2 pu:2", 4);
    EXPECT_EQ(machine.n_domains, 1);
    for (size_t i = 0; i < 4; i++)
        EXPECT(cpu_of(i) == 2 * i && hwloc_bitmap_weight(machine.places[i].binding) == 8);
    topology_free(&machine);
}

TEST(a_cpu_in_overlapping_nodes_belongs_to_the_smallest)
{
    load_synthetic("pack:1 [numa] group:2 [numa] [numa] core:2 pu:1", 0);
    EXPECT(hwloc_get_nbobjs_by_type(machine.machine, HWLOC_OBJ_NUMANODE) == 5 &&
           machine.n_domains == 2);
    for (size_t i = 0; i < 2; i++)
        EXPECT_EQ(hwloc_bitmap_weight(machine.domains[i].node->cpuset), 2);
    topology_free(&machine);
}

static hwloc_topology_t begin_editing(const char *description)
{
    hwloc_topology_t edited;
    EXPECT(!hwloc_topology_init(&edited) && !hwloc_topology_set_synthetic(edited, description) &&
           !hwloc_topology_load(edited));
    return edited;
}

static void load_edited(hwloc_topology_t edited, size_t workers)
{
    const char *path = scratch("machine.xml");
    EXPECT(!hwloc_topology_export_xml(edited, path, 0));
    hwloc_topology_destroy(edited);
    setenv("HWLOC_XMLFILE", path, 1);
    load_and_check(workers);
}

TEST(a_container_with_4_of_192_cpus_has_4_workers_and_ignores_empty_nodes)
{
    hwloc_topology_t edited = begin_editing("pack:24 numa:1 core:8 pu:1");
    hwloc_bitmap_t allowed = hwloc_bitmap_alloc();
    hwloc_bitmap_set_range(allowed, 22, 25);
    EXPECT(!hwloc_topology_restrict(edited, allowed, 0));
    hwloc_bitmap_free(allowed);
    load_edited(edited, 0);
    EXPECT_EQ(hwloc_get_nbobjs_by_type(machine.machine, HWLOC_OBJ_NUMANODE), 24);
    EXPECT(machine.n_workers == 4 && machine.n_domains == 2);
    EXPECT(machine.domains[0].node->os_index == 2 && machine.domains[1].node->os_index == 3);
    topology_free(&machine);
}

TEST(fast_cores_are_taken_first)
{
    hwloc_topology_t edited = begin_editing("pack:1 numa:1 core:6 pu:1");
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    for (int fast = 0; fast < 2; fast++) {
        hwloc_bitmap_list_sscanf(cpus, fast ? "4-5" : "0-3");
        EXPECT(!hwloc_cpukinds_register(edited, cpus, fast, 0, NULL, 0));
    }
    hwloc_bitmap_free(cpus);
    load_edited(edited, 3);
    EXPECT(cpu_of(0) == 4 && cpu_of(1) == 5 && cpu_of(2) == 0);
    topology_free(&machine);
}

static const struct {
    const char *name, *slow, *fast;
    bool is_hybrid;
} kinds[] = {{"FrequencyMaxMHz", "3000", "5000", true},
             {"FrequencyMaxMHz", "4800", "5000", false},
             {"LinuxCapacity", "446", "1024", true},
             {"CoreType", "IntelAtom", "IntelCore", true}};

TEST_EACH(only_much_slower_cores_count_as_slow, COUNT_OF(kinds), ANYWHERE)
{
    hwloc_topology_t edited = begin_editing("pack:1 numa:1 core:6 pu:1");
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    for (int fast = 1; fast >= 0; fast--) {
        struct hwloc_info_s info = {(char *)kinds[variant].name,
                                    (char *)(fast ? kinds[variant].fast : kinds[variant].slow)};
        hwloc_bitmap_list_sscanf(cpus, fast ? "4-5" : "0-3");
        EXPECT(!hwloc_cpukinds_register(edited, cpus, fast, 1, &info, 0));
    }
    load_edited(edited, 0);
    EXPECT_EQ(machine.slow_cpus && hwloc_bitmap_isequal(machine.slow_cpus, cpus),
              kinds[variant].is_hybrid);
    hwloc_bitmap_free(cpus);
    topology_free(&machine);
}

TEST(each_cpu_has_one_regular_worker)
{
    load_synthetic("pack:2 numa:1 core:2 pu:1", 10);
    int regular[4] = {0};
    for (size_t i = 0; i < 10; i++)
        regular[cpu_of(i)] += !machine.places[i].is_spare;
    EXPECT(!machine.places->is_spare && !memcmp(regular, (int[]){1, 1, 1, 1}, sizeof regular));
    topology_free(&machine);
}

TEST(remote_nodes_are_ordered_by_latency)
{
    hwloc_topology_t edited = begin_editing("pack:3 numa:1 core:1 pu:1");
    hwloc_obj_t nodes[3];
    for (unsigned i = 0; i < 3; i++)
        nodes[i] = hwloc_get_obj_by_type(edited, HWLOC_OBJ_NUMANODE, i);
    void *handle = hwloc_distances_add_create(
        edited, "latency", HWLOC_DISTANCES_KIND_FROM_USER | HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0);
    EXPECT(!hwloc_distances_add_values(edited, handle, 3, nodes,
                                       (hwloc_uint64_t[]){10, 40, 20, 40, 10, 30, 20, 30, 10}, 0) &&
           !hwloc_distances_add_commit(edited, handle, 0));
    load_edited(edited, 0);
    EXPECT(victims_of(0)[0] == 2 && victims_of(1)[0] == 2 && victims_of(2)[0] == 0);
    topology_free(&machine);
}

TEST_IF(recorded_machines_load_and_run, NEEDS_TOPOLOGIES)
{
    char pattern[4096];
    glob_t files;
    snprintf(pattern, sizeof pattern, "%s/*.xml", getenv("TEST_TOPOLOGIES"));
    EXPECT(!glob(pattern, 0, NULL, &files));
    for (size_t i = 0; i < files.gl_pathc; i++) {
        setenv("HWLOC_XMLFILE", files.gl_pathv[i], 1);
        load_and_check(0);
        EXPECT_EQ(machine.n_workers, hwloc_get_nbobjs_by_type(machine.machine, HWLOC_OBJ_PU));
        topology_free(&machine);
        start(NULL);
        float total = 0;
        rill_tensor *x = rill_full(s, RILL_FLOAT32, RILL_SHAPE(2048, 1024), 1);
        OK(rill_eval(x = rill_add(s, x, x)));
        OK(rill_read(rill_sum(s, x, RILL_ALL_AXES, false), &total, sizeof total));
        EXPECT_EQ(total, 2 * 2048 * 1024);
        stop();
    }
    globfree(&files);
}

/* ---- Memory ---- */

enum { N_BLOCKS = 8 };

static void split_a_large_datum(rill_data **whole, rill_data *blocks[N_BLOCKS])
{
    setenv("HWLOC_SYNTHETIC", "pack:4 numa:1 core:2 pu:1", 1);
    start(NULL);
    OK(rill_data_split(*whole = fresh(8 * MIB), N_BLOCKS, NULL, blocks));
    for (size_t i = 0; i < N_BLOCKS; i++)
        OK(SUBMIT(group, set_to_seven, NULL, {blocks[i], RILL_WRITE}));
    OK(rill_wait(group));
}

static int home_of(rill_tensor *x)
{
    OK(rill_eval(x));
    rill_data *data = rill_data_of(x);
    int home = data->home;
    rill_data_release(data);
    return home;
}

TEST(large_data_are_spread_and_their_blocks_have_homes)
{
    rill_data *whole, *blocks[N_BLOCKS];
    split_a_large_datum(&whole, blocks);
    EXPECT_EQ(whole->home, EVERY_DOMAIN);
    for (size_t i = 0; i < N_BLOCKS; i++) {
        EXPECT_EQ(blocks[i]->home, i / 2);
        rill_data_release(blocks[i]);
    }
    EXPECT_EQ(home_of(rill_arange(s, RILL_FLOAT32, 0, 1 << 21, 1)), EVERY_DOMAIN);
    EXPECT(home_of(rill_arange(s, RILL_FLOAT32, 0, 1 << 18, 1)) >= 0);
}

TEST_IF(a_memory_policy_is_left_to_place_everything, NEEDS_MEMORY_POLICY)
{
    EXPECT(!syscall(SYS_set_mempolicy, MPOL_LOCAL, NULL, 0));
    rill_data *whole, *blocks[N_BLOCKS];
    split_a_large_datum(&whole, blocks);
    EXPECT(!rt->topology.places_memory && whole->home != EVERY_DOMAIN);
    for (size_t i = 0; i < N_BLOCKS; i++)
        rill_data_release(blocks[i]);
}

/* ---- The real machine ---- */

TASK(check_affinity)
{
    cpu_set_t own;
    sched_getaffinity(0, sizeof own, &own);
    EXPECT(CPU_EQUAL(&own, (cpu_set_t *)arg));
    sleep_ms(1);
    return RILL_OK;
}

TEST(workers_stay_within_the_callers_mask)
{
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(sched_getcpu(), &mask);
    EXPECT(!sched_setaffinity(0, sizeof mask, &mask));
    start(NULL);
    EXPECT_EQ(rill_runtime_workers(rt), 1);
    stop();
    start_on_this_machine(RILL_OPTIONS(.workers = 4));
    for (int i = 0; i < 40; i++)
        OK(SPAWN(group, check_affinity, &mask));
    OK(rill_wait(group));
}

#define NONE SIZE_MAX

static const struct {
    const char *membership, *files[3][2];
    size_t sharers;
    struct quota share;
} quotas[] = {
    {"0::/\n", {{"cpu.max", "400000 100000\n"}}, 1, {4, NONE}},
    {"0::/a/b\n",
     {{"a/b/cpu.max", "max 100000\n"}, {"a/cpu.max", "150000 100000\n"}},
     1,
     {2, NONE}},
    {"0::/not/mounted/here\n", {{"cpu.max", "50000 100000\n"}}, 1, {1, NONE}},
    {"0::/a\n", {{"a/cpu.max", "max 100000\n"}, {"a/memory.max", "max\n"}}, 4, {NONE, NONE}},
    {"3:cpuset:/x\n2:cpu,cpuacct:/a\n0::/\n",
     {{"cpu/a/cpu.cfs_quota_us", "300000\n"}, {"cpu/a/cpu.cfs_period_us", "100000\n"}},
     1,
     {3, NONE}},
    {"2:cpu:/docker/1\n",
     {{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}},
     1,
     {NONE, NONE}},
    {"nonsense\n", {{"cpu.max", "1 0"}}, 1, {NONE, NONE}},
    {"0::/a/b\n",
     {{"a/b/memory.max", "9000000\n"}, {"a/memory.high", "8000000\n"}},
     1,
     {NONE, 8000000}},
    {"4:memory:/docker/1\n", {{"memory/memory.limit_in_bytes", "7000000\n"}}, 1, {NONE, 7000000}},
    {"4:memory:/\n", {{"memory/memory.limit_in_bytes", "9223372036854771712\n"}}, 2, {NONE, NONE}},
    {"0::/\n", {{"cpu.max", "800000 100000\n"}, {"memory.max", "9000000\n"}}, 3, {2, 3000000}},
    {"0::/\n", {{"cpu.max", "200000 100000\n"}}, 4, {1, NONE}},
};

TEST_EACH(cgroup_limits_are_found_and_divided, COUNT_OF(quotas), ANYWHERE)
{
    const char *folders[] = {"a", "a/b", "cpu", "cpu/a", "memory"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        EXPECT(!mkdir(scratch(folders[i]), 0777));
    write_file(scratch("self"), quotas[variant].membership, strlen(quotas[variant].membership));
    for (const char *const(*file)[2] = quotas[variant].files; (*file)[0]; file++)
        write_file(scratch((*file)[0]), (*file)[1], strlen((*file)[1]));
    struct quota share = quota_read(scratch("self"), scratch("."), quotas[variant].sharers);
    EXPECT_EQ(share.cpus, quotas[variant].share.cpus);
    EXPECT_EQ(share.memory, quotas[variant].share.memory);
}
