/* Settings, handles, and being a good guest in the process. */
#include "scheduler/api/settings.h"
#include "tests/test.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(an_option_beats_its_variable)
{
    setenv("RILL_WORKERS", "3", 1);
    start(NULL);
    EXPECT_EQ(rill_runtime_workers(rt), 3);
    stop();
    start(RILL_OPTIONS(.workers = 5));
    EXPECT_EQ(rill_runtime_workers(rt), 5);
}

static const struct {
    const char *text;
    size_t bytes;
} sizes[] = {{"512M", 512 * MIB},
             {"1.5G", 1536 * MIB},
             {"64k", 64 * KIB},
             {" 2 GiB\r\n", 2048 * MIB},
             {"3MB", 3 * MIB},
             {"4096", 4096},
             {"", 0}};

TEST_EACH(sizes_are_read_as_people_type_them, COUNT_OF(sizes), ANYWHERE)
{
    rill_options settings;
    setenv("RILL_MEMORY", sizes[variant].text, 1);
    OK(settings_read(&settings, NULL));
    EXPECT_EQ(settings.memory, sizes[variant].bytes);
    settings_free(&settings);
}

static const struct {
    const char *variable, *value, *message;
} unusable[] = {
    {"RILL_WORKERS", "0", "RILL_WORKERS is \"0\""},
    {"RILL_WORKERS", "-2", "whole number"},
    {"RILL_WORKERS", "2.5", "whole number"},
    {"RILL_WORKERS", "99999999999999999999999", "the limit is 4096"},
    {"RILL_MEMORY", "lots", "512M"},
    {"RILL_DEVICE_MEMORY", "1X", "RILL_DEVICE_MEMORY"},
    {"RILL_STRICT", "yes", "0 or 1"},
    {"RILL_CHECK", "2", "0 or 1"},
    {"RILL_ISA", "mmx", "baseline"},
    {"RILL_DEVICE", "cuda:0", "use cpu, opencl:N or gpu:N"},
    {"RILL_DEVICE", "../x:0", "unknown device"},
    {"RILL_DEVICE", "test:-1", "unknown device"},
    {"RILL_DEVICE", "test:2", "no such device"},
    {"RILL_DEVICE", "cpu:1", "unknown device"},
    {"RILL_TRACE", "no/such/folder/trace.json", "no/such/folder/trace.json: No such file"},
};

TEST_EACH(an_unusable_setting_is_an_error, COUNT_OF(unusable), ANYWHERE)
{
    setenv(unusable[variant].variable, unusable[variant].value, 1);
    REFUSED(rill_runtime_new(NULL), unusable[variant].message);
}

TEST(structs_may_be_older_or_newer)
{
    struct {
        rill_options known;
        size_t later;
    } newer = {{.size = sizeof newer, .workers = 2}, 1};
    REFUSED(rill_runtime_new(&newer.known), "needs a newer Rill");
    newer.later = 0;
    OK(rill_runtime_free(rill_runtime_new(&newer.known)));
    REFUSED(rill_runtime_new(&(rill_options){0}), "rill_options.size is 0");

    start(&(rill_options){.size = offsetof(rill_options, device), .workers = 3, .device = "junk"});
    EXPECT_EQ(rill_runtime_workers(rt), 3);
    atomic_int calls = 0;
    OK(rill_submit(group, &(rill_task){offsetof(rill_task, priority), .cpu = count_call,
                                       .arg = &calls, .flags = 0xffff}));
    OK(rill_wait(group));
    EXPECT_EQ(calls, 1);
}

TEST(null_handles_fail_cleanly)
{
    EXPECT(!rill_group_new(NULL) && !rill_data_new(NULL, 8) && !rill_scope_new(NULL));
    EXPECT(!rill_device_find(NULL, "cpu") && !rill_graph_new(NULL) && !rill_data_of(NULL));
    EXPECT(!rill_call_group(NULL) && !rill_call_scope(NULL) && !rill_scope_inner(NULL));
    EXPECT_EQ(rill_runtime_workers(NULL), 0);
    EXPECT_EQ(rill_dim(NULL, 0), -1);
    FAILS(rill_submit(NULL, RILL_TASK(.cpu = increment)), RILL_ERR_INVALID, "NULL");
    FAILS(rill_wait(NULL), RILL_ERR_INVALID, "NULL");
    FAILS(rill_data_read(NULL, NULL, 0), RILL_ERR_INVALID, "NULL");
    FAILS(rill_data_write(NULL, NULL, 0), RILL_ERR_INVALID, "NULL");
    FAILS(rill_data_join(NULL), RILL_ERR_INVALID, "NULL");
    FAILS(rill_event_wait(NULL), RILL_ERR_INVALID, "NULL");
    FAILS(rill_eval(NULL), RILL_ERR_INVALID, "NULL");
    FAILS(rill_eval(rill_exp(NULL, rill_scalar(NULL, 1))), RILL_ERR_INVALID, "NULL scope");
    OK(rill_runtime_free(NULL));
    OK(rill_group_free(NULL));
    rill_group_cancel(NULL);
    rill_data_release(NULL);
    rill_graph_free(NULL);
    rill_scope_free(NULL);
    rill_release(rill_retain(NULL));
}

TEST(a_null_handle_keeps_the_failure_that_gave_it)
{
    rill_runtime *none = rill_runtime_new(RILL_OPTIONS(.isa = "z80"));
    rill_scope *no_scope = rill_scope_new(none);
    for (int i = 0; i < 100; i++)
        FAILS(rill_wait(rill_group_new(none)), RILL_ERR_INVALID, "z80");
    FAILS(rill_eval(rill_exp(no_scope, rill_scalar(no_scope, 1))), RILL_ERR_INVALID, "z80");

    start(NULL);
    rill_tensor *one = rill_scalar(s, 1);
    rill_device *device = rill_device_find(rt, "abacus");
    FAILS(rill_eval(rill_to(s, one, device)), RILL_ERR_INVALID, "abacus");
    FAILS(rill_batch_run(group, RILL_BATCH(.count = 1, .devices = &device, .n_devices = 1)),
          RILL_ERR_INVALID, "abacus");
    rill_data *data = rill_data_of(rill_error(s, RILL_ERR_TASK, "no value"));
    FAILS(rill_eval(rill_from_data(s, data, RILL_INT8, RILL_SHAPE(1))), RILL_ERR_INVALID,
          "no value");
    FAILS(rill_submit(group, RILL_TASK(.cpu = increment, ACCESSES({data, RILL_READ}))),
          RILL_ERR_INVALID, "no value");
    FAILS(rill_wait(group), RILL_ERR_INVALID, "no value");
}

TEST(handles_may_outlive_their_runtime)
{
    int64_t cell = 0;
    start(NULL);
    rill_data *data = WRAP(cell), *large = fresh(MIB);
    rill_graph *graph = rill_graph_new(rt);
    rill_tensor *pending = rill_exp(s, rill_full(s, RILL_FLOAT32, RILL_SHAPE(4), 1));
    OK(SUBMIT(group, increment, NULL, {data, RILL_READ_WRITE}));
    OK(SUBMIT(group, set_to_seven, NULL, {large, RILL_WRITE}));
    OK(rill_runtime_free(rt));
    rt = NULL;
    EXPECT_EQ(cell, 1);
    FAILS(SUBMIT(group, increment, NULL, {data, RILL_READ_WRITE}), RILL_ERR_INVALID,
          "has been freed");
    FAILS(rill_data_read(data, &cell, sizeof cell), RILL_ERR_INVALID, "has been freed");
    FAILS(rill_eval(pending), RILL_ERR_INVALID, "has been freed");
    FAILS(rill_eval(rill_exp(s, pending)), RILL_ERR_INVALID, "has been freed");
    rill_graph_free(graph);
}

TEST(freeing_reports_a_failure_that_nobody_saw)
{
    start(NULL);
    OK(SPAWN(group, go_wrong, NULL));
    FAILS(rill_runtime_free(rt), RILL_ERR_IO, "task \"go_wrong\" failed: the disk is on fire");
    rt = NULL;
}

TASK(free_the_runtime)
{
    return rill_runtime_free(rt);
}

TEST(a_task_cannot_free_its_runtime)
{
    start(NULL);
    OK(SPAWN(group, free_the_runtime, NULL));
    FAILS(rill_wait(group), RILL_ERR_INVALID, "from one of its own tasks");
}

static float small_product(rill_scope *scope)
{
    float total = 0;
    rill_tensor *ones = rill_full(scope, RILL_FLOAT32, RILL_SHAPE(300, 300), 1);
    rill_tensor *sum = rill_sum(scope, rill_matmul(scope, ones, ones), RILL_ALL_AXES, false);
    return rill_read(sum, &total, sizeof total) ? -1 : total;
}

TASK(use_another_runtime)
{
    rill_scope *scope = rill_scope_new(arg);
    EXPECT_EQ(small_product(scope), 27e6);
    FAILS(rill_eval(rill_exp(scope, rill_scalar(rill_call_scope(call), 1))), RILL_ERR_INVALID,
          "another runtime");
    rill_scope_free(scope);
    return RILL_OK;
}

TEST_WITH_WORKERS(runtimes_work_side_by_side)
{
    rill_runtime *other = rill_runtime_new(RILL_OPTIONS(.workers = 2));
    for (int i = 0; i < 8; i++)
        OK(SPAWN(group, use_another_runtime, other));
    OK(rill_wait(group));
    rill_data *foreign = rill_data_new(other, 8);
    FAILS(SUBMIT(group, set_to_seven, NULL, {foreign, RILL_WRITE}), RILL_ERR_INVALID,
          "another runtime");
    FAILS(rill_wait(group), RILL_ERR_INVALID, "another runtime");
    rill_data_release(foreign);
    OK(rill_runtime_free(other));
    EXPECT_EQ(small_product(s), 27e6);
}

TEST_IF(after_fork_the_old_runtime_fails_and_a_new_one_works, NOT_SANITIZED)
{
    start(RILL_OPTIONS(.workers = 4));
    EXPECT_EQ(small_product(s), 27e6);
    pid_t child = fork();
    if (child == 0) {
        bool refused = small_product(s) < 0 && strstr(rill_last_error(), "fork") &&
                       rill_wait(group) == RILL_ERR_INVALID;
        stop();
        start(RILL_OPTIONS(.workers = 4));
        bool works = small_product(s) == 27e6F;
        stop();
        _exit(refused && works ? 0 : 1);
    }
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    EXPECT_EQ(small_product(s), 27e6);
}

TEST(the_process_is_left_as_it_was)
{
    cpu_set_t before, after;
    sigset_t blocked;
    sched_getaffinity(0, sizeof before, &before);
    start_on_this_machine(RILL_OPTIONS(.workers = 3));
    EXPECT_EQ(small_product(s), 27e6);
    sched_getaffinity(0, sizeof after, &after);
    EXPECT(CPU_EQUAL(&before, &after));
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    EXPECT(!sigismember(&blocked, SIGINT));
    EXPECT(!dlopen("libpocl.so.2", RTLD_NOW | RTLD_NOLOAD));
}
