#include "scheduler/workers/sleep.h"

/* A sleeper's `signal` is NULL while it is awake, one of these addresses, or a call. The first two
 * have one for each appetite, so that a waker's exchange also checks that. */
static struct {
    char listening[APPETITES], asleep[APPETITES], woken, woken_for_work;
} states;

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

void sleeper_init(struct sleeper *sleeper)
{
    pthread_mutex_init(&sleeper->lock, NULL);
    bell_init(&sleeper->bell);
}

static struct sleep_queue *queue_for(struct sleepers *sleepers, const void *key)
{
    return &sleepers->by_key[(uintptr_t)key * 0x9e3779b97f4a7c15 >> (64 - SLEEP_BUCKET_BITS)];
}

/* ---- Queues, which are rings ---- */

static void join(struct sleep_queue *queue, struct sleeper *sleeper, const void *key)
{
    struct sleep_link *link = &sleeper->links[sleeper->n_links++];
    spin_lock(&queue->lock);
    *link = (struct sleep_link){link, link, queue, sleeper, key, true};
    if (queue->first) {
        link->next = queue->first;
        link->previous = queue->first->previous;
        link->next->previous = link->previous->next = link;
    } else {
        queue->first = link;
    }
    atomic_fetch_add(&queue->count, 1);
    spin_unlock(&queue->lock);
}

/* With the lock held. */
static void unlink_from(struct sleep_queue *queue, struct sleep_link *link)
{
    link->is_linked = false;
    link->previous->next = link->next;
    link->next->previous = link->previous;
    if (queue->first == link)
        queue->first = link->next == link ? NULL : link->next;
    atomic_fetch_sub(&queue->count, 1);
}

/* ---- Sleeping ---- */

void sleep_listen(struct sleeper *sleeper, enum appetite appetite)
{
    sleeper->appetite = appetite;
    atomic_store(&sleeper->signal, &states.listening[appetite]);
}

void sleep_on_key(struct sleepers *sleepers, struct sleeper *sleeper, const void *key)
{
    join(queue_for(sleepers, key), sleeper, key);
}

void sleep_in_queue(struct sleep_queue *queue, struct sleeper *sleeper)
{
    join(queue, sleeper, NULL);
}

static bool is_listening(const void *signal)
{
    return (uintptr_t)signal - (uintptr_t)&states < sizeof states.listening + sizeof states.asleep;
}

static bool is_asleep(const void *signal)
{
    return (uintptr_t)signal - (uintptr_t)states.asleep < sizeof states.asleep;
}

static bool has_appetite(const void *signal, enum appetite appetite)
{
    return signal == &states.listening[appetite] || signal == &states.asleep[appetite];
}

bool sleep_is_woken(const struct sleeper *sleeper)
{
    return !is_listening(atomic_load(&sleeper->signal));
}

bool sleep_until(struct sleeper *sleeper, int64_t deadline)
{
    tsan_hide(); /* who wakes whom is no order that a program can count on */
    pthread_mutex_lock(&sleeper->lock);
    atomic_compare_exchange_strong(&sleeper->signal,
                                   &(void *){&states.listening[sleeper->appetite]},
                                   &states.asleep[sleeper->appetite]);
    while (!sleep_is_woken(sleeper) && bell_wait(&sleeper->bell, &sleeper->lock, deadline)) {
    }
    pthread_mutex_unlock(&sleeper->lock);
    tsan_show();
    return sleep_is_woken(sleeper);
}

rill_call *sleep_end(struct sleeper *sleeper)
{
    void *signal = atomic_exchange(&sleeper->signal, NULL);
    while (sleeper->n_links > 0) {
        struct sleep_link *link = &sleeper->links[--sleeper->n_links];
        spin_lock(&link->queue->lock);
        if (link->is_linked)
            unlink_from(link->queue, link);
        spin_unlock(&link->queue->lock);
    }
    sleeper->was_woken_for_work = !is_listening(signal) && signal != &states.woken;
    if (!is_listening(signal))
        STORE_RELAXED(&sleeper->wakes, LOAD_RELAXED(&sleeper->wakes) + 1);
    return sleeper->was_woken_for_work && signal != &states.woken_for_work ? signal : NULL;
}

/* ---- Waking ---- */

bool sleeper_is_asleep(const struct sleeper *sleeper)
{
    return is_asleep(atomic_load(&sleeper->signal));
}

bool sleeper_is_choosy(const struct sleeper *sleeper)
{
    return has_appetite(atomic_load(&sleeper->signal), TAKES_NEEDED);
}

bool sleeper_is_idle(const struct sleeper *sleeper)
{
    return has_appetite(atomic_load(&sleeper->signal), TAKES_ANY);
}

bool sleeper_is_asleep_and_idle(const struct sleeper *sleeper)
{
    return atomic_load(&sleeper->signal) == &states.asleep[TAKES_ANY];
}

/* Taking the lock orders the ring after the sleeper's last look at its signal. */
static bool send_signal(struct sleeper *sleeper, void *signal)
{
    void *before = atomic_load(&sleeper->signal);
    do {
        if (signal == &states.woken ? !is_listening(before) : !has_appetite(before, TAKES_ANY))
            return false;
    } while (!atomic_compare_exchange_weak(&sleeper->signal, &before, signal));
    if (is_asleep(before)) {
        tsan_hide();
        pthread_mutex_lock(&sleeper->lock);
        pthread_mutex_unlock(&sleeper->lock);
        pthread_cond_signal(&sleeper->bell);
        tsan_show();
    }
    return true;
}

bool wake(struct sleeper *sleeper)
{
    return send_signal(sleeper, &states.woken);
}

bool wake_for_work(struct sleeper *sleeper, rill_call *call)
{
    return send_signal(sleeper, call ? (void *)call : &states.woken_for_work);
}

/* Take the first that matches off the queue. It is woken afterwards, because that may take a call
 * to the kernel; if it has begun another wait by then, that only looks at its goal once more. */
static struct sleeper *take_first(struct sleep_queue *queue, const void *key, bool only_choosy)
{
    if (!atomic_load(&queue->count))
        return NULL;
    struct sleeper *found = NULL;
    spin_lock(&queue->lock);
    struct sleep_link *link = queue->first;
    for (unsigned left = LOAD_RELAXED(&queue->count); !found && left > 0;
         left--, link = link->next) {
        if (link->key == key && (!only_choosy || sleeper_is_choosy(link->sleeper))) {
            found = link->sleeper;
            unlink_from(queue, link);
        }
    }
    spin_unlock(&queue->lock);
    return found;
}

static bool wake_first(struct sleep_queue *queue, void *signal)
{
    struct sleeper *sleeper;
    while ((sleeper = take_first(queue, NULL, false)) && !send_signal(sleeper, signal)) {
    }
    return sleeper != NULL;
}

bool wake_guest(struct sleepers *sleepers)
{
    return wake_first(&sleepers->guests, &states.woken_for_work);
}

bool wake_one(struct sleep_queue *queue)
{
    return wake_first(queue, &states.woken);
}

/* Those that join meanwhile have seen what changed, so they are not waited for. */
static bool wake_by_key(struct sleepers *sleepers, const void *key, bool only_choosy)
{
    struct sleep_queue *queue = queue_for(sleepers, key);
    bool has_woken = false;
    struct sleeper *sleeper;
    for (unsigned left = atomic_load(&queue->count);
         left > 0 && (sleeper = take_first(queue, key, only_choosy)); left--)
        has_woken |= wake(sleeper);
    return has_woken;
}

bool wake_waiters(struct sleepers *sleepers, const void *key)
{
    return wake_by_key(sleepers, key, false);
}

bool wake_choosy_waiters(struct sleepers *sleepers, const void *key)
{
    return wake_by_key(sleepers, key, true);
}
