#include "scheduler/workers/wait.h"

#include "scheduler/data/hold.h"
#include "scheduler/tasks/finish.h"
#include "scheduler/tasks/run.h"
#include "scheduler/trace/file.h"
#include "scheduler/trace/spans.h"
#include "scheduler/workers/deadlock.h"
#include "scheduler/workers/needs.h"
#include "scheduler/workers/ready.h"
#include "scheduler/workers/signals.h"

/* Reading all of `finished` first means that equal sums were equal at one moment. */
static bool nothing_in_flight(const rill_runtime *rt)
{
    uint64_t balance = 0;
    FOR_EACH_WORKER (worker, rt->workers)
        balance -= atomic_load(&worker->finished);
    FOR_EACH_WORKER (worker, rt->workers)
        balance += atomic_load(&worker->begun);
    return balance == 0;
}

static inline bool goal_is_met(struct worker *self, const struct wait *wait)
{
    rill_runtime *rt = self->rt;
    if (wait->group && self->tally_group == wait->group) { /* no need to tell ourselves */
        wait->group->unposted -= self->tally;
        self->tally_group = NULL;
        self->tally = 0;
    }
    bool few_enough = wait->group && group_in_flight(wait->group) <= wait->level;
    switch (wait->goal) {
    case WAIT_GROUP: return few_enough;
    case WAIT_BACKLOG: return few_enough || atomic_load(&rt->memory.backlog) <= BACKLOG_LIMIT;
    case WAIT_BUDGET: return atomic_load(&rt->memory.charged) + wait->bytes <= rt->settings.memory;
    case WAIT_HOLD: return hold_is_granted(wait->hold);
    case WAIT_ALL: return nothing_in_flight(rt);
    case WAIT_STOP: return atomic_load(&rt->stopping);
    }
    return true;
}

static const void *key_of(rill_runtime *rt, const struct wait *wait)
{
    if (wait->goal == WAIT_STOP)
        return &rt->stopping;
    if (wait->goal == WAIT_ALL)
        return &rt->draining;
    return wait->hold ? (const void *)wait->hold : wait->group;
}

/* A caller with a deadline leaves the work to the pool, because a task could make it late. */
static enum appetite appetite_of(const struct worker *self, const struct wait *wait)
{
    if (wait->id)
        return TAKES_NEEDED;
    return wait->deadline && self->rt->settings.workers > 1 ? TAKES_NONE : TAKES_ANY;
}

static rill_call *find(struct worker *self, struct wait *wait, bool thoroughly)
{
    switch (appetite_of(self, wait)) {
    case TAKES_ANY: return ready_take(self);
    case TAKES_NEEDED: return needs_take(self, wait, thoroughly);
    default: return NULL;
    }
}

static void poll_outside(struct worker *self)
{
    const rill_options *settings = &self->rt->settings;
    int64_t start = trace_start(self->rt);
    signals_before_work(self);
    self->depth++;
    settings->poll(settings->poll_context);
    self->depth--;
    if (start && clock_now() - start >= BRIEF_TASK)
        trace_span(self, "bookkeeping", "poll", start);
}

static inline void poll_if_asked(struct worker *self)
{
    if (UNLIKELY(self->rt->settings.poll))
        poll_outside(self);
}

/* Look for a while. A search of all calls disturbs their owners, so it comes ever more rarely. */
static rill_call *spin(struct worker *self, struct wait *wait)
{
    int64_t start = clock_now(), search_after = MICROSECOND / 2;
    int64_t patience = MIN(MAX(self->sampled_length, SPIN_TIME), SPIN_LONGEST);
    if (self->rt->settings.poll && LOAD_RELAXED(&self->rt->deferred) && !self->lane)
        patience = SPIN_LONGEST;
    self->sampled_length = 0;
    for (int64_t spent = 0; spent < patience; spent = clock_now() - start) {
        for (int i = 0; i < 4; i++)
            cpu_relax();
        poll_if_asked(self);
        if (goal_is_met(self, wait))
            break;
        bool search = spent >= search_after;
        if (search) {
            search_after = spent + MIN(3 * spent, SPIN_TIME);
            if (spent > SPIN_TIME / 8)
                sched_yield(); /* whoever has the work may be waiting for this CPU */
        }
        rill_call *call = find(self, wait, search);
        if (call)
            return call;
    }
    return NULL;
}

/* Sleep until woken, or a call turns up, or the wait must end with the returned status. */
static rill_status doze(struct worker *self, struct wait *wait, rill_call **found)
{
    rill_runtime *rt = self->rt;
    struct standstill standstill = {0};
    if (wait->goal == WAIT_STOP && atomic_load(&rt->draining))
        wake_waiters(rt, &rt->draining);
    int64_t longest = rt->settings.poll && self->for_callers ? NAP_SHORTEST : NAP_LONGEST;
    for (int64_t nap = NAP_SHORTEST;; nap = MIN(2 * nap, longest)) {
        poll_if_asked(self);
        sleep_enlist(self, key_of(rt, wait), appetite_of(self, wait), wait->deadline != 0);
        if (wait->group)
            group_arm(wait->group, wait->level);
        if (goal_is_met(self, wait) || (*found = find(self, wait, true))) {
            sleep_withdraw(self);
            return RILL_OK;
        }
        if (wait->goal == WAIT_STOP)
            signals_before_sleep(self);
        int64_t until = wait->goal == WAIT_STOP ? 0 : clock_now() + nap;
        bool last = wait->deadline && wait->deadline <= until;
        if (sleep_until(self, last ? wait->deadline : until) || last)
            return RILL_OK;
        if (!wait->deadline && deadlock_is_found(self, wait, &standstill) &&
            !goal_is_met(self, wait))
            return deadlock_fail(self);
    }
}

static rill_status idle(struct worker *self, struct wait *wait, rill_call **found)
{
    if (wait->never_idles)
        return (*found = find(self, wait, true)) ? RILL_OK : RILL_ERR_TIMEOUT;
    if ((*found = spin(self, wait)) || goal_is_met(self, wait))
        return RILL_OK;
    if (wait->never_sleeps)
        return RILL_ERR_TIMEOUT;
    bool for_memory = wait->goal == WAIT_BACKLOG || wait->goal == WAIT_BUDGET;
    if (for_memory)
        atomic_fetch_add(&self->rt->memory.waiters, 1);
    if (self->lane)
        lane_make_way(self->lane, true);
    int64_t start = trace_start(self->rt);
    if (start)
        sheet_flush(self);
    rill_status status = doze(self, wait, found);
    trace_span(self, "sleep", "sleep", start);
    if (self->lane)
        lane_make_way(self->lane, false);
    if (wait->group)
        group_recount(wait->group);
    if (for_memory)
        atomic_fetch_sub(&self->rt->memory.waiters, 1);
    /* If it was woken for work and leaves instead, another must take its place. */
    if (self->sleeper.woken_for_work && wait->goal != WAIT_STOP && goal_is_met(self, wait))
        wake_for_work(self->rt, self->domain);
    return status;
}

rill_status wait_until(struct worker *self, struct wait *wait)
{
    rill_status status = RILL_OK;
    rill_call *next = NULL;
    bool late = false;
    /* A granted hold blocks others, so it must not lie beneath an unrelated task either. But what
     * is polled for may depend on any task, by a way that cannot be seen from here. */
    if (self->depth > 0 || (wait->goal == WAIT_HOLD && !self->rt->settings.poll))
        wait->id = worker_new_id(self);
    while (!status && !goal_is_met(self, wait)) {
        if (UNLIKELY(late)) {
            status = RILL_ERR_TIMEOUT;
        } else if (next || (next = find(self, wait, false))) {
            signals_before_work(self);
            next = run_call(self, next);
            if (next && wait->id && !needs_call(wait, next)) {
                ready_add(self, next);
                next = NULL;
            }
            if (!self->tally) /* after a long call, or a batch of brief ones */
                poll_if_asked(self);
        } else if (self->tally) {
            finish_flush_tally(self);
        } else {
            status = idle(self, wait, &next);
        }
        late = wait->deadline && clock_now() >= wait->deadline;
    }
    if (next)
        ready_add(self, next);
    if (self->tally)
        finish_flush_tally(self);
    poll_if_asked(self); /* the last calls may have left it something to start */
    return status;
}
