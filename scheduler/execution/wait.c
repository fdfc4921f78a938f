#include "scheduler/execution/wait.h"

#include "scheduler/execution/deadlock.h"
#include "scheduler/execution/finish.h"
#include "scheduler/execution/lend.h"
#include "scheduler/execution/poll.h"
#include "scheduler/execution/run.h"
#include "scheduler/execution/spare.h"
#include "scheduler/queues/affinity.h"
#include "scheduler/queues/needs.h"
#include "scheduler/queues/ready.h"
#include "scheduler/queues/steal.h"
#include "scheduler/trace/spans.h"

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

static ALWAYS_INLINE bool goal_is_met(struct worker *self, const struct wait *wait)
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
    case WAIT_BACKLOG: return few_enough || atomic_load(&rt->memory.backlog) <= wait->bytes;
    case WAIT_BUDGET:
        return (few_enough && wait->is_a_limit) ||
               atomic_load(&rt->memory.charged) + wait->bytes <= rt->settings.memory;
    case WAIT_ACCOUNT: return account_bytes(wait->account) <= wait->bytes;
    case WAIT_HOLD: return hold_is_granted(wait->hold);
    case WAIT_ALL: return nothing_in_flight(rt);
    case WAIT_STOP: return atomic_load(&rt->stopping);
    }
    return true;
}

/* A caller with a deadline leaves the work to the pool, because a task could make it late. */
static enum appetite appetite_of(const struct worker *self, const struct wait *wait)
{
    if (UNLIKELY(lend_borrower(self, wait)))
        return TAKES_NONE;
    if (wait->id)
        return TAKES_NEEDED;
    return wait->deadline && self->rt->settings.workers > 1 ? TAKES_NONE : TAKES_ANY;
}

/* The most that an idle wait can afford now. */
static enum effort idle_effort(const struct worker *self, struct wait *wait)
{
    int64_t delay = wait->id ? needs_search_delay(self) : 0, now = delay ? clock_now() : 0;
    if (!wait->idle_since)
        wait->idle_since = now;
    if (delay && now - wait->idle_since < delay)
        return LOOK_BEHIND;
    wait->idle_since = now;
    return LOOK_EVERYWHERE;
}

static ALWAYS_INLINE rill_call *find(struct worker *self, struct wait *wait, enum effort effort,
                                     enum theft theft)
{
    switch (appetite_of(self, wait)) {
    case TAKES_ANY: return ready_take(self, theft);
    case TAKES_NEEDED: return needs_take(self, wait, effort);
    default: return NULL;
    }
}

/* Look for a while. A search of all calls disturbs their owners, so it comes ever more rarely.
 * But when work turns up after a lull, such as a kernel's parts, the first comes at once. */
static rill_call *spin(struct worker *self, struct wait *wait, int64_t start, int64_t patience)
{
    int64_t search_after = MICROSECOND / 2;
    bool is_in_lull = false;
    for (int64_t spent = 0; spent < patience; spent = clock_now() - start) {
        for (int i = 0; i < 4; i++)
            cpu_relax();
        poll_if_asked(self);
        if (goal_is_met(self, wait))
            break;
        bool search = spent >= search_after;
        if (search) {
            search_after = spent + MIN(3 * spent, SPIN_TIME);
            is_in_lull = wait->id && !ready_any(self->rt);
            if (spent > SPIN_TIME / 8)
                sched_yield(); /* whoever has the work may be waiting for this CPU */
        } else if (is_in_lull && ready_any(self->rt)) {
            search = true;
            is_in_lull = false;
        }
        rill_call *call =
            find(self, wait, search ? idle_effort(self, wait) : LOOK_NEARBY, THEFT_PATIENT);
        if (call)
            return call;
    }
    return NULL;
}

/* Be found by whoever meets the goal, or has work for this wait. */
static void listen_for(struct worker *self, struct wait *wait)
{
    rill_runtime *rt = self->rt;
    worker_listen(self, appetite_of(self, wait), wait->deadline != 0,
                  deadlock_gives_way(self, wait));
    if (wait->goal == WAIT_BACKLOG || wait->goal == WAIT_BUDGET || wait->goal == WAIT_ACCOUNT)
        sleep_on_key(&rt->sleepers, &self->sleeper, &rt->memory);
    if (wait->goal == WAIT_ALL)
        sleep_on_key(&rt->sleepers, &self->sleeper, &rt->draining);
    else if (wait->hold || wait->group)
        sleep_on_key(&rt->sleepers, &self->sleeper, wait->hold ? (void *)wait->hold : wait->group);
    if (wait->group)
        group_arm(wait->group, wait->level);
}

/* A thread that was woken for work and will not look for it has another take its place. */
static void stop_listening(struct worker *self, struct wait *wait, rill_call **found)
{
    rill_call *given = sleep_end(&self->sleeper);
    bool will_look = !*found && appetite_of(self, wait) == TAKES_ANY;
    wait->was_woken_for_work |= self->sleeper.was_woken_for_work;
    if (given && !call_claim(given))
        return;
    if (given && will_look)
        *found = given;
    else if (given)
        ready_add(self, given);
    else if (self->sleeper.was_woken_for_work && !will_look)
        ready_announce(self->rt, worker_place_index(self), NULL);
}

/* Spin on the seat's own signal, which disturbs nobody. True if it was woken. */
static bool stand_by(struct worker *self, int64_t until)
{
    for (int64_t now, yield_at = clock_now() + SPIN_TIME / 8; !sleep_is_woken(&self->sleeper);) {
        if ((now = clock_now()) >= until)
            return false;
        if (now >= yield_at) {
            sched_yield();
            yield_at = now + SPIN_TIME / 2;
        }
        cpu_relax();
    }
    return true;
}

/* For a pool thread with no task on its stack. */
static void leave_work(struct worker *self)
{
    if (atomic_load(&self->rt->draining))
        wake_waiters(&self->rt->sleepers, &self->rt->draining);
    signals_before_sleep(self);
}

static bool fall_asleep(struct worker *self, const struct wait *wait, int64_t until, int64_t *since)
{
    rill_runtime *rt = self->rt;
    if (wait->goal == WAIT_STOP)
        leave_work(self);
    if (!*since && (*since = trace_start(rt)))
        sheet_flush(&self->trace);
    return sleep_until(&self->sleeper, until);
}

/* Sleep until woken, or a call turns up, or the wait must end with the returned status. It does not
 * go to the kernel before `awake_until`, or while it has left a call to a busy worker. */
static rill_status doze(struct worker *self, struct wait *wait, int64_t awake_until,
                        int64_t *slept_at, rill_call **found)
{
    rill_runtime *rt = self->rt;
    struct standstill standstill = {0};
    int64_t longest = rt->settings.poll && self->for_callers ? NAP_SHORTEST : NAP_LONGEST;
    for (int64_t nap = NAP_SHORTEST;; nap = MIN(2 * nap, longest)) {
        poll_if_asked(self);
        enum effort effort = idle_effort(self, wait);
        listen_for(self, wait);
        self->steal_at = 0;
        int64_t until = wait->goal == WAIT_STOP ? 0 : clock_now() + nap;
        bool last = wait->deadline && wait->deadline <= until;
        bool is_over = goal_is_met(self, wait) || (*found = find(self, wait, effort, THEFT_LAST)) ||
                       stand_by(self, self->steal_at ? self->steal_at : awake_until) ||
                       self->steal_at ||
                       fall_asleep(self, wait, last ? wait->deadline : until, slept_at) || last;
        stop_listening(self, wait, found);
        if (is_over || *found || self->sleeper.was_woken_for_work)
            return RILL_OK;
        if (wait->is_a_limit && deadlock_is_at_limit(self, wait))
            return RILL_ERR_TIMEOUT;
        if (!wait->deadline && effort == LOOK_EVERYWHERE &&
            deadlock_is_found(self, wait, &standstill) && !goal_is_met(self, wait))
            return wait->is_a_limit ? RILL_ERR_TIMEOUT : deadlock_fail(self);
    }
}

static rill_status idle(struct worker *self, struct wait *wait, int64_t now, rill_call **found)
{
    rill_runtime *rt = self->rt;
    if (wait->never_idles || (wait->is_a_limit && deadlock_is_at_limit(self, wait)))
        return RILL_ERR_TIMEOUT;
    int64_t patience = MIN(MAX(self->sampled_length, SPIN_TIME), SPIN_LONGEST);
    int64_t searching = patience;
    self->sampled_length = 0;
    /* The more pool threads there are, the sooner each stops looking at the others' queues. */
    if (rt->settings.poll && LOAD_RELAXED(&rt->deferred) && !self->lane)
        searching = patience = SPIN_LONGEST;
    else if (wait->goal == WAIT_STOP && rt->topology.n_regular > 2)
        searching = 0;
    if ((*found = spin(self, wait, now, searching)) || goal_is_met(self, wait))
        return RILL_OK;
    if (wait->never_sleeps)
        return RILL_ERR_TIMEOUT;
    if (self->lane)
        lane_make_way(self->lane, true);
    int64_t slept_at = 0; /* for a trace */
    rill_status status = doze(self, wait, now + patience, &slept_at, found);
    trace_span(&self->trace, "sleep", "sleep", slept_at);
    if (self->lane)
        lane_make_way(self->lane, false);
    if (wait->group)
        group_recount(wait->group);
    return status;
}

rill_status wait_check_nesting(struct worker *self)
{
    if (self->depth >= MAX_WAIT_DEPTH)
        return rill_fail(RILL_ERR_LIMIT, "tasks and loops are nested past the limit of %d",
                         MAX_WAIT_DEPTH);
    if (self->depth > 0 && worker_lacks_stack(self) && !stack_reserve(&self->spare_stack))
        return fail_memory(STACK_SIZE, "a stack for nested tasks");
    return RILL_OK;
}

/* Rill's own calls still run. They nest no further, except in loops, which check for themselves. */
static COLD void refuse_to_nest(struct worker *self, rill_call *call)
{
    bool is_users =
        !(call->options & CALL_QUIET || call->steps & STEP_ONLY_FINISH) && !call->failure;
    rill_status status = is_users ? wait_check_nesting(self) : RILL_OK;
    if (status)
        call_fail(call, status);
}

/* See tasks/races.h. */
static COLD void acquire_goal(const struct worker *self, const struct wait *wait)
{
    if (wait->goal == WAIT_GROUP)
        tsan_acquire(wait->group);
    else if (wait->goal == WAIT_ALL)
        tsan_acquire(self->rt);
}

static ALWAYS_INLINE rill_status wait_here(struct worker *self, struct wait *wait, bool may_nest,
                                           bool is_a_limit)
{
    rill_status status = RILL_OK;
    rill_call *next = NULL;
    bool late = false;
    /* A granted hold blocks others, so it must not lie beneath an unrelated task either. But what
     * is polled for may depend on any task, by a way that cannot be seen from here. */
    if (self->depth > 0 || (wait->goal == WAIT_HOLD && !self->rt->settings.poll))
        wait->id = worker_new_id(self);
    rill_call *waiter = self->current;
    rill_group *group = wait->group;
    if (waiter) /* its holds and its loops' helpers are as good as children */
        STORE_RELAXED(&waiter->search.awaited,
                      group && group->parent != waiter ? group : &waiter->children);
    while (!status && !goal_is_met(self, wait)) {
        if (UNLIKELY(late)) {
            status = RILL_ERR_TIMEOUT;
        } else if (next || (next = find(self, wait, LOOK_NEARBY, THEFT_PATIENT))) {
            if (is_a_limit && UNLIKELY(next->function != wait->trusted)) {
                enum turn turn = lend_turn(self, wait, next);
                late = turn == TURN_REFUSED;
                next = turn == TURN_LENT ? NULL : next;
                if (turn != TURN_KEPT)
                    continue;
            }
            /* Other groups' calls may never run out, and the limit must still give way. */
            bool is_detour = is_a_limit && LOAD_RELAXED(&next->group) != wait->group;
            signals_before_work(self);
            self->idle_since = 0;
            if (!may_nest)
                refuse_to_nest(self, next);
            next = run_call(self, next);
            if (next && wait->id && !needs_call(wait, next)) {
                ready_add(self, next);
                next = NULL;
            }
            if (!self->tally) { /* after a long call, or a batch of brief ones */
                poll_if_asked(self);
                if (is_detour)
                    late = deadlock_is_at_limit(self, wait);
            }
        } else if (self->tally) {
            finish_flush_tally(self);
        } else {
            int64_t start = clock_now();
            status = idle(self, wait, start, &next);
            if (next)
                wait->idle_since = 0;
            if (next && next->parts & HAS_LARGE_DATA)
                affinity_note_lull(self, start);
        }
        if (!is_a_limit && UNLIKELY(wait->deadline))
            late = clock_now() >= wait->deadline;
    }
    if (under_tsan() && !status && !is_a_limit && !wait->is_anothers)
        acquire_goal(self, wait);
    if (waiter)
        STORE_RELAXED(&waiter->search.awaited, NULL);
    if (next)
        ready_add(self, next);
    if (UNLIKELY(wait->was_woken_for_work) && ready_any(self->rt)) /* it may not have looked */
        ready_announce(self->rt, worker_place_index(self), NULL);
    if (self->tally)
        finish_flush_tally(self);
    poll_if_asked(self); /* the last calls may have left it something to start */
    return status;
}

struct moved_wait {
    struct worker *self;
    struct wait *wait;
    rill_status status;
};

static void resume(void *arg)
{
    struct moved_wait *moved = arg;
    moved->status = wait_until(moved->self, moved->wait);
}

static COLD rill_status wait_deep(struct worker *self, struct wait *wait)
{
    if (worker_lacks_stack(self) && stack_reserve(&self->spare_stack)) {
        struct moved_wait moved = {self, wait, RILL_OK};
        stack_switch(&self->occupant->stack, &self->spare_stack, resume, &moved);
        return moved.status;
    }
    return wait->is_a_limit && self->depth > 0 ? RILL_ERR_TIMEOUT
                                               : wait_here(self, wait, false, wait->is_a_limit);
}

/* A copy of the loop, so that other waits pay nothing for what a limit looks at. */
static __attribute__((noinline)) rill_status wait_at_limit(struct worker *self, struct wait *wait)
{
    return wait_here(self, wait, true, true);
}

rill_status wait_until(struct worker *self, struct wait *wait)
{
    if (UNLIKELY(worker_lacks_stack(self) || self->depth >= MAX_WAIT_DEPTH))
        return wait_deep(self, wait);
    return wait->is_a_limit ? wait_at_limit(self, wait) : wait_here(self, wait, true, false);
}

static void run_one(struct worker *self, rill_call *call)
{
    rill_call *next = run_call(self, call);
    if (next)
        ready_add(self, next);
    if (self->tally)
        finish_flush_tally(self);
    poll_if_asked(self);
}

static void work_as_spare(struct worker *self)
{
    for (;;) {
        int64_t slept_at = trace_start(self->rt);
        if (slept_at)
            sheet_flush(&self->trace);
        rill_call *call = spare_await_call(self);
        trace_span(&self->trace, "sleep", "sleep", slept_at);
        if (!call)
            return;
        signals_before_work(self);
        run_one(self, call);
        wait_until(self, &(struct wait){.goal = WAIT_STOP, .never_sleeps = true});
        leave_work(self);
    }
}

void *wait_for_work(void *seat)
{
    struct worker *self = seat;
    worker_settle_in(self);
    if (self->place->is_spare)
        work_as_spare(self);
    else
        wait_until(self, &(struct wait){.goal = WAIT_STOP});
    return NULL;
}

bool rill_run_ready_task(rill_runtime *rt)
{
    struct visit visit;
    struct worker *self = worker_enter(rt, &visit, __func__);
    if (!self)
        return false;
    rill_call *call = self->depth == 0 ? ready_take(self, THEFT_ANY) : NULL;
    if (call)
        run_one(self, call);
    worker_leave(self, &visit);
    return call;
}
