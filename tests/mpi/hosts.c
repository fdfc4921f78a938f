/* Starting and ending, and what ranks on one host share. */
#include "tests/mpi/ranks.h"

#include <dlfcn.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

static cpu_set_t affinity(void)
{
    cpu_set_t cpus;
    EXPECT(!sched_getaffinity(0, sizeof cpus, &cpus));
    return cpus;
}

TEST(ranks_share_out_the_cores_and_leave_the_caller_as_it_was)
{
    rill_runtime *alone = rill_runtime_new(NULL);
    cpu_set_t before = affinity();
    int64_t workers = (int64_t)rill_runtime_workers(alone), cpus = CPU_COUNT(&before);
    OK(rill_runtime_free(alone));
    join(NULL);
    cpu_set_t after = affinity();
    EXPECT(CPU_EQUAL(&before, &after));
    int64_t total = total_of((int64_t)rill_runtime_workers(rt));
    if (workers == cpus && cpus % ranks == 0)
        EXPECT_EQ(total, cpus);
    EXPECT(total < cpus + ranks);
}

/* The library binds this thread as it is loaded, and stays, so the test has a job of its own. */
TEST_IF(openmp_s_binding_changes_no_rank_s_share, BY_NAME)
{
    char without[512];
    join(NULL);
    snprintf(without, sizeof without, "%s", rill_runtime_description(rt));
    bool had_warning = rill_mpi_warning(mpi);
    OK(leave());
    setenv("OMP_PROC_BIND", "true", 1);
    EXPECT_THAT(dlopen("libgomp.so.1", RTLD_NOW | RTLD_GLOBAL), "%s", dlerror());
    join(NULL);
    cpu_set_t after = affinity();
    EXPECT_EQ(CPU_COUNT(&after), 1);
    EXPECT_TEXT(rill_runtime_description(rt), without);
    EXPECT_EQ(rill_mpi_warning(mpi) != NULL, had_warning);
}

/* Where the control groups' files seem to be, if anywhere. */
static const char *const (*cgroup_files)[2];

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("default"))) FILE *fopen(const char *path, const char *mode)
{
    if (!cgroup_files || !strstr(path, "/cgroup"))
        return (__extension__(__typeof__(fopen) *) dlsym(RTLD_NEXT, __func__))(path, mode);
    for (const char *const(*file)[2] = cgroup_files; **file; file++)
        if (strlen(path) >= strlen(**file) && !strcmp(path + strlen(path) - strlen(**file), **file))
            return fmemopen((void *)(*file)[1], strlen((*file)[1]), "r");
    return NULL;
}

/* The ranks are in one group; in groups of their own within it; or in two with a quota each. */
TEST_EACH(ranks_divide_the_quota_that_they_share, 3, ANYWHERE)
{
    char membership[64], expected[32];
    snprintf(membership, sizeof membership, variant ? "0::/%s/task_%d\n" : "0::/%s\n",
             variant == 2 && rank % 2 ? "other" : "job", rank);
    const char *const files[][2] = {{"/proc/self/cgroup", membership},
                                    {"/job/cpu.max", "1200000 100000\n"},
                                    {"/other/cpu.max", "1200000 100000\n"},
                                    {"/cpu.max", "max 100000\n"},
                                    {NULL}};
    cgroup_files = files;
    join(NULL);
    cgroup_files = NULL;
    snprintf(expected, sizeof expected, "CPU quota %d,",
             12 / (variant == 2 ? (ranks + 1 - rank % 2) / 2 : ranks));
    EXPECT_TEXT(rill_runtime_description(rt), expected);
}

TEST(a_rank_that_is_bound_to_one_core_has_a_warning)
{
    cpu_set_t all = affinity(), one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    EXPECT(!sched_setaffinity(0, sizeof one, &one));
    join(NULL);
    EXPECT(!sched_setaffinity(0, sizeof all, &all));
    rill_runtime *alone = rill_runtime_new(NULL);
    bool has_one_core = strstr(rill_runtime_description(alone), " cores 1,");
    EXPECT(has_one_core || strstr(rill_mpi_warning(mpi), "--bind-to none"));
    OK(rill_runtime_free(alone));
    OK(leave());
    join(NULL);
    EXPECT(has_one_core || !rill_mpi_warning(mpi));
}

TEST_IF(ranks_take_the_devices_in_turn, BY_NAME)
{
    join(RILL_OPTIONS(.device = "OpenCL"));
    size_t count;
    OK(rill_device_count(rt, "opencl", &count));
    EXPECT(count > 1);
    EXPECT_EQ(strtol(strchr(rill_device_name(rill_scope_device(s)), ':') + 1, NULL, 10),
              (size_t)rank % count);
}

TEST(if_one_rank_cannot_start_none_does)
{
    REFUSED(rill_mpi_new(MPI_COMM_WORLD, RILL_OPTIONS(.device = rank == last ? "tpu" : "cpu")),
            "device \"tpu\"");
    REFUSED(rill_mpi_new(MPI_COMM_WORLD, RILL_OPTIONS(.poll = rank ? NULL : free)),
            "on MPI rank 0");
    REFUSED(rill_mpi_new(MPI_COMM_NULL, NULL), "the communicator is null");
    FAILS(rill_mpi_send(NULL, NULL, NULL, 0, 0), RILL_ERR_INVALID, "a handle is NULL");
    FAILS(rill_eval(rill_mpi_all_gather_tensor(NULL, NULL, NULL)), RILL_ERR_INVALID, "NULL");
    EXPECT(rill_mpi_rank(NULL) == -1 && !rill_mpi_runtime(NULL) && !rill_mpi_free(NULL));
}

/* NOLINTBEGIN(*MPI-Checker): a failed expectation ends the job before the wait */
TEST(it_keeps_to_its_communicator_and_away_from_the_program_s_messages)
{
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    MPI_Request request;
    int own = -1, size = (ranks + 1 - rank % 2) / 2;
    MPI_Irecv(&own, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, half, &request);
    EXPECT(mpi = rill_mpi_new(half, NULL));
    EXPECT(rill_mpi_size(mpi) == size && rill_mpi_rank(mpi) == size - 1 - rank / 2);
    s = rill_scope_new(rill_mpi_runtime(mpi));
    double least;
    OK(rill_item(rill_mpi_all_reduce_tensor(mpi, s, rill_scalar(s, rank), RILL_MPI_MIN), &least));
    MPI_Send(&rank, 1, MPI_INT, rill_mpi_rank(mpi), 0, half);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(least == rank % 2 && own == rank);
    MPI_Comm_free(&half);
}
/* NOLINTEND(*MPI-Checker) */

TASK(free_from_within)
{
    return rill_mpi_free(mpi);
}

TEST_ON_RANKS(a_task_cannot_free_it)
{
    atomic_int calls = 0;
    rill_data *data = fresh(8);
    OK(rill_mpi_own(mpi, data, 0));
    OK(SPAWN(group, free_from_within, NULL));
    FAILS(rill_wait(group), RILL_ERR_INVALID, "from one of its own tasks");
    OK(rill_mpi_submit(mpi, group,
                       RILL_TASK(.cpu = count_call, .arg = &calls, ACCESSES({data, RILL_WRITE}))));
    OK(rill_wait(group));
    EXPECT_EQ(calls, rank == 0); /* the datum still has its owner */
}

TEST(the_child_of_a_fork_frees_it_without_a_word_to_the_ranks)
{
    join(NULL);
    int status;
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(rill_mpi_free(mpi));
    }
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    OK(rill_eval(rill_mpi_broadcast_tensor(mpi, s, rill_scalar(s, 1), last)));
}

/* ---- With an MPI that the runner has not initialised ---- */

static bool is_finalised(void)
{
    int flag;
    MPI_Finalized(&flag);
    return flag;
}

TEST_IF(a_failed_start_may_be_tried_again_and_the_last_free_finalises, BY_NAME)
{
    REFUSED(rill_mpi_new(MPI_COMM_WORLD, RILL_OPTIONS(.device = "tpu")), "device \"tpu\"");
    join(NULL);
    OK(rill_mpi_free(rill_mpi_new(MPI_COMM_WORLD, NULL)));
    EXPECT(!is_finalised());
    OK(leave());
    EXPECT(is_finalised());
    REFUSED(rill_mpi_new(MPI_COMM_WORLD, NULL), "MPI has been finalised");
}

static void expect_finalised(void)
{
    EXPECT(is_finalised());
}

TEST_IF(a_program_may_end_after_a_failed_start, BY_NAME)
{
    atexit(expect_finalised);
    REFUSED(rill_mpi_new(MPI_COMM_WORLD, RILL_OPTIONS(.device = "tpu")), "device \"tpu\"");
}

TEST_IF(freeing_after_mpi_finalize_is_an_error, BY_NAME)
{
    join(NULL);
    OK(rill_eval(rill_mpi_broadcast_tensor(mpi, s, rill_ones(s, RILL_INT8, RILL_SHAPE(9000)), 0)));
    MPI_Finalize();
    FAILS(leave(), RILL_ERR_INVALID, "before MPI_Finalize()");
}
