#include "cluster/ticker.h"

#include <signal.h>
#include <time.h>

/* Waking it costs more than a message does, so it parks only after this many idle ticks. */
enum { IDLE_TICKS = 100 };

void ticker_nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

/* Returns whether it was roused. */
static bool park(struct ticker *t)
{
    enum { SECOND = 1000000000 };
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += SECOND / 10;
    until.tv_sec += until.tv_nsec / SECOND;
    until.tv_nsec %= SECOND;
    return !sem_clockwait(&t->bell, CLOCK_MONOTONIC, &until);
}

/* It sets `parked` and then looks for work; ticker_rouse() adds work and then looks at `parked`.
 * All are sequentially consistent, so one sees the other. */
static void *run(void *arg)
{
    struct ticker *t = arg;
    for (int idle = IDLE_TICKS; !atomic_load(&t->stopping); idle += idle < IDLE_TICKS) {
        atomic_store(&t->parked, idle >= IDLE_TICKS);
        if (t->tick(t->context))
            idle = 0;
        if (idle < IDLE_TICKS)
            ticker_nap();
        else if (park(t))
            idle = 0;
    }
    return NULL;
}

bool ticker_start(struct ticker *t, bool (*tick)(void *), void *context)
{
    sigset_t all, callers; /* signals are left to the program's own threads */
    sigfillset(&all);
    sem_init(&t->bell, 0, 0);
    t->tick = tick;
    t->context = context;
    pthread_sigmask(SIG_BLOCK, &all, &callers);
    if (pthread_create(&t->thread, NULL, run, t))
        t->tick = NULL;
    else
        pthread_setname_np(t->thread, "rill messages");
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return t->tick;
}

void ticker_rouse(struct ticker *t)
{
    if (atomic_load(&t->parked) && atomic_exchange(&t->parked, false))
        sem_post(&t->bell);
}

void ticker_stop(struct ticker *t)
{
    if (!t->tick)
        return;
    atomic_store(&t->stopping, true);
    sem_post(&t->bell);
    pthread_join(t->thread, NULL);
    atomic_store(&t->parked, false);
    sem_destroy(&t->bell);
    t->tick = NULL;
}
