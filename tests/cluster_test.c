/* Launching the tests of tests/mpi/, and the MPI examples, on this machine's shared memory. */
#include "tests/report.h"
#include "tests/sets.h"

/* The settings for that: of Open MPI, its launcher from version 5, MPICH and its two transports. */
static void keep_to_this_machine(void)
{
    static const char *const settings[][2] = {
        {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
        {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
        {"OMPI_MCA_pml", "ob1"},
        {"OMPI_MCA_btl", "self,vader"},
        {"OMPI_MCA_oob_tcp_if_include", "lo"},
        {"OMPI_MCA_plm", "isolated"},
        {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
        {"OMPI_MCA_hwloc_base_binding_policy", "none"},
        {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
        {"PRTE_MCA_hwloc_default_binding_policy", "none"},
        {"HYDRA_LAUNCHER", "fork"},
        {"HYDRA_IFACE", "lo"},
        {"UCX_TLS", "self,sm"},
        {"FI_PROVIDER", "tcp"},
        {"FI_TCP_IFACE", "lo"},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        setenv(settings[i][0], settings[i][1], 0);
}

/* MPI leaves memory behind in libraries that it has unloaded, so leaks cannot be told apart. */
static int launch(int ranks, const char *command, const char *more)
{
    keep_to_this_machine();
    return run("ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 timeout 300 ${TEST_MPIEXEC:-mpiexec} -n "
               "%d %s %s",
               ranks, command, more);
}

#define LAUNCH(ranks, command, more) \
    EXPECT_THAT(launch(ranks, command, more) == 0, "%s", errors + MAX(strlen(errors), 1500) - 1500)

static const char *const files[] = {"../mpi/ranks messages.c", "../mpi/ranks collectives.c",
                                    "../mpi/ranks graphs.c",   "../mpi/ranks batches.c",
                                    "../mpi/ranks hosts.c",    "../mpi/ranks shortages.c",
                                    "../mpi/ranks counts.c"};
enum { FILES = COUNT_OF(files) };

TEST_EACH(each_file_passes_on_1_to_4_ranks, 4 * FILES, NEEDS_MPI)
{
    LAUNCH(1 + variant / FILES, files[variant % FILES], "");
}

TEST_EACH(each_file_passes_when_mpi_has_no_threads, FILES, NEEDS_MPI)
{
    LAUNCH(3, files[variant], "cpu single");
}

/* Two of the ranks fold before the rest double up. */
TEST_IF(collectives_pass_on_6_ranks, NEEDS_MPI)
{
    LAUNCH(6, files[1], "");
}

TEST_IF(closing_takes_few_messages_on_7_ranks, NEEDS_MPI)
{
    LAUNCH(7, "../mpi/ranks counts.c", "");
}

TEST_EACH(device_data_are_sent_and_batches_use_devices, 3, NEEDS_MPI | NEEDS_OPENCL)
{
    setenv("RILL_SEPARATE_BUFFERS", "1", 1);
    LAUNCH(2, files[variant + variant / 2], test_device);
}

TEST_IF(ranks_take_the_devices_in_turn, NEEDS_MPI | NEEDS_OPENCL | NEEDS_POCL)
{
    setenv("POCL_DEVICES", "pthread pthread", 1);
    LAUNCH(3, "../mpi/ranks ranks_take_the_devices_in_turn", "");
}

TEST_EACH(openmp_s_binding_changes_no_rank_s_share, 2, NEEDS_MPI | NOT_SANITIZED)
{
    LAUNCH(1 + variant, "../mpi/ranks openmp_s_binding_changes_no_rank_s_share", "");
}

TEST_IF(messages_move_while_every_worker_computes, NEEDS_MPI)
{
    LAUNCH(2, "../mpi/ranks messages_move_while_every_worker_computes", "");
}

TEST_EACH(nothing_waits_for_ever, 2, NEEDS_MPI)
{
    LAUNCH(3 - variant, "../mpi/ranks stalls.c", variant ? "cpu single" : "");
}

TEST_EACH(a_cancel_spoils_no_copy, 2, NEEDS_MPI)
{
    LAUNCH(3 - variant, "../mpi/ranks cancels.c", variant ? "cpu single" : "");
}

/* A sanitizer starts threads with a function of its own, which hides whose they are. */
TEST_EACH(a_wait_names_a_deadlock, 2, NEEDS_MPI | NOT_SANITIZED)
{
    LAUNCH(3, "../mpi/ranks",
           variant ? "a_wait_names_a_deadlock_after_rill_has_started_mpi cpu none"
                   : "a_wait_names_a_deadlock_if_the_program_has_one_thread");
}

static const char *const floods[] = {"any_number_of_tags_match_in_order_and_take_bounded_memory",
                                     "a_flood_fails_by_name_if_there_is_no_file_for_it"};

TEST_EACH(many_messages_never_stall, COUNT_OF(floods), NEEDS_MPI)
{
    LAUNCH(2, "../mpi/ranks", floods[variant]);
}

/* These take long under a sanitizer, which also hides the size of the heap. */
static const char *const long_floods[] = {
    "a_flood_before_a_barrier_arrives_whole_in_bounded_memory",
    "a_flood_with_many_tags_is_taken_in_any_order_and_the_rest_is_reported",
    "a_slow_receiver_slows_its_sender_down",
    "two_ranks_may_flood_each_other cpu single",
    "a_flood_waits_for_a_receiver_that_computes cpu single",
    "a_flood_fails_by_name_at_a_barrier_if_mpi_has_no_threads cpu single"};

TEST_EACH(many_messages_take_bounded_memory, COUNT_OF(long_floods), NEEDS_MPI | NOT_SANITIZED)
{
    LAUNCH(2, "../mpi/ranks", long_floods[variant]);
}

static const char *const lifetimes[] = {
    "a_failed_start_may_be_tried_again_and_the_last_free_finalises cpu none",
    "a_program_may_end_after_a_failed_start cpu none",
    "freeing_after_mpi_finalize_is_an_error cpu none"};

TEST_EACH(mpi_is_initialised_and_finalised_once, COUNT_OF(lifetimes), NEEDS_MPI)
{
    LAUNCH(2, "../mpi/ranks", lifetimes[variant]);
}

TEST_IF(a_message_may_be_over_2_gib, NEEDS_MPI | NOT_SANITIZED)
{
    LAUNCH(2, "../mpi/ranks a_message_may_be_over_2_gib", "");
}

/* It is resumed on another number of ranks. */
TEST_EACH(a_killed_batch_resumes, 4, NEEDS_MPI)
{
    setenv("KILL", variant % 2 ? "1" : "0", 1);
    EXPECT(launch(1 + variant, "../mpi/ranks a_batch_with_a_state", "") != 0);
    unsetenv("KILL");
    LAUNCH(4 - variant, "../mpi/ranks a_batch_with_a_state", "");
    long computed = strtol(out, NULL, 10);
    EXPECT_THAT(computed > 0 && computed < 600, "%s", out);
}

/* ---- Reports ---- */

TEST_IF(the_critical_path_follows_messages_and_collectives, NEEDS_MPI)
{
    LAUNCH(3, "../mpi/ranks a_known_graph_is_recorded", "");
    report_on("run.rank2.json run.rank0.json run.rank1.json");
    EXPECT(!*errors && figure(report, "ranks") == 3 && figure(report, "workers") == 6);
    json_t *path = json_object_get(report, "critical_path");
    for (size_t i = json_array_size(path); i-- > 0;) /* a callback shows only if it was slow */
        if (!strcmp(words(json_array_get(path, i), "name"), "done"))
            json_array_remove(path, i);
    EXPECT_TEXT(critical_path(), "first send receive second broadcast broadcast third ");
    EXPECT(figure(report, "span_us") >= 120000 &&
           figure(report, "span_us") <= figure(report, "wall_us"));
    EXPECT(entry_in("tracks", "name", "rank 2 worker 1"));

    EXPECT_EQ(run("rill report run.rank*.json --html page --dot graph "
                  "--compare run.rank0.json --compare run.rank1.json"),
              0);
    EXPECT_TEXT(errors, "the traces of some ranks are missing");
    EXPECT_EQ(run("rill report run.rank0.json run.rank0.json"), 1);
    EXPECT_TEXT(errors, "it cannot be another rank of the same run");
}

TEST_IF(the_critical_path_follows_a_batch_s_item, NEEDS_MPI)
{
    LAUNCH(2, "../mpi/ranks a_batch_is_recorded", "");
    report_on("run.rank*.json");
    const char *rest = critical_path();
    static const char *const stages[] = {"read",  "delegate", "send",    "receive", "compute",
                                         "write", "send",     "receive", "write"};
    for (size_t i = 0; i < COUNT_OF(stages); i++)
        EXPECT_THAT(rest = strstr(rest, stages[i]), "%s", critical_path());
}

/* ---- The examples ---- */

TEST_EACH(nearest_mpi_writes_what_nearest_does, 4, NEEDS_MPI)
{
    write_sets(0, NULL);
    EXPECT_EQ(run("nearest --output expected " SETS " >score"), 0);
    LAUNCH(1 + variant, "nearest_mpi --output found " SETS, ">printed");
    EXPECT_EQ(run("cmp expected found && cmp score printed"), 0);
}

TEST_IF(nearest_mpi_scores_8497_on_fashion_mnist, NEEDS_MPI | NEEDS_DATASET | NOT_SANITIZED)
{
    LAUNCH(2, "nearest_mpi", "");
    EXPECT(!strcmp(out, "correct: 8497 of 10000\n"));
}

TEST_EACH(cholesky_mpi_has_a_small_residual, 4, NEEDS_MPI)
{
    LAUNCH(1 + variant, "cholesky_mpi --size 300 --tile 30", "");
    double residual = strtod(strstr(out, "residual:") + strlen("residual:"), NULL);
    EXPECT(residual > 0 && residual < 1e-15);
}

static double last_loss(void)
{
    return strtod(strstr(out, "5 of 5: loss") + strlen("5 of 5: loss"), NULL);
}

/* The last batch has two images, so some ranks have no share of it. */
TEST_EACH(train_mpi_learns_what_train_does, 4, NEEDS_MPI)
{
    write_sets(0, NULL);
    EXPECT_EQ(run("train --epochs 5 --batch 149 " SETS), 0);
    double expected = last_loss();
    size_t length = strlen(out);
    LAUNCH(1 + variant, "train_mpi --epochs 5 --batch 149", SETS);
    EXPECT(__builtin_fabs(last_loss() - expected) < 1e-3 && strlen(out) == length);
}

static size_t count_in(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

TEST_IF(the_examples_say_things_once, NEEDS_MPI)
{
    write_sets(0, NULL);
    LAUNCH(3, "nearest_mpi --help", "");
    EXPECT_EQ(count_in(out, "usage: nearest_mpi"), 1);
    EXPECT(launch(3, "cholesky_mpi --tile x", "") != 0);
    EXPECT_EQ(count_in(errors, "needs a whole number"), 1);
    EXPECT(launch(3, "train_mpi --device tpu", SETS) != 0);
    EXPECT_EQ(count_in(errors, "unknown kind of device"), 1);
    EXPECT_EQ(run("rill devices"), 0);
    bool has_one_core = strstr(out, " cores 1,");
    LAUNCH(2, "taskset -c $(grep -o -P 'Cpus_allowed_list:\\s*\\K\\d+' /proc/self/status)",
           "cholesky_mpi --size 128");
    EXPECT(has_one_core || count_in(errors, "warning: the launcher has bound") == 1);
}
