#include "scheduler/execution/obstacle.h"

#include "scheduler/execution/lend.h"
#include "scheduler/queues/needs.h"
#include "scheduler/queues/ready.h"
#include "scheduler/tasks/store.h"

struct survey {
    struct worker *self;
    const struct wait *limit;
    /* The limit's, and those that the calls it needs are waiting for. Work in any further groups
     * goes unseen, so the limit gives way. */
    rill_group *groups[32];
    size_t n_groups;
    int64_t n_busy; /* needed calls that are running or ready, and hold up no other */
    bool met_waiter, met_program;
};

/* These two read what belongs to other threads, as mere hints. */
static __attribute__((no_sanitize("thread"))) const rill_call *running_at(const struct worker *seat)
{
    return *(rill_call *const volatile *)&seat->current;
}

static __attribute__((no_sanitize("thread"))) bool names_data(const rill_call *call)
{
    return call && *(const volatile uint32_t *)&call->n_access > 0;
}

static bool is_ours(struct worker *self, const rill_call *hold)
{
    pthread_mutex_lock(&self->rt->lock);
    bool ours = hold_is_this_threads(hold);
    pthread_mutex_unlock(&self->rt->lock);
    return ours;
}

static void add_group(struct survey *survey, rill_group *group)
{
    for (size_t i = 0; i < survey->n_groups; i++)
        if (survey->groups[i] == group)
            return;
    if (survey->n_groups < COUNT_OF(survey->groups))
        survey->groups[survey->n_groups++] = group;
}

/* Whether the call is only the ancestor of one that is running, as when that runs on top of it. */
static bool lies_beneath(const rill_runtime *rt, const rill_call *call)
{
    bool beneath = false;
    FOR_EACH_WORKER (seat, rt->workers) {
        const rill_call *running = running_at(seat);
        if (running == call)
            return false;
        beneath |= call_descends_from(running, call);
    }
    return beneath;
}

/* For a call that has started, or is on its way to a thread. */
static bool is_busy(struct survey *survey, rill_call *call)
{
    uint32_t state = call_state(call);
    if (call_descends_from(survey->self->current, call) ||
        (state == CALL_ACQUIRED && is_ours(survey->self, call))) {
        survey->met_waiter = true;
        return false;
    }
    rill_group *awaited = LOAD_RELAXED(&call->search.awaited);
    if (awaited && awaited != &call->children)
        add_group(survey, awaited);
    survey->met_program |= state == CALL_ACQUIRED || state == CALL_DEFERRED;
    return state != CALL_ACQUIRED && !awaited && !group_outlasts_parent(&call->children) &&
           !lies_beneath(survey->self->rt, call);
}

/* Whether a busy call can do more for the goal than take one off the group's count. */
static bool leads_on(const struct survey *survey, const struct wait *wanted, const rill_call *call)
{
    if (wanted->is_anothers || needs_as_blocker(wanted, call))
        return true;
    return survey->limit->goal != WAIT_GROUP &&
           (names_data(call) || names_data(call_ancestor(call, group_depth(wanted->group))));
}

/* A waiter that has lent its turn takes no ready call, and the borrower takes only its own. */
static bool finds_work(struct survey *survey, const struct wait *wanted)
{
    const struct wait *limit = survey->limit;
    const rill_call *borrower = lend_borrower(survey->self, limit);
    int64_t excess = borrower ? 1 : group_in_flight(limit->group) - limit->level;
    FOR_EACH_CALL (call, survey->self->rt) {
        uint32_t state = atomic_load(&call->state);
        if (state_is_blocked(state) || state == CALL_FREE || !needs_call(wanted, call))
            continue;
        bool counts = state == CALL_READY ? !borrower || call_descends_from(call, borrower)
                                          : is_busy(survey, call);
        if (counts && (leads_on(survey, wanted, call) || ++survey->n_busy >= excess))
            return true;
    }
    return false;
}

enum obstacle obstacle_of(struct worker *self, const struct wait *limit)
{
    struct survey survey = {self, limit, {limit->group}, 1};
    struct wait wanted = {.id = worker_new_id(self)};
    struct call_list unblocked = {0};
    bool is_work = false;
    pthread_mutex_lock(&self->rt->search_lock);
    for (size_t i = 0; !is_work && i < survey.n_groups; i++) {
        wanted.group = survey.groups[i];
        wanted.is_anothers = i > 0;
        needs_stamp_all(self, &wanted, &unblocked);
        is_work = finds_work(&survey, &wanted);
    }
    pthread_mutex_unlock(&self->rt->search_lock);
    ready_add_all(self, &unblocked);
    if (is_work)
        return OBSTACLE_WORK;
    return survey.met_waiter && !survey.met_program ? OBSTACLE_WAITER : OBSTACLE_PROGRAM;
}

int64_t obstacle_count_with_data(const rill_group *group)
{
    int64_t count = 0;
    FOR_EACH_CALL (call, group->rt)
        count += LOAD_RELAXED(&call->group) == group && call_state(call) != CALL_FREE &&
                 names_data(call);
    return count;
}
