#include "scheduler/workers/sleep.h"

#include "scheduler/workers/worker.h"

void bell_init(pthread_cond_t *bell)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(bell, &attributes);
    pthread_condattr_destroy(&attributes);
}

bool bell_wait(pthread_cond_t *bell, pthread_mutex_t *lock, int64_t deadline)
{
    struct timespec until = {deadline / SECOND, deadline % SECOND};
    return !(deadline ? pthread_cond_timedwait(bell, lock, &until) : pthread_cond_wait(bell, lock));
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
    pthread_mutex_lock(&sleepers->lock);
    sleeper->asleep = sleeper->enlisted;
    while (sleeper->enlisted && bell_wait(&sleeper->bell, &sleepers->lock, deadline)) {
    }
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
