#include "scheduler/execution/deadlock.h"

#include "scheduler/execution/obstacle.h"
#include "scheduler/execution/poll.h"
#include "scheduler/queues/needs.h"
#include "scheduler/tasks/ancestry.h"

/* A thread that has acquired a datum and is off in the program may yet give it back. */
static bool holders_are_waiting(rill_runtime *rt)
{
    bool waiting = true;
    pthread_mutex_lock(&rt->lock);
    for (const struct acquisition *hold = rt->acquired; waiting && hold; hold = hold->next) {
        waiting = pthread_equal(hold->thread, pthread_self());
        FOR_EACH_WORKER (seat, rt->workers)
            waiting |= sleeper_is_asleep(&seat->sleeper) &&
                       pthread_equal(LOAD_RELAXED(&seat->sleeping_thread), hold->thread);
    }
    pthread_mutex_unlock(&rt->lock);
    return waiting;
}

/* The seats are read one after another, while they may wake each other. But if two looks find them
 * all asleep with the same `progress`, then none was woken in between. */
static bool all_stand_still(struct worker *self, uint64_t *progress, bool *tasks_wait)
{
    rill_runtime *rt = self->rt;
    uint64_t received = atomic_load(&rt->lane_received);
    bool gives_way = LOAD_RELAXED(&self->gives_way);
    FOR_EACH_WORKER (worker, rt->workers) {
        const struct sleeper *sleeper = &worker->sleeper;
        bool is_asleep = sleeper_is_asleep(sleeper);
        /* A wait with a deadline may be started again for ever, so a limit does not count on it. */
        if (worker != self && atomic_load(&worker->taken) &&
            (!is_asleep || (LOAD_RELAXED(&worker->has_deadline) && !gives_way)))
            return false;
        /* A limit that gives way goes first, since that does no harm. So does a descendant that has
         * started, since it may be using this task's stack. */
        if (is_asleep && !gives_way &&
            (LOAD_RELAXED(&worker->gives_way) ||
             (self->current &&
              call_descends_from(LOAD_RELAXED(&worker->sleeping_task), self->current))))
            return false;
        *tasks_wait |= is_asleep && sleeper_is_choosy(sleeper);
        *progress += atomic_load(&worker->begun) + atomic_load(&worker->finished);
        *progress += LOAD_RELAXED(&sleeper->wakes);
    }
    return atomic_load(&rt->lane_sent) == received && holders_are_waiting(rt);
}

/* Whether only `self`, by giving up its wait, can let anything happen again. If tasks are waiting
 * too, it says so only after `patience`, in which time one of them may give up instead. */
static bool has_lasted(struct worker *self, struct standstill *standstill, int64_t patience)
{
    uint64_t progress = 0;
    bool tasks_wait = false;
    bool still = all_stand_still(self, &progress, &tasks_wait);
    int64_t now = clock_now();
    if (!still)
        return false;
    if (!standstill->since || standstill->progress != progress) {
        *standstill = (struct standstill){now, progress};
        return false;
    }
    return !tasks_wait || now - standstill->since >= patience;
}

/* Every waiter in a deadlock notices it. The one likeliest to be at fault gives up first. */
static int64_t patience_of(const struct worker *self, const struct wait *wait)
{
    bool for_children = wait->group && wait->group->parent;
    if (LOAD_RELAXED(&self->gives_way))
        return LIMIT_PATIENCE;
    return NAP_LONGEST * (self->depth == 0 ? 20 : for_children ? 10 : 3);
}

static _Thread_local size_t stalled; /* during the poll below */

size_t rill_poll_stalled(void)
{
    return stalled;
}

/* Only `poll` can tell whether the deferred calls will ever end. It is asked from a caller's wait,
 * because while only tasks wait the program may yet submit what they need. */
static void report_stall(struct worker *self, struct standstill *standstill)
{
    if (!self->rt->settings.poll || !self->for_callers || !has_lasted(self, standstill, 0) ||
        clock_now() - standstill->since < 2 * LIMIT_PATIENCE) /* any limit has given way by then */
        return;
    stalled = atomic_load(&self->rt->deferred);
    wait_poll(self);
    stalled = 0;
}

/* Calls can also be queued behind a submitter that is a task, and not their parent. */
static bool may_be_stuck(struct worker *self, const struct wait *wait)
{
    return (self->current && wait->group->parent != self->current) ||
           holds_are_with_program(self->rt);
}

bool deadlock_gives_way(struct worker *self, const struct wait *wait)
{
    return wait->is_a_limit && (wait->is_doubtful || may_be_stuck(self, wait));
}

/* How long the wait has come no nearer to its goal. */
static int64_t time_stalled(struct worker *self, struct wait *wait)
{
    uint32_t at = (uint32_t)(wait->goal == WAIT_ACCOUNT ? account_bytes(wait->account)
                                                        : (uint64_t)group_in_flight(wait->group));
    int64_t now = clock_now();
    if (!wait->stalled_since || wait->stalled_at != at) {
        wait->stalled_at = at;
        wait->stalled_since = now;
        wait->next_look = NAP_SHORTEST + needs_search_time(self->rt);
    }
    return now - wait->stalled_since;
}

bool deadlock_is_at_limit(struct worker *self, struct wait *wait)
{
    int64_t stalled_for = time_stalled(self, wait);
    if (wait->is_doubtful && stalled_for >= MEMORY_PATIENCE)
        return true;
    if (stalled_for < wait->next_look || wait->goal == WAIT_ACCOUNT)
        return false;
    wait->next_look = stalled_for + MIN(stalled_for / 2, NAP_LONGEST);
    enum obstacle obstacle = may_be_stuck(self, wait) ? obstacle_of(self, wait) : OBSTACLE_WORK;
    wait->is_up_to_program = obstacle == OBSTACLE_PROGRAM && stalled_for >= LIMIT_PATIENCE &&
                             holds_are_with_program(self->rt);
    return obstacle == OBSTACLE_WAITER || wait->is_up_to_program;
}

/* A deferred call may end at any time, but perhaps only after a submit that a limit holds back. */
bool deadlock_is_found(struct worker *self, struct wait *wait, struct standstill *standstill)
{
    if (atomic_load(&self->rt->deferred) && !wait->is_a_limit) {
        report_stall(self, standstill);
        standstill->is_excused = true;
        return false;
    }
    /* A deferred call has just ended, and its successors may be ready. */
    if (standstill->is_excused)
        *standstill = (struct standstill){0};
    if (!has_lasted(self, standstill, patience_of(self, wait)))
        return false;
    if (!atomic_load(&self->rt->deferred))
        return true;
    wait->is_up_to_program = wait->is_a_limit && clock_now() - standstill->since >= LIMIT_PATIENCE;
    return wait->is_up_to_program;
}

rill_status deadlock_fail(const struct worker *self)
{
    if (self->current)
        return rill_fail(RILL_ERR_INVALID,
                         "task \"%s\" is deadlocked: it waits for work that is waiting for it",
                         self->current->name);
    return rill_fail(RILL_ERR_INVALID, "deadlock: the work waited for can never run; it needs a "
                                       "datum that is still acquired, or a task that needs it");
}
