/* It has threads of its own, since a run on one worker should learn what more would get. */
#include "scheduler/memory/bandwidth.h"

#include "base/util.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_THREADS = 64, SWEEPS = 3 };

struct trial {
    char *memory;
    size_t share; /* of it, for each thread */
    atomic_size_t n_threads, joined, arrivals;
    int64_t best; /* the first thread's */
};

/* Until the threads have been counted, `n_threads` is too high for any to pass. */
static void meet(struct trial *t, size_t round)
{
    atomic_fetch_add(&t->arrivals, 1);
    while (atomic_load(&t->arrivals) < round * atomic_load(&t->n_threads))
        sched_yield();
}

/* The C library's search has the widest loads that the processor does. */
static void sweep(const char *memory, size_t bytes)
{
    const void *volatile found = memchr(memory, 0, bytes);
    (void)found;
}

static void *take_part(void *trial)
{
    struct trial *t = trial;
    size_t index = atomic_fetch_add(&t->joined, 1);
    const char *own = memset(t->memory + index * t->share, 1, t->share);
    meet(t, 1);
    for (size_t i = 0; i < SWEEPS; i++) {
        int64_t start = clock_now();
        meet(t, 2 * i + 2);
        sweep(own, t->share);
        meet(t, 2 * i + 3);
        if (index == 0)
            t->best = MIN(t->best, clock_now() - start);
    }
    return NULL;
}

static size_t run_trial(struct trial *t, size_t wanted)
{
    pthread_t threads[MOST_THREADS];
    sigset_t all, callers;
    size_t n = 1;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &callers);
    while (n < wanted && !pthread_create(&threads[n], NULL, take_part, t))
        n++;
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    atomic_store(&t->n_threads, n);
    take_part(t);
    for (size_t i = 1; i < n; i++)
        pthread_join(threads[i], NULL);
    return n;
}

static double rate_of(size_t bytes, int64_t time)
{
    return (double)bytes * SECOND / (double)MAX(time, 1);
}

struct bandwidth bandwidth_measure(const struct topology *topology, size_t most_bytes)
{
    size_t online = (size_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    size_t n = MIN(MIN(topology->n_cpus, online), MOST_THREADS);
    size_t share = MIN(MAX(4 * topology_cache_bytes(topology, 3) / n, 16 * MIB), 128 * MIB);
    char *memory = n * share > most_bytes ? MAP_FAILED
                                          : mmap(NULL, n * share, PROT_READ | PROT_WRITE,
                                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return (struct bandwidth){0};
    madvise(memory, n * share, MADV_HUGEPAGE);
    struct trial trial = {memory, share, MOST_THREADS + 1, .best = INT64_MAX};
    size_t bytes = run_trial(&trial, n) * share;
    int64_t start = clock_now();
    sweep(memory, bytes);
    double one = rate_of(bytes, clock_now() - start);
    munmap(memory, n * share);
    return (struct bandwidth){one, MAX(rate_of(bytes, trial.best), one)};
}
