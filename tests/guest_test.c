/* Being a good guest: the program's BLAS, signals, CPUs and memory. */
#include "scheduler/workers/runtime.h"
#include "tests/shell.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t status_bytes(const char *key)
{
    char *status = read_file("/proc/self/status");
    size_t kib = strtoull(strstr(status, key) + strlen(key), NULL, 10);
    free(status);
    return kib * KIB;
}

/* ---- OpenBLAS ---- */

/* Complex products go to OpenBLAS with every instruction set. */
static rill_status multiply(rill_runtime *runtime, int64_t side)
{
    rill_scope *own = rill_scope_new(runtime);
    rill_tensor *ones = rill_ones(own, RILL_COMPLEX64, RILL_SHAPE(side, side));
    double least;
    rill_status status = rill_item(
        rill_min(own, rill_real(own, rill_matmul(own, ones, ones)), RILL_ALL_AXES, false), &least);
    EXPECT(status || least == (double)side);
    rill_scope_free(own);
    return status;
}

static size_t count_threads(void)
{
    return status_bytes("Threads:") / KIB;
}

TEST_IF(openblas_starts_no_threads, NOT_SANITIZED)
{
    start(RILL_OPTIONS(.workers = 1));
    OK(multiply(rt, 300));
    EXPECT_EQ(count_threads(), 1);
}

TEST(the_programs_own_openblas_keeps_its_threads)
{
    void *library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_GLOBAL);
    EXPECT_THAT(library, "%s", dlerror());
    void *symbols[] = {dlsym(library, "openblas_set_num_threads"),
                       dlsym(library, "openblas_get_num_threads")};
    void (*set_threads)(int count);
    int (*get_threads)(void);
    memcpy(&set_threads, &symbols[0], sizeof set_threads);
    memcpy(&get_threads, &symbols[1], sizeof get_threads);
    set_threads(2);
    int before = get_threads();
    start(RILL_OPTIONS(.workers = 2));
    OK(multiply(rt, 300));
    EXPECT_EQ(get_threads(), before);
}

TEST(a_tall_product_is_whole_across_its_blocks)
{
    enum { ROWS = 9000 };
    start(RILL_OPTIONS(.workers = 1));
    rill_tensor *numbers =
        rill_astype(s, rill_arange(s, RILL_INT32, 0, 2 * ROWS, 1), RILL_COMPLEX128);
    rill_tensor *tall[] = {rill_reshape(s, numbers, RILL_SHAPE(ROWS, 2)),
                           rill_matrix_transpose(s, rill_reshape(s, numbers, RILL_SHAPE(2, ROWS)))};
    rill_tensor *ones = rill_ones(s, RILL_COMPLEX128, RILL_SHAPE(2, 2));
    OK(rill_eval(numbers));
    for (int transposed = 0; transposed < 2; transposed++) {
        static double sums[ROWS][2];
        OK(rill_read(rill_real(s, rill_matmul(s, tall[transposed], ones)), sums, sizeof sums));
        for (int i = 0; i < ROWS; i++)
            EXPECT_EQ(sums[i][1], transposed ? 2 * i + ROWS : 4 * i + 1);
    }
}

static void leave_room(size_t bytes)
{
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = status_bytes("VmSize:") + bytes;
    EXPECT(!setrlimit(RLIMIT_AS, &limit));
}

TEST_IF(a_product_short_of_address_space_fails_or_takes_turns, NOT_SANITIZED)
{
    mallopt(M_ARENA_MAX, 1); /* or a thread's heap could take the room */
    start(RILL_OPTIONS(.workers = 4));
    leave_room(32 * MIB);
    FAILS(multiply(rt, 300), RILL_ERR_MEMORY, "OpenBLAS");
    leave_room(112 * MIB); /* for one work buffer */
    OK(multiply(rt, 600));
}

TEST_IF(programs_run_in_250_megabytes_of_address_space, NOT_SANITIZED)
{
    EXPECT_EQ(run("ulimit -v 250000; rill --version && RILL_WORKERS=2 rill devices cpu"), 0);
    EXPECT_TEXT(out, "OpenBLAS");
}

static atomic_bool is_over;

static void *keep_multiplying(void *unused)
{
    while (!is_over)
        OK(multiply(rt, 24));
    return unused;
}

static void *keep_starting(void *unused)
{
    for (; !is_over; sleep_ms(0.1))
        OK(rill_runtime_free(rill_runtime_new(RILL_OPTIONS(.workers = 1))));
    return unused;
}

TEST_IF(a_child_can_multiply_whatever_other_threads_did_at_the_fork, NOT_SANITIZED)
{
    start(RILL_OPTIONS(.workers = 2));
    pthread_t others[3];
    for (size_t i = 0; i < COUNT_OF(others); i++)
        EXPECT(!pthread_create(&others[i], NULL, i ? keep_multiplying : keep_starting, NULL));
    for (int i = 0, status; i < 50; i++) {
        pid_t child = fork();
        if (child == 0)
            _exit(multiply(rill_runtime_new(RILL_OPTIONS(.workers = 2)), 24) != RILL_OK);
        EXPECT(waitpid(child, &status, 0) == child && status == 0);
    }
    is_over = true;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        pthread_join(others[i], NULL);
}

/* ---- Signals and CPUs ---- */

static atomic_int finished;

/* Nobody waits meanwhile, so one of Rill's own threads runs it. */
static void run_on_a_thread(rill_task_fn *function, void *arg, uint32_t flags)
{
    finished = 0;
    OK(rill_submit(group, RILL_TASK(.cpu = function, .arg = arg, .flags = flags, .priority = 1)));
    await_count(&finished, 1);
    OK(rill_wait(group));
}

static rill_status spawn_and_terminate(void)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    EXPECT(sigismember(&blocked, SIGUSR2) && !sigismember(&blocked, SIGINT));
    pid_t child;
    int status;
    EXPECT(!posix_spawnp(&child, "sleep", NULL, NULL, (char *[]){"sleep", "20", NULL}, environ));
    kill(child, SIGTERM);
    EXPECT(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
    finished++;
    return RILL_OK;
}

TASK(spawn_from_a_task)
{
    return spawn_and_terminate();
}

static rill_status spawn_from_a_variant(void *queue UNUSED, void *const buffers[] UNUSED,
                                        void *arg UNUSED)
{
    return spawn_and_terminate();
}

static sigset_t block(int signal)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    pthread_sigmask(SIG_BLOCK, &one, NULL);
    return one;
}

TEST_EACH(a_process_that_a_task_starts_has_the_programs_signal_mask, 2, ANYWHERE)
{
    block(SIGUSR2);
    start(RILL_OPTIONS(.workers = 2));
    for (int round = 0; round < 2; round++, sleep_ms(5))
        run_on_a_thread(spawn_from_a_task, NULL, variant ? RILL_BLOCKING : 0);
}

TEST_IF(a_process_that_a_variant_starts_has_the_programs_signal_mask, NEEDS_OPENCL)
{
    block(SIGUSR2);
    start(RILL_OPTIONS(.device = test_device));
    for (int round = 0; round < 2; round++, sleep_ms(5)) {
        OK(rill_submit(group,
                       RILL_TASK(.variant = RILL_TASK_VARIANT(.backend = "opencl",
                                                              .function = spawn_from_a_variant))));
        OK(rill_wait(group));
    }
    EXPECT_EQ(finished, 2);
}

static void count_signal(int number UNUSED)
{
    finished++;
}

static void divide_by_zero_in_a_kernel(void)
{
    int64_t cell = 0;
    const rill_task_variant *kernel =
        RILL_TASK_VARIANT(.backend = "opencl", .kernel = "divide", .items = {1},
                          .source =
                              "kernel void divide(global int *x) { x[0] = 7 / x[0]; x[1] = 1; }");
    OK(rill_submit(group, RILL_TASK(.variant = kernel, ACCESSES({WRAP(cell), RILL_READ_WRITE}))));
    OK(rill_wait(group));
    EXPECT_EQ(cell >> 32, 1);
}

/* Without its own handler, PoCL leaves the signals alone until it first compiles. */
TEST_EACH(opencl_leaves_the_programs_signal_handlers, 2, NEEDS_OPENCL | NOT_SANITIZED)
{
    if (variant) {
        setenv("POCL_SIGFPE_HANDLER", "0", 1);
        setenv("POCL_CACHE_DIR", scratch("pocl"), 1);
    }
    signal(SIGHUP, SIG_IGN);
    signal(SIGUSR1, count_signal);
    signal(SIGFPE, count_signal);
    struct sigaction before[32], after;
    for (int number = 1; number < 32; number++)
        sigaction(number, NULL, &before[number]);

    start(RILL_OPTIONS(.device = test_device, .cache = "off"));
    if (variant) {
        const rill_task_variant *kernel = RILL_TASK_VARIANT(.backend = "opencl", .kernel = "idle",
                                                            .source = "kernel void idle() {}");
        OK(rill_submit(group, RILL_TASK(.variant = kernel)));
        OK(rill_wait(group));
    } else {
        divide_by_zero_in_a_kernel();
    }

    for (int number = 1; number < 32; number++) {
        sigaction(number, NULL, &after);
        bool is_pocls = number == SIGFPE && !variant;
        EXPECT_THAT(is_pocls || after.sa_handler == before[number].sa_handler, "%s",
                    strsignal(number));
    }
    raise(SIGUSR1);
    EXPECT_EQ(finished, 1);
}

TASK(note_thread)
{
    *(pid_t *)arg = gettid();
    finished++;
    return RILL_OK;
}

static bool blocks(pid_t thread, int signal)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/status", thread);
    char *status = read_file(path);
    uint64_t mask = strtoull(strstr(status, "SigBlk:") + strlen("SigBlk:"), NULL, 16);
    free(status);
    return mask >> (signal - 1) & 1;
}

TEST_IF(idle_threads_leave_signals_to_the_program, NOT_SANITIZED)
{
    start(RILL_OPTIONS(.workers = 2));
    for (uint32_t flags = 0; flags <= RILL_BLOCKING; flags++) {
        pid_t thread;
        run_on_a_thread(note_thread, &thread, flags);
        while (!blocks(thread, SIGUSR1))
            sleep_ms(1);
    }
    sigset_t awaited = block(SIGUSR1);
    kill(getpid(), SIGUSR1);
    EXPECT_EQ(sigwaitinfo(&awaited, NULL), SIGUSR1);
}

static int count_allowed_cpus(void)
{
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    return CPU_COUNT(&set);
}

TASK(note_cpus)
{
    *(int *)arg = count_allowed_cpus();
    finished++;
    return RILL_OK;
}

TEST_IF(openmps_binding_of_the_main_thread_takes_no_workers_away, NOT_SANITIZED)
{
    start(NULL);
    size_t workers = rill_runtime_workers(rt);
    int cpus = count_allowed_cpus(), for_blocking;
    stop();
    setenv("OMP_PROC_BIND", "true", 1);
    EXPECT_THAT(dlopen("libgomp.so.1", RTLD_NOW | RTLD_GLOBAL), "%s", dlerror());
    EXPECT_EQ(count_allowed_cpus(), 1);
    start(NULL);
    EXPECT_EQ(rill_runtime_workers(rt), workers);
    run_on_a_thread(note_cpus, &for_blocking, RILL_BLOCKING);
    EXPECT(for_blocking == cpus && count_allowed_cpus() == 1);
}

/* ---- Control groups ---- */

TEST_IF(the_defaults_follow_the_control_group, NEEDS_MOUNTS | NOT_SANITIZED)
{
    static const char *const files[][2] = {
        {"cpu.max", "100000 100000"},        {"memory.max", "67108864"},
        {"cpu/cpu.cfs_quota_us", "100000"},  {"memory/memory.limit_in_bytes", "67108864"},
        {"cpu/cpu.cfs_period_us", "100000"},
    };
    EXPECT(!mkdir(scratch("cpu"), 0777) && !mkdir(scratch("memory"), 0777));
    for (size_t i = 0; i < COUNT_OF(files); i++)
        write_file(scratch(files[i][0]), files[i][1], strlen(files[i][1]));
    EXPECT(mount_privately(scratch("."), "/sys/fs/cgroup"));
    start(RILL_OPTIONS(.sharers = 2));
    EXPECT_EQ(rill_runtime_workers(rt), 1);
    EXPECT_EQ(rt->settings.memory, 24 * MIB);
    OK(rill_eval(rill_ones(s, RILL_INT8, RILL_SHAPE(32 * MIB)))); /* nobody asked for a refusal */
}

/* ---- Spare buffers ---- */

enum { PIECES = 8 };
#define PIECE (32 * MIB)

static void use_and_free_memory(void)
{
    rill_scope *own = rill_scope_new(rt);
    for (int i = 0; i < PIECES; i++)
        OK(rill_eval(rill_arange(own, RILL_INT32, 0, PIECE / 4, 1)));
    rill_scope_free(own);
}

/* The test's time limit ends the wait, if the memory stays. */
static void await_resident(size_t bytes)
{
    while (status_bytes("VmRSS:") > bytes)
        sleep_ms(20);
}

TEST_IF(freed_memory_goes_back_at_once, NOT_SANITIZED)
{
    start(RILL_OPTIONS(.workers = 1));
    size_t before = status_bytes("VmRSS:");
    use_and_free_memory();
    EXPECT(status_bytes("VmRSS:") < before + 80 * MIB);
}

TEST_EACH(memory_that_a_loop_reused_goes_back_once_it_lies_idle, 2, NOT_SANITIZED)
{
    start(RILL_OPTIONS(.workers = 1 + (size_t)variant));
    size_t before = status_bytes("VmRSS:");
    for (int step = 0; step < 3; step++)
        use_and_free_memory();
    await_resident(before + 80 * MIB);
}

static rill_status fill(void *queue UNUSED, void *const buffers[], void *arg UNUSED)
{
    memset(buffers[0], 1, PIECE + 1); /* a size that malloc always maps */
    return RILL_OK;
}

TEST_IF(an_idle_device_gives_its_memory_back, NOT_SANITIZED)
{
    start(RILL_OPTIONS(.device = "test:0"));
    size_t before = status_bytes("VmRSS:");
    for (int step = 0; step < 3; step++) {
        rill_data *data[PIECES];
        for (int i = 0; i < PIECES; i++)
            OK(rill_submit(
                group,
                RILL_TASK(ACCESSES({data[i] = rill_data_new(rt, PIECE + 1), RILL_WRITE}),
                          .variant = RILL_TASK_VARIANT(.backend = "test", .function = fill))));
        OK(rill_wait(group));
        for (int i = 0; i < PIECES; i++)
            rill_data_release(data[i]);
    }
    await_resident(before + 144 * MIB); /* it may not have heard of the last few */
}

static rill_status count_allocation(void *count, size_t bytes UNUSED, size_t shelf UNUSED,
                                    void **buffer)
{
    ++*(size_t *)count;
    *buffer = count;
    return RILL_OK;
}

static void forget(void *count UNUSED, void *buffer UNUSED, size_t bytes UNUSED) {}

TEST(a_loop_allocates_nothing_after_its_second_step)
{
    size_t allocations = 0;
    struct pool pool;
    struct pool_shelf shelf;
    pool_init(&pool, (struct pool_source){count_allocation, forget, &allocations}, SIZE_MAX, &shelf,
              1);
    for (int step = 0; step < 5; step++) {
        void *buffer;
        size_t before = allocations;
        for (size_t i = 1; i <= PIECES; i++)
            OK(pool_take(&pool, 0, i * PIECE, &buffer));
        EXPECT(step < 2 || allocations == before);
        for (size_t i = 1; i <= PIECES; i++)
            pool_give(&pool, 0, buffer, i * PIECE);
    }
    pool_close(&pool);
}
