/* The setting is how many tasks to submit between taskwaits; 0 for none. Or it is "loop", for a
 * parallel loop over each wave and no tasks. */
#include "bench/tasks/peer.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

static size_t window;
static bool loops;

void peer_start(int workers, const char *setting)
{
    omp_set_num_threads(workers);
    loops = !strcmp(setting, "loop");
    window = strtoul(setting, NULL, 10);
}

void peer_stop(void) {}

void peer_prepare(const struct workload *workload)
{
    (void)workload;
}

void peer_forget(const struct workload *workload)
{
    (void)workload;
}

/* OpenMP treats `out` and `inout` alike. */
#define TARGET w->data[(size_t)step->target * w->datum_bytes]
#define READ(i) w->data[(size_t)step->reads[i] * w->datum_bytes]

/* NOLINTBEGIN(bugprone-branch-clone): the pragmas differ */
static void submit(const struct workload *w, const struct step *step)
{
    if (step->target == NO_TARGET && step->n_reads == 0) {
#pragma omp task
        w->run(step);
    } else if (step->target == NO_TARGET) {
#pragma omp task depend(in : READ(0))
        w->run(step);
    } else if (step->n_reads == 0) {
#pragma omp task depend(inout : TARGET)
        w->run(step);
    } else if (step->n_reads == 1) {
#pragma omp task depend(inout : TARGET) depend(in : READ(0))
        w->run(step);
    } else if (step->n_reads == 2) {
#pragma omp task depend(inout : TARGET) depend(in : READ(0), READ(1))
        w->run(step);
    } else {
#pragma omp task depend(inout : TARGET) depend(in : READ(0), READ(1), READ(2))
        w->run(step);
    }
}
/* NOLINTEND(bugprone-branch-clone) */

static void run_loops(const struct workload *workload)
{
#pragma omp parallel
    for (size_t first = 0; first < workload->n_steps; first += workload->wave) {
#pragma omp for schedule(static)
        for (size_t i = first; i < first + workload->wave; i++)
            workload->run(&workload->steps[i]);
    }
}

void peer_run(const struct workload *workload)
{
    if (loops) {
        run_loops(workload);
        return;
    }
#pragma omp parallel
#pragma omp single
    for (size_t i = 0; i < workload->n_steps; i++) {
        submit(workload, &workload->steps[i]);
        if (window && (i + 1) % window == 0) {
#pragma omp taskwait
        }
    }
}

static long fib(int n)
{
    long a = 0, b = 0;
    if (n < 2)
        return n;
#pragma omp task shared(a)
    a = fib(n - 1);
#pragma omp task shared(b)
    b = fib(n - 2);
#pragma omp taskwait
    return a + b;
}

long peer_fib(int n)
{
    long value = 0;
#pragma omp parallel
#pragma omp single
    value = fib(n);
    return value;
}
