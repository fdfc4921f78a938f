/* usage: simulate JOB. Runs a job on the simulator, with a worker for each CPU of the machine that
 * HWLOC_SYNTHETIC or HWLOC_XMLFILE describes, and prints its counts as JSON. Each job gives every
 * worker the same load on any machine. */
#include "bench/scaling/simulator.h"

#include <rill/rill.h>

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TASK_TIME 400e3 /* long enough for one thread to keep 128 workers supplied */
#define PIECE_TIME 20e3
#define LEAST_TIME 10.0

static rill_runtime *rt;
static rill_group *group;
static size_t workers, n_tasks;
static double work; /* what the tasks have spent */

static void check(rill_status status)
{
    if (status)
        errx(1, "%s", rill_last_error());
}

/* Within a tenth of that, so that the workers do not march in step. */
static void compute(double time)
{
    static uint64_t seed;
    seed = seed * 6364136223846793005 + 1442695040888963407;
    time *= 0.9 + 0.2 * (double)(seed >> 40) / (1 << 24);
    n_tasks++;
    work += time;
    spend(time);
}

static rill_status busy(rill_call *call, void *const buffers[], void *arg)
{
    (void)call, (void)buffers, (void)arg;
    compute(TASK_TIME);
    return RILL_OK;
}

static void submit(const rill_access access[], size_t n)
{
    check(rill_submit(group, RILL_TASK(.cpu = busy, .access = access, .n_access = n)));
}

static void independent(void)
{
    for (size_t i = 0; i < 40 * workers; i++)
        submit(NULL, 0);
}

static void stencil(void)
{
    enum { STEPS = 12, BLOCKS_EACH = 4, BLOCK = 256 * 1024 };
    static rill_data *blocks[2][BLOCKS_EACH * MOST_THREADS];
    size_t n = BLOCKS_EACH * workers;
    for (size_t i = 0; !blocks[1][n - 1]; i++)
        submit(&(rill_access){blocks[i % 2][i / 2] = rill_data_new(rt, BLOCK), RILL_WRITE}, 1);
    for (size_t i = 0; i < STEPS * n; i++) {
        rill_data **from = blocks[i / n % 2], **to = blocks[1 - i / n % 2];
        submit((rill_access[]){{from[(i + n - 1) % n], RILL_READ},
                               {from[i % n], RILL_READ},
                               {from[(i + 1) % n], RILL_READ},
                               {to[i % n], RILL_WRITE}},
               4);
    }
}

/* Each buffer is made, used by two tasks and freed. */
static void buffers(void)
{
    for (size_t i = 0; i < 20 * workers; i++) {
        rill_data *data = rill_data_new(rt, (64 + 16 * (i % 4)) * 1024);
        submit(&(rill_access){data, RILL_WRITE}, 1);
        submit(&(rill_access){data, RILL_READ}, 1);
        rill_data_release(data);
    }
}

static void start_sum(void *value, size_t bytes, void *context)
{
    (void)value, (void)bytes, (void)context;
}

static void add_sums(void *into, const void *from, size_t bytes, void *context)
{
    (void)into, (void)from, (void)bytes, (void)context;
    spend(TASK_TIME / 4);
}

static void reduction(void)
{
    rill_data *sum = rill_data_new(rt, 1024);
    check(rill_data_set_reduction(sum, start_sum, add_sums, NULL));
    for (size_t i = 0; i < 20 * workers; i++)
        submit(&(rill_access){sum, RILL_REDUCE}, 1);
    rill_data_release(sum);
}

static rill_status branch(rill_call *call, void *const buffers[], void *arg)
{
    (void)buffers;
    size_t leaves = *(size_t *)arg, halves[] = {leaves / 2, leaves - leaves / 2};
    compute(leaves > 1 ? 0 : TASK_TIME / 4);
    for (size_t i = 0; leaves > 1 && i < 2; i++)
        check(rill_submit(rill_call_group(call), RILL_TASK(.cpu = branch, .arg = &halves[i])));
    return rill_wait(rill_call_group(call));
}

static void tree(void)
{
    size_t leaves = 64 * workers;
    check(rill_submit(group, RILL_TASK(.cpu = branch, .arg = &leaves, .arg_size = sizeof leaves)));
}

static rill_status fib(rill_call *call, void *const buffers[], void *arg)
{
    (void)buffers;
    int n = *(int *)arg, smaller[] = {n - 1, n - 2};
    compute(LEAST_TIME);
    for (size_t i = 0; n > 1 && i < 2; i++)
        check(rill_submit(rill_call_group(call), RILL_TASK(.cpu = fib, .arg = &smaller[i])));
    return n > 1 ? rill_wait(rill_call_group(call)) : RILL_OK;
}

/* A tree for each eight workers, whose tasks are nearly empty. */
static void recursion(void)
{
    static int n = 23;
    for (size_t i = 0; i < workers; i += 8)
        check(rill_submit(group, RILL_TASK(.cpu = fib, .arg = &n)));
}

static rill_status piece(size_t begin, size_t end, void *arg)
{
    (void)begin, (void)end, (void)arg;
    compute(PIECE_TIME);
    return RILL_OK;
}

static void loops(void)
{
    for (int i = 0; i < 20; i++)
        check(rill_parallel_for(rt, 4 * workers, 1, piece, NULL));
}

/* Each result is stored, and read by the next op. */
static void ops(void)
{
    rill_scope *s = rill_scope_new(rt);
    rill_shape shape = RILL_SHAPE(4096, 4096);
    rill_tensor *a = rill_full(s, RILL_FLOAT32, shape, 0.5),
                *b = rill_full(s, RILL_FLOAT32, shape, 2), *x;
    check(rill_eval(a));
    check(rill_eval(b));
    check(rill_eval(x = rill_add(s, rill_multiply(s, a, b), a)));
    check(rill_eval(x = rill_softmax(s, x, -1)));
    check(rill_eval(x = rill_subtract(s, x, rill_mean(s, x, RILL_AXES(1), true))));
    check(rill_eval(x = rill_maximum(s, x, b)));
    check(rill_eval(rill_sum(s, x, RILL_ALL_AXES, false)));
    rill_scope_free(s);
}

static const struct {
    const char *name;
    void (*run)(void);
} jobs[] = {{"independent", independent},
            {"stencil", stencil},
            {"buffers", buffers},
            {"reduction", reduction},
            {"tree", tree},
            {"recursion", recursion},
            {"loops", loops},
            {"ops", ops},
            {NULL, NULL}};

int main(int argc, char **argv)
{
    size_t job = 0;
    while (argc == 2 && jobs[job].name && strcmp(jobs[job].name, argv[1]) != 0)
        job++;
    if (argc != 2 || !jobs[job].name)
        errx(2, "usage: %s JOB", argv[0]);
    if (!(group = rill_group_new(rt = rill_runtime_new(NULL))))
        errx(1, "%s", rill_last_error());
    workers = rill_runtime_workers(rt);
    double start = 0;
    for (int round = 0; round < 2; round++) { /* the first is a warm-up */
        counts = (struct counts){0};
        work = 0;
        n_tasks = 0;
        start = me->now;
        jobs[job].run();
        check(rill_wait(group));
    }
    printf(
        "{\"workers\": %zu, \"tasks\": %zu, \"work_ns\": %.0f, \"wall_ns\": %.0f, \"locks\": %ju, "
        "\"shared_writes\": %ju, \"misses\": %ju, \"wake_ups\": %ju, \"local_bytes\": %ju, "
        "\"remote_bytes\": %ju}\n",
        workers, n_tasks, work, me->now - start, (uintmax_t)counts.locks,
        (uintmax_t)counts.shared_writes, (uintmax_t)counts.misses, (uintmax_t)counts.wake_ups,
        (uintmax_t)counts.local_bytes, (uintmax_t)counts.remote_bytes);
    check(rill_group_free(group));
    return rill_runtime_free(rt) != RILL_OK;
}
