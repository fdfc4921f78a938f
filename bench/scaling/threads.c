/* The simulator's threads, locks and clock. The linker sends Rill's calls here, by --wrap. */
#include "bench/scaling/simulator.h"

#include <err.h>
#include <errno.h>
#include <hwloc.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */

#define LEEWAY 100.0 /* how far a thread may run ahead, which spares most switches */
#define LONGEST_WATCH 5000.0

struct counts counts;
_Thread_local struct thread *me;

static struct simulated {
    struct thread thread;
    pthread_t id;
    void *(*body)(void *);
    void *arg;
} threads[MOST_THREADS];
static int n_threads;
static double next_turn; /* the earliest clock of the threads that are not running */

static struct simulated *add_thread(double now)
{
    if (n_threads == MOST_THREADS)
        errx(1, "the simulator has only %d cores", MOST_THREADS);
    struct simulated *added = &threads[n_threads];
    added->thread = (struct thread){now, 1, n_threads++};
    sem_init(&added->thread.turn, 0, 0);
    return added;
}

/* Before the libraries' own constructors. One real CPU is enough, and switches on it are several
 * times as fast. */
static __attribute__((constructor(101))) void start(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    int __real_sched_getcpu(void);
    CPU_SET(__real_sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    mallopt(M_ARENA_MAX, MOST_THREADS); /* as on a machine with that many cores */
    me = &add_thread(1e9)->thread;
    next_turn = INFINITY;
}

static void await_turn(void)
{
    while (sem_wait(&me->turn)) {
    }
}

static void pass_turn(void)
{
    struct thread *first = &threads->thread;
    next_turn = INFINITY;
    for (int i = 1; i < n_threads; i++) {
        struct thread *other = &threads[i].thread;
        next_turn = fmin(next_turn, fmax(other->now, first->now));
        first = other->now < first->now ? other : first;
    }
    if (first->now == INFINITY)
        errx(1, "every simulated thread is asleep");
    if (first == me)
        return;
    bool has_ended = me->has_ended;
    sem_post(&first->turn);
    if (!has_ended)
        await_turn();
}

void take_turns(void)
{
    if (me->now > next_turn + LEEWAY)
        pass_turn();
}

/* False if the time ran out. */
static bool block(const void *object, double until)
{
    me->blocked_on = object;
    me->now = fmax(until, me->now);
    pass_turn();
    bool was_woken = !me->blocked_on;
    me->blocked_on = NULL;
    return was_woken;
}

static void resume(struct thread *thread, double when)
{
    thread->blocked_on = NULL;
    thread->now = fmin(thread->now, when);
    next_turn = fmin(next_turn, thread->now);
}

static void wake_sleepers(const void *object, int most)
{
    for (int i = 0; i < n_threads && most > 0; i++) {
        if (threads[i].thread.blocked_on == object && !threads[i].thread.is_watching) {
            counts.wake_ups++;
            spend(WAKING_TIME);
            resume(&threads[i].thread, me->now + WAKE_UP_TIME);
            most--;
        }
    }
}

void watch(const void *line)
{
    me->is_watching = true;
    block(line, me->now + LONGEST_WATCH);
    me->is_watching = false;
}

void alert_watchers(const void *line)
{
    for (int i = 0; i < n_threads; i++)
        if (threads[i].thread.blocked_on == line && threads[i].thread.is_watching)
            resume(&threads[i].thread, me->now);
}

/* ---- Threads ---- */

static void *run_thread(void *arg)
{
    struct simulated *self = arg;
    me = &self->thread;
    await_turn();
    void *result = self->body(self->arg);
    wake_sleepers(self, 1);
    me->has_ended = true;
    me->now = INFINITY;
    pass_turn();
    return result;
}

int __wrap_pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*body)(void *),
                          void *arg)
{
    int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
    struct simulated *added = add_thread(me->now + WAKE_UP_TIME);
    added->body = body;
    added->arg = arg;
    next_turn = fmin(next_turn, added->thread.now);
    int error = __real_pthread_create(&added->id, attributes, run_thread, added);
    *id = added->id;
    return error;
}

int __wrap_pthread_join(pthread_t id, void **result)
{
    int __real_pthread_join(pthread_t, void **);
    for (int i = 1; i < n_threads; i++)
        while (pthread_equal(threads[i].id, id) && !threads[i].thread.has_ended)
            block(&threads[i], INFINITY);
    return __real_pthread_join(id, result);
}

static bool is_slow(hwloc_topology_t machine, hwloc_obj_t cpu)
{
    return hwloc_cpukinds_get_by_cpuset(machine, cpu->cpuset, 0) + 1 <
           hwloc_cpukinds_get_nr(machine, 0);
}

/* A thread stays on the first free CPU that it may use. The main thread has the machine's first. */
int __wrap_hwloc_set_cpubind(hwloc_topology_t machine, hwloc_const_cpuset_t set, int flags)
{
    (void)flags;
    static bool is_taken[4096] = {true};
    hwloc_obj_t cpu = NULL, chosen = NULL;
    while ((!chosen || is_taken[chosen->logical_index]) &&
           (cpu = hwloc_get_next_obj_inside_cpuset_by_type(machine, set, HWLOC_OBJ_PU, cpu)))
        chosen = cpu;
    if (!chosen)
        return -1;
    is_taken[chosen->logical_index] = true;
    me->cpu = (int)chosen->os_index;
    me->slowness = is_slow(machine, chosen) ? SLOW_FACTOR : 1;
    hwloc_obj_t node =
        hwloc_get_numanode_obj_by_os_index(machine, (unsigned)hwloc_bitmap_first(chosen->nodeset));
    me->node = node ? (int)node->logical_index : MOST_THREADS - 1; /* its own is not allowed */
    return 0;
}

int __wrap_sched_getcpu(void)
{
    return me->cpu;
}

int __wrap_sched_yield(void)
{
    spend(YIELD_TIME);
    take_turns();
    return 0;
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    spend(clock == CLOCK_MONOTONIC_COARSE ? CLOCK_TIME / 4 : CLOCK_TIME);
    int64_t now = (int64_t)me->now;
    now -= clock == CLOCK_MONOTONIC_COARSE ? now % 4000000 : 0;
    *time = (struct timespec){now / 1000000000, now % 1000000000};
    return 0;
}

/* ---- Locks. A mutex's first byte says whether it is held. ---- */

int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex)
{
    bool *is_held = (bool *)mutex;
    counts.locks++;
    for (take_turns(); touch(mutex, true), *is_held;)
        block(mutex, INFINITY);
    *is_held = true;
    spend(ATOMIC_TIME);
    return 0;
}

static void unlock(pthread_mutex_t *mutex)
{
    touch(mutex, true);
    spend(ATOMIC_TIME);
    *(bool *)mutex = false;
    wake_sleepers(mutex, 1);
}

int __wrap_pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    take_turns();
    unlock(mutex);
    return 0;
}

int __wrap_pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                  const struct timespec *until)
{
    unlock(mutex);
    bool was_woken =
        block(condition, until ? 1e9 * (double)until->tv_sec + (double)until->tv_nsec : INFINITY);
    __wrap_pthread_mutex_lock(mutex);
    return was_woken ? 0 : ETIMEDOUT;
}

int __wrap_pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    return __wrap_pthread_cond_timedwait(condition, mutex, NULL);
}

int __wrap_pthread_cond_signal(pthread_cond_t *condition)
{
    wake_sleepers(condition, 1);
    return 0;
}

int __wrap_pthread_cond_broadcast(pthread_cond_t *condition)
{
    wake_sleepers(condition, MOST_THREADS);
    return 0;
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
