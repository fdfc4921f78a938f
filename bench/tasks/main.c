/* usage: tasks-PEER WORKERS SETTING CASE [SIZE]. Prints one figure, for which less is better, and
 * fails if a result differs from that of a serial run. */
#include "bench/tasks/workloads.h"

#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { REPEATS = 5 };

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The first of the times is a warm-up. */
static double median(double times[1 + REPEATS])
{
    qsort(times + 1, REPEATS, sizeof *times, ascending);
    return times[1 + REPEATS / 2];
}

static double time_serial(const struct workload *workload)
{
    workload_reset();
    double start = seconds();
    for (size_t i = 0; i < workload->n_steps; i++)
        workload->run(&workload->steps[i]);
    return seconds() - start;
}

/* Straight after a serial run, whose result it must give. */
static double time_peer(const struct workload *workload)
{
    uint64_t expected = workload_checksum();
    double times[1 + REPEATS];
    peer_prepare(workload);
    for (int i = 0; i <= REPEATS; i++) {
        workload_reset();
        double start = seconds();
        peer_run(workload);
        times[i] = seconds() - start;
        if (workload_checksum() != expected)
            errx(1, "the result differs from a serial run's");
    }
    peer_forget(workload);
    return median(times);
}

/* Nanoseconds for each call. */
static double time_fib(int n)
{
    long before = 0, value = 1, calls_before = 1, calls = 1;
    for (int i = 1; i < n; i++) {
        long next = before + value, next_calls = calls_before + calls + 1;
        before = value, value = next, calls_before = calls, calls = next_calls;
    }
    double times[1 + REPEATS];
    for (int i = 0; i <= REPEATS; i++) {
        double start = seconds();
        if (peer_fib(n) != value)
            errx(1, "fib(%d) is wrong", n);
        times[i] = seconds() - start;
    }
    return 1e9 * median(times) / (double)calls;
}

/* The stencil task, in microseconds, from which the workers are 80% efficient; infinity if no
 * task up to a millisecond is long enough. */
static double smallest_efficient_task(int workers)
{
    const double wanted = 0.8;
    double task_before = 0, efficiency_before = 0;
    for (uint64_t turns = 128; turns < 1000000;
         turns += efficiency_before < 0.5 ? turns : turns / 4) {
        const struct workload *workload = workload_make("stencil", 256 + 4000000 / (turns + 1000));
        workload_set_delay(turns);
        double times[1 + REPEATS];
        for (int i = 0; i <= REPEATS; i++)
            times[i] = time_serial(workload);
        double serial = median(times), task = 1e6 * serial / (double)workload->n_steps;
        double efficiency = serial / workers / time_peer(workload);
        if (efficiency >= wanted)
            return task -
                   (task - task_before) * (efficiency - wanted) / (efficiency - efficiency_before);
        task_before = task;
        efficiency_before = efficiency;
    }
    return INFINITY;
}

/* Milliseconds of CPU time in a second, after some work. */
static double idle_cost(void)
{
    const struct workload *workload = workload_make("stencil", 10000);
    time_serial(workload);
    time_peer(workload);
    nanosleep(&(struct timespec){.tv_nsec = 300000000},
              NULL); /* OpenBLAS's helpers spin at first */
    clock_t before = clock();
    nanosleep(&(struct timespec){.tv_sec = 1}, NULL);
    return 1e3 * (double)(clock() - before) / CLOCKS_PER_SEC;
}

static double measure(int workers, const char *name, size_t size)
{
    if (!strcmp(name, "fib"))
        return time_fib((int)size);
    if (!strcmp(name, "grain"))
        return smallest_efficient_task(workers);
    if (!strcmp(name, "idle"))
        return idle_cost();
    const struct workload *workload = workload_make(name, size);
    time_serial(workload);
    double time = time_peer(workload);
    return workload->wave || !strcmp(name, "cholesky") ? 1e3 * time
                                                       : 1e9 * time / (double)workload->n_steps;
}

int main(int argc, char **argv)
{
    if (argc < 4)
        errx(2, "usage: %s WORKERS SETTING CASE [SIZE]", argv[0]);
    int workers = (int)strtol(argv[1], NULL, 10);
    peer_start(workers, argv[2]);
    printf("%g\n", measure(workers, argv[3], argc > 4 ? strtoul(argv[4], NULL, 10) : 0));
    peer_stop();
    return 0;
}
