#include "scheduler/workers/sleep.h"

#include "scheduler/workers/worker.h"

void sleeper_init(struct sleeper *sleeper)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&sleeper->bell, &attributes);
    pthread_condattr_destroy(&attributes);
}

static void delist(struct sleepers *sleepers, struct sleeper *sleeper)
{
    if (!sleeper->enlisted)
        return;
    sleeper->enlisted = sleeper->asleep = false;
    LIST_UNLINK(sleepers->list, sleeper);
    if (sleeper->appetite != TAKES_NONE)
        atomic_fetch_sub(&sleepers->count, 1);
}

static void wake(struct sleepers *sleepers, struct sleeper *sleeper)
{
    delist(sleepers, sleeper);
    pthread_cond_signal(&sleeper->bell);
}

void sleep_enlist(struct worker *self, const void *key, enum appetite appetite, bool has_deadline)
{
    struct sleepers *sleepers = &self->rt->sleepers;
    struct sleeper *sleeper = &self->sleeper;
    pthread_mutex_lock(&sleepers->lock);
    sleeper->key = key;
    sleeper->appetite = appetite;
    sleeper->has_deadline = has_deadline;
    sleeper->domain = self->domain;
    sleeper->thread = pthread_self();
    sleeper->enlisted = true;
    sleeper->woken_for_work = false;
    LIST_PUSH(sleepers->list, sleeper);
    if (appetite != TAKES_NONE)
        atomic_fetch_add(&sleepers->count, 1);
    pthread_mutex_unlock(&sleepers->lock);
}

void sleep_withdraw(struct worker *self)
{
    struct sleepers *sleepers = &self->rt->sleepers;
    pthread_mutex_lock(&sleepers->lock);
    delist(sleepers, &self->sleeper);
    pthread_mutex_unlock(&sleepers->lock);
}

bool sleep_until(struct worker *self, int64_t deadline)
{
    struct sleepers *sleepers = &self->rt->sleepers;
    struct sleeper *sleeper = &self->sleeper;
    struct timespec until = {deadline / SECOND, deadline % SECOND};
    pthread_mutex_lock(&sleepers->lock);
    sleeper->asleep = sleeper->enlisted;
    for (int error = 0; sleeper->enlisted && !error;)
        error = deadline ? pthread_cond_timedwait(&sleeper->bell, &sleepers->lock, &until)
                         : pthread_cond_wait(&sleeper->bell, &sleepers->lock);
    bool woken = !sleeper->enlisted;
    delist(sleepers, sleeper);
    pthread_mutex_unlock(&sleepers->lock);
    return woken;
}

void wake_for_work(rill_runtime *rt, int domain)
{
    struct sleepers *sleepers = &rt->sleepers;
    struct sleeper *chosen = NULL;
    pthread_mutex_lock(&sleepers->lock);
    for (struct sleeper *sleeper = sleepers->list, *next; sleeper; sleeper = next) {
        next = sleeper->next;
        if (sleeper->appetite == TAKES_NEEDED)
            wake(sleepers, sleeper);
        else if (sleeper->appetite == TAKES_ANY &&
                 (!chosen || (chosen->domain != domain && sleeper->domain == domain)))
            chosen = sleeper;
    }
    if (chosen) {
        chosen->woken_for_work = true;
        wake(sleepers, chosen);
    }
    pthread_mutex_unlock(&sleepers->lock);
}

void wake_waiters(rill_runtime *rt, const void *key)
{
    struct sleepers *sleepers = &rt->sleepers;
    pthread_mutex_lock(&sleepers->lock);
    for (struct sleeper *sleeper = sleepers->list, *next; sleeper; sleeper = next) {
        next = sleeper->next;
        if (key ? sleeper->key == key : sleeper->key != &rt->stopping)
            wake(sleepers, sleeper);
    }
    pthread_mutex_unlock(&sleepers->lock);
}

/* ---- Deadlock ---- */

/* A thread that has acquired a datum and is off in the program may yet give it back. */
static bool holders_are_waiting(rill_runtime *rt)
{
    bool waiting = true;
    pthread_mutex_lock(&rt->lock);
    for (const rill_call *hold = rt->acquired; waiting && hold; hold = hold->next) {
        const struct sleeper *sleeper = rt->sleepers.list;
        while (sleeper && !pthread_equal(sleeper->thread, hold->holder))
            sleeper = sleeper->next;
        waiting = sleeper || pthread_equal(hold->holder, pthread_self());
    }
    pthread_mutex_unlock(&rt->lock);
    return waiting;
}

static bool descends_from(const rill_call *call, const rill_call *ancestor)
{
    while (call && call != ancestor)
        call = LOAD_RELAXED(&call->parent);
    return call != NULL;
}

/* With the sleepers' lock held, so that none can wake, and new work cannot be announced. */
static bool all_stand_still(struct worker *self, uint64_t *progress, bool *tasks_wait)
{
    rill_runtime *rt = self->rt;
    uint64_t received = atomic_load(&rt->lane_received);
    FOR_EACH_WORKER (worker, rt->workers) {
        const struct sleeper *sleeper = &worker->sleeper;
        if (worker != self && atomic_load(&worker->taken) &&
            (!sleeper->asleep || sleeper->has_deadline))
            return false;
        /* A descendant that has started may be using this task's stack, so it must go first. */
        if (worker != self && sleeper->asleep && self->current &&
            descends_from(worker->current, self->current))
            return false;
        *tasks_wait |= worker != self && sleeper->asleep && sleeper->appetite == TAKES_NEEDED;
        *progress += atomic_load(&worker->begun) + atomic_load(&worker->finished);
    }
    return atomic_load(&rt->lane_sent) == received && holders_are_waiting(rt);
}

/* A standstill is a deadlock once every waiter has woken during it and found nothing to run. */
bool sleep_is_deadlocked(struct worker *self, struct standstill *standstill, int64_t patience)
{
    uint64_t progress = 0;
    bool tasks_wait = false;
    pthread_mutex_lock(&self->rt->sleepers.lock);
    bool still = all_stand_still(self, &progress, &tasks_wait);
    pthread_mutex_unlock(&self->rt->sleepers.lock);
    int64_t now = clock_now();
    if (!still)
        return false;
    if (!standstill->since || standstill->progress != progress) {
        *standstill = (struct standstill){now, progress};
        return false;
    }
    return !tasks_wait || now - standstill->since >= patience;
}
